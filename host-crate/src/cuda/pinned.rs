//! Host memory that the GPU can reach.

use std::ffi::c_uint;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex};

use super::{Queue, driver};
use crate::{Result, lock};

/// Pinned for every GPU, not only the one that asked.
const PORTABLE: c_uint = 1;

/// Room for the results of more blocks than any GPU runs at once.
pub(crate) const RESULT_BUFFER_BYTES: usize = 1 << 20;

pub(crate) struct Pinned {
    queue: Arc<Queue>,
    start: *mut u8,
}

// SAFETY: it owns its memory, and binds the context before it frees that.
unsafe impl Send for Pinned {}

impl Pinned {
    pub fn zeroed(queue: &Arc<Queue>, bytes: usize) -> Result<Self> {
        let mut start = null_mut();
        queue.bind_outside_capture("pins host memory")?;
        // SAFETY: the context is current, and on success the memory has room for `bytes`.
        unsafe {
            driver::cuMemHostAlloc(&mut start, bytes.max(1), PORTABLE).check("pin host memory")?;
            start.write_bytes(0, bytes);
        }
        Ok(Self { queue: queue.clone(), start })
    }

    pub fn start(&self) -> *mut u8 {
        self.start
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        if let Some(_visit) = self.queue.visit() {
            // SAFETY: the memory is ours, and whoever gave it to the GPU has waited.
            let _ = unsafe { driver::cuMemFreeHost(self.start) };
        }
    }
}

/// Idle memory for kernels' small results. It is kept because
/// pinning takes longer than most reductions.
#[derive(Default)]
pub(crate) struct ResultBuffers(Mutex<Vec<Pinned>>);

impl ResultBuffers {
    pub fn take(&self, queue: &Arc<Queue>) -> Result<Pinned> {
        queue.bind_outside_capture("waits for a result")?;
        let idle = lock(&self.0).pop();
        idle.map_or_else(|| Pinned::zeroed(queue, RESULT_BUFFER_BYTES), Ok)
    }

    pub fn put_back(&self, buffer: Pinned) {
        lock(&self.0).push(buffer);
    }
}
