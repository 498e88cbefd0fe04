//! The driver's results.

use std::ffi::CStr;

pub type Code = u32;
pub type Outcome<T = ()> = Result<T, Code>;

pub const INVALID_VALUE: Code = 1;
pub const OUT_OF_MEMORY: Code = 2;
pub const NOT_INITIALIZED: Code = 3;
pub const NO_DEVICE: Code = 100;
pub const INVALID_DEVICE: Code = 101;
pub const INVALID_PTX: Code = 218;
pub const UNSUPPORTED_PTX_VERSION: Code = 222;
pub const NOT_FOUND: Code = 500;
pub const ILLEGAL_ADDRESS: Code = 700;
pub const LAUNCH_FAILED: Code = 719;
pub const NOT_SUPPORTED: Code = 801;
pub const MPS_CLIENT_TERMINATED: Code = 810;

pub fn is_kernel_fault(code: Code) -> bool {
    matches!(code, ILLEGAL_ADDRESS | LAUNCH_FAILED | MPS_CLIENT_TERMINATED)
}

pub fn describe(code: Code) -> Option<&'static CStr> {
    Some(match code {
        INVALID_VALUE => c"an argument is wrong",
        OUT_OF_MEMORY => c"out of memory",
        NO_DEVICE => c"there is no card",
        INVALID_PTX => c"the PTX is wrong",
        ILLEGAL_ADDRESS => c"a kernel used a wrong address",
        LAUNCH_FAILED => c"a kernel trapped",
        _ => return None,
    })
}

pub fn require(holds: bool, otherwise: Code) -> Outcome {
    if holds { Ok(()) } else { Err(otherwise) }
}
