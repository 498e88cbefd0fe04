//! The sinks that count each slot's elements, or add up their weights.

mod cpu;
#[cfg(feature = "cuda")]
mod gpu;

use std::ptr::null;

use rayon::prelude::*;
pub(crate) use selp_kernels::kernels::histogram::{Counts as Counters, MOST_CHANNELS, Rows};
use selp_kernels::scalar::sums::SumTable;

use crate::array::Backend;
use crate::graph::{Domain, Node};
use crate::plan::Job;
use crate::{Array, Result};

/// One pass over the weights may have two digits for each slot, but between so many in all. Where
/// the sums need more, the slots are shared among several passes.
const DIGITS_IN_PASS: [usize; 2] = [1 << 21, 1 << 28];
/// The sums that repay handing them to another thread to round.
const SUMS_IN_TASK: usize = 1 << 13;

/// How many elements have each of the first `slots` values of the `u32` node `slot`. Any other
/// value is passed over.
pub(crate) fn count_slots(domain: &Domain, slot: &Node, slots: u32) -> Result<Vec<u64>> {
    let job = Job::new(domain, &[slot])?;
    count_rows(&job, Rows::whole(job.len as u64), slots)
}

/// As [`count_slots`], for some rows of a job.
pub(crate) fn count_rows(job: &Job, rows: Rows, slots: u32) -> Result<Vec<u64>> {
    let mut counts = job.device.zeros(&[slots as usize])?;
    // SAFETY: the counters are new, and there is one for each slot.
    unsafe { count(job, rows, slots, unmapped(&mut counts))? };
    counts.download()
}

/// A counter for each slot.
pub(crate) fn unmapped(counts: &mut Array<u64>) -> Counters {
    let counters = [counts.raw.address as *mut u64; MOST_CHANNELS];
    Counters { counters, maps: [null(); MOST_CHANNELS], map_len: 0 }
}

/// Adds to `counters` the slots of a job, which are its one result. It does not wait for the GPU.
///
/// # Safety
/// `rows` are inside the job. `counters` are on its device, take `slots` slots, and have no other use.
pub(crate) unsafe fn count(job: &Job, rows: Rows, slots: u32, counters: Counters) -> Result<()> {
    // SAFETY: the caller's contract.
    unsafe {
        match job.device.backend() {
            _ if rows.count * rows.width == 0 => {}
            Backend::Cpu => cpu::count(job, rows, slots, counters),
            #[cfg(feature = "cuda")]
            Backend::Cuda(gpu) => gpu::count(gpu, job, rows, slots, counters)?,
        }
    }
    Ok(())
}

/// For each slot, the exact sum of its weights, rounded once. The job's results are the slot, and
/// the weight as an `f64`. `table` has room for all the weights.
///
/// # Safety
/// `rows` are inside the job.
pub(crate) unsafe fn weigh(job: &Job, rows: Rows, slots: u32, table: SumTable) -> Result<Vec<f64>> {
    let (mut sums, width) = (vec![0.0; slots as usize], table.width() as usize);
    if rows.count * rows.width == 0 {
        return Ok(sums);
    }
    let pass_len = (2 * sums.len()).clamp(DIGITS_IN_PASS[0], DIGITS_IN_PASS[1]) / width;
    for (first, sums) in (0..).step_by(pass_len).zip(sums.chunks_mut(pass_len)) {
        let table = table.for_slots(first..first + sums.len() as u32);
        let digits = job.device.zeros::<i64>(&[table.len() as usize])?;
        let address = digits.raw.address as *mut i64;
        // SAFETY: the caller's contract. The digits are new, and are those of the table.
        unsafe {
            match job.device.backend() {
                Backend::Cpu => cpu::weigh(job, rows, table, address),
                #[cfg(feature = "cuda")]
                Backend::Cuda(gpu) => gpu::weigh(gpu, job, rows, table, address)?,
            }
        }
        let digits = digits.download()?;
        let slots = sums.par_iter_mut().zip(digits.par_chunks(width)).with_min_len(SUMS_IN_TASK);
        slots.for_each(|(sum, digits)| *sum = table.nearest(digits));
    }
    Ok(sums)
}
