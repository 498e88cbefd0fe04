//! Where calls run.

use std::ffi::c_void;

use selp::Device;

use crate::pointers::{create, destroy, reference};
use crate::status::{Outcome, refuse, selp_status, status_of};

pub(crate) const CPU: i32 = 1;
pub(crate) const CUDA: i32 = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub struct DLDevice {
    pub device_type: i32,
    pub device_id: i32,
}

/// The CPU, or a GPU with one of your streams. Any threads may use it at once.
#[derive(Clone)]
pub struct selp_device {
    pub selp: Device,
    pub place: DLDevice,
}

impl selp_device {
    pub fn cpu() -> Self {
        Self { selp: Device::cpu(), place: DLDevice { device_type: CPU, device_id: 0 } }
    }

    /// Runs `work`, and leaves the thread's CUDA context as it was. The CPU never loads the driver.
    pub fn as_guest<R>(&self, work: impl FnOnce() -> R) -> R {
        #[cfg(feature = "cuda")]
        if self.selp.is_gpu() {
            return selp::interop::keeping_context(work);
        }
        work()
    }
}

/// Runs the body of a function that takes a device.
pub unsafe fn call_on(
    device: *const selp_device,
    body: impl FnOnce(&selp_device) -> Outcome,
) -> selp_status {
    status_of(|| {
        let device = unsafe { reference(device, "device")? };
        device.as_guest(|| body(device))
    })
}

#[cfg(feature = "cuda")]
unsafe fn open_gpu(index: usize, stream: *mut c_void) -> selp::Result<Device> {
    selp::interop::keeping_context(|| unsafe { selp::interop::device_on_stream(index, stream) })
}

#[cfg(not(feature = "cuda"))]
unsafe fn open_gpu(index: usize, _: *mut c_void) -> selp::Result<Device> {
    Device::gpu(index)
}

/// Opens {kDLCPU, 0} with a null stream, or {kDLCUDA, index} with a `cudaStream_t` or a `CUstream`
/// of that GPU's primary context. Null is the legacy default stream; the per-thread one is refused.
/// The stream must outlive the device and its histograms. A GPU's devices share their kernels.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn selp_device_new(
    place: DLDevice,
    stream: *mut c_void,
    device: *mut *mut selp_device,
) -> selp_status {
    let DLDevice { device_type, device_id } = place;
    let open = || match (device_type, usize::try_from(device_id)) {
        (CPU, Ok(0)) if stream.is_null() => Ok(selp_device::cpu()),
        (CPU, _) => refuse!(SELP_ERROR_ARGUMENT, "the CPU takes a `device_id` of 0, and no stream"),
        (CUDA, Ok(index)) => Ok(selp_device { selp: unsafe { open_gpu(index, stream)? }, place }),
        (CUDA, _) => refuse!(SELP_ERROR_ARGUMENT, "a GPU's index cannot be {device_id}"),
        _ => refuse!(
            SELP_ERROR_ARGUMENT,
            "the `device_type` is kDLCPU or kDLCUDA, not {device_type}"
        ),
    };
    status_of(|| unsafe { create(device, "device", open) })
}

/// Waits for the stream's work so far, and reports a fault in it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn selp_device_synchronize(device: *const selp_device) -> selp_status {
    unsafe { call_on(device, |device| Ok(device.selp.synchronize()?)) }
}

/// Frees a device, which may be null. This may wait for its stream, and never destroys that.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn selp_device_free(device: *mut selp_device) {
    unsafe { destroy(device) }
}
