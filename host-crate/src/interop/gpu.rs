//! A GPU's streams, context and addresses, as the driver's own handles.

use std::ffi::c_void;
use std::sync::Arc;

use super::Borrowed;
use super::borrowed::{check_memory, contiguous};
use crate::array::{Backend, RawArray};
use crate::cuda::{Gpu, SavedContext};
use crate::error::fail;
use crate::{Device, Element, Expr, Kind, Result, StridedMut, View, ViewMut};

/// The GPU with this index, as a device that queues all of its work on the caller's stream.
///
/// selp never destroys the stream. Null is the legacy default stream. Each call gives a device
/// of its own, which shares its kernels and its memory pool with the GPU's other open devices. Its
/// arrays cannot meet theirs in a formula, but [`view`] can lend it their memory.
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

/// Runs `work`, and then makes current again the CUDA context that this thread has now, or none.
///
/// selp's calls leave their GPU's primary context current. A library that is a guest in another
/// program's process wraps them in this, so that its host's later work stays on the host's GPU.
pub fn keeping_context<R>(work: impl FnOnce() -> R) -> R {
    let _saved = SavedContext::new();
    work()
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
    gpu_of(device)?;
    // SAFETY: the caller's contract.
    unsafe { Borrowed::new(device, address, T::DTYPE, shape, Some(strides))? }.expr().into_typed()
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
    gpu_of(device)?;
    // SAFETY: the caller's contract.
    let output = unsafe { Borrowed::new(device, address, T::DTYPE, shape, Some(strides))? };
    output.into_typed_output()
}

fn raw<T: Element>(device: &Device, address: u64, shape: &[usize]) -> Result<RawArray> {
    gpu_of(device)?;
    let array = contiguous(device, address, T::DTYPE, shape)?;
    check_memory(device, T::DTYPE, array.bytes()).map(|()| array)
}

pub(super) fn gpu_of(device: &Device) -> Result<&Arc<Gpu>> {
    match device.backend() {
        Backend::Cuda(gpu) => Ok(gpu),
        Backend::Cpu => fail!(Argument, "this needs a GPU, and was given the CPU"),
    }
}
