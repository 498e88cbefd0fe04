//! The sinks that reduce elements into many slots, and the kernels that finish their tables.

pub mod fold;
pub mod narrowing;
pub mod ranks;
pub mod scatter;

use crate::device::{
    Cache, atomic_add, atomic_max, block_index, block_size, load, store, thread_index,
};
use crate::scalar::sums::{Merge, Record, Statistics, Words};

/// A record for each slot, in global memory. Each word of all slots lies side by side, so that the
/// words which most terms reach share their cache lines. There are fewer than 2³¹ *entries* in all.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Table {
    pub address: u64,
    pub slots: u32,
    pub record: Record,
}

impl Table {
    #[inline(always)]
    pub fn entries(&self) -> u32 {
        self.slots * self.record.words()
    }

    #[inline(always)]
    pub fn entry(&self, slot: u32, word: u32) -> u32 {
        word.wrapping_mul(self.slots).wrapping_add(slot)
    }

    /// Merges `word` into an entry. It does nothing for one that is outside the table.
    ///
    /// # Safety
    /// The table is used only in this way while other threads use it.
    #[inline(always)]
    pub unsafe fn merge(&self, merge: Merge, entry: u32, word: u64) {
        let address = (self.address + 8 * u64::from(entry)) as *mut u64;
        // SAFETY: the caller's contract.
        unsafe {
            match merge {
                _ if entry >= self.entries() => {}
                Merge::Add => atomic_add(address, word),
                Merge::Greatest => atomic_max(address, word),
            }
        }
    }
}

/// One slot of a table, which no other thread uses.
struct Slot(Table, u32);

impl Slot {
    #[inline(always)]
    fn address(&self, word: u32) -> *mut i64 {
        (self.0.address + 8 * u64::from(self.0.entry(self.1, word))) as *mut i64
    }
}

impl Words for Slot {
    #[inline(always)]
    fn get(&self, word: u32) -> i64 {
        // SAFETY: a record asks only for its own words.
        unsafe { load(self.address(word), Cache::Default) }
    }

    #[inline(always)]
    fn set(&self, word: u32, value: i64) {
        // SAFETY: as above.
        unsafe { store(self.address(word), value) }
    }
}

/// Work of which each item takes one thread.
pub trait Items: Copy + Sync {
    fn count(&self) -> u32;

    /// # Safety
    /// `item` is below the count, and runs once. The addresses are those that the work describes.
    unsafe fn run(&self, item: u32);
}

/// Threads in a block of [`Items`].
pub const THREADS: u32 = 128;

/// # Safety
/// The grid has a thread for each item, and `items` meets the contract of [`Items::run`].
#[inline(always)]
pub unsafe fn run_items(items: impl Items) {
    let item = block_index() * block_size() + thread_index();
    if item < items.count() {
        // SAFETY: the caller's contract.
        unsafe { items.run(item) };
    }
}

/// Writes the statistics of each record, which it spoils. If none is asked for, it passes on the
/// record's carries instead.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Rounding(pub Table, pub Statistics);

impl Items for Rounding {
    #[inline(always)]
    fn count(&self) -> u32 {
        self.0.slots
    }

    #[inline(always)]
    unsafe fn run(&self, slot: u32) {
        let (Self(table, statistics), [a, b, c, d, e]) = (self, self.1.addresses);
        match a | b | c | d | e {
            0 => table.record.carry(&Slot(*table, slot)),
            // SAFETY: the caller's contract.
            _ => unsafe { statistics.write(slot.into(), &table.record, &Slot(*table, slot)) },
        }
    }
}

for_ptx_build! {
    use crate::device::entry::entry_point;

    entry_point!("table_rounding", threads = THREADS, blocks = 1, |items: Rounding| run_items(items));
    entry_point!("table_narrowing", threads = THREADS, blocks = 1, |items: narrowing::Narrowing| {
        run_items(items)
    });
}
