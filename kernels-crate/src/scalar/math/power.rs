//! Powers and roots.

use super::exponential::{exp_limit, extended_exp, within};
use super::logarithm::{Reduced, extended_ln, reduce, reduce_unscaled};
use super::square_root::finite_sqrt;
use super::{at_least, exact_product, sorted_magnitudes};
use crate::scalar::layout::{
    Unpacked, by_precision, flip_sign, number, power_of_two, scale, stored_exponent,
};
use crate::scalar::{Real, and, fma, isinf, not, or, round, select};

/// `y` times the logarithm of a number, as a sum of two parts.
#[inline(always)]
fn ln_of_power<T: Real>(base: Reduced<T>, y: T) -> (T, T) {
    let (ln, ln_low) = extended_ln(base);
    let (high, loss) = exact_product(y, ln);
    (high, fma(y, ln_low, loss))
}

/// The power `size` of `|x|` as that of `x`. Where `needs_whole` holds, a fraction `y` gives NaN.
#[inline(always)]
fn signed_power<T: Real>(size: T, x: T, y: T, needs_whole: bool) -> T {
    // This is NaN for an infinite `y`, which so counts as even.
    let from_even = T::magnitude(fma(round(y * number(0.5)), number(-2.0), y));
    let signed = flip_sign(size, select(from_even == T::ONE, T::high_word(x), 0));
    let is_undefined = and(and(needs_whole, from_even > T::ZERO), from_even < T::ONE);
    select(is_undefined, T::NAN, signed)
}

/// `x` to the power `y`, with C99's special cases: `pow(x, 0)` and `pow(1, y)` are 1 even for
/// NaN, and a negative `x` needs a whole `y`.
#[inline(always)]
pub fn pow<T: Real>(x: T, y: T) -> T {
    let (high, low) = ln_of_power(reduce(T::magnitude(x)), y);
    let low = select(T::magnitude(high) < exp_limit(), low, T::ZERO);
    let Unpacked { significand, exponent } = extended_exp(within(high, exp_limit()), low);
    let needs_whole = and(x < T::ZERO, x > -T::INFINITY);
    let signed = signed_power(scale(significand, exponent), x, y, needs_whole);
    let is_one = or(or(and(x == -T::ONE, isinf(y)), y == T::ZERO), x == T::ONE);
    select(is_one, T::ONE, signed)
}

/// The power of `|x|`, where [`pow_is_ordinary`], and `y` is finite and not zero.
#[inline(always)]
fn ordinary_power<T: Real>(x: T, y: T) -> T {
    let (high, low) = ln_of_power(reduce_unscaled(T::magnitude(x)), y);
    let Unpacked { significand, exponent } = extended_exp(high, low);
    select(x == T::ZERO, at_least(high, T::ZERO), significand * power_of_two(exponent))
}

/// [`pow`], where [`pow_is_ordinary`].
#[inline(always)]
pub fn pow_short<T: Real>(x: T, y: T) -> T {
    let signed = signed_power(ordinary_power(x, y), x, y, x < T::ZERO);
    select(or(y == T::ZERO, x == T::ONE), T::ONE, signed)
}

/// As [`pow_short`], for a finite `y` that is not whole.
#[inline(always)]
pub fn pow_fraction_short<T: Real>(x: T, y: T) -> T {
    select(x < T::ZERO, T::NAN, ordinary_power(x, y))
}

/// Holds unless `x` is subnormal, `y` is infinite, or the power of an `x` that is not zero is
/// beyond `exp(±87)`, or `exp(±708)` in `f64`.
#[inline(always)]
pub fn pow_is_ordinary<T: Real>(x: T, y: T) -> bool {
    let (high, _) = ln_of_power(reduce_unscaled(T::magnitude(x)), y);
    let is_moderate = not(T::magnitude(high) > by_precision(87.0, 708.0));
    let is_normal = not(T::magnitude(x) < T::MIN_POSITIVE);
    and(or(and(is_moderate, is_normal), x == T::ZERO), not(isinf(y)))
}

/// Takes an estimate of `x^(-1/3)` to four times as many correct bits.
#[inline(always)]
fn refine_inverse_cbrt<T: Real>(x: T, estimate: T) -> T {
    // The binomial series of (1 - miss)^(-1/3).
    let miss = fma(-(x * estimate), estimate * estimate, T::ONE);
    let series = fma(fma(miss, number(14.0 / 81.0), number(2.0 / 9.0)), miss, number(1.0 / 3.0));
    fma(estimate * miss, series, estimate)
}

/// The cube root. It is exact at cubes.
#[inline(always)]
pub fn cbrt<T: Real>(x: T) -> T {
    // Scaling keeps the last step's residual clear of the subnormals.
    let is_small = T::magnitude(x) < power_of_two(-60);
    let size = T::magnitude(x) * select(is_small, power_of_two(90), T::ONE);

    // A float's bits are nearly its logarithm. Starting from 0.967 centres the error, at 3.5%.
    let start = T::high_word(number(0.967)) + T::high_word(T::ONE) / 3;
    let word = start.wrapping_sub((T::high_word(size) as u32 / 3) as i32);
    let mut inverse = refine_inverse_cbrt(size, T::with_high_word(T::ZERO, word));
    if !T::IS_SINGLE {
        inverse = refine_inverse_cbrt(size, inverse);
    }

    let inverse_square = inverse * inverse;
    let root = size * inverse_square;
    let root = fma(fma(-(root * root), root, size), inverse_square * number(1.0 / 3.0), root);
    let root = T::with_sign(root * select(is_small, power_of_two(-30), T::ONE), x);
    select((size > T::ZERO) & (size < T::INFINITY), root, x)
}

/// The larger and the smaller magnitude over `2^exponent`, where they can be squared, and that
/// exponent.
#[inline(always)]
pub(super) fn scaled_magnitudes<T: Real>(a: T, b: T) -> (T, T, i32) {
    let (larger, smaller) = sorted_magnitudes(a, b);
    let reach = T::EXPONENT_BIAS - 1;
    let exponent = stored_exponent(larger).max(-reach).min(reach);
    let shrink = power_of_two::<T>(-exponent);
    (larger * shrink, smaller * shrink, exponent)
}

/// Whether a magnitude is so large that a sum of two such squares might overflow.
#[inline(always)]
fn is_too_large_to_square<T: Real>(size: T) -> bool {
    size > power_of_two(T::EXPONENT_BIAS / 2)
}

/// Whether a magnitude is so small that the last bits of its square might underflow.
#[inline(always)]
fn is_too_small_to_square<T: Real>(size: T) -> bool {
    size < power_of_two(T::FRACTION_BITS - T::EXPONENT_BIAS / 2)
}

#[inline(always)]
fn length<T: Real>(larger: T, smaller: T) -> T {
    finite_sqrt(fma(larger, larger, smaller * smaller))
}

/// `sqrt(a² + b²)`, with no overflow or underflow on the way. An infinity wins over NaN.
#[inline(always)]
pub fn hypot<T: Real>(a: T, b: T) -> T {
    // Ordinary operands are not scaled, so that the short body has the same bits.
    let (larger, smaller) = sorted_magnitudes(a, b);
    let exponent =
        select(is_too_small_to_square(larger), T::FRACTION_BITS + 2 - T::EXPONENT_BIAS, 0);
    let exponent = select(is_too_large_to_square(larger), T::EXPONENT_BIAS / 2 + 2, exponent);
    let shrink = power_of_two::<T>(-exponent);
    let length = length(larger * shrink, smaller * shrink) * power_of_two(exponent);
    select(or(isinf(a), isinf(b)), T::INFINITY, length)
}

/// [`hypot`], where [`hypot_is_ordinary`].
#[inline(always)]
pub fn hypot_short<T: Real>(a: T, b: T) -> T {
    let (larger, smaller) = sorted_magnitudes(a, b);
    length(larger, smaller)
}

/// Holds where the larger magnitude is zero, or from 2⁻⁴⁰ to 2⁶³ (2⁻⁴⁵⁹ to 2⁵¹¹ in `f64`).
#[inline(always)]
pub fn hypot_is_ordinary<T: Real>(a: T, b: T) -> bool {
    // Beside a NaN, an infinity may be taken for the smaller.
    let (larger, smaller) = sorted_magnitudes(a, b);
    let is_small = and(is_too_small_to_square(larger), larger != T::ZERO);
    not(or(or(is_small, is_too_large_to_square(larger)), is_too_large_to_square(smaller)))
}
