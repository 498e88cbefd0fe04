//! How a formula reaches memory. Addresses are plain integers, as the host passes them.

use super::position::advance;
use crate::device::{self, Cache};
use crate::scalar::Element;

/// The `N` elements that start `offset` elements past `address`, in one instruction.
///
/// # Safety
/// They are readable, and aligned to their joint size.
#[inline(always)]
pub unsafe fn load<T: Element, const N: usize>(address: u64, offset: u64) -> [T; N] {
    let packet = advance(address, offset, size_of::<T>() as u64);
    // SAFETY: the caller's contract. The read-only cache is avoided, as an update in place
    // writes what it reads.
    unsafe { device::load(packet as *const [T; N], Cache::Default) }
}

/// Writes `N` elements from `offset` elements past `address`, in one instruction.
///
/// # Safety
/// They are writable, and aligned to their joint size.
#[inline(always)]
pub unsafe fn store<T: Element, const N: usize>(address: u64, offset: u64, values: [T; N]) {
    let packet = advance(address, offset, size_of::<T>() as u64);
    // SAFETY: the caller's contract.
    unsafe { device::store(packet as *mut [T; N], values) }
}

/// Element `index` of the table at `address`.
///
/// # Safety
/// It is readable, and nothing writes the table while the kernel runs.
#[inline(always)]
pub unsafe fn gather<T: Element>(address: u64, index: u64) -> T {
    let element = advance(address, index, size_of::<T>() as u64);
    // SAFETY: the caller's contract.
    unsafe { device::load(element as *const T, Cache::ReadOnly) }
}

/// Adds 1 to the counter at `address` where `condition` holds.
///
/// # Safety
/// `address` is a `u64` that is only added to while the kernel runs.
#[inline(always)]
pub unsafe fn tally(address: u64, condition: bool) {
    // SAFETY: the caller's contract.
    unsafe { device::atomic_increment_if(address as *mut u64, condition) }
}
