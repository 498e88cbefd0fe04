//! The minmod slope of a signal, as a kernel for `f32` and one for `f64`.

#![no_std]
#![cfg_attr(target_arch = "nvptx64", feature(abi_ptx), allow(unused_features, unused_attributes))]

use selp_kernels::device::{block_index, block_size, thread_index};
use selp_kernels::scalar::{Real, abs, gt, lt, select};

/// The gentler of the two slopes around `here`, or 0 at a peak or a trough.
pub fn slope<T: Real>(before: T, here: T, after: T) -> T {
    let (left, right) = (here - before, after - here);
    let gentler = select(lt(abs(left), abs(right)), left, right);
    select(gt(left * right, T::ZERO), gentler, T::ZERO)
}

/// A thread for each element. An end of the signal is its own neighbour.
///
/// # Safety
/// `signal` and `out` have `len` elements each, and do not overlap.
#[inline(always)]
unsafe fn slopes<T: Real>(signal: *const T, out: *mut T, len: u64) {
    let index = u64::from(block_index()) * u64::from(block_size()) + u64::from(thread_index());
    if index < len {
        let around = [index.max(1) - 1, index, (index + 1).min(len - 1)];
        // SAFETY: all three indices are below `len`.
        unsafe {
            let read = |nth: usize| signal.add(around[nth] as usize).read();
            out.add(index as usize).write(slope(read(0), read(1), read(2)));
        }
    }
}

selp_kernels::kernel! {
    /// # Safety
    /// `signal` and `out` have `len` elements each, and do not overlap.
    pub unsafe fn slopes_f32(signal: *const f32, out: *mut f32, len: u64) {
        unsafe { slopes(signal, out, len) }
    }

    /// # Safety
    /// As for [`slopes_f32`].
    pub unsafe fn slopes_f64(signal: *const f64, out: *mut f64, len: u64) {
        unsafe { slopes(signal, out, len) }
    }
}

selp_kernels::panic_handler!();
