//! All the statistics of real numbers, from one pass and exactly.

use super::band::add_samples_and_squares;
use super::{AllDigits, Digits, ExactSum, Extremes, Key, Reduction, Samples, SumAndSquares};
use crate::scalar::{Real, isnan, select};

/// The extremes that go with Σx and Σx². A sample is NaN exactly where it is absent.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Moments<T: Real>(pub Extremes<T::Bits>);

impl<T: Real<Bits: Key>> Reduction for Moments<T> {
    type Value = T;
    type Sums = SumAndSquares<T>;

    const EMPTY: Self = Self(Extremes::EMPTY);

    #[inline(always)]
    fn of(samples: &impl Samples<T>, sums: &mut (impl Digits + ?Sized)) -> Self {
        let extremes = Extremes::new(samples.count(), samples.real_ends());
        let or_zero = |x| select(isnan(x), T::ZERO, x);
        add_samples_and_squares(samples, or_zero, sums, ExactSum::<T>::LEN);
        Self(extremes)
    }

    #[inline(always)]
    fn merge(self, other: Self) -> Self {
        Self(self.0.merge(other.0))
    }
}
