//! The histogram that all blocks add to.

use crate::device::{atomic_add, atomic_fetch_add, store_relaxed};

/// Counters in global memory, one for each slot. `*mut u64` is one, and [`Narrow`] another.
pub trait Output: Copy {
    /// Adds `count` to a slot, atomically.
    ///
    /// # Safety
    /// The output has that slot, and is only added to while the kernel runs.
    unsafe fn add(self, slot: u32, count: u32);
}

impl Output for *mut u64 {
    #[inline(always)]
    unsafe fn add(self, slot: u32, count: u32) {
        // SAFETY: the caller's contract.
        unsafe { atomic_add(self.wrapping_add(slot as usize), count.into()) }
    }
}

/// Counters of 32 bits, which report it if one wraps.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Narrow {
    counts: *mut u32,
    wrapped: *mut u32,
}

impl Narrow {
    /// `wrapped` is a word of global memory, which is set to 1 if one of `counts` wraps.
    #[inline(always)]
    pub const fn new(counts: *mut u32, wrapped: *mut u32) -> Self {
        Self { counts, wrapped }
    }
}

impl Output for Narrow {
    #[inline(always)]
    unsafe fn add(self, slot: u32, count: u32) {
        // SAFETY: the caller's contract.
        unsafe {
            if atomic_fetch_add(self.counts.add(slot as usize), count) > !count {
                store_relaxed(self.wrapped, 1);
            }
        }
    }
}

/// An output's slots from this one on.
#[derive(Clone, Copy)]
pub(super) struct Shifted<O>(pub O, pub u32);

impl<O: Output> Output for Shifted<O> {
    #[inline(always)]
    unsafe fn add(self, slot: u32, count: u32) {
        // SAFETY: the caller's contract.
        unsafe { self.0.add(self.1 + slot, count) }
    }
}
