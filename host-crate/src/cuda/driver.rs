//! The driver's calls, with their results as plain integers.
//!
//! cust reads a result as an enum of CUDA 11.4's codes, for which a newer code is undefined
//! behaviour. So each call that can fail in new ways is declared again here, on cust's types.

use std::ffi::{c_char, c_int, c_uint, c_void};

use cust::sys::{
    CUcontext, CUdevice, CUevent, CUfunction, CUmemPoolProps, CUmemoryPool, CUmodule, CUstream,
};

use super::code::Code;

forward! {
    pub fn cuGetErrorString(code: Code, text: *mut *const c_char) -> Code;
    pub fn cuInit(flags: c_uint) -> Code;
    pub fn cuDriverGetVersion(version: *mut c_int) -> Code;
    pub fn cuDeviceGetAttribute(value: *mut c_int, attribute: c_uint, device: CUdevice) -> Code;
    pub fn cuDevicePrimaryCtxRetain(context: *mut CUcontext, device: CUdevice) -> Code;
    pub fn cuDevicePrimaryCtxRelease_v2(device: CUdevice) -> Code;
    pub fn cuCtxGetCurrent(context: *mut CUcontext) -> Code;
    pub fn cuCtxSetCurrent(context: CUcontext) -> Code;

    // Only cust calls these.
    fn cuDeviceGetCount(count: *mut c_int) -> Code;
    fn cuDeviceGet(device: *mut CUdevice, index: c_int) -> Code;
    fn cuDeviceGetName(name: *mut c_char, room: c_int, device: CUdevice) -> Code;
    fn cuDeviceTotalMem_v2(bytes: *mut usize, device: CUdevice) -> Code;

    pub fn cuStreamCreate(stream: *mut CUstream, flags: c_uint) -> Code;
    pub fn cuStreamGetCtx(stream: CUstream, context: *mut CUcontext) -> Code;
    pub fn cuStreamIsCapturing(stream: CUstream, status: *mut c_uint) -> Code;
    pub fn cuThreadExchangeStreamCaptureMode(mode: *mut c_uint) -> Code;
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
