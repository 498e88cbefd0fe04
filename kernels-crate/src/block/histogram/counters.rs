//! The kinds of private counters. Every function that loops is called by all `threads` of a block.

use super::Output;
use crate::device::{Shared, WARP, lane_index, sync_block, thread_index, unroll};
use crate::scalar::bins::NO_SLOT;
use crate::scalar::select;

/// Calls `visit` with this thread's part of `0..len`.
#[inline(always)]
pub(crate) fn spread(len: u32, threads: u32, mut visit: impl FnMut(u32)) {
    let mut index = thread_index();
    while index < len {
        visit(index);
        index += threads;
    }
}

/// Rows of words in shared memory, of which each lane adds to one column.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Columns {
    start: Shared<u32>,
    /// This lane's word of row 0.
    own: Shared<u8>,
    rows: u32,
    columns: u32,
}

impl Columns {
    /// As many columns as fit in `words`, and at least one.
    #[inline(always)]
    pub fn new(start: Shared<u32>, words: u32, rows: u32) -> Self {
        let mut columns = 1;
        unroll::<{ WARP.ilog2() as usize }>(|step| {
            columns = select(rows <= words >> (step + 1), 2 << step, columns);
        });
        Self::with(start, rows, columns)
    }

    /// `columns` is a power of two, and at most [`WARP`].
    #[inline(always)]
    pub fn with(start: Shared<u32>, rows: u32, columns: u32) -> Self {
        Self { start, own: start.offset(lane_index() & (columns - 1)).cast(), rows, columns }
    }

    #[inline(always)]
    pub unsafe fn clear(&self, threads: u32) {
        // SAFETY: the words are these counters', and each has one writer.
        spread(self.rows * self.columns, threads, |at| unsafe { self.start.offset(at).write(0) });
    }

    /// This lane's word of a row.
    #[inline(always)]
    pub fn word(&self, row: u32) -> Shared<u32> {
        self.own.offset(row.wrapping_mul(self.columns * 4)).cast()
    }

    /// The sum of a row.
    #[inline(always)]
    pub unsafe fn total(&self, row: u32) -> u64 {
        let (first, mut total) = (self.start.offset(row * self.columns), 0);
        for step in 0..self.columns {
            // Each lane starts at a column of its own, and so in a bank of its own.
            let column = (lane_index() + step) & (self.columns - 1);
            // SAFETY: the caller's barrier parts this from the adding.
            total += u64::from(unsafe { first.offset(column).read() });
        }
        total
    }
}

/// A direct-mapped table in shared memory: each entry names a slot, and counts it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cached {
    slots: Shared<u32>,
    counts: Shared<u32>,
    bits: u32,
}

impl Cached {
    /// As many entries as fit in `words`, of which there are at least two.
    #[inline(always)]
    pub fn new(start: Shared<u32>, words: u32) -> Self {
        let bits = ((words / 2) | 1).ilog2();
        Self { slots: start, counts: start.offset(1 << bits), bits }
    }

    /// Neighbouring slots never share an entry, and those a power of two apart seldom do.
    #[inline(always)]
    fn entry(&self, slot: u32) -> u32 {
        (slot >> self.bits).wrapping_mul(0x9e37_79b1).wrapping_add(slot) & ((1 << self.bits) - 1)
    }

    #[inline(always)]
    pub unsafe fn clear(&self, threads: u32) {
        // SAFETY: the words are this table's, and each has one writer.
        spread(1 << self.bits, threads, |entry| unsafe {
            self.slots.offset(entry).write(NO_SLOT);
            self.counts.offset(entry).write(0);
        });
    }

    /// Counts `slot` if the table has it, and says whether it has.
    #[inline(always)]
    pub unsafe fn count(&self, slot: u32) -> bool {
        let entry = self.entry(slot);
        // SAFETY: entries are only renamed between the barriers of `admit`.
        unsafe {
            let is_held = self.slots.offset(entry).read() == slot;
            if is_held {
                self.counts.offset(entry).fetch_add(1);
            }
            is_held
        }
    }

    /// Moves the counts to `output`, which has `len` slots. Barriers go before and after.
    #[inline(always)]
    pub unsafe fn flush(&self, threads: u32, output: impl Output, len: u32) {
        // SAFETY: each entry has one thread, and the slot is checked.
        spread(1 << self.bits, threads, |entry| unsafe {
            let (slot, count) = (self.slots.offset(entry).read(), self.counts.offset(entry).read());
            if (count != 0) & (slot < len) {
                output.add(slot, count);
            }
            self.counts.offset(entry).write(0);
        });
    }

    /// Gives each entry to the first of `slots` that asks for it, which favours the common ones.
    /// The table has just been cleared or flushed.
    #[inline(always)]
    pub unsafe fn admit<const N: usize>(&self, threads: u32, slots: &[u32; N]) {
        // SAFETY: only the first to ask writes an entry, and barriers part the phases.
        unsafe {
            sync_block();
            unroll::<N>(
                #[inline(always)]
                |nth| {
                    // A run asks once, as those who ask for one entry wait for each other.
                    if nth == 0 || slots[nth] != slots[nth - 1] {
                        let entry = self.entry(slots[nth]);
                        let is_first = self.counts.offset(entry).fetch_add(1) == 0;
                        self.slots.offset(entry).write_if(is_first, slots[nth]);
                    }
                },
            );
            sync_block();
            spread(1 << self.bits, threads, |entry| self.counts.offset(entry).write(0));
            sync_block();
        }
    }
}
