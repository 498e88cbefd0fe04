//! Device memory, allocated and freed in stream order so that neither waits for the GPU.

use std::ptr::null_mut;
use std::sync::Arc;

use cust::sys::{self, CUmemoryPool};

use super::card::Limits;
use super::code::Code;
use super::context::Context;
use super::driver;
use super::queue::Queue;
use crate::error::fail;
use crate::{ErrorKind, Result, lock};

/// A pool of our own, so that tuning it changes nothing for other CUDA code in the process.
pub(super) struct Pool {
    raw: CUmemoryPool,
    context: Arc<Context>,
}

// SAFETY: any thread may use the driver's handles, and every call binds the context first.
unsafe impl Send for Pool {}
// SAFETY: as above.
unsafe impl Sync for Pool {}

impl Pool {
    /// The context is current.
    pub fn new(context: &Arc<Context>, limits: &Limits) -> Result<Self> {
        const DOING: &str = "make a memory pool";
        let properties = sys::CUmemPoolProps {
            allocType: sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED,
            handleTypes: sys::CUmemAllocationHandleType::CU_MEM_HANDLE_TYPE_NONE,
            location: sys::CUmemLocation {
                type_: sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE,
                id: context.card.as_raw(),
            },
            win32SecurityAttributes: null_mut(),
            reserved: [0; 64],
        };
        let mut raw = null_mut();
        // SAFETY: the properties are complete.
        unsafe { driver::cuMemPoolCreate(&mut raw, &properties) }.check(DOING)?;
        let pool = Self { raw, context: context.clone() };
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
        if let Some(_visit) = self.context.visit() {
            // SAFETY: every allocation held a queue that held this pool.
            let _ = unsafe { driver::cuMemPoolDestroy(self.raw) };
        }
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

impl Queue {
    /// Runs `attempt`, and again with the pool emptied if device memory ran out. What was freed may
    /// still be queued, or be kept by the pool in pieces that are too small.
    pub(super) fn with_room<R>(&self, attempt: impl Fn() -> Result<R>) -> Result<R> {
        match (attempt(), &self.shared.pool) {
            (Err(error), Some(pool)) if error.kind() == ErrorKind::OutOfMemory => {
                self.synchronize()?;
                // SAFETY: the pool is alive.
                unsafe { driver::cuMemPoolTrimTo(pool.raw, 0) }.check("free GPU memory")?;
                attempt()
            }
            (outcome, _) => outcome,
        }
    }

    /// Frees what was dropped during a capture, which has ended.
    pub(super) fn free_dropped_arrays(&self) {
        let addresses = std::mem::take(&mut *lock(&self.unfreed));
        // SAFETY: each was an allocation of this queue, whose owner is gone.
        addresses.into_iter().for_each(|address| unsafe { self.free(address) });
    }

    /// A fault here is an earlier one, which the next call reports.
    ///
    /// # Safety
    /// `address` is an allocation of this queue, and all work that uses it is in the stream.
    unsafe fn free(&self, address: u64) {
        let Ok(stream) = self.bind() else { return };
        // SAFETY: the memory is freed in the stream's order, or after waiting for the stream.
        let _ = unsafe {
            match self.shared.pool {
                Some(_) => driver::cuMemFreeAsync(address, stream),
                None => {
                    let _ = self.synchronize();
                    driver::cuMemFree_v2(address)
                }
            }
        };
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
