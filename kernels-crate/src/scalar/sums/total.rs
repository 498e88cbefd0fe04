//! A sum and a count.

use core::marker::PhantomData;

use super::band::add_samples;
use super::{Digits, ExactSum, Reduction, Samples};
use crate::scalar::{Field, imag, real};

/// The count that goes with an exact sum. A sample that is absent must be zero.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Total<T> {
    pub count: u64,
    value: PhantomData<T>,
}

impl<T: Field> Reduction for Total<T> {
    type Value = T;
    type Sums = ExactSum<T>;

    const EMPTY: Self = Self { count: 0, value: PhantomData };

    #[inline(always)]
    fn of(samples: &impl Samples<T>, sums: &mut (impl Digits + ?Sized)) -> Self {
        let count = samples.count();
        add_samples(samples, real, sums, 0);
        if T::DTYPE.is_complex() {
            add_samples(samples, imag, sums, ExactSum::<T>::PART_LEN);
        }
        Self { count, value: PhantomData }
    }

    #[inline(always)]
    fn merge(self, other: Self) -> Self {
        Self { count: self.count + other.count, value: PhantomData }
    }
}
