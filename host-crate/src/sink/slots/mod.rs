//! The sink that counts each slot's elements.

mod cpu;
#[cfg(feature = "cuda")]
mod gpu;

use std::ptr::null;

pub(crate) use cpu::SharedRows;
pub(crate) use selp_kernels::kernels::histogram::{Counts as Counters, MOST_CHANNELS, Rows};

use crate::array::Backend;
use crate::graph::{Domain, Node};
use crate::plan::Job;
use crate::{Array, Result};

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
