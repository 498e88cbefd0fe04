//! A sum and a count.

use core::marker::PhantomData;

use super::{Reduction, Samples, Wide};
use crate::scalar::{Field, imag, real};

/// The sum of `f64`s, or of complex numbers of them. A sample that is absent must be zero.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Total<T> {
    pub count: u64,
    pub real: Wide,
    /// Zero unless `T` is complex.
    pub imag: Wide,
    value: PhantomData<T>,
}

impl<T: Field<Part = f64>> Reduction for Total<T> {
    type Value = T;

    const EMPTY: Self = Self { count: 0, real: Wide::ZERO, imag: Wide::ZERO, value: PhantomData };

    #[inline(always)]
    fn of(samples: &impl Samples<T>) -> Self {
        let mut total = Self { count: samples.count(), ..Self::EMPTY };
        total.real = samples.sum_chains(0.0, |sum, (x, _)| sum.plus(real(x)));
        if T::DTYPE.is_complex() {
            total.imag = samples.sum_chains(0.0, |sum, (x, _)| sum.plus(imag(x)));
        }
        total
    }

    #[inline(always)]
    fn merge(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            real: self.real + other.real,
            imag: if T::DTYPE.is_complex() { self.imag + other.imag } else { Wide::ZERO },
            value: PhantomData,
        }
    }
}
