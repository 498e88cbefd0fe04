//! A GPU's primary context, and the context that a thread had before selp used that.

use std::ffi::c_uint;
use std::ptr::null_mut;

use cust::sys::{CUcontext, CUstreamCaptureMode};

use super::card::from_cust;
use super::code::Code;
use super::driver;
use crate::Result;

/// The context that the CUDA runtime and most libraries share.
pub(super) struct Context {
    pub card: cust::device::Device,
    primary: cust::context::Context,
}

impl Context {
    pub fn new(card: cust::device::Device) -> Result<Self> {
        // The first retain starts the context, and can fail with codes that cust does not know.
        // SAFETY: the retain is matched by a release, after cust has taken its own.
        unsafe {
            driver::cuDevicePrimaryCtxRetain(&mut null_mut(), card.as_raw())
                .check("open the GPU")?;
            let primary = cust::context::Context::new(card).map_err(from_cust);
            driver::cuDevicePrimaryCtxRelease_v2(card.as_raw()).check("open the GPU")?;
            Ok(Self { card, primary: primary? })
        }
    }

    pub fn raw(&self) -> CUcontext {
        self.primary.as_raw()
    }

    /// Makes it current on this thread.
    pub fn bind(&self) -> Result<()> {
        // SAFETY: the context is alive.
        unsafe { driver::cuCtxSetCurrent(self.raw()) }.check("use the GPU")
    }

    /// Makes it current for the length of a drop, if it can still be used.
    pub fn visit(&self) -> Option<Visit> {
        let saved = SavedContext::new();
        self.bind().ok()?;
        let mut capture_mode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED as c_uint;
        // SAFETY: the driver swaps one integer with the thread's own.
        let _ = unsafe { driver::cuThreadExchangeStreamCaptureMode(&mut capture_mode) };
        Some(Visit { _saved: saved, capture_mode })
    }
}

/// A drop comes at a moment that its caller did not choose. So it leaves the thread's context as it
/// was, and is exempt from the rules by which freeing would spoil another stream's capture.
pub(super) struct Visit {
    _saved: SavedContext,
    capture_mode: c_uint,
}

impl Drop for Visit {
    fn drop(&mut self) {
        // SAFETY: the driver swaps one integer with the thread's own.
        let _ = unsafe { driver::cuThreadExchangeStreamCaptureMode(&mut self.capture_mode) };
    }
}

/// This thread's context, or null, which is made current again when this is dropped.
pub(crate) struct SavedContext(CUcontext);

impl SavedContext {
    pub fn new() -> Self {
        Self(current())
    }
}

impl Drop for SavedContext {
    fn drop(&mut self) {
        if current() != self.0 {
            // SAFETY: the handle is null, or was this thread's. selp destroys no context but a
            // primary one, whose handle stays valid.
            let _ = unsafe { driver::cuCtxSetCurrent(self.0) };
        }
    }
}

/// A driver that is missing, or has not been started, has no context.
fn current() -> CUcontext {
    let mut context = null_mut();
    // SAFETY: the driver writes one handle.
    let code = unsafe { driver::cuCtxGetCurrent(&mut context) };
    if code == Code::SUCCESS { context } else { null_mut() }
}
