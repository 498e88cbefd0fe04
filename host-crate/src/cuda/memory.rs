//! Device memory, allocated and freed in stream order so that neither waits for the GPU.

use std::sync::Arc;

use super::code::Code;
use super::driver;
use super::queue::Queue;
use crate::error::fail;
use crate::{Result, lock};

/// Bytes on the device, which start as junk.
pub(crate) struct Allocation {
    queue: Arc<Queue>,
    /// 0 where there are no bytes.
    address: u64,
}

impl Allocation {
    pub fn new(queue: &Arc<Queue>, bytes: usize) -> Result<Self> {
        queue.bind_outside_capture("allocates GPU memory")?;
        queue.free_dropped_arrays();
        let address = if bytes == 0 { 0 } else { queue.with_room(|| allocate(queue, bytes))? };
        queue.note(|activity| activity.bytes_allocated += bytes as u64);
        Ok(Self { queue: queue.clone(), address })
    }

    pub fn address(&self) -> u64 {
        self.address
    }
}

fn allocate(queue: &Queue, bytes: usize) -> Result<u64> {
    const DOING: &str = "allocate GPU memory";
    let (stream, mut address) = (queue.bind()?, 0);
    // SAFETY: the context is current, and the pool and the stream are alive.
    let code = unsafe {
        match &queue.shared.pool {
            _ if bytes > queue.limits.memory => Code::OUT_OF_MEMORY,
            Some(pool) => driver::cuMemAllocFromPoolAsync(&mut address, bytes, pool.raw, stream),
            None => driver::cuMemAlloc_v2(&mut address, bytes),
        }
    };
    if code == Code::OUT_OF_MEMORY {
        let (mut free, mut total) = (0, 0);
        // SAFETY: the driver writes two sizes.
        unsafe { driver::cuMemGetInfo_v2(&mut free, &mut total) }.check(DOING)?;
        let [needed, free, total] = [bytes, free, total].map(|bytes| bytes.div_ceil(1 << 20));
        fail!(
            OutOfMemory,
            "too little GPU memory: {needed} MiB are needed, and {free} of {total} MiB are free"
        );
    }
    code.check(DOING).map(|()| address)
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if self.address != 0
            && let Some(_visit) = self.queue.visit()
        {
            match self.queue.is_capturing() {
                true => lock(&self.queue.unfreed).push(self.address),
                // SAFETY: the memory is ours, and work that uses it is ahead of this in the stream.
                false => unsafe { self.queue.free(self.address) },
            }
        }
    }
}
