//! Arithmetic on integers. It wraps, and a divisor of 0 gives 0, so nothing panics.

use super::math::normal_recip;
use super::{Integer, cast, select};
use crate::device::words::quotient;

/// Applies a wrapping operation in a word that the GPU has.
macro_rules! in_words {
    ($operation:ident($a:expr, $b:expr)) => {
        match size_of::<T>() {
            8 => cast(u64::$operation(cast($a), cast($b))),
            _ => cast(u32::$operation(cast($a), cast($b))),
        }
    };
}

/// `a + b`, wrapping.
#[inline(always)]
pub fn wrapping_add<T: Integer>(a: T, b: T) -> T {
    in_words!(wrapping_add(a, b))
}

/// `a - b`, wrapping.
#[inline(always)]
pub fn wrapping_sub<T: Integer>(a: T, b: T) -> T {
    in_words!(wrapping_sub(a, b))
}

/// `a * b`, wrapping.
#[inline(always)]
pub fn wrapping_mul<T: Integer>(a: T, b: T) -> T {
    in_words!(wrapping_mul(a, b))
}

/// `-x`, wrapping.
#[inline(always)]
pub fn wrapping_neg<T: Integer>(x: T) -> T {
    wrapping_sub(T::zero(), x)
}

/// The magnitude, wrapping: that of a signed type's least value is itself.
#[inline(always)]
pub fn wrapping_abs<T: Integer>(x: T) -> T {
    negated_if(x < T::zero(), x)
}

/// `a / b` rounded towards zero, or 0 where `b` is 0. A signed type's least value over -1 wraps.
#[inline(always)]
pub fn wrapping_div<T: Integer>(a: T, b: T) -> T {
    let divisor = select(b == T::zero(), T::one(), b);
    let magnitude: T = if size_of::<T>() == 8 {
        cast(long_quotient(cast(wrapping_abs(a)), cast(wrapping_abs(divisor))))
    } else {
        let magnitude = |x: T| select(x < T::zero(), cast::<T, u32>(x).wrapping_neg(), cast(x));
        cast(quotient(magnitude(a), magnitude(divisor)))
    };
    select(b == T::zero(), T::zero(), negated_if((a < T::zero()) != (b < T::zero()), magnitude))
}

/// The remainder with the sign of `a`, or 0 where `b` is 0.
#[inline(always)]
pub fn wrapping_rem<T: Integer>(a: T, b: T) -> T {
    select(b == T::zero(), T::zero(), wrapping_sub(a, wrapping_mul(wrapping_div(a, b), b)))
}

#[inline(always)]
fn negated_if<T: Integer>(condition: bool, x: T) -> T {
    select(condition, wrapping_neg(x), x)
}

/// `a / b` for a `b` that is not 0, without the branches of the GPU's own 64-bit division.
///
/// An estimate has five roundings of 2⁻⁵³, which the margin outweighs, so it is never too high, and
/// is low by less than 2⁻⁴⁸ of itself, and 1. A second estimate, of what the first leaves, is
/// therefore low by at most 1.
#[inline(always)]
fn long_quotient(a: u64, b: u64) -> u64 {
    const MARGIN: f64 = 1.0 - 4.0 * f64::EPSILON;
    let reciprocal = normal_recip::<f64>(cast(b)) * MARGIN;
    let estimate = |dividend: u64| cast::<f64, u64>(cast::<u64, f64>(dividend) * reciprocal);
    let left = |quotient: u64| a.wrapping_sub(quotient.wrapping_mul(b));
    let first = estimate(a);
    let second = first.wrapping_add(estimate(left(first)));
    second.wrapping_add(u64::from(left(second) >= b))
}
