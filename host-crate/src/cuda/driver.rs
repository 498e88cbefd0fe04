//! The driver's calls, with their results as plain integers.
//!
//! cust reads a result as an enum of CUDA 11.4's codes, for which a newer code is undefined
//! behaviour. So each call that can fail in new ways is declared again here, on cust's types.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};

use cust::sys::{
    CUcontext, CUdevice, CUevent, CUfunction, CUmemPoolProps, CUmemoryPool, CUmodule, CUstream,
};

use crate::{Error, ErrorKind, Result};

/// What a call returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
#[must_use]
pub(crate) struct Code(c_uint);

impl Code {
    pub const SUCCESS: Self = Self(0);
    pub const OUT_OF_MEMORY: Self = Self(2);
    pub const STUB_LIBRARY: Self = Self(34);
    pub const NO_DEVICE: Self = Self(100);
    pub const UNSUPPORTED_PTX_VERSION: Self = Self(222);
    pub const SYSTEM_DRIVER_MISMATCH: Self = Self(803);

    /// An error that says what could not be done: `doing` follows "cannot".
    pub fn check(self, doing: &str) -> Result<()> {
        let kind = match self {
            Self::SUCCESS => return Ok(()),
            Self::OUT_OF_MEMORY => ErrorKind::OutOfMemory,
            Self::NO_DEVICE | Self::STUB_LIBRARY => ErrorKind::NoDevice,
            _ if self.is_sticky() => ErrorKind::DeviceLost,
            _ => ErrorKind::Driver,
        };
        let (cause, code, advice) = (self.describe(), self.0, self.advice());
        Err(Error::new(kind, format!("cannot {doing}: {cause} (CUDA error {code}){advice}")))
    }

    /// The faults of a running kernel, which the driver then gives for all further work.
    fn is_sticky(self) -> bool {
        matches!(self.0, 226 | 700 | 702 | 710 | 714..=719 | 721)
    }

    fn advice(self) -> &'static str {
        match self {
            Self::NO_DEVICE if std::env::var_os("CUDA_VISIBLE_DEVICES").is_some() => {
                "; CUDA_VISIBLE_DEVICES is set, and may hide it"
            }
            Self::UNSUPPORTED_PTX_VERSION => "; update the driver",
            Self::SYSTEM_DRIVER_MISMATCH => "; if the driver was just updated, restart the machine",
            _ if self.is_sticky() => {
                "; an earlier kernel faulted, so restart the process to use the GPU again"
            }
            _ => "",
        }
    }

    fn describe(self) -> String {
        match self {
            Self::STUB_LIBRARY => return "libcuda.so is a stub, not the NVIDIA driver".into(),
            Self::UNSUPPORTED_PTX_VERSION => {
                return "the NVIDIA driver is too old for this PTX".into();
            }
            _ => {}
        }
        let mut text = std::ptr::null();
        // SAFETY: on success the driver gives a static C string.
        unsafe {
            match cuGetErrorString(self, &mut text) {
                Self::SUCCESS if !text.is_null() => CStr::from_ptr(text).to_string_lossy().into(),
                _ => "unknown error".into(),
            }
        }
    }
}

// cust links the library.
unsafe extern "C" {
    fn cuGetErrorString(code: Code, text: *mut *const c_char) -> Code;
    pub fn cuInit(flags: c_uint) -> Code;
    pub fn cuDriverGetVersion(version: *mut c_int) -> Code;
    pub fn cuDeviceGetAttribute(value: *mut c_int, attribute: c_uint, device: CUdevice) -> Code;
    pub fn cuDevicePrimaryCtxRetain(context: *mut CUcontext, device: CUdevice) -> Code;
    pub fn cuDevicePrimaryCtxRelease_v2(device: CUdevice) -> Code;
    pub fn cuCtxSetCurrent(context: CUcontext) -> Code;

    pub fn cuStreamCreate(stream: *mut CUstream, flags: c_uint) -> Code;
    pub fn cuStreamGetCtx(stream: CUstream, context: *mut CUcontext) -> Code;
    pub fn cuStreamSynchronize(stream: CUstream) -> Code;
    pub fn cuStreamDestroy_v2(stream: CUstream) -> Code;
    pub fn cuEventCreate(event: *mut CUevent, flags: c_uint) -> Code;
    pub fn cuEventRecord(event: CUevent, stream: CUstream) -> Code;
    pub fn cuEventSynchronize(event: CUevent) -> Code;
    pub fn cuEventElapsedTime(milliseconds: *mut f32, start: CUevent, end: CUevent) -> Code;
    pub fn cuEventDestroy_v2(event: CUevent) -> Code;

    pub fn cuMemGetInfo_v2(free: *mut usize, total: *mut usize) -> Code;
    pub fn cuPointerGetAttribute(value: *mut u64, attribute: c_uint, address: u64) -> Code;
    pub fn cuMemAlloc_v2(address: *mut u64, bytes: usize) -> Code;
    pub fn cuMemFree_v2(address: u64) -> Code;
    pub fn cuMemPoolCreate(pool: *mut CUmemoryPool, properties: *const CUmemPoolProps) -> Code;
    pub fn cuMemPoolSetAttribute(pool: CUmemoryPool, attribute: c_uint, value: *mut c_void)
    -> Code;
    pub fn cuMemPoolTrimTo(pool: CUmemoryPool, bytes: usize) -> Code;
    pub fn cuMemPoolDestroy(pool: CUmemoryPool) -> Code;
    pub fn cuMemAllocFromPoolAsync(
        address: *mut u64,
        bytes: usize,
        pool: CUmemoryPool,
        stream: CUstream,
    ) -> Code;
    pub fn cuMemFreeAsync(address: u64, stream: CUstream) -> Code;
    pub fn cuMemHostAlloc(start: *mut *mut u8, bytes: usize, flags: c_uint) -> Code;
    pub fn cuMemFreeHost(start: *mut u8) -> Code;
    pub fn cuMemHostGetFlags(flags: *mut c_uint, byte: *mut u8) -> Code;
    pub fn cuMemsetD8Async(address: u64, byte: u8, bytes: usize, stream: CUstream) -> Code;
    pub fn cuMemcpyHtoDAsync_v2(to: u64, from: *const u8, bytes: usize, stream: CUstream) -> Code;
    pub fn cuMemcpyDtoHAsync_v2(to: *mut u8, from: u64, bytes: usize, stream: CUstream) -> Code;

    pub fn cuModuleLoadDataEx(
        module: *mut CUmodule,
        image: *const c_char,
        option_count: c_uint,
        options: *mut c_uint,
        values: *mut *mut c_void,
    ) -> Code;
    pub fn cuModuleGetFunction(
        function: *mut CUfunction,
        module: CUmodule,
        name: *const c_char,
    ) -> Code;
    pub fn cuModuleUnload(module: CUmodule) -> Code;
    pub fn cuFuncGetAttribute(value: *mut c_int, attribute: c_uint, function: CUfunction) -> Code;
    pub fn cuFuncSetAttribute(function: CUfunction, attribute: c_uint, value: c_int) -> Code;
    pub fn cuOccupancyMaxActiveBlocksPerMultiprocessor(
        blocks: *mut c_int,
        function: CUfunction,
        threads: c_int,
        shared_bytes: usize,
    ) -> Code;
    pub fn cuLaunchKernel(
        function: CUfunction,
        grid_x: c_uint,
        grid_y: c_uint,
        grid_z: c_uint,
        block_x: c_uint,
        block_y: c_uint,
        block_z: c_uint,
        shared_bytes: c_uint,
        stream: CUstream,
        parameters: *const *const c_void,
        extra: *mut *mut c_void,
    ) -> Code;
}
