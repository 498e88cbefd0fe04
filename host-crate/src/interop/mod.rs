//! Sharing memory and streams with other CUDA code, and launching kernels of your own.
//!
//! Handles are the driver's own, as plain values: a `CUstream` or `cudaStream_t` is a
//! `*mut c_void`, and a `CUdeviceptr` a `u64`. selp works in a GPU's primary context, as the CUDA
//! runtime, cust and cudarc do, so nothing is copied.
//!
//! Work is ordered only within a stream. So either lend selp your stream with
//! [`device_on_stream`], or queue your own work on its [`stream`].
//!
//! ```no_run
//! use selp::{interop, prelude::*};
//!
//! /// Doubles `len` values that other code owns, in order with that code's work.
//! unsafe fn double(stream: *mut std::ffi::c_void, address: u64, len: usize) -> selp::Result<()> {
//!     let device = unsafe { interop::device_on_stream(0, stream)? };
//!     let values = unsafe { interop::view_mut::<f32>(&device, address, &[len])? };
//!     values.update(|values| values * 2.0)
//! }
//! ```

mod kernel;

use std::ffi::c_void;
use std::ops::Range;
use std::sync::Arc;

pub use kernel::{Argument, Grid, Kernel};

use crate::array::Backend;
use crate::array::{RawArray, Strided, raw_array_at};
use crate::cuda::Gpu;
use crate::error::fail;
use crate::{DType, Device, Element, Expr, Kind, Result, StridedMut, View, ViewMut};

/// The GPU with this index, as a device that queues all of its work on the caller's stream.
///
/// selp never destroys the stream. Null is the legacy default stream. Each call gives a device
/// of its own, with its own kernel cache, so keep it. Its arrays cannot meet those of another
/// device in a formula, but [`view`] can lend it their memory.
///
/// # Errors
/// If the stream is not of that GPU's primary context, or is the per-thread default stream.
///
/// # Safety
/// `stream` is a stream, and outlives the device and all that keeps it open: its arrays, views,
/// kernels, histograms and host buffers, and any [`Bins`](crate::histogram::Bins) used on it.
pub unsafe fn device_on_stream(index: usize, stream: *mut c_void) -> Result<Device> {
    // SAFETY: the caller's contract.
    let gpu = unsafe { Gpu::new(index, Some(stream.cast()))? };
    Ok(Device::from_backend(Backend::Cuda(gpu)))
}

/// The stream that the device queues its work on. It lives as long as the device, and you must
/// not destroy it. This also makes the device's context current on the calling thread.
pub fn stream(device: &Device) -> Result<*mut c_void> {
    Ok(gpu_of(device)?.queue.bind()?.cast())
}

/// The device address of the first element. That of an empty array may be 0.
///
/// Use it in order with the device's [`stream`], and only while the array lives. Write through it
/// only while you hold the array mutably.
pub fn address<'a, T: Kind>(elements: impl Into<View<'a, T>>) -> Result<u64> {
    let elements = elements.into();
    gpu_of(elements.device())?;
    Ok(elements.raw.address)
}

/// Borrows the caller's device memory for reading, as row-major elements of this shape.
///
/// # Errors
/// If `address` is not aligned to the size of `T`, or the driver does not know the memory.
///
/// # Safety
/// The memory holds valid elements by the time that the device's stream reaches work on the view.
/// Nothing writes or frees it until that work has run, which may be after the view is dropped.
pub unsafe fn view<'a, T: Element>(
    device: &Device,
    address: u64,
    shape: &[usize],
) -> Result<View<'a, T>> {
    raw::<T>(device, address, shape).map(View::new)
}

/// Borrows the caller's device memory for writing.
///
/// # Errors
/// As for [`view`].
///
/// # Safety
/// As for [`view`], and nothing else reads the memory meanwhile, another view included.
pub unsafe fn view_mut<'a, T: Element>(
    device: &Device,
    address: u64,
    shape: &[usize],
) -> Result<ViewMut<'a, T>> {
    raw::<T>(device, address, shape).map(ViewMut::new)
}

/// Borrows the caller's device memory at any strides, as an operand. `address` is that of the
/// element whose coordinates are all 0. A stride counts elements, and may be 0 or negative.
///
/// # Errors
/// As for [`view`], and if there is not a stride for each axis.
///
/// # Safety
/// As for [`view`].
pub unsafe fn strided<'a, T: Element>(
    device: &Device,
    address: u64,
    shape: &[usize],
    strides: &[isize],
) -> Result<Expr<'a, T>> {
    let array = Strided::new(address, T::DTYPE, shape, strides)?;
    check_memory(device, T::DTYPE, array.bytes()).map(|()| Expr::of_array(device, array))
}

/// Borrows the caller's device memory at any strides, as an output.
///
/// # Errors
/// As for [`strided`], and if the strides may give two elements one address.
///
/// # Safety
/// As for [`view_mut`], but that a formula which is stored here may read the memory too.
pub unsafe fn strided_mut<'a, T: Element>(
    device: &Device,
    address: u64,
    shape: &[usize],
    strides: &[isize],
) -> Result<StridedMut<'a, T>> {
    let array = Strided::new(address, T::DTYPE, shape, strides)?;
    array.expect_distinct()?;
    check_memory(device, T::DTYPE, array.bytes()).map(|()| StridedMut::new(device.clone(), array))
}

fn raw<T: Element>(device: &Device, address: u64, shape: &[usize]) -> Result<RawArray> {
    gpu_of(device)?;
    let dtype = T::DTYPE;
    let Some(array) = raw_array_at(device, address, dtype, shape) else {
        fail!(Shape, "no memory at {address:#x} can hold {dtype} in the shape {shape:?}");
    };
    check_memory(device, dtype, array.bytes()).map(|()| array)
}

/// A wrong address would end in a fault that spoils the context for the whole process.
fn check_memory(device: &Device, dtype: DType, bytes: Range<u64>) -> Result<()> {
    let (gpu, Range { start, end }) = (gpu_of(device)?, bytes);
    if !start.is_multiple_of(dtype.size() as u64) {
        fail!(Argument, "{start:#x} is not aligned to the {} bytes of {dtype}", dtype.size());
    }
    if !gpu.queue.reaches(start..end)? {
        fail!(Argument, "{start:#x}..{end:#x} is not memory that {device} can reach");
    }
    Ok(())
}

fn gpu_of(device: &Device) -> Result<&Arc<Gpu>> {
    match device.backend() {
        Backend::Cuda(gpu) => Ok(gpu),
        Backend::Cpu => fail!(Argument, "this needs a GPU, and was given the CPU"),
    }
}
