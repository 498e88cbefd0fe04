//! The sinks that write values as text.

mod column;
mod cpu;
#[cfg(feature = "cuda")]
mod gpu;
mod output;
mod printed;

pub(crate) use column::{Column, ensure_room};
pub(crate) use output::{Packed, Punctuation, Slotted};
pub use printed::max_len;

use crate::Result;
use crate::array::Backend;

impl Column {
    /// Packs the values, and gives the length of all their text, even if `out` has less room.
    ///
    /// # Safety
    /// `out` is memory of the values' device, which the caller may write.
    pub unsafe fn pack(&self, punctuation: Punctuation, out: Packed) -> Result<usize> {
        // SAFETY: the caller's contract.
        unsafe {
            match self.device().backend() {
                Backend::Cpu => {
                    Ok(cpu::pack(&self.job(self.dtype())?, self.dtype(), punctuation, out))
                }
                #[cfg(feature = "cuda")]
                Backend::Cuda(gpu) => gpu::pack(gpu, self, punctuation, out),
            }
        }
    }

    /// The length of the packed text.
    pub fn measure(&self, punctuation: Punctuation) -> Result<usize> {
        // SAFETY: nothing is written.
        unsafe { self.pack(punctuation, Packed::default()) }
    }

    /// Fills the slots, and gives the length of the longest text that did not fit, if any.
    ///
    /// # Safety
    /// As for [`pack`](Self::pack).
    pub unsafe fn fill(&self, out: Slotted) -> Result<Option<usize>> {
        // SAFETY: the caller's contract.
        unsafe {
            match self.device().backend() {
                Backend::Cpu => Ok(cpu::fill(&self.job(self.dtype())?, self.dtype(), out)),
                #[cfg(feature = "cuda")]
                Backend::Cuda(gpu) => gpu::fill(gpu, self, out),
            }
        }
    }
}
