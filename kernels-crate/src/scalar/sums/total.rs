//! A sum and a count.

use core::marker::PhantomData;

use super::{Reduction, Sample, Wide, chains, count_present, join};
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
    fn of<const N: usize, const WAYS: usize>(
        samples: [Sample<T>; N],
        _: impl Fn(u32) -> u64,
    ) -> Self {
        let mut total = Self { count: count_present(&samples), ..Self::EMPTY };
        total.real = sum::<N, WAYS>(|lane| real(samples[lane].0));
        if T::DTYPE.is_complex() {
            total.imag = sum::<N, WAYS>(|lane| imag(samples[lane].0));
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

#[inline(always)]
fn sum<const N: usize, const WAYS: usize>(term: impl Fn(usize) -> f64) -> Wide {
    let sums = chains::<_, N, WAYS>(
        Wide::ZERO,
        #[inline(always)]
        |sum, lane| match lane < WAYS {
            true => Wide { rounded: term(lane), error: 0.0 },
            false => sum.plus(term(lane)),
        },
    );
    join(sums, |a, b| a + b)
}
