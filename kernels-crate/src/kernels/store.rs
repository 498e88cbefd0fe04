//! The sink that writes arrays. Stores are part of the formula, so there is nothing left to take,
//! and the host may choose any number of lanes.

use super::formula::{Effects, Tiling};
use crate::device::{block_index, block_size, thread_index};

/// The most threads in a block.
pub const THREADS: u32 = 256;

/// The grid: a block for each tile, and then a thread for each ragged element.
pub fn blocks(tiling: &Tiling, threads: u32) -> u64 {
    tiling.tiles + tiling.ragged_len().div_ceil(threads.into())
}

/// Runs `formula` once for every element. A loop over tiles would cost a thread 50 instructions,
/// which is a tenth of a heavy formula's time.
///
/// # Safety
/// `tiling` was made for `formula` and for this block size, and the grid has its [`blocks`].
#[inline(always)]
pub unsafe fn store(tiling: Tiling, formula: impl Effects) {
    let (first, len) = match block_index().checked_sub(tiling.tiles as u32) {
        None => {
            let first = tiling.first(block_index().into());
            // SAFETY: the tile is whole.
            if unsafe { formula.attempt(first) } {
                return;
            }
            (first, tiling.tile_len)
        }
        Some(ragged_block) => {
            let nth = u64::from(ragged_block) * u64::from(block_size()) + u64::from(thread_index());
            (tiling.ragged_index(nth), u32::from(nth < tiling.ragged_len()))
        }
    };
    // A loop with a plain count would be unrolled, and so would the formula.
    let mut lane = 0;
    while lane * block_size() < len {
        // SAFETY: the tiling gives indices below its length.
        unsafe { formula.one(first + u64::from(tiling.lane_offset(lane))) };
        lane += 1;
    }
}

for_ptx_build! {
    crate::device::entry::entry_point!("store", threads = THREADS, blocks = 0, |tiling: Tiling| {
        store(tiling, super::pasted::Pasted)
    });
}
