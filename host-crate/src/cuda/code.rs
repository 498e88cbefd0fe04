//! The driver's result codes.

use std::ffi::c_uint;

/// What a call returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
#[must_use]
pub(crate) struct Code(pub(super) c_uint);

impl Code {
    pub const SUCCESS: Self = Self(0);
    pub const OUT_OF_MEMORY: Self = Self(2);
    pub const NOT_INITIALIZED: Self = Self(3);
    pub const STUB_LIBRARY: Self = Self(34);
    pub const NO_DEVICE: Self = Self(100);
    pub const UNSUPPORTED_PTX_VERSION: Self = Self(222);
    pub const BROKEN_LIBRARY: Self = Self(303);
    pub const NOT_FOUND: Self = Self(500);
    pub const SYSTEM_DRIVER_MISMATCH: Self = Self(803);
    pub const MPS_CLIENT_TERMINATED: Self = Self(810);
    pub const CAPTURE_IMPLICIT: Self = Self(906);
}
