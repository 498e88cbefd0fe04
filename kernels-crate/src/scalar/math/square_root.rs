//! Correctly rounded square roots from the GPU's estimate of `1 / sqrt(x)`, with no branch.
//!
//! A CPU has no such estimate, and takes its own root. Both get the nearest float, so they agree.
//!
//! # Why the result is the nearest float
//!
//! The last step corrects a root `g` by its residual `x - g²`, and leaves an error of a few times
//! `2^-2p`, for floats of `p` bits. So only a root that near to a midpoint between floats could be
//! rounded the wrong way. Those are few, and the tests try each from every estimate within the
//! hardware's error. In `f64` all come out right. In `f32` all do but eight significands, which need
//! the estimate that the hardware does give: `ptxas` expands `sqrt.rn` into these same steps.

use super::division::normal_recip;
use crate::device::arithmetic::HAS_ESTIMATES;
use crate::scalar::layout::{number, power_of_two};
use crate::scalar::{Real, fma, not, select};

/// A root that is not yet correctly rounded.
#[derive(Clone, Copy)]
struct RoughRoot<T> {
    square: T,
    /// NaN where the square is zero or infinite, and infinite where it is subnormal.
    value: T,
    recip: T,
}

impl<T: Real> RoughRoot<T> {
    #[inline(always)]
    fn new(square: T) -> Self {
        Self::from_estimate(square, T::rsqrt_estimate(square))
    }

    #[inline(always)]
    fn from_estimate(square: T, estimate: T) -> Self {
        let recip = if const { T::IS_SINGLE } {
            estimate
        } else {
            // The estimate has 20 bits, and the binomial series of (1 - miss)^(-1/2) triples them.
            let miss = fma(T::negated(estimate * estimate), square, T::ONE);
            fma(fma(miss, number(0.375), number(0.5)), estimate * miss, estimate)
        };
        Self { square, value: square * recip, recip }
    }

    /// The nearest float to the root of an ordinary square that is finite and not zero.
    #[inline(always)]
    fn corrected(self) -> T {
        let residual = fma(T::negated(self.value), self.value, self.square);
        fma(residual, self.recip * number(0.5), self.value)
    }

    /// The root of any ordinary square.
    #[inline(always)]
    fn root(self) -> T {
        let (half, is_root) = half_is_root(self.square);
        select(is_root, half, self.corrected())
    }

    /// Whether the square is so large that the residual is exact. Comparing it with its root,
    /// rather than with a constant, lets a zero pass.
    #[inline(always)]
    fn is_ordinary(self) -> bool {
        let least_root_recip = power_of_two::<T>((T::EXPONENT_BIAS - T::FRACTION_BITS - 4) / 2);
        not(T::magnitude(self.square * least_root_recip) < T::magnitude(self.value))
    }
}

/// Half of `x`, and whether that is its root, as it is for either zero and for +∞.
#[inline(always)]
fn half_is_root<T: Real>(x: T) -> (T, bool) {
    let half = x * number(0.5);
    (half, T::magnitude(half) == x)
}

/// `sqrt(x)`, for an `x` that is ordinary and is not +∞.
#[inline(always)]
pub(super) fn finite_sqrt<T: Real>(x: T) -> T {
    if HAS_ESTIMATES {
        // The sum changes only a zero, whose estimate would be infinite.
        RoughRoot::from_estimate(x, T::rsqrt_estimate(x + T::MIN_POSITIVE)).corrected()
    } else {
        T::square_root(x)
    }
}

/// `sqrt(x)`, where [`sqrt_is_ordinary`].
#[inline(always)]
pub fn sqrt_short<T: Real>(x: T) -> T {
    if HAS_ESTIMATES { RoughRoot::new(x).root() } else { T::square_root(x) }
}

/// Holds unless `x` is subnormal, or positive and below 2⁻¹⁰⁰ (2⁻⁹⁶⁶ in `f64`). On a CPU it always
/// holds.
#[inline(always)]
pub fn sqrt_is_ordinary<T: Real>(x: T) -> bool {
    !HAS_ESTIMATES || RoughRoot::new(x).is_ordinary()
}

/// `rsqrt_or_zero(x)`, where [`sqrt_is_ordinary`].
#[inline(always)]
pub fn rsqrt_or_zero_short<T: Real>(x: T) -> T {
    let root = if HAS_ESTIMATES { RoughRoot::new(x).corrected() } else { T::square_root(x) };
    // The result is +0 for +∞ as for the zeros, and any other root has a normal reciprocal.
    select(half_is_root(x).1, T::ZERO, normal_recip(root))
}

#[cfg(test)]
mod tests;
