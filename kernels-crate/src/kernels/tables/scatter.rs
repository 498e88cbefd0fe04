//! The sink that merges each element into the record of whichever slot it names.
//!
//! A thread first merges a run of elements for the same words in registers. Then it adds them to
//! the block's copies of the table in shared memory, or to the table itself where those lack them.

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
    /// The strips of those rows that this launch takes, under 2³¹: from the first, up to the second.
    pub strips: [u64; 2],
    pub table: Table,
    /// The slot that is the table's first.
    pub first_slot: u32,
    /// The first entry that shared memory has copies of, and the number of such entries.
    pub copied: [u32; 2],
    /// The copies of each: a power of two up to 32.
    pub copies: u32,
    pub form: Form,
    /// What each term adds to the head of a record with sums: 1, or 0 if nothing needs the count.
    pub weight: u32,
}

impl Scattering {
    /// Visits what an element adds to the table: the number of a part, an entry, and the amounts
    /// for that word and the two before it. Records have `PARTS` beside the head: none, one for the
    /// sum, or three with the squares. `IS_WHOLE` says whether the form is [`Form::Whole`].
    #[inline(always)]
    pub fn for_each_part<const PARTS: usize, const IS_WHOLE: bool>(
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
        let parts = if IS_WHOLE {
            [Amounts::of_whole(bits as i64); 3]
        } else {
            self.table.record.amounts(self.form, bits)
        };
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
pub unsafe fn scatter<const PARTS: usize, const IS_WHOLE: bool>(
    len: u64,
    formula: impl Formula<(u32, u64)>,
    job: Scattering,
) {
    let Scattering { table, copied: [first_copied, copied], copies, .. } = job;
    let merge = if PARTS == 0 { table.record.merge } else { Merge::Add };
    let shared = SharedRecords::new(Shared::start(), merge, copies);
    let own = shared.nth(lane_index() & (copies - 1));
    // SAFETY: the caller's contract. Barriers part clearing, adding and reading.
    unsafe {
        // What these closures borrowed, rust-cuda would keep in local memory.
        let flush = move |part: usize, (top, amounts): (u32, [i64; 3])| {
            unroll::<3>(
                #[inline(always)]
                move |nth| {
                    let (entry, word) =
                        (top.wrapping_sub(nth as u32 * table.slots), amounts[nth] as u64);
                    if (part > 0 || nth == 0) && !(IS_WHOLE && nth == 2) && word != 0 {
                        match entry.wrapping_sub(first_copied) {
                            place if place < copied => own.merge(place, word),
                            _ => table.merge(merge, entry, word),
                        }
                    }
                },
            );
        };
        shared.clear(copied);
        sync_block();

        let mut runs = [(0, [0; 3]); 4];
        let mut strip = block_index() * THREADS + thread_index();
        while strip < (job.strips[1] - job.strips[0]) as u32 {
            let values: [_; LANES] =
                job.rows.strip(&formula, len, job.strips[0] + u64::from(strip), (NO_SLOT, 0));
            unroll::<LANES>(
                #[inline(always)]
                |lane| {
                    job.for_each_part::<PARTS, IS_WHOLE>(
                        values[lane],
                        #[inline(always)]
                        |part, top, amounts| {
                            let run = &mut runs[part];
                            if top != run.0 {
                                flush(part, (run.0, core::mem::take(&mut run.1)));
                            }
                            // Inside the `if`, this makes rust-cuda keep a copy for each lane.
                            run.0 = top;
                            unroll::<3>(|nth| {
                                run.1[nth] =
                                    merge.of(run.1[nth] as u64, amounts[nth] as u64) as i64;
                            });
                        },
                    );
                },
            );
            strip += grid_size() * THREADS;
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
        spread(copied, THREADS, |place| {
            let word = shared.total(place, 1, copies);
            if word != 0 {
                table.merge(merge, first_copied + place, word);
            }
        });
    }
}

for_ptx_build! {
    use crate::kernels::{formula::Tiling, pasted::Pasted};

    macro_rules! entry_points {
        ($($name:literal: $parts:literal, $is_whole:literal, $blocks:literal;)*) => {$(
            crate::device::entry::entry_point!(
                $name,
                threads = THREADS,
                blocks = $blocks,
                |tiling: Tiling, job: Scattering| scatter::<$parts, $is_whole>(tiling.len, Pasted, job)
            );
        )*};
    }
    entry_points! {
        "scatter_words": 0, false, 2;
        "scatter_wholes": 1, true, 2;
        "scatter_sums": 1, false, 1;
        "scatter_squares": 3, false, 1;
    }
}
