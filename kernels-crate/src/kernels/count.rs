//! The sink that counts where a condition holds.

use super::formula::{Formula, Tiling};
use crate::block::reduce::reduce_warp;
use crate::device::{atomic_add, unroll};

/// Threads in a block.
pub const THREADS: u32 = 256;
/// Elements a thread takes from a tile: one 16-byte load of the narrowest type.
pub const LANES: usize = 16;

/// Adds to `total` the number of elements for which `formula` holds.
///
/// # Safety
/// All threads of the grid call this. `tiling` was made for `formula`, [`LANES`] and this block
/// size. `total` is in global memory.
#[inline(always)]
pub unsafe fn count(tiling: Tiling, formula: impl Formula<bool>, total: *mut u64) {
    let mut count = 0;
    tiling.for_each_tile(|first| {
        // SAFETY: the tiling gives indices of whole tiles.
        let lanes = unsafe { formula.lanes::<LANES>(first) };
        let mut in_tile = 0;
        unroll::<LANES>(|lane| in_tile += u32::from(lanes[lane]));
        count += u64::from(in_tile);
    });
    // SAFETY: the tiling gives indices below its length.
    tiling.for_each_ragged(|index| count += u64::from(unsafe { formula.one(index) }));

    // SAFETY: every thread gets here.
    if let Some(count) = unsafe { reduce_warp(count, |a, b| a + b) } {
        // SAFETY: the caller's contract.
        unsafe { atomic_add(total, count) };
    }
}

for_ptx_build! {
    crate::device::entry::entry_point!(
        "count",
        threads = THREADS,
        blocks = 0,
        |tiling: Tiling, total: *mut u64| count(tiling, super::pasted::Pasted, total)
    );
}
