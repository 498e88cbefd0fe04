//! The only code that knows the target: threads, warps, memory and single instructions.
//!
//! Each function is PTX on a GPU and plain Rust elsewhere. On a CPU, those that speak of threads
//! work inside [`emulate`], so that a kernel's real source can be tested without a GPU.
//! Grids and blocks have one dimension, and a block is a whole number of warps.
//!
//! ```
//! use selp_kernels::device::{Shared, block_size, emulate, sync_block, thread_index};
//!
//! // Each thread passes its index to the thread at the other end of the block.
//! emulate(1, 64, 64 * size_of::<u32>(), || unsafe {
//!     let (places, opposite) = (Shared::<u32>::start(), block_size() - 1 - thread_index());
//!     places.offset(opposite).write(thread_index());
//!     sync_block();
//!     assert_eq!(places.offset(thread_index()).read(), opposite);
//! });
//! ```

pub(crate) mod arithmetic;
mod atomic;
pub(crate) mod convert;
#[cfg(not(target_arch = "nvptx64"))]
mod emulator;
#[cfg(all(feature = "entry-points", target_arch = "nvptx64"))]
pub(crate) mod entry;
#[doc(hidden)]
pub mod export;
#[cfg(target_arch = "nvptx64")]
mod generator;
pub(crate) mod gravity;
#[cfg(all(feature = "entry-points", target_arch = "nvptx64"))]
pub(crate) mod marker;
mod memory;
mod shared;
mod threads;
mod unroll;
mod warp;
pub(crate) mod words;

pub use atomic::{Counter, atomic_add, atomic_fetch_add, fence, load_relaxed, store_relaxed};
pub(crate) use atomic::{atomic_increment_if, atomic_max};
#[cfg(not(target_arch = "nvptx64"))]
pub use emulator::emulate;
pub use memory::{Cache, load, store};
pub(crate) use memory::{from_words, to_words};
pub use shared::Shared;
pub use threads::{block_index, block_size, grid_size, sync_block, thread_index};
pub use unroll::{unroll, unrolled};
#[cfg(all(feature = "entry-points", target_arch = "nvptx64"))]
pub(crate) use warp::all_running;
pub use warp::{ballot, lane_index, match_any, shuffle, shuffle_up, shuffle_xor, sync_warp};

/// The number of threads in a warp.
pub const WARP: u32 = 32;

/// Defines pure functions that are given PTX on a GPU and a Rust expression elsewhere.
/// In the PTX, `{0}` is the result and the operands follow it.
macro_rules! instructions {
    ($(
        $(#[$attribute:meta])*
        fn $name:ident($($operand:ident: $type:ty = $class:ident),*) -> $result:ty = $result_class:ident {
            $ptx:literal, $on_cpu:expr
        }
    )*) => {$(
        $(#[$attribute])*
        #[inline(always)]
        pub(crate) fn $name($($operand: $type),*) -> $result {
            #[cfg(target_arch = "nvptx64")]
            {
                let result: $result;
                // SAFETY: the instruction touches registers only.
                unsafe {
                    core::arch::asm!(
                        $ptx, out($result_class) result, $(in($class) $operand,)*
                        options(pure, nomem, nostack),
                    );
                }
                result
            }
            #[cfg(not(target_arch = "nvptx64"))]
            {
                $on_cpu
            }
        }
    )*};
}
pub(crate) use instructions;
