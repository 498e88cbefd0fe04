//! The one error type.

/// What went wrong, in words for the user. [`kind`](Self::kind) is for programs.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A program's text is wrong: its syntax, a name or a type. The message shows the place.
    Program,
    /// Shapes or lengths do not agree, or an index is outside an array.
    Shape,
    /// A value has a type that cannot be used there.
    Type,
    /// Some other argument is not allowed.
    Argument,
    /// An exact result does not fit its type.
    Overflow,
    /// An output buffer is too small.
    #[non_exhaustive]
    BufferTooSmall {
        /// The size that would do.
        needed: u64,
    },
    /// The caller stopped the work.
    Cancelled,
    /// The device has too little memory. It still works.
    OutOfMemory,
    /// The GPU that was asked for is not there or is too old, or this build has no GPU back end.
    NoDevice,
    /// The NVIDIA driver is too old, or refused a call.
    Driver,
    /// A kernel faulted. The GPU's arrays are lost, and this process cannot use it again.
    DeviceLost,
}

/// A result with selp's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    /// The cause.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

/// Returns an error of this kind, with a message as `format!` makes it.
macro_rules! fail {
    ($kind:ident, $($message:tt)+) => {
        return Err($crate::Error::new($crate::ErrorKind::$kind, format!($($message)+)))
    };
}
pub(crate) use fail;
