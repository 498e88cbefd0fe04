//! The step between two passes of a radix selection, for each slot of a table.
//!
//! A pass counts the next digit of the keys that begin as a sought rank's does. Ranks with the same
//! prefix share the counters of the first of them. This step then finds each rank's digit.

use super::Items;
use crate::device::{Cache, load, store, unroll, unrolled};
use crate::scalar::sums::quantile_position;
use crate::scalar::{ceil, floor, select};

/// The most quantiles in one selection. Each has two ranks: that below it, and that above.
pub const MOST_QUANTILES: usize = 4;
/// Counters that a thread asks for before it waits.
const AT_ONCE: usize = 16;

/// All addresses are of `u64`s.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Narrowing {
    /// For each slot, then for each rank but in the first pass, a counter for each digit.
    pub counters: u64,
    /// Each rank's prefix for each slot, and then its rank among the keys with that prefix. It is 0
    /// after the first pass.
    pub before: u64,
    /// The same, with one more digit.
    pub after: u64,
    /// The number of keys in each slot, which is written after the first pass.
    pub counts: u64,
    pub probabilities: [f64; MOST_QUANTILES],
    pub slots: u32,
    pub ranks: u32,
    pub digit_bits: u32,
}

impl Items for Narrowing {
    #[inline(always)]
    fn count(&self) -> u32 {
        self.slots * self.ranks
    }

    #[inline(always)]
    unsafe fn run(&self, item: u32) {
        let at = |address: u64, index: u32| (address + 8 * u64::from(index)) as *mut u64;
        // SAFETY: the caller's contract, and each index is inside its array.
        let read = |address, index| unsafe { load(at(address, index), Cache::Default) };
        // SAFETY: as above, and each element has one writer.
        let write = |address, index, value| unsafe { store(at(address, index), value) };
        let (nth, slot) = (item / self.slots.max(1), item % self.slots.max(1));
        let (digits, is_first) = (1 << (self.digit_bits % 32), self.before == 0);

        let (mut prefix, mut rank, mut first) = (0, 0, slot * digits);
        if !is_first {
            (prefix, rank) = (read(self.before, item), read(self.before, self.count() + item));
            let shares = |&other: &u32| read(self.before, other * self.slots + slot) == prefix;
            first = (slot * self.ranks + (0..nth).find(shares).unwrap_or(nth)) * digits;
        }
        // The digits whose keys are all below a rank, and the number of those keys.
        let passed = |rank: u64| {
            let (mut passed, mut below, mut total, mut start) = (0, 0, 0, 0);
            while start < digits && total <= rank {
                let counter =
                    |nth| read(self.counters, first + (start + nth as u32).min(digits - 1));
                let counters: [u64; AT_ONCE] = unrolled(counter);
                unroll::<AT_ONCE>(|nth| {
                    total += counters[nth];
                    if (start + (nth as u32) < digits) & (total <= rank) {
                        (passed, below) = (passed + 1, total);
                    }
                });
                start += AT_ONCE as u32;
            }
            (passed, below)
        };
        if is_first {
            let (count, mut probability) = (passed(u64::MAX).1, 0.0);
            unroll::<MOST_QUANTILES>(|own| {
                probability = select(own as u32 == nth / 2, self.probabilities[own], probability);
            });
            let position = quantile_position(count, probability);
            rank = select(nth % 2 == 0, floor(position), ceil(position)) as u64;
            if nth == 0 {
                write(self.counts, slot, count);
            }
        }
        let (digit, below) = passed(rank);
        write(
            self.after,
            item,
            prefix << (self.digit_bits % 32) | u64::from(digit.min(digits - 1)),
        );
        write(self.after, self.count() + item, rank - below);
    }
}
