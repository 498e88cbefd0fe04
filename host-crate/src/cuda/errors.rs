//! The driver's results, as selp's errors.

use std::ffi::CStr;

use super::code::Code;
use super::{driver, loader};
use crate::{Error, ErrorKind, Result};

const FORKED: &str = "CUDA does not survive `fork`, and this process was forked after it had \
    started; use the CPU, fork sooner, or start a new program";

/// Refuses the child of a `fork`. It comes before any lock, which a lost thread may hold.
pub(super) fn expect_unforked(kind: ErrorKind, doing: &str) -> Result<()> {
    match loader::is_inherited() {
        true => Err(Error::new(kind, format!("cannot {doing}: {FORKED}"))),
        false => Ok(()),
    }
}

impl Code {
    /// An error that says what could not be done: `doing` follows "cannot".
    pub fn check(self, doing: &str) -> Result<()> {
        let kind = match self {
            Self::SUCCESS => return Ok(()),
            Self::OUT_OF_MEMORY => ErrorKind::OutOfMemory,
            Self::NO_DEVICE | Self::STUB_LIBRARY => ErrorKind::NoDevice,
            _ if self.is_sticky() => ErrorKind::DeviceLost,
            _ => ErrorKind::Driver,
        };
        expect_unforked(ErrorKind::DeviceLost, doing)?;
        if let Some(why) = loader::failure() {
            let fault =
                if kind == ErrorKind::NoDevice { "is not installed" } else { "does not load" };
            return Err(Error::new(
                kind,
                format!("cannot {doing}: the NVIDIA driver {fault} ({why})"),
            ));
        }
        let (cause, code, advice) = (self.describe(), self.0, self.advice());
        Err(Error::new(kind, format!("cannot {doing}: {cause} (CUDA error {code}){advice}")))
    }

    /// Faults, mostly of a running kernel, which the driver then gives for all further work.
    fn is_sticky(self) -> bool {
        matches!(self.0, 226 | 700 | 702 | 710 | 714..=719 | 721 | 810)
    }

    fn advice(self) -> &'static str {
        match self {
            Self::NO_DEVICE if std::env::var_os("CUDA_VISIBLE_DEVICES").is_some() => {
                "; CUDA_VISIBLE_DEVICES is set, and may hide it"
            }
            Self::UNSUPPORTED_PTX_VERSION => "; update the driver",
            Self::SYSTEM_DRIVER_MISMATCH => "; if the driver was just updated, restart the machine",
            Self::NOT_INITIALIZED => {
                "; CUDA does not start in a process that was forked after using it"
            }
            Self::MPS_CLIENT_TERMINATED => {
                "; the MPS server has ended this client, so restart the process to use the GPU again"
            }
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
            match driver::cuGetErrorString(self, &mut text) {
                Self::SUCCESS if !text.is_null() => CStr::from_ptr(text).to_string_lossy().into(),
                _ => "unknown error".into(),
            }
        }
    }
}
