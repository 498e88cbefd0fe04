//! The sink that reduces a formula to one state a block.

use super::formula::{Formula, Tiling};
use crate::block::reduce::reduce_block;
use crate::device::{Shared, block_index};
use crate::scalar::sums::{Lanes, Reduction, Sample};

/// Threads in a block.
pub const THREADS: u32 = 512;

/// Writes the state of each block's share of the elements to `states`, at the block's index.
///
/// # Safety
/// All threads of the grid call this. `tiling` was made for `formula`, `LANES` and this block size.
/// `states` has room for one `R` a block, and shared memory for one a warp.
#[inline(always)]
pub unsafe fn reduce<R: Reduction, const LANES: usize>(
    tiling: Tiling,
    formula: impl Formula<Sample<R::Value>>,
    states: *mut R,
) {
    let mut state = R::EMPTY;
    tiling.for_each_ragged(
        #[inline(always)]
        // SAFETY: the tiling gives indices below its length.
        |index| state = state.merge(R::of(&Lanes([unsafe { formula.one(index) }], |_| index))),
    );
    tiling.for_each_tile(
        #[inline(always)]
        |first| {
            // SAFETY: the tiling gives indices of whole tiles.
            let samples = unsafe { formula.lanes::<LANES>(first) };
            let index = |lane| first + u64::from(tiling.lane_offset(lane));
            state = state.merge(R::of(&Lanes(samples, index)));
        },
    );
    // SAFETY: every thread gets here, a state has no padding, and the caller gives the memory.
    unsafe {
        if let Some(state) = reduce_block(state, Shared::start(), R::merge) {
            states.add(block_index() as usize).write(state);
        }
    }
}

/// Calls `$callback` with a row for each state: its name, the elements that a thread takes from a
/// tile in each of its two kernels, and the blocks that should fit a multiprocessor.
///
/// More lanes spread the cost of a merge, and keep more loads in flight. A formula that is long, or
/// reads many arrays, has no registers for them, and takes the kernel with fewer. The large states
/// ask for one block, so that the assembler has the registers to start all loads at once. The small
/// ones need two blocks to fill the bus, and get them if it is left to choose. So does
/// `ShortPowers`, whose loads are narrow.
#[doc(hidden)]
#[macro_export]
macro_rules! reductions {
    ($callback:ident) => {
        $callback! {
            "total": Total<f64>, [16, 4], 0;
            "total_complex": Total<Complex<f64>>, [8, 4], 0;
            "extremes_u32": Extremes<u32>, [16, 4], 0;
            "extremes_u64": Extremes<u64>, [8, 4], 0;
            "moments_f32": Moments<f32>, [32, 8], 1;
            "moments_f64": Moments<f64>, [16, 4], 1;
            "powers_u16": ShortPowers, [32, 8], 0;
            "powers_u32": Powers<u32>, [32, 8], 1;
            "powers_u64": Powers<u64>, [16, 4], 1;
        }
    };
}

for_ptx_build! {
    mod entry_points {
        use super::super::pasted::Pasted;
        use crate::Complex;
        use super::{THREADS, Tiling, reduce};
        use crate::scalar::sums::{Extremes, Moments, Powers, ShortPowers, Total};

        macro_rules! entry_points {
            ($($name:literal: $state:ty, [$($lanes:literal),*], $blocks:literal;)*) => {$($(
                crate::device::entry::entry_point!(
                    concat!("reduce_", $name, "_x", $lanes),
                    threads = THREADS,
                    blocks = $blocks,
                    |tiling: Tiling, states: *mut $state| reduce::<_, $lanes>(tiling, Pasted, states)
                );
            )*)*};
        }
        crate::reductions!(entry_points);
    }
}
