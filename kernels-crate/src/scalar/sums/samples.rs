//! The few ways in which reductions go through their samples, for registers and for slices.

use super::{Key, Wide, order_key};
use crate::device::unroll;
use crate::device::words::{add_in_turn, funnel_left};
use crate::scalar::{Element, Real, nanmax, nanmin, select};

/// A value, and whether it takes part.
pub type Sample<T> = (T, bool);

/// Some samples with rising indices, at least one.
pub trait Samples<T> {
    /// The number that are present.
    fn count(&self) -> u64;

    /// The sum of `term` of each, modulo 2⁶⁴.
    fn total(&self, term: impl Fn(Sample<T>) -> u64) -> u64;

    /// The least and the greatest `key` of those that are present, each with its first index.
    /// Without any, the result means nothing.
    fn ends<K: Key>(&self, key: impl Fn(T) -> K) -> [(K, u64); 2];

    /// [`ends`](Self::ends) by [`order_key`], for samples that are NaN exactly where absent.
    #[inline(always)]
    fn real_ends(&self) -> [(T::Bits, u64); 2]
    where
        T: Real<Bits: Key>,
    {
        self.ends(order_key)
    }

    /// [`ends`](Self::ends) of samples that are their own keys, and are below 2¹⁶.
    #[inline(always)]
    fn short_ends(&self) -> [(u32, u64); 2]
    where
        T: Into<u32>,
    {
        self.ends(T::into)
    }

    /// The most samples that one chain of [`sum_chains`](Self::sum_chains) takes.
    fn chain_len(&self) -> usize;

    /// Deals the samples out to chains that each begin at `bias`, and adds up how far those have
    /// moved.
    fn sum_chains(&self, bias: f64, step: impl Fn(Wide, Sample<T>) -> Wide) -> Wide;
}

/// The least and the greatest key, once a sample is taken in.
#[inline(always)]
fn widen<T, K: Key>((least, greatest): (K, K), sample: Sample<T>, key: impl Fn(T) -> K) -> (K, K) {
    let (key, is_present) = (key(sample.0), sample.1);
    (
        least.min(select(is_present, key, K::GREATEST)),
        greatest.max(select(is_present, key, K::LEAST)),
    )
}

/// A GPU thread's samples, and the index of each lane. All its loops are straight-line code.
///
/// A GPU has seven registers for conditions, and spills them dearly. So each condition is used at
/// once, and what is needed later is kept as a mask with a bit for each lane.
pub struct Lanes<T, Index, const N: usize>(pub [Sample<T>; N], pub Index);

impl<T: Copy, Index, const N: usize> Lanes<T, Index, N> {
    #[inline(always)]
    fn fold<S: Copy>(&self, mut state: S, step: impl Fn(S, Sample<T>) -> S) -> S {
        unroll::<N>(
            #[inline(always)]
            |lane| state = step(state, self.0[lane]),
        );
        state
    }

    #[inline(always)]
    fn mask(&self, holds: impl Fn(Sample<T>) -> bool) -> u32 {
        const { assert!(N <= 32) };
        let mut mask = 0;
        unroll::<N>(
            #[inline(always)]
            |lane| mask = select(holds(self.0[lane]), mask | 1 << lane, mask),
        );
        mask
    }

    #[inline(always)]
    fn present(&self) -> u32 {
        self.mask(|(_, is_present)| is_present)
    }
}

impl<T: Real, Index: Fn(u32) -> u64, const N: usize> Lanes<T, Index, N> {
    /// The key and the index of the first lane that equals `end`, a `favoured` one if there is any.
    #[inline(always)]
    fn signed_end(&self, end: T, favoured: u32, negative: u32) -> (T::Bits, u64) {
        let equal = self.mask(|(x, _)| x == end);
        let lane = select(equal & favoured != 0, equal & favoured, equal).trailing_zeros();
        let is_negative = negative.wrapping_shr(lane) & 1 != 0;
        (order_key(select(is_negative, -T::magnitude(end), T::magnitude(end))), self.1(lane))
    }
}

impl<T: Copy, Index: Fn(u32) -> u64, const N: usize> Samples<T> for Lanes<T, Index, N> {
    #[inline(always)]
    fn count(&self) -> u64 {
        self.present().count_ones().into()
    }

    #[inline(always)]
    fn total(&self, term: impl Fn(Sample<T>) -> u64) -> u64 {
        self.fold(
            0,
            #[inline(always)]
            |total, sample| add_in_turn(total, term(sample)),
        )
    }

    #[inline(always)]
    fn ends<K: Key>(&self, key: impl Fn(T) -> K) -> [(K, u64); 2] {
        let (least, greatest) = self.fold(
            (K::GREATEST, K::LEAST),
            #[inline(always)]
            |ends, sample| widen(ends, sample, &key),
        );
        let first =
            |end: K| (self.mask(|(value, _)| key(value) == end) & self.present()).trailing_zeros();
        [(least, self.1(first(least))), (greatest, self.1(first(greatest)))]
    }

    /// With its lane in the bits below it, a key needs no search for where it stood.
    #[inline(always)]
    fn short_ends(&self) -> [(u32, u64); 2]
    where
        T: Into<u32>,
    {
        const LAST: u32 = 31;
        let (mut least, mut greatest) = (u32::MAX, 0);
        unroll::<N>(
            #[inline(always)]
            |lane| {
                let (x, is_present) = self.0[lane];
                let (key, lane) = (x.into() * (LAST + 1), lane as u32);
                least = least.min(select(is_present, key + lane, u32::MAX));
                greatest = greatest.max(select(is_present, key + (LAST - lane), 0));
            },
        );
        [
            (least / (LAST + 1), self.1(least & LAST)),
            (greatest / (LAST + 1), self.1(!greatest & LAST)),
        ]
    }

    /// Comparing the numbers themselves spares making keys, and NaN loses by itself.
    #[inline(always)]
    fn real_ends(&self) -> [(T::Bits, u64); 2]
    where
        T: Real<Bits: Key>,
    {
        let losers = (T::INFINITY, -T::INFINITY);
        if T::IS_SINGLE {
            let (least, greatest) =
                self.fold(losers, |ends, (x, _)| (nanmin(ends.0, x), nanmax(ends.1, x)));
            let first = |end: T| self.mask(|(x, _)| x.to_bits() == end.to_bits()).trailing_zeros();
            return [
                (order_key(least), self.1(first(least))),
                (order_key(greatest), self.1(first(greatest))),
            ];
        }
        // For an `f64`, `nanmin` takes eight instructions. `<` takes one, but sees no sign in zero.
        let (least, greatest) = self.fold(
            losers,
            #[inline(always)]
            |ends, (x, _)| (select(x < ends.0, x, ends.0), select(x > ends.1, x, ends.1)),
        );
        let signs = self.fold(0, |signs, (x, _)| funnel_left(T::high_word(x) as u32, signs, 1));
        let negative = signs.reverse_bits() >> (32 - N);
        [self.signed_end(least, negative, negative), self.signed_end(greatest, !negative, negative)]
    }

    #[inline(always)]
    fn chain_len(&self) -> usize {
        N
    }

    #[inline(always)]
    fn sum_chains(&self, bias: f64, step: impl Fn(Wide, Sample<T>) -> Wide) -> Wide {
        let sum = self.fold(Wide { rounded: bias, error: -0.0 }, step);
        Wide { rounded: sum.rounded - bias, ..sum }
    }
}

/// A block of the CPU's samples, fewer than 2³². Each of its loops is simple enough to vectorise.
pub struct Slices<'a, T> {
    pub values: &'a [T],
    pub present: &'a [bool],
    pub first_index: u64,
}

/// Chains that the CPU runs side by side: enough vectors of `f64` to hide an addition's latency.
const CHAINS: usize = 32;

impl<T: Element> Slices<'_, T> {
    #[inline(always)]
    fn iter(&self) -> impl Iterator<Item = Sample<T>> {
        self.values.iter().copied().zip(self.present.iter().copied())
    }
}

impl<T: Element> Samples<T> for Slices<'_, T> {
    #[inline(always)]
    fn count(&self) -> u64 {
        self.present.iter().map(|&is_present| u32::from(is_present)).sum::<u32>().into()
    }

    #[inline(always)]
    fn total(&self, term: impl Fn(Sample<T>) -> u64) -> u64 {
        let mut total = 0u64;
        for sample in self.iter() {
            total = total.wrapping_add(term(sample));
        }
        total
    }

    #[inline(always)]
    fn ends<K: Key>(&self, key: impl Fn(T) -> K) -> [(K, u64); 2] {
        let (mut least, mut greatest) = (K::GREATEST, K::LEAST);
        for sample in self.iter() {
            (least, greatest) = widen((least, greatest), sample, &key);
        }
        let (mut least_at, mut greatest_at) = (u32::MAX, u32::MAX);
        for (at, (value, is_present)) in self.iter().enumerate() {
            let place = |end| select(is_present & (key(value) == end), at as u32, u32::MAX);
            (least_at, greatest_at) =
                (least_at.min(place(least)), greatest_at.min(place(greatest)));
        }
        [(least, least_at), (greatest, greatest_at)]
            .map(|(end, at)| (end, self.first_index + u64::from(at)))
    }

    #[inline(always)]
    fn chain_len(&self) -> usize {
        self.values.len().div_ceil(CHAINS)
    }

    #[inline(always)]
    fn sum_chains(&self, bias: f64, step: impl Fn(Wide, Sample<T>) -> Wide) -> Wide {
        let (mut rounded, mut errors) = ([bias; CHAINS], [0.0; CHAINS]);
        // Rows of a fixed length would be unrolled, and then not vectorised.
        for (values, present) in self.values.chunks(CHAINS).zip(self.present.chunks(CHAINS)) {
            let chains = rounded.iter_mut().zip(&mut errors);
            for ((rounded, error), (&value, &is_present)) in chains.zip(values.iter().zip(present))
            {
                let sum = step(Wide { rounded: *rounded, error: *error }, (value, is_present));
                (*rounded, *error) = (sum.rounded, sum.error);
            }
        }
        let mut sum = Wide::ZERO;
        for (rounded, error) in rounded.into_iter().zip(errors) {
            sum = sum + Wide { rounded: rounded - bias, error };
        }
        sum
    }
}
