//! Logarithms.

use core::f64::consts::FRAC_1_SQRT_2;

use super::coefficients::{LN, LN_2, LN_2_SHORT, LN_RATIO, LOG2_E, LOG10_2, LOG10_E, TWELFTH};
use super::division::normal_recip;
use super::{Constants, exact_product, exact_sum};
use crate::scalar::layout::{number, power_of_two};
use crate::scalar::{Real, cast, fma, not, or, select};

/// A number as `2^exponent * (1 + offset)`, where `1 + offset` is from √½ to √2.
pub(super) struct Reduced<T> {
    /// Still in its place in the high word, so its factors go through [`per_doubling`].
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

/// The factor that makes an exponent in its place in the high word count `worth` for each doubling.
#[inline(always)]
fn per_doubling<T: Real>(worth: T) -> T {
    worth * power_of_two(-T::EXPONENT_SHIFT)
}

#[inline(always)]
pub(super) fn reduce<T: Real>(x: T) -> Reduced<T> {
    let is_tiny = x < T::MIN_POSITIVE;
    let normal = select(is_tiny, x * power_of_two(T::FRACTION_BITS), x);
    let (exponent, offset) = split(normal);
    let scaling = select(is_tiny, T::FRACTION_BITS << T::EXPONENT_SHIFT, 0);
    Reduced { exponent: cast(exponent.wrapping_sub(scaling)), offset, normal }
}

/// As [`reduce`], for an `x` that is not subnormal.
#[inline(always)]
pub(super) fn reduce_unscaled<T: Real>(x: T) -> Reduced<T> {
    let (exponent, offset) = split(x);
    Reduced { exponent: cast(exponent), offset, normal: x }
}

/// Holds unless `x` is subnormal. It serves every logarithm.
#[inline(always)]
pub fn ln_is_ordinary<T: Real>(x: T) -> bool {
    or(not(T::magnitude(x) < T::MIN_POSITIVE), x == T::ZERO)
}

/// `exponent * ln(2) + rest`, for an exponent in its place in the high word.
#[inline(always)]
fn add_doublings<T: Real>(exponent: T, rest: T) -> T {
    let (high, low) = LN_2.parts();
    let (high, low) = (per_doubling(high), per_doubling(low));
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
    ln_of_reduced(reduce_unscaled(x))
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
    log2_of_reduced(reduce(x))
}

/// [`log2`], where [`ln_is_ordinary`].
#[inline(always)]
pub fn log2_short<T: Real>(x: T) -> T {
    log2_of_reduced(reduce_unscaled(x))
}

#[inline(always)]
fn log2_of_reduced<T: Real>(Reduced { exponent, offset, normal }: Reduced<T>) -> T {
    T::with_log_limits(fma(exponent, per_doubling(T::ONE), scaled_ln(offset, LOG2_E)), normal)
}

/// The logarithm to base 10. It is exact at powers of ten.
#[inline(always)]
pub fn log10<T: Real>(x: T) -> T {
    log10_of_reduced(reduce(x))
}

/// [`log10`], where [`ln_is_ordinary`].
#[inline(always)]
pub fn log10_short<T: Real>(x: T) -> T {
    log10_of_reduced(reduce_unscaled(x))
}

#[inline(always)]
fn log10_of_reduced<T: Real>(Reduced { exponent, offset, normal }: Reduced<T>) -> T {
    let (high, low) = LOG10_2.parts();
    let rest = fma(exponent, per_doubling(low), scaled_ln(offset, LOG10_E));
    T::with_log_limits(fma(exponent, per_doubling(high), rest), normal)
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
    add_doublings(fma(doublings, power_of_two(T::EXPONENT_SHIFT), cast(exponent)), rest)
}

/// `ln(1 + x)`, accurate near zero too.
#[inline(always)]
pub fn log1p<T: Real>(x: T) -> T {
    // Where `x` is the larger, the loss is still exact until it is too small to matter.
    let (high, low) = exact_sum(T::ONE, x);
    let logarithm = T::with_log_limits(ln_of_sum(high, low, T::ZERO), high);
    select(high == T::ONE, x, logarithm)
}

/// The logarithm as a sum of two parts, with about ten more bits than `T` has.
#[inline(always)]
pub(super) fn extended_ln<T: Real>(Reduced { exponent, offset, normal }: Reduced<T>) -> (T, T) {
    // 1 + offset = (2 + u) / (2 - u), whose logarithm is u + u³/12 + u⁵ P(u²).
    let half = offset * number(0.5);
    let recip = normal_recip(T::ONE + half);
    let u = offset * recip;
    let u_low = fma(T::negated(u), half, offset - u) * recip;

    let (square, square_low) = exact_product(u, u);
    let (cube, cube_low) = exact_product(square, u);
    let (twelfth, twelfth_low) = TWELFTH.parts();
    let beyond = cube * fma(square, LN_RATIO.at(square), twelfth_low);
    let tail = fma(cube, twelfth, beyond);
    let tail_low =
        fma(fma(square_low, u, cube_low), twelfth, fma(cube, twelfth, T::negated(tail)) + beyond);
    let slope = fma(square, fma(square, number(0.0625), number(0.25)), T::ONE);

    let (ln_2, ln_2_low) = LN_2_SHORT.parts();
    let (sum, first_loss) = exact_sum(exponent * per_doubling(ln_2), u);
    let (sum, second_loss) = exact_sum(sum, tail);
    let low = fma(
        exponent,
        per_doubling(ln_2_low),
        fma(u_low, slope, tail_low) + first_loss + second_loss,
    );
    (T::with_log_limits(sum, normal), low)
}
