//! A stream for copies that run beside the GPU's kernels.

use std::sync::Arc;

use cust::sys::CUstream;

use super::code::Code;
use super::queue::new_stream;
use super::{Event, Queue, driver};
use crate::Result;

/// On some hosts, a long download slows the uploads beside it more than several short ones do.
const DOWNLOAD_BYTES: usize = 1 << 20;

/// Copies in one direction, in order. Dropping it waits for them.
pub(crate) struct Transfers {
    queue: Arc<Queue>,
    stream: CUstream,
}

// SAFETY: any thread may use the driver's handles, and each call binds the context first.
unsafe impl Send for Transfers {}

impl Transfers {
    pub fn new(queue: &Arc<Queue>) -> Result<Self> {
        queue.bind_outside_capture("streams data from the host")?;
        Ok(Self { stream: new_stream()?, queue: queue.clone() })
    }

    pub fn is_pinned(&self, host: *mut u8) -> bool {
        // SAFETY: the driver only looks the address up.
        self.queue.bind().is_ok()
            && unsafe { driver::cuMemHostGetFlags(&mut 0, host.cast()) } == Code::SUCCESS
    }

    /// Starts a copy to the device.
    ///
    /// # Safety
    /// Both sides have `bytes`, and are left alone until a later [`mark`](Self::mark) is reached.
    pub unsafe fn upload(&self, pinned: *const u8, address: u64, bytes: usize) -> Result<()> {
        self.begin(bytes)?;
        // SAFETY: the caller's contract.
        unsafe { driver::cuMemcpyHtoDAsync_v2(address, pinned, bytes, self.stream) }
            .check("copy to the GPU")
    }

    /// Starts a copy from the device.
    ///
    /// # Safety
    /// As for [`upload`](Self::upload).
    pub unsafe fn download(&self, address: u64, pinned: *mut u8, bytes: usize) -> Result<()> {
        self.begin(bytes)?;
        (0..bytes).step_by(DOWNLOAD_BYTES).try_for_each(|at| {
            let (from, len) = (address + at as u64, DOWNLOAD_BYTES.min(bytes - at));
            // SAFETY: the caller's contract.
            unsafe { driver::cuMemcpyDtoHAsync_v2(pinned.add(at), from, len, self.stream) }
                .check("copy from the GPU")
        })
    }

    /// Sets `event`, which is made on first use, to the end of the copies so far.
    pub fn mark(&self, event: &mut Option<Event>) -> Result<()> {
        self.queue.bind()?;
        let event = match event {
            Some(event) => event,
            None => event.insert(Event::new(&self.queue)?),
        };
        // SAFETY: the stream is alive, and in the queue's context.
        unsafe { event.record(self.stream) }
    }

    fn begin(&self, bytes: usize) -> Result<()> {
        self.queue.note(|activity| activity.bytes_transferred += bytes as u64);
        self.queue.bind().map(drop)
    }
}

impl Drop for Transfers {
    fn drop(&mut self) {
        if let Some(_visit) = self.queue.visit() {
            // After an error or a panic, copies may still be using their memory.
            // SAFETY: the stream is ours.
            let _ = unsafe {
                (driver::cuStreamSynchronize(self.stream), driver::cuStreamDestroy_v2(self.stream))
            };
        }
    }
}
