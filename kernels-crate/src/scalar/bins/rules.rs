//! Bin rules for a kernel of your own. All of their bins are half open.

use super::BinRule;
use super::steps::{nearest_edge, search_step, searched_slot};
use crate::device::words::mul_high;
use crate::scalar::{Integer, Number, Ordered, Real, cast, select};

/// Bins between given edges, found by a binary search whose steps do not depend on the sample.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Edges<T> {
    edges: *const T,
    bins: u32,
}

impl<T: Ordered> Edges<T> {
    /// Bin `i` holds `edges[i] <= x < edges[i + 1]`. The edges never fall, and none is NaN.
    ///
    /// # Safety
    /// `edges` is global memory with `bins + 1` values, which nothing writes while the rule is used.
    #[inline(always)]
    pub const unsafe fn new(edges: *const T, bins: u32) -> Self {
        Self { edges, bins }
    }
}

impl<T: Ordered> BinRule<T> for Edges<T> {
    #[inline(always)]
    fn bins(&self) -> u32 {
        self.bins
    }

    #[inline(always)]
    fn slot(&self, sample: T) -> u32 {
        // The slot is one of the `choices` that start at `slot`.
        let (mut slot, mut choices) = (0, self.bins + 2);
        while choices > 1 {
            // SAFETY: `slot + choices` never passes `bins + 2`.
            slot = unsafe { search_step(sample, self.edges as u64, slot, choices / 2) };
            choices -= choices / 2;
        }
        searched_slot(sample, slot, self.bins + 1, self.bins)
    }
}

/// Evenly spaced [`Edges`], found by a guess and one comparison.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct EvenReals<T> {
    edges: Edges<T>,
    origin: T,
    scale: T,
}

impl<T: Real<Bits: Number> + Number> EvenReals<T> {
    /// The rule for `edges`, given a `copy` of them that the caller can read. It is `None` if they
    /// are too uneven for one comparison to be exact.
    pub fn new(edges: Edges<T>, copy: &[T]) -> Option<Self> {
        let (&origin, &end) = (copy.first()?, copy.last()?);
        let rule = Self { edges, origin, scale: cast::<_, T>(edges.bins) / (end - origin) };
        let is_found = (0..).zip(copy).all(|(nth, &edge)| rule.guess(edge) == nth);
        (is_found && copy.len() == edges.bins as usize + 1 && edges.bins <= 1 << 23).then_some(rule)
    }

    #[inline(always)]
    fn guess(&self, sample: T) -> u32 {
        nearest_edge(sample, self.origin, self.scale, cast(self.edges.bins))
    }
}

impl<T: Real<Bits: Number> + Number> BinRule<T> for EvenReals<T> {
    #[inline(always)]
    fn bins(&self) -> u32 {
        self.edges.bins
    }

    #[inline(always)]
    fn slot(&self, sample: T) -> u32 {
        // SAFETY: the guess is at most `bins`.
        let slot = unsafe { search_step(sample, self.edges.edges as u64, self.guess(sample), 1) };
        searched_slot(sample, slot, self.bins() + 1, self.bins())
    }
}

/// Even bins over a range of integers, exact however wide it is, with no table.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct EvenIntegers<T> {
    first: T,
    last: T,
    bins: u32,
    /// Bins for each integer: the whole part, then 128 bits of fraction, rounded up.
    whole: u32,
    fraction: [u64; 2],
}

impl<T: Integer + Number + Ordered> EvenIntegers<T> {
    /// `bins` bins from `first` to just past `last`, or `None` if that leaves no bin or no integer.
    pub fn new(bins: u32, first: T, last: T) -> Option<Self> {
        if !(1..u32::MAX - super::TALLIES).contains(&bins) || first > last {
            return None;
        }
        let width = u128::from(cast::<T, u64>(last).wrapping_sub(cast(first))) + 1;
        let (whole, rest) = (u128::from(bins) / width, (u128::from(bins) % width) << 64);
        let (high, low) = (rest / width, ((rest % width) << 64).div_ceil(width));
        Some(Self { first, last, bins, whole: whole as u32, fraction: [high as u64, low as u64] })
    }
}

impl<T: Integer + Number + Ordered> BinRule<T> for EvenIntegers<T> {
    #[inline(always)]
    fn bins(&self) -> u32 {
        self.bins
    }

    #[inline(always)]
    fn slot(&self, sample: T) -> u32 {
        let Self { whole, fraction: [high, low], .. } = *self;
        let distance = cast::<T, u64>(sample).wrapping_sub(cast(self.first));
        // A narrow type's distance has 32 bits, and saying so halves the products.
        let distance = if size_of::<T>() < 8 { u64::from(distance as u32) } else { distance };
        let (_, carry) = distance.wrapping_mul(high).overflowing_add(mul_high(distance, low));
        let part = (mul_high(distance, high) as u32).wrapping_add(carry.into());
        let inside = (distance as u32).wrapping_mul(whole).wrapping_add(part).wrapping_add(1);
        select(sample < self.first, 0, select(sample > self.last, self.bins + 1, inside))
    }
}
