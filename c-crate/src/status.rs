//! How a call ends: a status, a message, and no panic.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use selp::ErrorKind;

/// How a call ended. Later releases may add failures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum selp_status {
    SELP_OK = 0,
    /// A program's text is wrong. The message shows the place.
    SELP_ERROR_PROGRAM = 1,
    /// Shapes do not agree, or strides are not allowed.
    SELP_ERROR_SHAPE = 2,
    /// An element type cannot be used there.
    SELP_ERROR_TYPE = 3,
    /// Some other argument is not allowed, or a CUDA graph cannot hold the call.
    SELP_ERROR_ARGUMENT = 4,
    /// An exact result does not fit its type.
    SELP_ERROR_OVERFLOW = 5,
    /// An output has too little room.
    SELP_ERROR_BUFFER_TOO_SMALL = 6,
    /// The device has too little memory. It still works.
    SELP_ERROR_OUT_OF_MEMORY = 7,
    /// There is no driver or no such GPU, or the GPU is too old. The CPU works.
    SELP_ERROR_NO_DEVICE = 8,
    /// The NVIDIA driver is too old, or refused a call.
    SELP_ERROR_DRIVER = 9,
    /// This process cannot use the GPU again.
    SELP_ERROR_DEVICE_LOST = 10,
    /// selp has a bug.
    SELP_ERROR_INTERNAL = 11,
}

use selp_status::*;

#[derive(Debug)]
pub struct Failure {
    pub status: selp_status,
    pub message: String,
}

pub type Outcome<T = ()> = Result<T, Failure>;

/// Returns a failure with this status, and a message as `format!` makes it.
macro_rules! refuse {
    ($status:ident, $($message:tt)+) => {
        return Err($crate::status::Failure {
            status: $crate::status::selp_status::$status,
            message: format!($($message)+),
        })
    };
}
pub(crate) use refuse;

impl From<selp::Error> for Failure {
    fn from(error: selp::Error) -> Self {
        let status = match error.kind() {
            ErrorKind::Program => SELP_ERROR_PROGRAM,
            ErrorKind::Shape => SELP_ERROR_SHAPE,
            ErrorKind::Type => SELP_ERROR_TYPE,
            ErrorKind::Argument => SELP_ERROR_ARGUMENT,
            ErrorKind::Overflow => SELP_ERROR_OVERFLOW,
            ErrorKind::BufferTooSmall { .. } => SELP_ERROR_BUFFER_TOO_SMALL,
            ErrorKind::OutOfMemory => SELP_ERROR_OUT_OF_MEMORY,
            ErrorKind::NoDevice => SELP_ERROR_NO_DEVICE,
            ErrorKind::Driver => SELP_ERROR_DRIVER,
            ErrorKind::DeviceLost => SELP_ERROR_DEVICE_LOST,
            _ => SELP_ERROR_INTERNAL,
        };
        Self { status, message: error.to_string() }
    }
}

/// Has a failure of `work` name the argument that it is about.
pub fn about<T>(argument: impl Display, work: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    work().map_err(|it| Failure { message: format!("{argument}: {}", it.message), ..it })
}

thread_local! {
    static MESSAGE: RefCell<Option<CString>> = const { RefCell::new(None) };
}

/// Runs the body of a function that returns a status.
pub fn status_of(body: impl FnOnce() -> Outcome) -> selp_status {
    let outcome = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let owned = panic.downcast_ref::<String>().map(String::as_str);
        let words = owned.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no reason given");
        refuse!(SELP_ERROR_INTERNAL, "selp has a bug: {words}")
    });
    let (status, message) = match outcome {
        Ok(()) => (SELP_OK, None),
        Err(failure) => (failure.status, CString::new(failure.message.replace('\0', "")).ok()),
    };
    // A C++ destructor may call after the thread's storage has gone.
    let _ = MESSAGE.try_with(|last| last.replace(message));
    status
}

/// Why this thread's last call failed, in UTF-8, or "" if it did not. The text lasts until the
/// thread's next call that returns a status. Its words may change between releases.
#[unsafe(no_mangle)]
pub extern "C" fn selp_message() -> *const c_char {
    let last = MESSAGE.try_with(|last| last.borrow().as_ref().map(|text| text.as_ptr()));
    last.ok().flatten().unwrap_or(c"".as_ptr())
}

#[test]
fn a_panic_becomes_a_status_and_a_message() {
    assert_eq!(status_of(|| panic!("{} went wrong", 1 + 1)), SELP_ERROR_INTERNAL);
    assert_eq!(
        unsafe { std::ffi::CStr::from_ptr(selp_message()) },
        c"selp has a bug: 2 went wrong"
    );
}
