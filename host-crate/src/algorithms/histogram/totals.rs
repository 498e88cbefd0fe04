//! Counters on a device, which every kind of histogram keeps.

use crate::error::fail;
use crate::plan::Job;
use crate::sink::slots::{self as sink, Counters, Rows};
use crate::{Array, Device, Operand, Result};

pub(super) struct Totals {
    pub counts: Array<u64>,
    /// No counter is above this, so while it does not wrap neither do they.
    pub bound: u64,
}

impl Totals {
    pub fn new(device: &Device, counters: usize) -> Result<Self> {
        Ok(Self { counts: device.zeros(&[counters])?, bound: 0 })
    }

    pub fn clear(&mut self) -> Result<()> {
        match self.counts.device().backend() {
            crate::array::Backend::Cpu => {
                crate::Formula::eval_into(&0u64.expr(), &mut self.counts)?;
            }
            // SAFETY: the counters are ours, and borrowed for writing.
            #[cfg(feature = "cuda")]
            crate::array::Backend::Cuda(gpu) => unsafe {
                gpu.queue.clear(self.counts.raw.bytes())?;
            },
        }
        self.bound = 0;
        Ok(())
    }

    fn bound_after(&self, more: u64) -> Result<u64> {
        match self.bound.checked_add(more) {
            Some(bound) => Ok(bound),
            None => fail!(Overflow, "the histogram would have 2⁶⁴ samples or more"),
        }
    }

    /// # Safety
    /// As for [`sink::count`], and `counters` are these.
    pub unsafe fn add(
        &mut self,
        job: &Job,
        rows: Rows,
        slots: u32,
        counters: Counters,
    ) -> Result<()> {
        self.bound = self.bound_after(rows.count * rows.width)?;
        // SAFETY: the caller's contract.
        unsafe { sink::count(job, rows, slots, counters) }
    }

    /// Adds as many counters, from any device.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        self.bound = self.bound_after(other.bound)?;
        let device = self.counts.device();
        let copy = (other.counts.device() != device).then(|| other.counts.copy_to(device));
        let copy = copy.transpose()?;
        let others = copy.as_ref().unwrap_or(&other.counts);
        self.counts.update(|counts| counts + others)
    }
}
