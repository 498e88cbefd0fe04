//! The few ways in which reductions go through their samples, for registers and for slices.

use super::{Key, order_key};
use crate::device::words::{add_in_turn, funnel_left, opaque};
use crate::device::{unroll, unrolled};
use crate::scalar::{Element, Real, nanmax, nanmin, select};

/// A value, and whether it takes part.
pub type Sample<T> = (T, bool);

/// The most samples that one chain of [`Samples::sum_chains`] takes.
pub(super) const CHAIN_LEN: usize = 32;

/// Some samples with rising indices, at least one.
pub trait Samples<T> {
    /// The number that are present.
    fn count(&self) -> u64;

    /// The sum of `term` of each, modulo 2⁶⁴.
    fn total(&self, term: impl Fn(Sample<T>) -> u64) -> u64;

    /// The sum of `term` of each, where every term is below 2¹⁶.
    fn short_total(&self, term: impl Fn(Sample<T>) -> u32) -> u32;

    /// The greatest `word` of all samples.
    fn greatest(&self, word: impl Fn(T) -> u64) -> u64;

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

    /// Whether they are too few to repay a band. A thread's lone sample is: the rest of its warp may
    /// have no match for it.
    fn are_few(&self) -> bool;

    /// The least of the first `keys` of all samples, and the greatest of the second.
    fn span(&self, keys: impl Fn(T) -> [u32; 2]) -> [u32; 2];

    /// Deals all samples out to chains, each a pair of `f64`s that begins at `biases` and stays in
    /// their binades. Gives how far they have moved in all, in units of their last bits.
    fn sum_chains(&self, biases: [f64; 2], step: impl Fn([f64; 2], T) -> [f64; 2]) -> [i64; 2];

    /// Visits `value` of all samples, in a loop that is not unrolled.
    fn for_each<V: Copy>(&self, value: impl Fn(T) -> V, visit: impl FnMut(V));
}

#[inline(always)]
fn widen_span([least, greatest]: [u32; 2], keys: [u32; 2]) -> [u32; 2] {
    [least.min(keys[0]), greatest.max(keys[1])]
}

/// How far a chain has moved from its bias, in units of their last bit.
#[inline(always)]
fn moved(chain: f64, bias: f64) -> i64 {
    chain.to_bits().wrapping_sub(bias.to_bits()) as i64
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
    fn short_total(&self, term: impl Fn(Sample<T>) -> u32) -> u32 {
        self.fold(0, |total, sample| total + term(sample))
    }

    #[inline(always)]
    fn greatest(&self, word: impl Fn(T) -> u64) -> u64 {
        self.fold(0, |greatest, (x, _)| word(x).max(greatest))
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
    fn are_few(&self) -> bool {
        N == 1
    }

    #[inline(always)]
    fn span(&self, keys: impl Fn(T) -> [u32; 2]) -> [u32; 2] {
        self.fold(
            [u32::MAX, 0],
            #[inline(always)]
            |span, (x, _)| widen_span(span, keys(x)),
        )
    }

    #[inline(always)]
    fn sum_chains(&self, biases: [f64; 2], step: impl Fn([f64; 2], T) -> [f64; 2]) -> [i64; 2] {
        const { assert!(N <= CHAIN_LEN) };
        let chain = self.fold(
            biases,
            #[inline(always)]
            |chain, (x, _)| step(chain, x),
        );
        [moved(chain[0], biases[0]), moved(chain[1], biases[1])]
    }

    /// Registers cannot be indexed, so each round visits the first lanes and moves the rest down.
    #[inline(always)]
    fn for_each<V: Copy>(&self, value: impl Fn(T) -> V, mut visit: impl FnMut(V)) {
        const AT_ONCE: usize = 4;
        const { assert!(N == 1 || N.is_multiple_of(AT_ONCE)) };
        let mut values: [V; N] = unrolled(|lane| value(self.0[lane].0));
        if N == 1 {
            return visit(values[0]);
        }
        let mut left = opaque(N as u32);
        while left > 0 {
            unroll::<AT_ONCE>(
                #[inline(always)]
                |lane| visit(values[lane]),
            );
            values = unrolled(|lane| values[(lane + AT_ONCE).min(N - 1)]);
            left = opaque(left - AT_ONCE as u32);
        }
    }
}

/// A block of the CPU's samples, at most 2¹⁶. Each of its loops is simple enough to vectorise.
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
    fn short_total(&self, term: impl Fn(Sample<T>) -> u32) -> u32 {
        self.iter().fold(0, |total, sample| total + term(sample))
    }

    #[inline(always)]
    fn greatest(&self, word: impl Fn(T) -> u64) -> u64 {
        self.values.iter().fold(0, |greatest, &x| word(x).max(greatest))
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
    fn are_few(&self) -> bool {
        self.values.len() < CHAINS / 2
    }

    #[inline(always)]
    fn span(&self, keys: impl Fn(T) -> [u32; 2]) -> [u32; 2] {
        let mut span = [u32::MAX, 0];
        for &value in self.values {
            span = widen_span(span, keys(value));
        }
        span
    }

    #[inline(always)]
    fn sum_chains(&self, biases: [f64; 2], step: impl Fn([f64; 2], T) -> [f64; 2]) -> [i64; 2] {
        let mut sums = [0; 2];
        for values in self.values.chunks(CHAINS * CHAIN_LEN) {
            let [mut lows, mut highs] = biases.map(|bias| [bias; CHAINS]);
            // Rows of a fixed length would be unrolled, and then not vectorised.
            for row in values.chunks(CHAINS) {
                for ((low, high), &value) in lows.iter_mut().zip(&mut highs).zip(row) {
                    [*low, *high] = step([*low, *high], value);
                }
            }
            for (low, high) in lows.into_iter().zip(highs) {
                sums = [sums[0] + moved(low, biases[0]), sums[1] + moved(high, biases[1])];
            }
        }
        sums
    }

    #[inline(always)]
    fn for_each<V: Copy>(&self, value: impl Fn(T) -> V, mut visit: impl FnMut(V)) {
        for &sample in self.values {
            visit(value(sample));
        }
    }
}
