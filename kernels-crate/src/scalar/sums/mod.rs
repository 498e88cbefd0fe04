//! What selp's reductions keep of some values, and how two such states merge.

// Shared with the host crate. Not public API.
#![doc(hidden)]

mod extremes;
mod moments;
mod powers;
mod total;
mod wide;

pub use extremes::{Extremes, Key, from_order_key, order_key};
pub use moments::{Frame, Moments};
pub use powers::Powers;
pub use total::Total;
pub use wide::Wide;

use super::Element;
use crate::device::{unroll, unrolled};

/// A value, and whether it takes part.
pub type Sample<T> = (T, bool);

/// The state of a reduction. It has no padding, so threads can exchange it.
pub trait Reduction: Copy + Send {
    type Value: Element;

    /// The state of no samples.
    const EMPTY: Self;

    /// The state of `N` samples, whose indices `index(lane)` rise. They are summed in `WAYS`
    /// interleaved chains: one for a GPU's thread, and a vector's width for a CPU.
    fn of<const N: usize, const WAYS: usize>(
        samples: [Sample<Self::Value>; N],
        index: impl Fn(u32) -> u64,
    ) -> Self;

    /// The state of the samples of both.
    fn merge(self, other: Self) -> Self;
}

/// Folds the lanes `0..N` in `WAYS` chains that each begin with `start`.
#[inline(always)]
fn chains<S: Copy, const N: usize, const WAYS: usize>(
    start: S,
    step: impl Fn(S, usize) -> S,
) -> [S; WAYS] {
    let mut chains = unrolled(|_| start);
    unroll::<N>(
        #[inline(always)]
        |lane| chains[lane % WAYS] = step(chains[lane % WAYS], lane),
    );
    chains
}

#[inline(always)]
fn join<S: Copy, const WAYS: usize>(chains: [S; WAYS], merge: impl Fn(S, S) -> S) -> S {
    let mut all = chains[0];
    unroll::<WAYS>(
        #[inline(always)]
        |way| {
            if way > 0 {
                all = merge(all, chains[way]);
            }
        },
    );
    all
}

#[inline(always)]
fn count_present<T: Copy, const N: usize>(samples: &[Sample<T>; N]) -> u64 {
    let [count] = chains::<u32, N, 1>(0, |count, lane| count + u32::from(samples[lane].1));
    count.into()
}

/// A digit of a radix selection: the bits of `key >> shift` that `mask` covers.
#[inline(always)]
pub fn digit<K: Key>(key: K, shift: u32, mask: u32) -> u32 {
    key.wrapping_shr(shift).into() as u32 & mask
}
