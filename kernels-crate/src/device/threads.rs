//! A thread's place in its grid, and the block's barrier.

#[cfg(target_arch = "nvptx64")]
use core::arch::nvptx;

macro_rules! positions {
    ($($(#[$doc:meta])* $name:ident = $intrinsic:ident;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $name() -> u32 {
            #[cfg(target_arch = "nvptx64")]
            // SAFETY: this reads a special register.
            return unsafe { nvptx::$intrinsic() } as u32;
            #[cfg(not(target_arch = "nvptx64"))]
            super::emulator::with_thread(|thread| thread.$name)
        }
    )*};
}

positions! {
    /// The thread's index in its block.
    thread_index = _thread_idx_x;
    /// The block's index in the grid.
    block_index = _block_idx_x;
    /// The number of threads in a block.
    block_size = _block_dim_x;
    /// The number of blocks in the grid.
    grid_size = _grid_dim_x;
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
        nvptx::_syncthreads();
    }
    #[cfg(not(target_arch = "nvptx64"))]
    super::emulator::sync_block();
}
