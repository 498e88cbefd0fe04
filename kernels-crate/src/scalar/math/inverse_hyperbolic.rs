//! The inverse hyperbolic functions. Each is the logarithm of a number that is kept in two parts.

use super::division::normal_recip;
use super::exact_sum;
use super::logarithm::ln_of_sum;
use super::square_root::finite_sqrt;
use crate::scalar::layout::{number, power_of_two};
use crate::scalar::{Real, fma, select};

/// Whether `x` is so small that `asinh(x)` and `atanh(x)` round to it.
#[inline(always)]
fn is_negligible<T: Real>(x: T) -> bool {
    T::magnitude(x) < power_of_two(-T::FRACTION_BITS / 2 - 1)
}

/// `ln(high + low)`, where that sum is `size + sqrt(size² ± 1)`. A huge `size` has a square that
/// may overflow, and the sum is then twice `size`.
#[inline(always)]
fn ln_of_size_and_root<T: Real>(size: T, high: T, low: T) -> T {
    let is_huge = size > power_of_two(32);
    let doublings = select(is_huge, T::ONE, T::ZERO);
    ln_of_sum(select(is_huge, size, high), select(is_huge, T::ZERO, low), doublings)
}

/// The number whose hyperbolic sine is `x`.
#[inline(always)]
pub fn asinh<T: Real>(x: T) -> T {
    let size = T::magnitude(x);
    let root = finite_sqrt(fma(x, x, T::ONE));
    let residual = fma(x, x, fma(T::negated(root), root, T::ONE));
    let (high, loss) = exact_sum(root, size);
    let low = fma(residual, normal_recip(root + root), loss);
    let value = T::with_sign(ln_of_size_and_root(size, high, low), x);
    select(!is_negligible(x) & (size < T::INFINITY), value, x)
}

/// The number, not below zero, whose hyperbolic cosine is `x`.
#[inline(always)]
pub fn acosh<T: Real>(x: T) -> T {
    let square = fma(x, x, -T::ONE);
    let root = finite_sqrt(square);
    let residual = fma(T::negated(root), root, square);
    let (high, loss) = exact_sum(x, root);
    // The least normal number keeps the reciprocal finite where `x` is 1.
    let low = fma(residual, normal_recip(fma(root, number(2.0), T::MIN_POSITIVE)), loss);
    let value = select(x < T::INFINITY, ln_of_size_and_root(x, high, low), x);
    select(x < T::ONE, T::NAN, value)
}

/// The number whose hyperbolic tangent is `x`.
#[inline(always)]
pub fn atanh<T: Real>(x: T) -> T {
    // This is half the logarithm of 1 + ratio, where the ratio is 2 size / (1 - size).
    let size = T::magnitude(x);
    let (divisor, divisor_loss) = exact_sum(T::ONE, T::negated(size));
    let (twice, recip) = (size + size, normal_recip(divisor));
    let ratio = twice * recip;
    let minus_ratio = T::negated(ratio);
    let residual = fma(minus_ratio, divisor_loss, fma(minus_ratio, divisor, twice));
    // Where the ratio is the larger, the loss is still exact until it is too small to matter.
    let (high, loss) = exact_sum(T::ONE, ratio);
    let value = ln_of_sum(high, fma(residual, recip, loss), T::ZERO) * number(0.5);
    let value = select(size < T::ONE, value, select(size == T::ONE, T::INFINITY, T::NAN));
    select(is_negligible(x), x, T::with_sign(value, x))
}
