//! The pool that device memory comes from.

use std::ptr::null_mut;
use std::sync::Arc;

use cust::sys::{self, CUmemoryPool};

use super::card::Limits;
use super::context::Context;
use super::driver;
use crate::Result;

/// A pool of our own, so that tuning it changes nothing for other CUDA code in the process.
pub(super) struct Pool {
    pub raw: CUmemoryPool,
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
