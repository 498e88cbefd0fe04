//! All the statistics of one pass, in a form that merges.

use std::array::from_fn;
use std::fmt;
use std::marker::PhantomData;

use selp_kernels::scalar::sums::{
    AllDigits, Extremes, Key, Moments, Powers, Record, Reduction, ShortPowers, SumAndSquares,
    variance,
};

use super::extremes::{End, Extreme, ends};
use super::kinds::{FromValue, Ranked};
use super::sum::Sum;
use crate::error::fail;
use crate::graph::{Keys, real_constant, without_nan};
use crate::sink::reduce::{Reduced, reduce};
use crate::{Any, DType, Expr, Real, Result};

/// The statistics of some elements, from [`stats`](super::Reductions::stats). NaN and nodata are
/// skipped, and counted as missing. What is undefined without any value is `None`.
///
/// The sum, the mean, the variance and the standard deviation are each the exact value, rounded
/// once. So they do not depend on the device, or on how the elements were cut into pieces.
///
/// ```
/// use selp::prelude::*;
///
/// let device = Device::auto()?;
/// let mut stats = device.upload(&[4.0f32, f32::NAN])?.stats()?;
/// stats.merge(&device.upload(&[2.0f32])?.stats()?)?;
///
/// assert_eq!((stats.count(), stats.missing()), (2, 1));
/// assert_eq!((stats.min(), stats.argmin()), (Some(2.0), Some(2)));
/// assert_eq!((stats.mean(), stats.std()), (Some(3.0), Some(1.0)));
/// # Ok::<(), selp::Error>(())
/// ```
pub struct Stats<T = Any> {
    keys: Keys,
    len: u64,
    state: State,
    element: PhantomData<T>,
}

#[derive(Clone)]
enum State {
    Single(Box<Reduced<Moments<f32>>>),
    Double(Box<Reduced<Moments<f64>>>),
    /// Of the integers' keys.
    Whole(Powers<u64>),
}

impl<T: Ranked> Stats<T> {
    pub(super) fn of(expr: &Expr<'_>) -> Result<Self> {
        let (keys, mut term) = (Keys::of(expr.dtype())?, expr.term.widened());
        if term.dtype().is_real() {
            term = without_nan(&term.fill(&real_constant(f64::NAN, term.dtype()).into()));
        }
        let (domain, value, present) = (expr.domain()?, &term.value, &term.validity());
        let state = match value.dtype() {
            DType::F32 => State::Single(Box::new(reduce(domain, value, present)?)),
            DType::F64 => State::Double(Box::new(reduce(domain, value, present)?)),
            DType::U64 | DType::I64 => {
                State::Whole(reduce(domain, &keys.node(value), present)?.state)
            }
            DType::U32 | DType::I32 => State::Whole(
                reduce::<Powers<u32>>(domain, &keys.node(value), present)?.state.widened(),
            ),
            DType::U16 | DType::I16 => State::Whole(
                reduce::<ShortPowers<16>>(domain, &keys.node(value), present)?.state.widened(),
            ),
            _ => State::Whole(
                reduce::<ShortPowers<8>>(domain, &keys.node(value), present)?.state.widened(),
            ),
        };
        Ok(Self { keys, len: domain.len() as u64, state, element: PhantomData })
    }

    /// Of `len` elements, from the words of a record. That of integers is of their keys.
    pub(super) fn of_record(
        keys: Keys,
        len: u64,
        extremes: Extremes<u64>,
        record: &Record,
        words: &[i64],
    ) -> Self {
        let in_full = |full: Record| {
            let mut all = vec![0; full.words() as usize];
            full.add(&mut all, record, words);
            all
        };
        fn moments<T: Real<Bits: Key>>(
            state: Extremes<T::Bits>,
            words: &[i64],
        ) -> Box<Reduced<Moments<T>>> {
            let mut sums = SumAndSquares::EMPTY;
            sums.digits_mut().copy_from_slice(&words[1..]);
            Box::new(Reduced { state: Moments(state), sums })
        }
        let state = match keys.dtype() {
            DType::F32 => {
                let Extremes { count, least_at, greatest_at, least, greatest } = extremes;
                let narrow = Extremes {
                    count,
                    least_at,
                    greatest_at,
                    least: least as u32,
                    greatest: greatest as u32,
                };
                State::Single(moments(narrow, &in_full(Record::full::<f32>(true))))
            }
            DType::F64 => State::Double(moments(extremes, &in_full(Record::full::<f64>(true)))),
            _ => {
                let full = Record { sum_len: 3, squares_len: 5, exponent: 0, ..*record };
                let (all, [sum, squares]) = (in_full(full), full.digits());
                let digit = |first: u32, nth: usize| all[first as usize + nth] as u64;
                let (sum, squares) = (
                    from_fn(|nth| digit(sum.start, nth)),
                    from_fn(|nth| digit(squares.start, nth)),
                );
                State::Whole(Powers { extremes, sum, squares })
            }
        };
        Self { keys, len, state, element: PhantomData }
    }

    /// Takes in the statistics of the elements that follow these, from any device. Indices then
    /// count from the start of the first. Different types of element are an error.
    pub fn merge(&mut self, next: &Self) -> Result<()> {
        let len = self.len;
        let Some(total) = len.checked_add(next.len) else {
            fail!(Overflow, "merged statistics would have 2⁶⁴ elements or more");
        };
        match (&mut self.state, &next.state) {
            (State::Single(a), State::Single(b)) => {
                **a = a.merge(Reduced { state: Moments(b.state.0.moved(len)), ..**b });
            }
            (State::Double(a), State::Double(b)) => {
                **a = a.merge(Reduced { state: Moments(b.state.0.moved(len)), ..**b });
            }
            (State::Whole(a), State::Whole(b)) if self.keys == next.keys => {
                *a = a.merge(Powers { extremes: b.extremes.moved(len), ..*b });
            }
            _ => {
                let (own, other) = (self.keys.dtype(), next.keys.dtype());
                fail!(Type, "statistics of {own} cannot be merged with those of {other}");
            }
        }
        self.len = total;
        Ok(())
    }

    /// The number of values.
    pub fn count(&self) -> u64 {
        self.extremes().count
    }

    /// The number of elements that are NaN or nodata.
    pub fn missing(&self) -> u64 {
        self.len - self.count()
    }

    /// The least value. -0 is below +0.
    pub fn min(&self) -> Option<T::Value> {
        self.end(End::Least).map(|(value, _)| value.typed::<T>())
    }

    /// The greatest value.
    pub fn max(&self) -> Option<T::Value> {
        self.end(End::Greatest).map(|(value, _)| value.typed::<T>())
    }

    /// The first row-major index of the least value.
    pub fn argmin(&self) -> Option<usize> {
        self.end(End::Least).map(|(_, index)| index)
    }

    /// The first row-major index of the greatest value.
    pub fn argmax(&self) -> Option<usize> {
        self.end(End::Greatest).map(|(_, index)| index)
    }

    /// The sum, which is 0 for no values. That of integers is exact, or an error if its type
    /// cannot hold it.
    pub fn sum(&self) -> Result<T::Sum> {
        FromValue::from_value(self.total().sum)
    }

    /// The mean.
    pub fn mean(&self) -> Option<f64> {
        (self.count() > 0).then(|| self.total().mean.to_complex().re)
    }

    /// The mean square of the distances from the mean. It is NaN if a value is infinite.
    pub fn variance(&self) -> Option<f64> {
        (self.count() > 0).then(|| self.variance_and_std()[0])
    }

    /// The square root of the variance, even where that itself is out of range.
    pub fn std(&self) -> Option<f64> {
        (self.count() > 0).then(|| self.variance_and_std()[1])
    }

    fn end(&self, end: End) -> Option<Extreme> {
        ends(self.extremes(), self.keys).map(|ends| ends[end as usize])
    }

    fn extremes(&self) -> Extremes<u64> {
        match &self.state {
            State::Single(moments) => moments.state.0.widened(),
            State::Double(moments) => moments.state.0,
            State::Whole(powers) => powers.extremes,
        }
    }

    fn total(&self) -> Sum {
        match &self.state {
            State::Single(moments) => Sum::of_field::<_, f64>(&moments.sums.sum, self.count()),
            State::Double(moments) => Sum::of_field::<_, f64>(&moments.sums.sum, self.count()),
            State::Whole(powers) => Sum::of_keys(powers.sum, self.keys, self.count()),
        }
    }

    fn variance_and_std(&self) -> [f64; 2] {
        match &self.state {
            State::Single(moments) => moments.sums.variance_and_std(self.count()),
            State::Double(moments) => moments.sums.variance_and_std(self.count()),
            // The keys have the variance of the integers, from which they differ by a constant.
            State::Whole(powers) => {
                variance(&signed(&powers.sum), &signed(&powers.squares), 0, self.count())
            }
        }
    }
}

/// The same number in signed digits. It takes one more, as the last may fill its 64 bits.
fn signed(digits: &[u64]) -> Vec<i64> {
    let mut signed = vec![0; digits.len() + 1];
    for (place, &digit) in digits.iter().enumerate() {
        signed[place] += i64::from(digit as u32);
        signed[place + 1] += (digit >> 32) as i64;
    }
    signed
}

impl<T> Clone for Stats<T> {
    fn clone(&self) -> Self {
        Self { state: self.state.clone(), element: PhantomData, ..*self }
    }
}

impl<T: Ranked> fmt::Debug for Stats<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Stats")
            .field("count", &self.count())
            .field("missing", &self.missing())
            .field("min", &self.min())
            .field("max", &self.max())
            .field("argmin", &self.argmin())
            .field("argmax", &self.argmax())
            .field("sum", &self.total().sum)
            .field("mean", &self.mean())
            .field("std", &self.std())
            .finish()
    }
}
