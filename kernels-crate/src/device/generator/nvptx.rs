//! The primitives under rustc's own NVPTX back end.

use core::arch::{asm, nvptx};

macro_rules! positions {
    ($($name:ident = $intrinsic:ident;)*) => {$(
        #[inline(always)]
        pub fn $name() -> u32 {
            // SAFETY: this reads a special register.
            unsafe { nvptx::$intrinsic() as u32 }
        }
    )*};
}
positions! {
    thread_index = _thread_idx_x;
    block_index = _block_idx_x;
    block_size = _block_dim_x;
    grid_size = _grid_dim_x;
}

#[inline(always)]
pub unsafe fn sync_block() {
    nvptx::_syncthreads();
}

#[inline(always)]
pub unsafe fn sync_warp() {
    asm!("bar.warp.sync -1;", options(nostack));
}

core::arch::global_asm!(".extern .shared .align 16 .b8 selp_shared[];");

#[inline(always)]
pub fn shared_start() -> u32 {
    let address;
    // SAFETY: this only takes an address.
    unsafe { asm!("mov.u32 {}, selp_shared;", out(reg32) address, options(pure, nomem, nostack)) };
    address
}

#[inline(always)]
pub unsafe fn shuffle(mut word: u32, lane: u32) -> u32 {
    asm!("shfl.sync.idx.b32 {0}, {0}, {1}, 31, -1;",
        inout(reg32) word, in(reg32) lane, options(nostack));
    word
}

#[inline(always)]
pub unsafe fn shuffle_xor(mut word: u32, mask: u32) -> u32 {
    asm!("shfl.sync.bfly.b32 {0}, {0}, {1}, 31, -1;",
        inout(reg32) word, in(reg32) mask, options(nostack));
    word
}

#[inline(always)]
pub unsafe fn ballot(condition: bool) -> u32 {
    let lanes;
    asm!("{{ .reg .pred p; setp.ne.u32 p, {1}, 0; vote.sync.ballot.b32 {0}, p, -1; }}",
        out(reg32) lanes, in(reg32) u32::from(condition), options(nostack));
    lanes
}

#[inline(always)]
pub unsafe fn match_any(value: u32) -> u32 {
    let lanes;
    asm!("match.any.sync.b32 {}, {}, -1;", out(reg32) lanes, in(reg32) value, options(nostack));
    lanes
}

macro_rules! atomics {
    ($module:ident, $type:ident, $class:ident) => {
        pub mod $module {
            use core::arch::asm;

            #[inline(always)]
            pub unsafe fn fetch_add(address: *mut $type, amount: $type) -> $type {
                let before;
                asm!(concat!("atom.global.add.", stringify!($type), " {}, [{}], {};"),
                    out($class) before, in(reg64) address as u64, in($class) amount, options(nostack));
                before
            }

            #[inline(always)]
            pub unsafe fn load(address: *const $type) -> $type {
                let value;
                asm!(concat!("ld.relaxed.gpu.global.", stringify!($type), " {}, [{}];"),
                    out($class) value, in(reg64) address as u64, options(nostack));
                value
            }

            #[inline(always)]
            pub unsafe fn store(address: *mut $type, value: $type) {
                asm!(concat!("st.relaxed.gpu.global.", stringify!($type), " [{}], {};"),
                    in(reg64) address as u64, in($class) value, options(nostack));
            }
        }
    };
}
atomics!(atomic_u32, u32, reg32);
atomics!(atomic_u64, u64, reg64);
