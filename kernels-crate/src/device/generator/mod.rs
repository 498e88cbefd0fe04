//! What differs between the two code generators. Both files have the same items, and each
//! function's contract is that of the public one that calls it.
//!
//! rust-cuda's `cuda_std` is used wherever it has the right instruction. The rest of `device` is
//! inline PTX, which both generators take.

#![allow(unsafe_op_in_unsafe_fn, reason = "each body is the one operation of its contract")]

#[cfg(not(feature = "nvvm"))]
mod nvptx;
#[cfg(feature = "nvvm")]
mod nvvm;

#[cfg(not(feature = "nvvm"))]
pub(super) use nvptx::*;
#[cfg(feature = "nvvm")]
pub(super) use nvvm::*;
