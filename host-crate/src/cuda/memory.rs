//! Device memory, allocated and freed in stream order so that neither waits for the GPU.

use std::ptr::null_mut;
use std::sync::Arc;

use cust::sys::{self, CUmemoryPool};

use super::card::Limits;
use super::driver::{self, Code};
use super::queue::Queue;
use crate::error::fail;
use crate::{ErrorKind, Result};

/// A pool of our own, so that tuning it changes nothing for other CUDA code in the process.
pub(super) struct Pool(CUmemoryPool);

impl Pool {
    pub fn new(card: cust::device::Device, limits: &Limits) -> Result<Self> {
        const DOING: &str = "make a memory pool";
        let properties = sys::CUmemPoolProps {
            allocType: sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED,
            handleTypes: sys::CUmemAllocationHandleType::CU_MEM_HANDLE_TYPE_NONE,
            location: sys::CUmemLocation {
                type_: sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE,
                id: card.as_raw(),
            },
            win32SecurityAttributes: null_mut(),
            reserved: [0; 64],
        };
        let mut raw = null_mut();
        // SAFETY: the properties are complete.
        unsafe { driver::cuMemPoolCreate(&mut raw, &properties) }.check(DOING)?;
        let pool = Self(raw);
        // Mapping memory again costs more than most kernels, so the pool keeps up to this much.
        let mut kept = limits.memory as u64 / 4;
        let threshold = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD as u32;
        // SAFETY: this attribute is a `u64`.
        unsafe { driver::cuMemPoolSetAttribute(raw, threshold, (&raw mut kept).cast()) }
            .check(DOING)?;
        Ok(pool)
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // SAFETY: every allocation held the queue that held this pool.
        let _ = unsafe { driver::cuMemPoolDestroy(self.0) };
    }
}

/// Bytes on the device, which start as junk.
pub(crate) struct Allocation {
    queue: Arc<Queue>,
    /// 0 where there are no bytes.
    address: u64,
}

impl Allocation {
    pub fn new(queue: &Arc<Queue>, bytes: usize) -> Result<Self> {
        let address = if bytes == 0 { 0 } else { queue.with_room(|| allocate(queue, bytes))? };
        queue.note(|activity| activity.bytes_allocated += bytes as u64);
        Ok(Self { queue: queue.clone(), address })
    }

    pub fn address(&self) -> u64 {
        self.address
    }
}

impl Queue {
    /// Runs `attempt`, and again with the pool emptied if device memory ran out. What was freed may
    /// still be queued, or be kept by the pool in pieces that are too small.
    pub(super) fn with_room<R>(&self, attempt: impl Fn() -> Result<R>) -> Result<R> {
        match (attempt(), &self.pool) {
            (Err(error), Some(pool)) if error.kind() == ErrorKind::OutOfMemory => {
                self.synchronize()?;
                // SAFETY: the pool is alive.
                unsafe { driver::cuMemPoolTrimTo(pool.0, 0) }.check("free GPU memory")?;
                attempt()
            }
            (outcome, _) => outcome,
        }
    }
}

fn allocate(queue: &Queue, bytes: usize) -> Result<u64> {
    const DOING: &str = "allocate GPU memory";
    let (stream, mut address) = (queue.bind()?, 0);
    // SAFETY: the context is current, and the pool and the stream are alive.
    let code = unsafe {
        match &queue.pool {
            _ if bytes > queue.limits.memory => Code::OUT_OF_MEMORY,
            Some(pool) => driver::cuMemAllocFromPoolAsync(&mut address, bytes, pool.0, stream),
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
        let Ok(stream) = self.queue.bind() else { return };
        // SAFETY: the memory is ours, and work that uses it is ahead of this in the stream.
        // A fault here is an earlier one, which the next call reports.
        let _ = unsafe {
            match self.queue.pool {
                _ if self.address == 0 => return,
                Some(_) => driver::cuMemFreeAsync(self.address, stream),
                None => {
                    let _ = self.queue.synchronize();
                    driver::cuMemFree_v2(self.address)
                }
            }
        };
    }
}
