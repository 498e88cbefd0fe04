//! The primitives under rust-cuda's `rustc_codegen_nvvm`, from `cuda_std`.

use core::arch::asm;

pub use cuda_std::thread::{
    block_dim_x as block_size, block_idx_x as block_index, grid_dim_x as grid_size,
    thread_idx_x as thread_index,
};
use cuda_std::{shared, thread, warp};

use crate::device::WARP;

const ALL_LANES: u32 = u32::MAX;

#[inline(always)]
pub unsafe fn sync_block() {
    thread::sync_threads();
}

#[inline(always)]
pub unsafe fn sync_warp() {
    warp::sync_warp(ALL_LANES);
}

#[inline(always)]
pub fn shared_start() -> u32 {
    let address;
    // SAFETY: this only converts an address.
    unsafe {
        asm!("{{ .reg .b64 offset; cvta.to.shared.u64 offset, {1}; cvt.u32.u64 {0}, offset; }}",
            out(reg32) address, in(reg64) shared::dynamic_shared_mem::<u8>() as u64,
            options(pure, nomem, nostack));
    }
    address
}

#[inline(always)]
pub unsafe fn shuffle(word: u32, lane: u32) -> u32 {
    warp::warp_shuffle_idx(ALL_LANES, word, lane, WARP).0
}

#[inline(always)]
pub unsafe fn shuffle_xor(word: u32, mask: u32) -> u32 {
    warp::warp_shuffle_xor(ALL_LANES, word, mask, WARP).0
}

#[inline(always)]
pub unsafe fn ballot(condition: bool) -> u32 {
    warp::warp_vote_ballot(ALL_LANES, condition)
}

#[inline(always)]
pub unsafe fn match_any(value: u32) -> u32 {
    warp::warp_match_any(ALL_LANES, value)
}

pub mod atomic_u32 {
    pub use cuda_std::atomic::intrinsics::{
        atomic_fetch_add_relaxed_u32_device as fetch_add, atomic_load_relaxed_32_device as load,
        atomic_store_relaxed_32_device as store,
    };
}

pub mod atomic_u64 {
    pub use cuda_std::atomic::intrinsics::{
        atomic_fetch_add_relaxed_u64_device as fetch_add, atomic_load_relaxed_64_device as load,
        atomic_store_relaxed_64_device as store,
    };
}
