//! Correctly rounded quotients from the GPU's estimate of a reciprocal, with no branch.
//!
//! A CPU has no such estimate, and divides. Both get the nearest float, so they agree.
//!
//! # Why the result is the nearest float
//!
//! This is Markstein's argument. Let floats have `p` bits, and let `a` and `b` be from 1 to 2.
//! Take `a < b`: the other case has twice the ulp, and goes the same way.
//!
//! 1. A midpoint `m` between two floats makes `a - m b` a multiple of `2^-2p` that is not zero.
//!    So `a / b` is at least `2^-2p / b` away from every midpoint.
//! 2. If `y` is the float nearest to `1 / b`, then `|b y - 1| <= b 2^(-p-1)`. So `a y` is less
//!    than an ulp from `a / b`. Where that is near a midpoint, `q`, the rounded `a y`, is thus one of
//!    the midpoint's two neighbours, and the residual `a - b q` is exact.
//! 3. Before its rounding, `q + (a - b q) y` misses `a / b` by `(a / b - q)(b y - 1)`. That is at
//!    most `b 2^(-2p-2)`, which is less than the distance of step 1, as `b < 2`.
//!
//! Newton's step gives that `y` by the same bounds, with `a = 1`. The exception is a `b` whose
//! significand is all ones. Its reciprocal is just above a power of two, and the estimate must be
//! above that power in `f32`, and not below it in `f64`. `ptxas` relies on the same of the
//! hardware, as it expands `rcp.rn` and `div.rn` into these steps.

use crate::device::arithmetic::{HAS_ESTIMATES, fma_upward_f64};
use crate::scalar::layout::{number, power_of_two};
use crate::scalar::{Real, abs, and, cast, fma, isnan, not, or, select};

/// `1 / divisor`, refined from an estimate. Quotients by one divisor have all of it in common.
#[derive(Clone, Copy)]
struct Reciprocal<T> {
    divisor: T,
    /// Exact for a zero or an infinity. A subnormal counts as zero, as an operand or a result.
    estimate: T,
    /// `1 - divisor * estimate`, which is NaN where the divisor is zero or is not finite.
    miss: T,
    /// The nearest float, or NaN where `miss` is.
    nearest: T,
}

impl<T: Real> Reciprocal<T> {
    #[inline(always)]
    fn new(divisor: T) -> Self {
        Self::from_estimate(divisor, T::recip_estimate(divisor))
    }

    #[inline(always)]
    fn from_estimate(divisor: T, estimate: T) -> Self {
        let miss_of = |recip| fma(T::negated(divisor), recip, T::ONE);
        let miss = miss_of(estimate);
        let close = if const { T::IS_SINGLE } {
            estimate
        } else {
            // The estimate has 20 bits, and this step triples them. Rounding upward breaks the
            // tie that a divisor of all ones would bring.
            let series = fma_upward_f64(cast(miss), cast(miss), cast(miss));
            fma(estimate, cast(series), estimate)
        };
        Self { divisor, estimate, miss, nearest: fma(close, miss_of(close), close) }
    }

    /// Whether neither the divisor nor its reciprocal is subnormal.
    #[inline(always)]
    fn is_ordinary(self) -> bool {
        not(T::magnitude(self.miss) >= number(0.5))
    }

    /// `refined` where `is_regular` holds, and otherwise `special`, which is from the estimate.
    #[inline(always)]
    fn choose(self, is_regular: bool, refined: T, special: T) -> T {
        // The estimate reads half of an f64, and so takes some NaNs for infinities.
        let is_refined =
            if const { T::IS_SINGLE } { is_regular } else { or(isnan(self.divisor), is_regular) };
        select(is_refined, refined, special)
    }

    /// `1 / divisor`, if that is ordinary.
    #[inline(always)]
    fn value(self) -> T {
        self.choose(not(isnan(self.miss)), self.nearest, self.estimate)
    }

    /// The corrected quotient, and whether both operands are finite and not zero. Where they are
    /// not, the residual is NaN, or is zero as the dividend is.
    #[inline(always)]
    fn correct(self, dividend: T) -> (T, bool) {
        let rough = dividend * self.nearest;
        let residual = fma(T::negated(self.divisor), rough, dividend);
        let is_regular = T::negated(T::magnitude(residual)) < T::magnitude(dividend);
        (fma(residual, self.nearest, rough), is_regular)
    }

    /// `dividend / divisor`, if that is ordinary.
    #[inline(always)]
    fn divide(self, dividend: T) -> T {
        let (quotient, is_regular) = self.correct(dividend);
        self.choose(is_regular, quotient, dividend * self.estimate)
    }

    /// Whether the quotient is normal, and the dividend so large that the residual is exact.
    /// An overflow before the correction makes the quotient NaN, which fails too.
    #[inline(always)]
    fn divides_ordinarily(self, dividend: T) -> bool {
        let (quotient, is_regular) = self.correct(dividend);
        let least_dividend = power_of_two(T::FRACTION_BITS + 4 - T::EXPONENT_BIAS);
        let least_normal = power_of_two(2 - T::EXPONENT_BIAS);
        let least = fma(T::magnitude(self.nearest), least_dividend, least_normal);
        let is_large_enough = rough_size(quotient) > rough_size(least);
        and(or(is_large_enough, not(is_regular)), self.is_ordinary())
    }
}

/// The high word of `|x|`, read as an `f32`. It keeps the order of magnitudes, and comparing it
/// spares the GPU's scarcer `f64` units. It is NaN for NaN, and for an `f64` above 2¹⁰¹⁷.
#[inline(always)]
fn rough_size<T: Real>(x: T) -> f32 {
    abs(f32::from_bits(T::high_word(x) as u32))
}

/// `1 / x`, where both are normal or NaN.
#[inline(always)]
pub(crate) fn normal_recip<T: Real>(x: T) -> T {
    if HAS_ESTIMATES { Reciprocal::new(x).nearest } else { T::ONE / x }
}

/// `1 / x`.
#[inline(always)]
pub fn recip<T: Real>(x: T) -> T {
    T::ONE / x
}

/// `1 / x`, where [`recip_is_ordinary`].
#[inline(always)]
pub fn recip_short<T: Real>(x: T) -> T {
    if HAS_ESTIMATES { Reciprocal::new(x).value() } else { recip(x) }
}

/// Holds unless `x` or `1 / x` is subnormal. On a CPU it always holds.
#[inline(always)]
pub fn recip_is_ordinary<T: Real>(x: T) -> bool {
    !HAS_ESTIMATES || Reciprocal::new(x).is_ordinary()
}

/// `a / b`, where [`div_is_ordinary`].
#[inline(always)]
pub fn div_short<T: Real>(a: T, b: T) -> T {
    if HAS_ESTIMATES { Reciprocal::new(b).divide(a) } else { a / b }
}

/// Holds unless `b` or `1 / b` is subnormal, or both operands are finite and not zero and either
/// `|a|` is below about 2⁻¹⁰⁰ or the quotient is outside 2⁻¹²⁵ to 2¹²⁸. In `f64` those limits are
/// 2⁻⁹⁶⁷, 2⁻¹⁰²¹ and 2¹⁰¹⁷. On a CPU it always holds.
#[inline(always)]
pub fn div_is_ordinary<T: Real>(a: T, b: T) -> bool {
    !HAS_ESTIMATES || Reciprocal::new(b).divides_ordinarily(a)
}

#[cfg(test)]
mod tests;
