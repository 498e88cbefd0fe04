//! The driver's calls that these tests make through cust, and that selp does not.
//!
//! A program of yours gets them by linking a toolkit's `libcuda.so`. This checkout builds with no
//! toolkit, so here they go through cudarc, which loads the driver at run time.

use std::ffi::{c_int, c_uint, c_void};

use cudarc::driver::sys::{self, CUdevice, CUdeviceptr, CUhostFn, CUresult, CUstream};

macro_rules! through_cudarc {
    ($($name:ident($($parameter:ident: $type:ty),*);)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: $type),*) -> CUresult {
            // SAFETY: it is the same function, with the same contract.
            unsafe { sys::$name($($parameter),*) }
        }
    )*};
}

through_cudarc! {
    cuCtxSynchronize();
    cuDevicePrimaryCtxSetFlags_v2(device: CUdevice, flags: c_uint);
    cuLaunchHostFunc(stream: CUstream, function: CUhostFn, data: *mut c_void);
    cuMemcpyDtoDAsync_v2(to: CUdeviceptr, from: CUdeviceptr, bytes: usize, stream: CUstream);
    cuMemcpyDtoH_v2(to: *mut c_void, from: CUdeviceptr, bytes: usize);
    cuMemcpyHtoD_v2(to: CUdeviceptr, from: *const c_void, bytes: usize);
    cuStreamCreateWithPriority(stream: *mut CUstream, flags: c_uint, priority: c_int);
}
