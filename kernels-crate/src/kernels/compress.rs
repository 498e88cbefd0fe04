//! The sink that keeps the elements where a condition holds, in order and in one pass.
//!
//! A block takes one tile after another, and learns from the earlier tiles where its elements go.
//! It asks only once it has read its next tile, when the answer is there. Until then each warp holds
//! what it keeps in shared memory, side by side.

use super::formula::{Spaced, SpacedFormula};
use crate::block::scan::{TileChain, scan_block};
use crate::device::words::shift_left;
use crate::device::{
    Shared, WARP, ballot, lane_index, shuffle, store, sync_block, sync_warp, thread_index, unroll,
};

/// Threads in a block.
pub const THREADS: u32 = 256;
/// The most words that a kernel keeps of each element.
pub const MOST_WORDS: usize = 8;
/// A block's next tile, the sum before a tile, and a total for each warp.
const SCRATCH_BYTES: u32 = 16 + 4 * THREADS / WARP;
/// Those, and the words of a tile.
pub const SHARED_BYTES: u32 = SCRATCH_BYTES + 4 * 32 * THREADS;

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

/// What a warp has kept of a tile.
#[derive(Clone, Copy)]
struct Held {
    tile: u32,
    /// The elements that the block keeps, those of its earlier warps, and the warp's own.
    total: u32,
    before: u32,
    len: u32,
}

/// # Safety
/// `formula` has `len` elements, in fewer than 2³¹ tiles. `LANES` times `WORDS` is 32. Shared memory
/// has [`SHARED_BYTES`], and `job` is as its fields say.
#[inline(always)]
pub unsafe fn compress<const WORDS: usize, const LANES: usize>(
    len: u64,
    formula: impl SpacedFormula<(bool, [u32; WORDS])>,
    job: Keeping,
) {
    let (chain, scratch) = (TileChain::new(job.chain as *mut u64), Shared::<u64>::start());
    let (tiles, warp) = (len.div_ceil(tile_len(WORDS)) as u32, thread_index() / WARP);
    let words = scratch.cast::<u32>().offset(SCRATCH_BYTES / 4 + warp * WARP * 32);
    let word = |nth: usize, place: u32| words.offset((nth * LANES) as u32 * WARP + place);
    // SAFETY: the caller's contract, and all threads get everywhere. `sum_before` has a barrier.
    let write = |held: Held| unsafe {
        let before = chain.sum_before(held.tile, held.total.into(), scratch.offset(1));
        if thread_index() == 0 && held.tile + 1 == tiles {
            store(job.count as *mut u64, before + u64::from(held.total));
        }
        let (first, mut place) = (before + u64::from(held.before), lane_index());
        while place < held.len && first + u64::from(held.len) <= job.room {
            unroll::<WORDS>(|nth| {
                job.columns[nth].put(first + u64::from(place), word(nth, place).read())
            });
            place += WARP;
        }
    };
    // SAFETY: as above. The barriers of the scan and of `write` part the uses of each scratch.
    unsafe {
        let (mut tile, mut held) = (chain.claim(scratch.cast()), None);
        while tile < tiles {
            let (base, first) =
                (u64::from(tile) * tile_len(WORDS), warp * WARP * LANES as u32 + lane_index());
            let last = (len - base).min(tile_len(WORDS)) as u32 - 1;
            let lanes: [_; LANES] =
                formula.spaced(Spaced { base, stride: 1, first, step: WARP, last });
            let mut kept = 0u32;
            unroll::<LANES>(|lane| kept |= u32::from(lanes[lane].0) << lane);
            // The lanes that are inside are the first ones.
            kept &= !shift_left(u32::MAX, (last + WARP).saturating_sub(first) / WARP);
            let prefix = scan_block(kept.count_ones(), scratch.offset(2).cast());
            chain.publish(tile, prefix.total.into());

            // The second warp claims while the first looks back.
            if thread_index() == WARP {
                scratch.cast().write(chain.next());
            }
            match held {
                Some(held) => write(held),
                None => sync_block(),
            }
            sync_warp();
            let (mut len, lower) = (0, (1 << lane_index()) - 1);
            unroll::<LANES>(
                #[inline(always)]
                |lane| {
                    let is_kept = kept & 1 << lane != 0;
                    let keepers = ballot(is_kept);
                    let place = len + (keepers & lower).count_ones();
                    if is_kept {
                        unroll::<WORDS>(|nth| word(nth, place).write(lanes[lane].1[nth]));
                    }
                    len += keepers.count_ones();
                },
            );
            held = Some(Held { tile, total: prefix.total, before: shuffle(prefix.before, 0), len });
            tile = scratch.cast().read();
        }
        if let Some(held) = held {
            sync_block();
            write(held);
        }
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
