//! The elementary functions, each written once for both precisions.
//!
//! Each reduces its argument to a short interval, evaluates a polynomial there, and selects its
//! special cases in. A lane that a select will drop may hold junk on the way.

mod coefficients;
pub(super) mod complex;
pub(super) mod division;
mod error_function;
#[cfg(test)]
mod estimates;
pub(super) mod exponential;
#[cfg(test)]
mod hard_cases;
mod inverse_hyperbolic;
mod inverse_trigonometric;
pub(super) mod logarithm;
mod power;
mod quarter_turns;
mod remainder;
mod representation;
pub mod short;
mod square_root;
mod trigonometric;

pub(crate) use division::normal_recip;
pub use error_function::{erf, erfc};
pub use exponential::{cosh, exp2, expm1, sinh, tanh};
pub use inverse_hyperbolic::{acosh, asinh, atanh};
pub use inverse_trigonometric::{acos, asin, atan, atan2};
pub use logarithm::{ln_unscaled, log1p, log2, log10};
pub use power::{cbrt, hypot, pow};
pub use remainder::rem;
pub use representation::{nextafter, signbit};
pub use trigonometric::{cos, sin, tan};

use super::layout::{number, power_of_two};
use super::{Real, fma, select};

/// A list of numbers for each precision.
#[derive(Clone, Copy)]
struct Constants {
    single: &'static [f32],
    double: &'static [f64],
}

impl Constants {
    /// The two parts of a split number, the larger first.
    #[inline(always)]
    fn parts<T: Real>(self) -> (T, T) {
        let list = T::own_list(self.single, self.double);
        (list[0], list[1])
    }

    /// The polynomial that has these coefficients, at `x`.
    #[inline(always)]
    fn at<T: Real>(self, x: T) -> T {
        self.horner(0, 1, x)
    }

    /// The polynomial at `x`, times a constant power of two, which costs no instruction.
    #[inline(always)]
    fn scaled_at<T: Real>(self, x: T, factor: T) -> T {
        self.scaled_horner(0, 1, x, factor)
    }

    /// The polynomial that has every `step`th coefficient from `first` on, at `x`.
    #[inline(always)]
    fn horner<T: Real>(self, first: usize, step: usize, x: T) -> T {
        self.scaled_horner(first, step, x, T::ONE)
    }

    #[inline(always)]
    fn scaled_horner<T: Real>(self, first: usize, step: usize, x: T, factor: T) -> T {
        let list = T::own_list(self.single, self.double);
        let last = (list.len() - 1 - first) / step;
        let mut sum = list[first + step * last] * factor;
        for term in 0..last {
            sum = fma(sum, x, list[first + step * (last - 1 - term)] * factor);
        }
        sum
    }
}

/// Beside this number the last bit is worth 1. So adding it rounds to a whole number, which is then
/// in the sum's low bits.
#[inline(always)]
fn shifter<T: Real>() -> T {
    power_of_two::<T>(T::FRACTION_BITS) * number(1.5)
}

/// `a + b`, and exactly what its rounding lost. `a` is zero or has the larger exponent.
#[inline(always)]
fn exact_sum<T: Real>(a: T, b: T) -> (T, T) {
    let sum = a + b;
    (sum, (a - sum) + b)
}

/// `a * b`, and exactly what its rounding lost.
#[inline(always)]
pub(super) fn exact_product<T: Real>(a: T, b: T) -> (T, T) {
    let product = a * b;
    (product, fma(a, b, T::negated(product)))
}

/// The lesser of `x` and `limit`, or NaN where `x` is.
#[inline(always)]
fn at_most<T: Real>(x: T, limit: T) -> T {
    select(x > limit, limit, x)
}

/// The greater of `x` and `limit`, or NaN where `x` is.
#[inline(always)]
fn at_least<T: Real>(x: T, limit: T) -> T {
    select(x < limit, limit, x)
}

/// The larger and the smaller magnitude. Where an operand is NaN, so is one of them.
#[inline(always)]
fn sorted_magnitudes<T: Real>(a: T, b: T) -> (T, T) {
    // Taken last, a magnitude costs a GPU nothing.
    let is_less = T::magnitude(a) < T::magnitude(b);
    (T::magnitude(select(is_less, b, a)), T::magnitude(select(is_less, a, b)))
}
