//! The sink that adds a weight to each element's slot, in fixed point.

use super::Rows;
use crate::block::histogram::counters::{Columns, spread};
use crate::device::{
    Shared, atomic_add, atomic_fetch_add, block_index, grid_size, sync_block, thread_index, unroll,
    unrolled,
};
use crate::kernels::formula::Formula;
use crate::scalar::bins::NO_SLOT;
use crate::scalar::bins::fixed::Fixed;

/// Threads in a block.
pub const THREADS: u32 = 512;
/// Elements in a thread's strip.
pub const LANES: usize = 8;
/// Shared memory adds 32 bits at a time, so a sum there has this many words.
pub const WORDS: u32 = 4;

/// The sink's own parameter.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Weighing {
    pub rows: Rows,
    /// One for each slot.
    pub sums: *mut Fixed,
    pub slots: u32,
    /// The slots below this are added up in shared memory first.
    pub shared_slots: u32,
    pub shared_bytes: u32,
}

/// Adds each element's weight to the sum of its slot.
///
/// # Safety
/// All threads of the grid call this. `formula` has `len` elements, the rows among them, and is
/// tiled in blocks of [`LANES`]. Shared memory has [`WORDS`] words for each shared slot.
#[inline(always)]
pub unsafe fn weigh(len: u64, formula: impl Formula<(u32, f64)>, job: Weighing) {
    let columns = Columns::new(Shared::start(), job.shared_bytes / 4, WORDS * job.shared_slots);
    // SAFETY: the caller's contract. Barriers part clearing, adding and reading.
    unsafe {
        let add = |slot: u32, amount: Fixed| {
            if slot < job.shared_slots {
                add_shared(&columns, slot, amount);
            } else if slot < job.slots {
                add_global(job.sums.add(slot as usize), amount);
            }
        };
        columns.clear(THREADS);
        sync_block();

        // A run of one slot is added up in registers.
        let (mut run_slot, mut run) = (NO_SLOT, Fixed::default());
        let mut strip = u64::from(block_index()) * u64::from(THREADS) + u64::from(thread_index());
        while strip < job.rows.strips(LANES as u64) {
            let values: [_; LANES] = job.rows.strip(&formula, len, strip, (NO_SLOT, 0.0));
            unroll::<LANES>(
                #[inline(always)]
                |nth| {
                    let (slot, weight) = values[nth];
                    if slot != run_slot {
                        add(run_slot, run);
                        (run_slot, run) = (slot, Fixed::default());
                    }
                    run = run.plus(Fixed::nearest(weight));
                },
            );
            strip += u64::from(grid_size()) * u64::from(THREADS);
        }
        add(run_slot, run);

        sync_block();
        spread(job.shared_slots, THREADS, |slot| {
            let [a, b, c, d] = unrolled(|word| columns.total(WORDS * slot + word as u32));
            let sum = Fixed { low: a, high: c }.plus(Fixed { low: b << 32, high: d << 32 });
            add_global(job.sums.add(slot as usize), sum.plus(Fixed { low: 0, high: b >> 32 }));
        });
    }
}

/// Whoever makes a word wrap carries into the next, so the order of threads does not matter.
#[inline(always)]
unsafe fn add_shared(columns: &Columns, slot: u32, amount: Fixed) {
    let words = [amount.low, amount.low >> 32, amount.high, amount.high >> 32];
    let mut carry = false;
    unroll::<{ WORDS as usize }>(|nth| {
        let word;
        (word, carry) = (words[nth] as u32).overflowing_add(carry.into());
        if word != 0 {
            // SAFETY: the slot is one of those in shared memory.
            carry = unsafe { columns.word(WORDS * slot + nth as u32).fetch_add(word) } > !word;
        }
    });
}

/// Adds to a sum that other threads add to.
///
/// # Safety
/// `sum` is global memory, and is only added to meanwhile.
#[inline(always)]
pub unsafe fn add_global(sum: *mut Fixed, amount: Fixed) {
    // SAFETY: the caller's contract.
    unsafe {
        let carry =
            amount.low != 0 && atomic_fetch_add(&raw mut (*sum).low, amount.low) > !amount.low;
        let high = amount.high.wrapping_add(carry.into());
        if high != 0 {
            atomic_add(&raw mut (*sum).high, high);
        }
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
