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

use std::ffi::{c_uint, c_void};
use std::sync::Arc;

use cust::sys::CUpointer_attribute;
pub use kernel::{Argument, Grid, Kernel};

use crate::array::{Region, region_at};
use crate::cuda::Gpu;
use crate::cuda::driver::{self, Code};
use crate::device::Backend;
use crate::error::fail;
use crate::{Device, Element, Kind, Result, View, ViewMut};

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
    Ok(elements.region.address)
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
    region::<T>(device, address, shape).map(View::new)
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
    region::<T>(device, address, shape).map(ViewMut::new)
}

fn region<T: Element>(device: &Device, address: u64, shape: &[usize]) -> Result<Region> {
    let (gpu, dtype) = (gpu_of(device)?, T::DTYPE);
    let Some(region) = region_at(device, address, dtype, shape) else {
        fail!(Shape, "no memory at {address:#x} can hold {dtype} in the shape {shape:?}");
    };
    if !address.is_multiple_of(dtype.size() as u64) {
        fail!(Argument, "{address:#x} is not aligned to the {} bytes of {dtype}", dtype.size());
    }
    // A wrong address would end in a fault that spoils the context for the whole process.
    gpu.queue.bind()?;
    let end = region.bytes().end;
    if end > address && !(is_on_device(address) && is_on_device(end - 1)) {
        fail!(Argument, "{address:#x}..{end:#x} is not memory that {device} can reach");
    }
    Ok(region)
}

/// Whether kernels of the current context can use this address.
fn is_on_device(address: u64) -> bool {
    let attribute = CUpointer_attribute::CU_POINTER_ATTRIBUTE_DEVICE_POINTER as c_uint;
    let mut on_device = 0;
    // SAFETY: the driver looks the address up without reading it, and writes one address.
    let code = unsafe { driver::cuPointerGetAttribute(&mut on_device, attribute, address) };
    code == Code::SUCCESS && on_device == address
}

fn gpu_of(device: &Device) -> Result<&Arc<Gpu>> {
    match device.backend() {
        Backend::Cuda(gpu) => Ok(gpu),
        Backend::Cpu => fail!(Argument, "this needs a GPU, and was given the CPU"),
    }
}
