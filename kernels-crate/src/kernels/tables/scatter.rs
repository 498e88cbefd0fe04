//! The sink that merges each element into the record of whichever slot it names.
//!
//! A thread first merges a run of elements for the same words in registers. Then it adds them to
//! the block's copies of the table, if those fit shared memory, and else to the table itself.

use super::Table;
use crate::block::digits::SharedRecords;
use crate::block::histogram::counters::spread;
use crate::device::{Shared, block_index, grid_size, lane_index, sync_block, thread_index, unroll};
use crate::kernels::formula::Formula;
use crate::kernels::histogram::Rows;
use crate::scalar::bins::NO_SLOT;
use crate::scalar::sums::{Amounts, Form, Merge};

/// Threads in a block.
pub const THREADS: u32 = 512;
/// Elements in a thread's strip.
pub const LANES: usize = 8;

/// The sink's own parameter.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Scattering {
    pub rows: Rows,
    /// The strips of those rows that this launch takes: from the first, and up to the second.
    pub strips: [u64; 2],
    pub table: Table,
    /// The slot that is the table's first.
    pub first_slot: u32,
    /// The copies of the table in shared memory: a power of two up to 32, or 0.
    pub copies: u32,
    pub form: Form,
    /// What each term adds to the head of a record with sums: 1, or 0 if nothing needs the count.
    pub weight: u32,
}

impl Scattering {
    /// Visits what an element adds to the table: the number of a part, an entry, and the amounts
    /// for that word and the two before it. Records have `PARTS` beside the head: none, one for the
    /// sum, or three with the squares.
    #[inline(always)]
    pub fn for_each_part<const PARTS: usize>(
        &self,
        (slot, bits): (u32, u64),
        mut visit: impl FnMut(usize, u32, [i64; 3]),
    ) {
        let slot = slot.wrapping_sub(self.first_slot);
        if slot >= self.table.slots {
            return;
        }
        if PARTS == 0 || self.weight != 0 {
            visit(0, slot, [if PARTS == 0 { bits as i64 } else { 1 }, 0, 0]);
        }
        let parts = self.table.record.amounts(self.form, bits);
        unroll::<PARTS>(
            #[inline(always)]
            |nth| {
                let Amounts { top, amounts } = parts[nth];
                visit(nth + 1, self.table.entry(slot, top), amounts);
            },
        );
    }
}

/// # Safety
/// All threads of the grid call this. `formula` has `len` elements, the rows among them, and is
/// tiled in blocks of [`LANES`]. Shared memory has room for the copies, and the table for the terms.
#[inline(always)]
pub unsafe fn scatter<const PARTS: usize>(
    len: u64,
    formula: impl Formula<(u32, u64)>,
    job: Scattering,
) {
    let Scattering { table, copies, .. } = job;
    let merge = if PARTS == 0 { table.record.merge } else { Merge::Add };
    let shared = SharedRecords::new(Shared::start(), merge, copies);
    let own = shared.nth(lane_index() & copies.wrapping_sub(1));
    // SAFETY: the caller's contract. Barriers part clearing, adding and reading.
    unsafe {
        let flush = |part: usize, (top, amounts): (u32, [i64; 3])| {
            unroll::<3>(
                #[inline(always)]
                |nth| {
                    let (entry, word) =
                        (top.wrapping_sub(nth as u32 * table.slots), amounts[nth] as u64);
                    if (part > 0 || nth == 0) && word != 0 && entry < table.entries() {
                        if copies > 0 {
                            own.merge(entry, word)
                        } else {
                            table.merge(merge, entry, word)
                        }
                    }
                },
            );
        };
        shared.clear(table.entries());
        sync_block();

        let mut runs = [(0, [0; 3]); 4];
        let threads = u64::from(THREADS);
        let mut strip =
            job.strips[0] + u64::from(block_index()) * threads + u64::from(thread_index());
        while strip < job.strips[1] {
            let values: [_; LANES] = job.rows.strip(&formula, len, strip, (NO_SLOT, 0));
            unroll::<LANES>(
                #[inline(always)]
                |lane| {
                    job.for_each_part::<PARTS>(
                        values[lane],
                        #[inline(always)]
                        |part, top, amounts| {
                            let run = &mut runs[part];
                            if top != run.0 {
                                flush(part, core::mem::replace(run, (top, [0; 3])));
                            }
                            unroll::<3>(|nth| {
                                run.1[nth] =
                                    merge.of(run.1[nth] as u64, amounts[nth] as u64) as i64;
                            });
                        },
                    );
                },
            );
            strip += u64::from(grid_size()) * threads;
        }
        unroll::<4>(
            #[inline(always)]
            |part| {
                if part <= PARTS {
                    flush(part, runs[part]);
                }
            },
        );

        sync_block();
        spread(if copies > 0 { table.entries() } else { 0 }, THREADS, |entry| {
            let word = shared.total(entry, 1, copies);
            if word != 0 {
                table.merge(merge, entry, word);
            }
        });
    }
}

for_ptx_build! {
    use crate::kernels::{formula::Tiling, pasted::Pasted};

    macro_rules! entry_points {
        ($($name:literal: $parts:literal, $blocks:literal;)*) => {$(
            crate::device::entry::entry_point!(
                $name,
                threads = THREADS,
                blocks = $blocks,
                |tiling: Tiling, job: Scattering| scatter::<$parts>(tiling.len, Pasted, job)
            );
        )*};
    }
    entry_points! {
        "scatter_words": 0, 2;
        "scatter_sums": 1, 2;
        "scatter_squares": 3, 1;
    }
}
