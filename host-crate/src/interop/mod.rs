//! Sharing memory and streams with other CUDA code, and launching kernels of your own.
//!
//! Handles are the driver's own, as plain values: a `CUstream` or `cudaStream_t` is a
//! `*mut c_void`, and a `CUdeviceptr` a `u64`. selp works in a GPU's primary context, as the CUDA
//! runtime, cust and cudarc do, so nothing is copied.
//!
//! Work is ordered only within a stream. So either lend selp your stream with
//! `device_on_stream`, or queue your own work on its `stream`. Only [`Borrowed`] is there without
//! the feature `cuda`.
//!
//! ```no_run
//! use selp::{interop, prelude::*};
//!
//! /// Doubles `len` values that other code owns, in order with that code's work.
//! # #[cfg(feature = "cuda")]
//! unsafe fn double(stream: *mut std::ffi::c_void, address: u64, len: usize) -> selp::Result<()> {
//!     let device = unsafe { interop::device_on_stream(0, stream)? };
//!     let values = unsafe { interop::view_mut::<f32>(&device, address, &[len])? };
//!     values.update(|values| values * 2.0)
//! }
//! ```

mod borrowed;
#[cfg(feature = "cuda")]
mod gpu;
#[cfg(feature = "cuda")]
mod kernel;

pub use borrowed::Borrowed;
#[cfg(feature = "cuda")]
pub use gpu::{
    address, device_on_stream, keeping_context, stream, strided, strided_mut, view, view_mut,
};
#[cfg(feature = "cuda")]
pub use kernel::{Argument, Grid, Kernel};
