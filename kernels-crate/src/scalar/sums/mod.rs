//! What selp's reductions keep of some values, and how two such states merge.

// Shared with the host crate. Not public API.
#![doc(hidden)]

mod extremes;
mod moments;
mod powers;
mod samples;
mod total;
mod wide;

pub use extremes::{Extremes, Key, from_order_key, order_key};
pub use moments::{Frame, Moments};
pub use powers::{Powers, ShortPowers};
pub use samples::{Lanes, Sample, Samples, Slices};
pub use total::Total;
pub use wide::Wide;

use super::Element;

/// The state of a reduction. It has no padding, so threads can exchange it.
pub trait Reduction: Copy + Send {
    type Value: Element;

    /// The state of no samples.
    const EMPTY: Self;

    fn of(samples: &impl Samples<Self::Value>) -> Self;

    /// The state of the samples of both.
    fn merge(self, other: Self) -> Self;
}

/// A digit of a radix selection: the bits of `key >> shift` that `mask` covers.
#[inline(always)]
pub fn digit<K: Key>(key: K, shift: u32, mask: u32) -> u32 {
    key.wrapping_shr(shift).into() as u32 & mask
}
