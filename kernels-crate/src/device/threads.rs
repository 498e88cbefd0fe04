//! A thread's place in its grid, and the block's barrier.

#[cfg(target_arch = "nvptx64")]
use super::generator;

macro_rules! positions {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $name() -> u32 {
            #[cfg(target_arch = "nvptx64")]
            return generator::$name();
            #[cfg(not(target_arch = "nvptx64"))]
            super::emulator::with_thread(|thread| thread.$name)
        }
    )*};
}

positions! {
    /// The thread's index in its block.
    thread_index;
    /// The block's index in the grid.
    block_index;
    /// The number of threads in a block.
    block_size;
    /// The number of blocks in the grid.
    grid_size;
}

/// Waits for all threads of the block, and makes their writes visible to each other.
///
/// # Safety
/// Every thread of the block reaches this same call.
#[inline(always)]
pub unsafe fn sync_block() {
    #[cfg(target_arch = "nvptx64")]
    // SAFETY: the caller's contract.
    unsafe {
        generator::sync_block();
    }
    #[cfg(not(target_arch = "nvptx64"))]
    super::emulator::sync_block();
}
