//! Powers and roots.

use super::exponential::extended_exp;
use super::logarithm::extended_ln;
use super::{exact_product, sorted_magnitudes};
use crate::scalar::layout::{flip_sign, number, power_of_two, stored_exponent};
use crate::scalar::{Real, fma, isinf, round, select};

/// `x` to the power `y`, with C99's special cases: `pow(x, 0)` and `pow(1, y)` are 1 even for
/// NaN, and a negative `x` needs a whole `y`.
#[inline(always)]
pub fn pow<T: Real>(x: T, y: T) -> T {
    let (ln, ln_low) = extended_ln(T::magnitude(x));
    let (high, loss) = exact_product(y, ln);
    let size = extended_exp(high, fma(y, ln_low, loss));

    // This is NaN for an infinite `y`, which so counts as even.
    let from_even = T::magnitude(fma(round(y * number(0.5)), number(-2.0), y));
    let signed = flip_sign(size, select(from_even == T::ONE, T::high_word(x), 0));
    let is_fraction = (from_even > T::ZERO) & (from_even < T::ONE);
    let is_undefined = is_fraction & (x < T::ZERO) & (x > -T::INFINITY);
    let is_one = (y == T::ZERO) | (x == T::ONE) | ((x == -T::ONE) & isinf(y));
    select(is_one, T::ONE, select(is_undefined, T::NAN, signed))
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

/// `sqrt(a² + b²)`, with no overflow or underflow on the way. An infinity wins over NaN.
#[inline(always)]
pub fn hypot<T: Real>(a: T, b: T) -> T {
    let (larger, smaller, exponent) = scaled_magnitudes(a, b);
    let length = T::square_root(fma(larger, larger, smaller * smaller)) * power_of_two(exponent);
    select(isinf(a) | isinf(b), T::INFINITY, length)
}
