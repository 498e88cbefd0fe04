//! The least and the greatest key, and where each first stands.

use super::{Digits, Key, Reduction, Samples};
use crate::scalar::select;

/// Where `count` is 0, the keys are those that lose to every other.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Extremes<K> {
    pub count: u64,
    pub least_at: u64,
    pub greatest_at: u64,
    pub least: K,
    pub greatest: K,
}

/// The index of no sample, which loses every tie.
const NOWHERE: u64 = u64::MAX;

impl<K: Key> Extremes<K> {
    #[inline(always)]
    pub(super) fn new(count: u64, [least, greatest]: [(K, u64); 2]) -> Self {
        Self {
            count,
            least_at: select(count > 0, least.1, NOWHERE),
            greatest_at: select(count > 0, greatest.1, NOWHERE),
            least: select(count > 0, least.0, K::GREATEST),
            greatest: select(count > 0, greatest.0, K::LEAST),
        }
    }

    /// The same samples, `distance` further on.
    pub fn moved(self, distance: u64) -> Self {
        Self {
            least_at: self.least_at.saturating_add(distance),
            greatest_at: self.greatest_at.saturating_add(distance),
            ..self
        }
    }

    pub fn widened(self) -> Extremes<u64> {
        let Self { count, least_at, greatest_at, least, greatest } = self;
        Extremes { count, least_at, greatest_at, least: least.into(), greatest: greatest.into() }
    }
}

impl<K: Key> Reduction for Extremes<K> {
    type Value = K;
    type Sums = [i64; 0];

    const EMPTY: Self = Self {
        count: 0,
        least_at: NOWHERE,
        greatest_at: NOWHERE,
        least: K::GREATEST,
        greatest: K::LEAST,
    };

    #[inline(always)]
    fn of(samples: &impl Samples<K>, _: &mut (impl Digits + ?Sized)) -> Self {
        Self::new(samples.count(), samples.ends(|key| key))
    }

    #[inline(always)]
    fn merge(self, other: Self) -> Self {
        let (least, least_at) =
            winner((self.least, self.least_at), (other.least, other.least_at), |a, b| a < b);
        let (greatest, greatest_at) = winner(
            (self.greatest, self.greatest_at),
            (other.greatest, other.greatest_at),
            |a, b| a > b,
        );
        Self { count: self.count + other.count, least_at, greatest_at, least, greatest }
    }
}

/// Of two keys with their indices, the one that beats the other, or else the earlier.
#[inline(always)]
fn winner<K: Key>(a: (K, u64), b: (K, u64), beats: impl Fn(K, K) -> bool) -> (K, u64) {
    let wins = beats(a.0, b.0) | ((a.0 == b.0) & (a.1 < b.1));
    (select(wins, a.0, b.0), select(wins, a.1, b.1))
}
