//! The sink that writes arrays. Stores are part of the formula, so there is nothing left to take,
//! and the host may choose any number of lanes.

use super::formula::{Formula, Tiling};

/// Threads in a block.
pub const THREADS: u32 = 256;

/// Runs `formula` once for every element.
///
/// # Safety
/// `tiling` was made for `formula`, and for this block size.
#[inline(always)]
pub unsafe fn store(tiling: Tiling, formula: impl Formula<()>) {
    // SAFETY: the tiling gives indices of whole tiles.
    tiling.for_each_tile(|first| _ = unsafe { formula.lanes::<1>(first) });
    // SAFETY: the tiling gives indices below its length.
    tiling.for_each_ragged(|index| unsafe { formula.one(index) });
}

for_ptx_build! {
    crate::device::entry::entry_point!("store", threads = THREADS, blocks = 0, |tiling: Tiling| {
        store(tiling, super::pasted::Pasted)
    });
}
