//! The digits of exact sums in shared memory, to which all threads of a block add.

use super::histogram::counters::spread;
use crate::device::words::quotient;
use crate::device::{Shared, ballot, block_size, lane_index};
use crate::scalar::sums::{Digits, Merge, Words};

/// A block that takes no more elements than this cannot wrap a digit.
pub const MOST_IN_BLOCK: u64 = 1 << 29;

/// The words of one record in shared memory, as the digits of a sum.
pub(crate) struct SharedDigits(SharedRecords);

impl SharedDigits {
    /// # Safety
    /// The record has all words that are added to, between barriers. Whole warps ask whether all agree.
    #[inline(always)]
    pub unsafe fn new(record: SharedRecords, first_word: u32) -> Self {
        Self(SharedRecords { start: record.halves(first_word)[0], ..record })
    }
}

impl Digits for SharedDigits {
    #[inline(always)]
    fn add_at(&mut self, place: u32, amount: i64) {
        // SAFETY: the contract of `new`.
        unsafe { self.0.add(place, amount) };
    }

    #[inline(always)]
    fn all_agree(&self, holds: bool) -> bool {
        // SAFETY: the contract of `new`.
        unsafe { ballot(!holds) == 0 }
    }
}

/// Records in shared memory, side by side: each word of them all, and then the next word.
#[derive(Clone, Copy)]
pub(crate) struct SharedRecords {
    /// The low half of the first record's first word.
    start: Shared<u32>,
    merge: Merge,
    count: u32,
}

impl SharedRecords {
    #[inline(always)]
    pub fn new(start: Shared<u32>, merge: Merge, count: u32) -> Self {
        Self { start, merge, count }
    }

    /// The records from the `nth` on. The methods for one record are about the first.
    #[inline(always)]
    pub fn nth(self, nth: u32) -> Self {
        Self {
            start: self.start.offset(nth * if self.merge == Merge::Add { 1 } else { 2 }),
            ..self
        }
    }

    /// Words that are added have their halves apart, so that 32 records fill the 32 banks.
    #[inline(always)]
    fn halves(&self, word: u32) -> [Shared<u32>; 2] {
        let low = self.start.offset(2 * word * self.count);
        [low, low.offset(if self.merge == Merge::Add { self.count } else { 1 })]
    }

    /// # Safety
    /// All threads of the block call this, and a barrier parts it from any merging.
    #[inline(always)]
    pub unsafe fn clear(&self, words: u32) {
        // SAFETY: the caller's contract.
        spread(words * self.count, block_size(), |at| unsafe {
            self.start.cast().offset(at).write(0u64)
        });
    }

    /// Shared memory adds 32 bits at a time. Whoever makes the low half wrap carries into the high
    /// one, so the order does not matter.
    ///
    /// # Safety
    /// The record has this word, and barriers part this from clearing and reading it.
    #[inline(always)]
    unsafe fn add(&self, word: u32, amount: i64) {
        let [low, high] = self.halves(word);
        // SAFETY: the caller's contract.
        unsafe {
            let carry = low.fetch_add(amount as u32) > !(amount as u32);
            high.add_unless_zero(((amount >> 32) as u32).wrapping_add(carry.into()));
        }
    }

    /// # Safety
    /// As for [`add`](Self::add).
    #[inline(always)]
    pub unsafe fn merge(&self, word: u32, value: u64) {
        // SAFETY: the caller's contract.
        unsafe {
            match self.merge {
                Merge::Add => self.add(word, value as i64),
                Merge::Greatest => self.halves(word)[0].cast::<u64>().raise(value),
            }
        }
    }

    /// One word of so many `copies`, a power of two, which are `step` records apart.
    ///
    /// # Safety
    /// The records have this word, and a barrier parts this from the merging.
    #[inline(always)]
    pub unsafe fn total(&self, word: u32, step: u32, copies: u32) -> u64 {
        // Each lane starts at a copy of its own, and so in a bank of its own.
        let copy = |nth: u32| self.nth(((nth + lane_index()) & (copies - 1)) * step);
        (0..copies).fold(0, |total, nth| self.merge.of(total, copy(nth).get(word) as u64))
    }

    /// Leaves in each of the first `records` the total of its copies.
    ///
    /// # Safety
    /// All `threads` of the block call this, between barriers.
    #[inline(always)]
    pub unsafe fn join(&self, words: u32, records: u32, copies: u32, threads: u32) {
        spread(words * records, threads, |at| {
            let word = quotient(at, records);
            let own = self.nth(at - word * records);
            // SAFETY: the caller's contract, and only this thread uses these words.
            own.set(word, unsafe { own.total(word, records, copies) } as i64);
        });
    }
}

/// For the one thread that has a record to itself.
impl Words for SharedRecords {
    #[inline(always)]
    fn get(&self, word: u32) -> i64 {
        let [low, high] = self.halves(word);
        // SAFETY: a record asks only for its own words.
        unsafe { i64::from(high.read()) << 32 | i64::from(low.read()) }
    }

    #[inline(always)]
    fn set(&self, word: u32, value: i64) {
        let [low, high] = self.halves(word);
        // SAFETY: as above.
        unsafe {
            low.write(value as u32);
            high.write((value >> 32) as u32);
        }
    }
}
