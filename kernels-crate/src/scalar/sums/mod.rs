//! What selp's reductions keep of some values, and how two such states merge.

// Shared with the host crate. Not public API.
#![doc(hidden)]

mod band;
mod extremes;
mod few;
mod fold;
mod key;
mod moments;
mod powers;
mod record;
mod running;
mod samples;
mod total;

pub(crate) use super::exact_sum::digits::Term;
pub use super::exact_sum::digits::{AllDigits, Digits};
pub use super::exact_sum::rounding::{mean, variance};
pub use super::exact_sum::{ExactSum, SumAndSquares};
pub use extremes::Extremes;
pub use few::{add_to_odd, adds_exactly, between, likely, quantile_position, sum_error};
pub use fold::{Fold, GreatestWord, RealSums, WordSum};
pub use key::{Key, from_order_key, order_key};
pub use moments::Moments;
pub use powers::{KeyTotal, Powers, ShortPowers};
pub use record::{Amounts, Form, Merge, Record, Statistic, Statistics, Words};
pub use running::{Levels, ROWS, RUNS, Running};
pub use samples::{Lanes, Sample, Samples, Slices};
pub use total::Total;

use super::Element;

/// The part of a reduction's state that fits registers. It has no padding, so threads can exchange it.
pub trait Reduction: Copy + Send {
    type Value: Element;
    /// The rest of the state: exact sums, to whose digits many threads may add.
    type Sums: AllDigits;

    /// The state of no samples.
    const EMPTY: Self;

    /// The state of `samples`, whose terms are added to the digits of the [`Sums`](Self::Sums).
    fn of(samples: &impl Samples<Self::Value>, sums: &mut (impl Digits + ?Sized)) -> Self;

    /// The state of the samples of both, in either order.
    fn merge(self, other: Self) -> Self;
}

/// A digit of a radix selection: the bits of `key >> shift` that `mask` covers.
#[inline(always)]
pub fn digit<K: Key>(key: K, shift: u32, mask: u32) -> u32 {
    key.wrapping_shr(shift).into() as u32 & mask
}
