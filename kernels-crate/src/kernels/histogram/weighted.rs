//! The sink that adds each element's weight to the exact sum of its slot.

use super::Rows;
use crate::block::digits::SharedDigits;
use crate::block::histogram::counters::spread;
use crate::device::{Shared, block_index, grid_size, sync_block, thread_index, unroll};
use crate::kernels::formula::Formula;
use crate::scalar::bins::NO_SLOT;
use crate::scalar::sums::{SumTable, add_atomically};

/// Threads in a block. Any more would have too few registers.
pub const THREADS: u32 = 768;
/// Elements in a thread's strip.
pub const LANES: usize = 4;

/// The sink's own parameter.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Weighing {
    pub rows: Rows,
    pub table: SumTable,
    /// The table's digits.
    pub digits: *mut i64,
    /// So many of the first digits, those of whole slots, are added up in shared memory first.
    pub shared_len: u32,
    pub shared_bytes: u32,
}

/// Adds each element's weight to the sum of its slot.
///
/// # Safety
/// All threads of the grid call this. `formula` has `len` elements, the rows among them, and is
/// tiled in blocks of [`LANES`]. Shared memory has room for the shared digits, and no block takes
/// more than [`MOST_IN_BLOCK`](crate::block::digits::MOST_IN_BLOCK) elements.
#[inline(always)]
pub unsafe fn weigh(len: u64, formula: impl Formula<(u32, f64)>, job: Weighing) {
    let shared = SharedDigits::new(Shared::start(), job.shared_bytes, job.shared_len);
    // SAFETY: the caller's contract. Barriers part clearing, adding and reading.
    unsafe {
        let add = |first: u32, amounts: [i64; 3]| {
            // The last digit is always in the slot, and the others are unless their amount is 0.
            if first.wrapping_add(2) >= job.shared_len {
                return add_atomically(job.digits, job.table.len(), first, amounts);
            }
            unroll::<3>(
                #[inline(always)]
                |nth| {
                    let place = first.wrapping_add(nth as u32);
                    if (amounts[nth] != 0) & (nth == 2 || place < job.shared_len) {
                        shared.add(place, amounts[nth]);
                    }
                },
            );
        };
        shared.clear(THREADS);
        sync_block();

        // A run of weights for the same digits is added up in registers.
        let (mut run_first, mut run) = (0, [0; 3]);
        let mut strip = u64::from(block_index()) * u64::from(THREADS) + u64::from(thread_index());
        while strip < job.rows.strips(LANES as u64) {
            let values: [_; LANES] = job.rows.strip(&formula, len, strip, (NO_SLOT, 0.0));
            unroll::<LANES>(
                #[inline(always)]
                |nth| {
                    let (slot, weight) = values[nth];
                    let Some((first, amounts)) = job.table.amounts(slot, weight) else { return };
                    if first != run_first {
                        add(run_first, run);
                        (run_first, run) = (first, [0; 3]);
                    }
                    unroll::<3>(|nth| run[nth] += amounts[nth]);
                },
            );
            strip += u64::from(grid_size()) * u64::from(THREADS);
        }
        add(run_first, run);

        sync_block();
        spread(job.shared_len, THREADS, |place| {
            add_atomically(job.digits, job.table.len(), place, [shared.read(place), 0, 0]);
        });
    }
}

for_ptx_build! {
    use crate::kernels::{formula::Tiling, pasted::Pasted};

    crate::device::entry::entry_point!(
        "histogram_weighted",
        threads = THREADS,
        blocks = 1,
        |tiling: Tiling, job: Weighing| weigh(tiling.len, Pasted, job)
    );
}
