//! Branchless functions and GPU kernels that give the same bits on CPU and GPU.
//!
//! The layers, each of which uses only those before it:
//!
//! - [`device`]: the only code that knows the target.
//! - [`scalar`]: pure functions of values.
//! - [`block`]: what the threads of a block do together.
//!
//! The crate exports no kernel and no panic handler unless its feature `entry-points` is on, so
//! your own kernel crate can depend on it.

#![no_std]
#![cfg_attr(target_arch = "nvptx64", feature(asm_experimental_arch, abi_ptx))]
#![cfg_attr(target_arch = "nvptx64", feature(stdarch_nvptx))]
#![cfg_attr(target_arch = "nvptx64", allow(unused_features, unused_attributes))]

// On a CPU, `std` supplies the rounding instructions and the emulator's threads.
#[cfg(not(target_arch = "nvptx64"))]
extern crate std;

pub mod block;
pub mod device;
// Shared with the host crate, which pins this crate's exact version. Not public API.
#[doc(hidden)]
pub mod kernels;
pub mod scalar;

pub use half::{self, bf16, f16};
pub use nalgebra::{self, Complex};
