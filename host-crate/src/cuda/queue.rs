//! A stream in a context: the one owner that every buffer and kernel keeps alive.

use std::ops::Range;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex};

use cust::sys::{CUpointer_attribute, CUstream, CUstream_flags};

use super::card::Limits;
use super::code::Code;
use super::context::{Context, Visit};
use super::shared::Shared;
use super::{driver, loader};
use crate::error::fail;
use crate::{Activity, ErrorKind, Result, lock};

pub(crate) struct Queue {
    pub limits: Limits,
    pub(super) shared: Arc<Shared>,
    /// The addresses of arrays that were dropped during a capture, when nothing can be freed.
    pub(super) unfreed: Mutex<Vec<u64>>,
    stream: CUstream,
    is_borrowed: bool,
    activity: Mutex<Activity>,
}

// SAFETY: any thread may use the driver's handles, and `bind` makes the context current on each.
unsafe impl Send for Queue {}
// SAFETY: as above.
unsafe impl Sync for Queue {}

impl Queue {
    /// A queue on the caller's stream, or else on a new one.
    ///
    /// # Safety
    /// `borrowed` is a stream that outlives the queue.
    pub(super) unsafe fn new(
        card: cust::device::Device,
        borrowed: Option<CUstream>,
    ) -> Result<Self> {
        let (shared, limits) = (Shared::of(card)?, Limits::of(card)?);
        shared.context.bind()?;
        let stream = match borrowed {
            // SAFETY: the caller's contract.
            Some(stream) => unsafe { stream_of(&shared.context, stream)? },
            None => new_stream()?,
        };
        let (unfreed, activity) = Default::default();
        Ok(Self { limits, shared, unfreed, stream, is_borrowed: borrowed.is_some(), activity })
    }

    /// Makes the context current on this thread, and gives the stream. Every call starts here.
    pub fn bind(&self) -> Result<CUstream> {
        self.shared.context.bind().map(|()| self.stream)
    }

    /// Every drop starts here, and gives up where there is none.
    pub(super) fn visit(&self) -> Option<Visit> {
        self.shared.context.visit()
    }

    /// Whether the stream's work goes into a CUDA graph, and does not run. The context is current.
    pub(super) fn is_capturing(&self) -> bool {
        let mut status = 0;
        // SAFETY: the stream is alive, and the driver writes one integer.
        let code = unsafe { driver::cuStreamIsCapturing(self.stream, &mut status) };
        // Any other fault is reported by the call that follows.
        code == Code::CAPTURE_IMPLICIT || code == Code::SUCCESS && status != 0
    }

    /// [`bind`](Self::bind), for what a graph cannot hold. The driver would spoil the capture, and
    /// not say why. `step` follows "this call".
    pub(super) fn bind_outside_capture(&self, step: &str) -> Result<CUstream> {
        let stream = self.bind()?;
        if self.is_capturing() {
            fail!(
                Argument,
                "a CUDA graph is being captured, and cannot hold this call, which {step}"
            );
        }
        Ok(stream)
    }

    pub fn synchronize(&self) -> Result<()> {
        let stream = self.bind_outside_capture("waits for the GPU")?;
        // SAFETY: the stream is alive.
        unsafe { driver::cuStreamSynchronize(stream) }.check("finish the GPU's work")
    }

    pub fn activity(&self) -> Activity {
        if loader::is_inherited() { Activity::default() } else { *lock(&self.activity) }
    }

    pub fn note(&self, change: impl FnOnce(&mut Activity)) {
        change(&mut lock(&self.activity));
    }

    /// Sets device memory to zero.
    ///
    /// # Safety
    /// `bytes` is this queue's memory, and the caller may write it.
    pub unsafe fn clear(&self, bytes: Range<u64>) -> Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        let len = (bytes.end - bytes.start) as usize;
        // SAFETY: the caller's contract.
        unsafe { driver::cuMemsetD8Async(bytes.start, 0, len, self.bind()?) }
            .check("clear GPU memory")
    }

    /// Whether kernels can use these addresses.
    pub fn reaches(&self, bytes: Range<u64>) -> Result<bool> {
        self.bind()?;
        let is_on_device = |address| {
            let attribute = CUpointer_attribute::CU_POINTER_ATTRIBUTE_DEVICE_POINTER as u32;
            let mut on_device = 0;
            // SAFETY: the driver looks the address up without reading it, and writes one address.
            let code = unsafe { driver::cuPointerGetAttribute(&mut on_device, attribute, address) };
            code == Code::SUCCESS && on_device == address
        };
        Ok(bytes.is_empty() || is_on_device(bytes.start) && is_on_device(bytes.end - 1))
    }

    /// Copies to the device, and waits, as the copy holds no borrow of `host`.
    ///
    /// # Safety
    /// `address` is this queue's memory, with room, and the caller may write it.
    pub unsafe fn upload(&self, host: &[u8], address: u64) -> Result<()> {
        let stream = self.bind_outside_capture("waits for a copy from the host")?;
        // SAFETY: the caller's contract.
        unsafe { driver::cuMemcpyHtoDAsync_v2(address, host.as_ptr(), host.len(), stream) }
            .check("copy to the GPU")?;
        self.finish_transfer(host.len())
    }

    /// Copies from the device, and waits.
    ///
    /// # Safety
    /// `address` is this queue's memory, and both sides have `bytes`.
    pub unsafe fn download(&self, address: u64, host: *mut u8, bytes: usize) -> Result<()> {
        let stream = self.bind_outside_capture("waits for a copy to the host")?;
        // SAFETY: the caller's contract.
        unsafe { driver::cuMemcpyDtoHAsync_v2(host, address, bytes, stream) }
            .check("copy from the GPU")?;
        self.finish_transfer(bytes)
    }

    fn finish_transfer(&self, bytes: usize) -> Result<()> {
        self.note(|activity| activity.bytes_transferred += bytes as u64);
        self.synchronize()
    }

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
    pub(super) unsafe fn free(&self, address: u64) {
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

/// A stream in the current context.
pub(super) fn new_stream() -> Result<CUstream> {
    let (mut stream, flags) = (null_mut(), CUstream_flags::CU_STREAM_NON_BLOCKING as u32);
    // SAFETY: the driver writes one handle.
    unsafe { driver::cuStreamCreate(&mut stream, flags) }.check("make a stream")?;
    Ok(stream)
}

/// The caller's stream, if it can order all work in the current `context`.
///
/// # Safety
/// `stream` is a stream.
unsafe fn stream_of(context: &Context, stream: CUstream) -> Result<CUstream> {
    const PER_THREAD: usize = 2;
    if stream.addr() == PER_THREAD {
        fail!(Argument, "the per-thread default stream cannot order the work of several threads");
    }
    let mut owner = null_mut();
    // SAFETY: the caller's contract.
    unsafe { driver::cuStreamGetCtx(stream, &mut owner) }.check("use the stream")?;
    if owner != context.raw() {
        fail!(Argument, "the stream does not belong to this GPU's primary context");
    }
    Ok(stream)
}

impl Drop for Queue {
    fn drop(&mut self) {
        let Some(_visit) = self.visit() else { return };
        if !self.is_capturing() {
            self.free_dropped_arrays();
        }
        // A fault here has no one left to be told.
        let _ = self.synchronize();
        if !self.is_borrowed {
            // SAFETY: whatever used the stream held this queue.
            let _ = unsafe { driver::cuStreamDestroy_v2(self.stream) };
        }
    }
}
