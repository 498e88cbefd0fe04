//! Angles from sines, cosines and tangents.

use super::coefficients::{ASIN, ATAN, HALF_PI};
use super::division::{div_is_ordinary, div_short, normal_recip};
use super::square_root::finite_sqrt;
use super::{Constants, at_most, exact_sum, sorted_magnitudes};
use crate::scalar::layout::{flip_sign, number, power_of_two};
use crate::scalar::{Real, and, fma, select};

/// `quarter_turns * π/2 + factor * (x + x * square * series(square))`, the small terms apart.
#[inline(always)]
fn angle<T: Real>(quarter_turns: T, factor: T, series: Constants, x: T, square: T) -> T {
    let (half_pi, half_pi_low): (T, T) = HALF_PI.parts();
    let x = factor * x;
    let (head, loss) = exact_sum(quarter_turns * half_pi, x);
    head + fma(x * square, series.at(square), fma(quarter_turns, half_pi_low, loss))
}

/// Whether `|x|` is above ½, a sine of at most ½, and its square. That sine is `|x|` itself, or
/// else the sine of half of `acos(|x|)`.
#[inline(always)]
fn small_sine<T: Real>(x: T) -> (bool, T, T) {
    let size = T::magnitude(x);
    let is_far = size > number(0.5);
    let far_square = fma(size, number(-0.5), number(0.5));
    (is_far, select(is_far, finite_sqrt(far_square), size), select(is_far, far_square, x * x))
}

/// The angle, from -π/2 to π/2, whose sine is `x`.
#[inline(always)]
pub fn asin<T: Real>(x: T) -> T {
    let (is_far, sine, square) = small_sine(x);
    let quarter_turns = select(is_far, T::ONE, T::ZERO);
    let factor = fma(quarter_turns, number(-3.0), T::ONE);
    T::with_sign(angle(quarter_turns, factor, ASIN, sine, square), x)
}

/// The angle, from 0 to π, whose cosine is `x`.
#[inline(always)]
pub fn acos<T: Real>(x: T) -> T {
    let (is_far, sine, square) = small_sine(x);
    let quarter_turns = select(is_far, T::ONE - T::with_sign(T::ONE, x), T::ONE);
    let factor = flip_sign(select(is_far, number(2.0), -T::ONE), T::high_word(x));
    angle(quarter_turns, factor, ASIN, sine, square)
}

/// The angle, from -π/2 to π/2, whose tangent is `x`.
#[inline(always)]
pub fn atan<T: Real>(x: T) -> T {
    let size = at_most(T::magnitude(x), power_of_two(64));
    let is_steep = size > T::ONE;
    let slope = select(is_steep, normal_recip(T::negated(size)), size);
    T::with_sign(angle(select(is_steep, T::ONE, T::ZERO), T::ONE, ATAN, slope, slope * slope), x)
}

/// The angle of the point (`x`, `y`), from -π to π, with C99's special cases.
#[inline(always)]
pub fn atan2<T: Real>(y: T, x: T) -> T {
    let (larger, smaller) = sorted_magnitudes(x, y);
    angle_of_point(y, x, smaller / larger)
}

/// [`atan2`], where [`atan2_is_ordinary`].
#[inline(always)]
pub fn atan2_short<T: Real>(y: T, x: T) -> T {
    let (larger, smaller) = sorted_magnitudes(x, y);
    angle_of_point(y, x, div_short(smaller, larger))
}

/// Holds where the smaller magnitude over the larger is an ordinary division.
#[inline(always)]
pub fn atan2_is_ordinary<T: Real>(y: T, x: T) -> bool {
    let (larger, smaller) = sorted_magnitudes(x, y);
    div_is_ordinary(smaller, larger)
}

/// [`atan2`], given the smaller magnitude over the larger.
#[inline(always)]
fn angle_of_point<T: Real>(y: T, x: T, slope: T) -> T {
    // 0/0 counts as 0, and ∞/∞ as 1.
    let is_tie = T::magnitude(x) == T::magnitude(y);
    let is_diagonal = and(is_tie, x != T::ZERO);
    let slope = select(is_tie, T::ZERO, slope);

    let is_steep = T::magnitude(y) > T::magnitude(x);
    let side = T::with_sign(T::ONE, x);
    let from_vertical = select(is_diagonal, number(0.5), select(is_steep, T::ZERO, T::ONE));
    let quarter_turns = fma(T::negated(side), from_vertical, T::ONE);
    let size = angle(quarter_turns, select(is_steep, -side, side), ATAN, slope, slope * slope);
    T::with_sign(size, y)
}
