//! Logarithms.

use core::f64::consts::FRAC_1_SQRT_2;

use super::coefficients::{LN, LN_2, LN_2_SHORT, LN_RATIO, LOG2_E, LOG10_2, LOG10_E, TWELFTH};
use super::{Constants, exact_product, exact_sum};
use crate::scalar::layout::{number, power_of_two};
use crate::scalar::{Real, cast, fma, select};

/// A number as `2^exponent * (1 + offset)`, where `1 + offset` is from √½ to √2.
struct Reduced<T> {
    exponent: T,
    offset: T,
    /// The number, scaled up if it was subnormal.
    normal: T,
}

/// The exponent, in its place in the high word, and the offset of a normal number.
#[inline(always)]
fn split<T: Real>(x: T) -> (i32, T) {
    let word = T::high_word(x);
    let exponent = word.wrapping_sub(T::high_word(number(FRAC_1_SQRT_2))) & -1 << T::EXPONENT_SHIFT;
    (exponent, T::with_high_word(x, word.wrapping_sub(exponent)) - T::ONE)
}

/// `start` plus an exponent that is in its place in the high word.
#[inline(always)]
fn add_exponent<T: Real>(start: T, exponent: i32) -> T {
    fma(cast(exponent), power_of_two(-T::EXPONENT_SHIFT), start)
}

#[inline(always)]
fn reduce<T: Real>(x: T) -> Reduced<T> {
    let is_tiny = x < T::MIN_POSITIVE;
    let normal = select(is_tiny, x * power_of_two(T::FRACTION_BITS), x);
    let (exponent, offset) = split(normal);
    let start = select(is_tiny, cast(-T::FRACTION_BITS), T::ZERO);
    Reduced { exponent: add_exponent(start, exponent), offset, normal }
}

/// `exponent * ln(2) + rest`.
#[inline(always)]
fn add_doublings<T: Real>(exponent: T, rest: T) -> T {
    let (high, low) = LN_2.parts();
    // ln(2) happens to lie within 0.04 ulp of an f32.
    fma(exponent, high, if T::IS_SINGLE { rest } else { fma(exponent, low, rest) })
}

#[inline(always)]
pub(in crate::scalar) fn ln<T: Real>(x: T) -> T {
    ln_of_reduced(reduce(x))
}

/// `ln(x)`, for an `x` that is not subnormal.
#[doc(hidden)]
#[inline(always)]
pub fn ln_unscaled<T: Real>(x: T) -> T {
    let (exponent, offset) = split(x);
    ln_of_reduced(Reduced { exponent: add_exponent(T::ZERO, exponent), offset, normal: x })
}

#[inline(always)]
fn ln_of_reduced<T: Real>(Reduced { exponent, offset, normal }: Reduced<T>) -> T {
    let rest = fma(LN.at(offset) * offset, offset, offset);
    T::with_log_limits(add_doublings(exponent, rest), normal)
}

/// `ln(1 + offset) * factor`.
#[inline(always)]
fn scaled_ln<T: Real>(offset: T, factor: Constants) -> T {
    let (high, low) = factor.parts();
    fma(offset, high, offset * fma(LN.at(offset) * offset, high, low))
}

/// The logarithm to base 2. It is exact at powers of two.
#[inline(always)]
pub fn log2<T: Real>(x: T) -> T {
    let Reduced { exponent, offset, normal } = reduce(x);
    T::with_log_limits(exponent + scaled_ln(offset, LOG2_E), normal)
}

/// The logarithm to base 10. It is exact at powers of ten.
#[inline(always)]
pub fn log10<T: Real>(x: T) -> T {
    let Reduced { exponent, offset, normal } = reduce(x);
    let (high, low) = LOG10_2.parts();
    let rest = fma(exponent, low, scaled_ln(offset, LOG10_E));
    T::with_log_limits(fma(exponent, high, rest), normal)
}

/// `ln(2^doublings * (high + low))`, where `high` is normal and `low` is about its last bit.
#[inline(always)]
pub(super) fn ln_of_sum<T: Real>(high: T, low: T, doublings: T) -> T {
    let (exponent, offset) = split(high);
    let shrink = T::with_high_word(T::ZERO, T::high_word(T::ONE).wrapping_sub(exponent));
    // The low part counts for nothing long before `shrink` leaves the normal numbers.
    let low = select(high < power_of_two(64), low * shrink, T::ZERO);
    // It enters by the slope, 1 / (1 + offset), for which three terms are enough.
    let correction = fma(low, fma(offset, offset, T::negated(offset)), low);
    let rest = offset + fma(LN.at(offset) * offset, offset, correction);
    add_doublings(add_exponent(doublings, exponent), rest)
}

/// `ln(1 + x)`, accurate near zero too.
#[inline(always)]
pub fn log1p<T: Real>(x: T) -> T {
    // Where `x` is the larger, the loss is still exact until it is too small to matter.
    let (high, low) = exact_sum(T::ONE, x);
    let logarithm = T::with_log_limits(ln_of_sum(high, low, T::ZERO), high);
    select(high == T::ONE, x, logarithm)
}

/// `ln(x)` as a sum of two parts, with about ten more bits than `T` has.
#[inline(always)]
pub(super) fn extended_ln<T: Real>(x: T) -> (T, T) {
    let Reduced { exponent, offset, normal } = reduce(x);

    // 1 + offset = (2 + u) / (2 - u), whose logarithm is u + u³/12 + u⁵ P(u²).
    let half = offset * number(0.5);
    let recip = T::normal_recip(T::ONE + half);
    let u = offset * recip;
    let u_low = fma(-u, half, offset - u) * recip;

    let (square, square_low) = exact_product(u, u);
    let (cube, cube_low) = exact_product(square, u);
    let (twelfth, twelfth_low) = TWELFTH.parts();
    let beyond = cube * fma(square, LN_RATIO.at(square), twelfth_low);
    let tail = fma(cube, twelfth, beyond);
    let tail_low =
        fma(fma(square_low, u, cube_low), twelfth, fma(cube, twelfth, T::negated(tail)) + beyond);
    let slope = fma(square, fma(square, number(0.0625), number(0.25)), T::ONE);

    let (ln_2, ln_2_low) = LN_2_SHORT.parts();
    let (sum, first_loss) = exact_sum(exponent * ln_2, u);
    let (sum, second_loss) = exact_sum(sum, tail);
    let low = fma(exponent, ln_2_low, fma(u_low, slope, tail_low) + first_loss + second_loss);
    (T::with_log_limits(sum, normal), low)
}
