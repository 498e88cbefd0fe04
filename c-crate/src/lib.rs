//! libselp, the C interface. The doc comments of its public items become `include/selp.h`.
//!
//! Every `unsafe` function has the same contract. A pointer is null, or points to a live value of
//! its type. A tensor describes memory that the caller owns until the device has run the call.

#![allow(non_camel_case_types, reason = "types have their C names")]
#![allow(clippy::missing_safety_doc, clippy::undocumented_unsafe_blocks, reason = "as above")]

mod device;
mod eval;
mod formula;
mod gravity;
mod histogram;
mod number;
mod pairs;
mod pointers;
mod program;
mod statistics;
mod status;
mod tensor;
mod text;

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn selp_version() -> *const std::ffi::c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
