//! The sink that keeps the elements where a condition holds, in order and in one pass.
//!
//! A block takes a tile, and learns from the tiles before it where its own elements go. Each warp
//! takes consecutive elements, 32 at a time, so those that it keeps are stored side by side.

use super::formula::{Spaced, SpacedFormula};
use crate::block::scan::{TileChain, scan_block};
use crate::device::{Shared, WARP, ballot, lane_index, shuffle, store, thread_index, unroll};

/// Threads in a block.
pub const THREADS: u32 = 256;
/// The most words that a kernel keeps of each element.
pub const MOST_WORDS: usize = 8;
/// A block's tile number, the sum before it, and a total for each warp.
pub const SHARED_BYTES: u32 = 16 + 4 * THREADS / WARP;

/// The elements in the tile of the kernel for so many words, of which a thread holds 32 in all.
pub const fn tile_len(words: usize) -> u64 {
    THREADS as u64 * 32 / words as u64
}

/// Where one word of each element goes. A wide element is several words.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Column {
    /// That of the first element's.
    pub address: u64,
    /// The size of an element, or 0 for a word that goes nowhere.
    pub size: u32,
}

impl Column {
    /// # Safety
    /// The column has this position, which no other thread writes.
    #[inline(always)]
    pub unsafe fn put(self, position: u64, word: u32) {
        if self.size > 0 {
            // SAFETY: the caller's contract.
            unsafe { store((self.address + position * u64::from(self.size)) as *mut u32, word) };
        }
    }
}

/// The sink's own parameter.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Keeping {
    pub columns: [Column; MOST_WORDS],
    /// The elements that the columns have room for. A warp that would pass that stores nothing.
    pub room: u64,
    /// The words of a [`TileChain`].
    pub chain: u64,
    /// The `u64` that gets the number of elements that are kept.
    pub count: u64,
}

/// # Safety
/// `formula` has `len` elements, and the grid a block for each tile of them. `LANES` times `WORDS`
/// is 32. Shared memory has [`SHARED_BYTES`], and `job` is as its fields say.
#[inline(always)]
pub unsafe fn compress<const WORDS: usize, const LANES: usize>(
    len: u64,
    formula: impl SpacedFormula<(bool, [u32; WORDS])>,
    job: Keeping,
) {
    let (chain, scratch) = (TileChain::new(job.chain as *mut u64), Shared::<u64>::start());
    // SAFETY: the caller's contract. All threads get everywhere, and each use has its own scratch.
    unsafe {
        let tile = chain.claim(scratch.cast());
        let base = u64::from(tile) * tile_len(WORDS);
        let first = thread_index() / WARP * WARP * LANES as u32 + lane_index();
        let last = (len - base).min(tile_len(WORDS)) as u32 - 1;
        let spaced = Spaced { base, stride: 1, first, step: WARP, last };
        let lanes: [_; LANES] = formula.spaced(spaced);
        let mut kept = 0u32;
        unroll::<LANES>(|lane| kept |= u32::from(lanes[lane].0) << lane);
        // The lanes that are inside are the first ones.
        let inside = (last + WARP).saturating_sub(first) / WARP;
        kept &= !crate::device::words::shift_left(u32::MAX, inside);

        let prefix = scan_block(kept.count_ones(), scratch.offset(2).cast());
        chain.publish(tile, prefix.total.into());
        let before = chain.sum_before(tile, prefix.total.into(), scratch.offset(1));
        if thread_index() == 0 && base + u64::from(last) + 1 == len {
            store(job.count as *mut u64, before + u64::from(prefix.total));
        }
        if before + u64::from(shuffle(prefix.before + kept.count_ones(), WARP - 1)) > job.room {
            return;
        }
        let columns = job
            .columns
            .map(|own| Column { address: own.address + before * u64::from(own.size), ..own });
        let (mut next, lower) = (shuffle(prefix.before, 0), (1 << lane_index()) - 1);
        unroll::<LANES>(
            #[inline(always)]
            |lane| {
                let is_kept = kept >> lane & 1 == 1;
                let keepers = ballot(is_kept);
                let position = u64::from(next + (keepers & lower).count_ones());
                if is_kept {
                    unroll::<WORDS>(|nth| columns[nth].put(position, lanes[lane].1[nth]));
                }
                next += keepers.count_ones();
            },
        );
    }
}

for_ptx_build! {
    macro_rules! entry_points {
        ($($words:literal: $blocks:literal),*) => {$(
            crate::device::entry::entry_point!(
                concat!("compress_x", $words),
                threads = THREADS,
                blocks = $blocks,
                |len: u64, job: Keeping| {
                    compress::<$words, { 32 / $words }>(len, super::pasted::Pasted, job)
                }
            );
        )*};
    }
    entry_points!(1: 3, 2: 3, 8: 2);
}
