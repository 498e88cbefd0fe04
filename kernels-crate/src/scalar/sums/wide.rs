//! Sums of `f64`s that keep their rounding errors.

use core::ops::Add;

use crate::scalar::math::exact_product;
use crate::scalar::{fma, isfinite, select};

/// A number of about 106 bits, as the unevaluated sum of two `f64`s.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Wide {
    /// What plain arithmetic would have given, infinities and NaN included.
    pub rounded: f64,
    /// What that has lost.
    pub error: f64,
}

impl Wide {
    pub const ZERO: Self = Self { rounded: 0.0, error: 0.0 };

    /// `a + b` exactly, by Knuth's two-sum.
    #[inline(always)]
    fn sum(a: f64, b: f64) -> Self {
        let rounded = a + b;
        let from_b = rounded - a;
        Self { rounded, error: (a - (rounded - from_b)) + (b - from_b) }
    }

    /// `a * b` exactly.
    #[inline(always)]
    pub fn product(a: f64, b: f64) -> Self {
        let (rounded, error) = exact_product(a, b);
        Self { rounded, error }
    }

    #[inline(always)]
    pub fn plus(self, x: f64) -> Self {
        let sum = Self::sum(self.rounded, x);
        Self { rounded: sum.rounded, error: self.error + sum.error }
    }

    #[inline(always)]
    pub fn times(self, x: f64) -> Self {
        let product = Self::product(self.rounded, x);
        Self { rounded: product.rounded, error: fma(self.error, x, product.error) }
    }

    /// [`times`](Self::times) a power of two, which has no error.
    #[inline(always)]
    pub fn scaled(self, power_of_two: f64) -> Self {
        Self { rounded: self.rounded * power_of_two, error: self.error * power_of_two }
    }

    /// The nearest `f64`. The error of a sum that is not finite is NaN, and is left out.
    #[inline(always)]
    pub fn nearest(self) -> f64 {
        select(isfinite(self.error), self.rounded + self.error, self.rounded)
    }

    /// The nearest `f64` to `self / divisor`.
    #[inline(always)]
    pub fn over(self, divisor: f64) -> f64 {
        let rounded = self.nearest() / divisor;
        let remainder = self + Self::product(-rounded, divisor);
        Self { rounded, error: remainder.nearest() / divisor }.nearest()
    }
}

impl Add for Wide {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { rounded: self.rounded, error: self.error + other.error }.plus(other.rounded)
    }
}
