//! Atomic access to global memory. All of it is relaxed: [`fence`] orders.

#[cfg(target_arch = "nvptx64")]
use core::arch::asm;
#[cfg(not(target_arch = "nvptx64"))]
use core::sync::atomic::{self, Ordering};

/// An integer that the GPU adds atomically: `u32` or `u64`.
pub trait Counter: sealed::Atomic + Copy {}

mod sealed {
    pub trait Atomic {
        unsafe fn add(address: *mut Self, amount: Self);
        unsafe fn fetch_add(address: *mut Self, amount: Self) -> Self;
        unsafe fn raise(address: *mut Self, value: Self);
        unsafe fn load(address: *const Self) -> Self;
        unsafe fn store(address: *mut Self, value: Self);
        #[cfg(target_arch = "nvptx64")]
        unsafe fn shared_fetch_add(address: u32, amount: Self) -> Self;
    }
}

macro_rules! counter {
    ($type:ident, $class:ident, $gpu:ident, $atomic:ident) => {
        impl Counter for $type {}

        // `cuda_std`'s atomics take generic addresses, for which `ptxas` makes neither a reduction
        // nor a shared-memory atomic. So those are inline PTX under both generators.
        #[cfg(target_arch = "nvptx64")]
        #[allow(unsafe_op_in_unsafe_fn, reason = "each body is the one operation of its contract")]
        impl sealed::Atomic for $type {
            #[inline(always)]
            unsafe fn add(address: *mut Self, amount: Self) {
                asm!(concat!("red.global.add.", stringify!($type), " [{}], {};"),
                    in(reg64) address as u64, in($class) amount, options(nostack));
            }
            #[inline(always)]
            unsafe fn fetch_add(address: *mut Self, amount: Self) -> Self {
                super::generator::$gpu::fetch_add(address, amount)
            }
            #[inline(always)]
            unsafe fn raise(address: *mut Self, value: Self) {
                asm!(concat!("red.global.max.", stringify!($type), " [{}], {};"),
                    in(reg64) address as u64, in($class) value, options(nostack));
            }
            #[inline(always)]
            unsafe fn load(address: *const Self) -> Self {
                super::generator::$gpu::load(address)
            }
            #[inline(always)]
            unsafe fn store(address: *mut Self, value: Self) {
                super::generator::$gpu::store(address, value);
            }
            #[inline(always)]
            unsafe fn shared_fetch_add(address: u32, amount: Self) -> Self {
                let before;
                asm!(concat!("atom.shared.add.", stringify!($type), " {}, [{}], {};"),
                    out($class) before, in(reg32) address, in($class) amount, options(nostack));
                before
            }
        }

        #[cfg(not(target_arch = "nvptx64"))]
        #[allow(unsafe_op_in_unsafe_fn, reason = "each body is the one operation of its contract")]
        impl sealed::Atomic for $type {
            unsafe fn add(address: *mut Self, amount: Self) {
                Self::fetch_add(address, amount);
            }
            unsafe fn fetch_add(address: *mut Self, amount: Self) -> Self {
                atomic::$atomic::from_ptr(address).fetch_add(amount, Ordering::Relaxed)
            }
            unsafe fn raise(address: *mut Self, value: Self) {
                atomic::$atomic::from_ptr(address).fetch_max(value, Ordering::Relaxed);
            }
            unsafe fn load(address: *const Self) -> Self {
                atomic::$atomic::from_ptr(address.cast_mut()).load(Ordering::Relaxed)
            }
            unsafe fn store(address: *mut Self, value: Self) {
                atomic::$atomic::from_ptr(address).store(value, Ordering::Relaxed);
            }
        }
    };
}
counter!(u32, reg32, atomic_u32, AtomicU32);
counter!(u64, reg64, atomic_u64, AtomicU64);

/// Adds atomically, wrapping, without waiting for the result.
///
/// # Safety
/// `address` is aligned global memory, and is used only atomically while other threads use it.
#[inline(always)]
pub unsafe fn atomic_add<T: Counter>(address: *mut T, amount: T) {
    // SAFETY: the caller's contract.
    unsafe { T::add(address, amount) }
}

/// Adds atomically, wrapping, and gives the value from before.
///
/// # Safety
/// As for [`atomic_add`].
#[inline(always)]
pub unsafe fn atomic_fetch_add<T: Counter>(address: *mut T, amount: T) -> T {
    // SAFETY: the caller's contract.
    unsafe { T::fetch_add(address, amount) }
}

/// Adds 1 atomically where `condition` holds, with no branch.
///
/// # Safety
/// As for [`atomic_add`].
#[inline(always)]
pub(crate) unsafe fn atomic_increment_if(address: *mut u64, condition: bool) {
    // SAFETY: the caller's contract.
    unsafe {
        #[cfg(target_arch = "nvptx64")]
        asm!("{{ .reg .pred p; setp.ne.u32 p, {}, 0; @p red.global.add.u64 [{}], 1; }}",
            in(reg32) u32::from(condition), in(reg64) address as u64, options(nostack));
        #[cfg(not(target_arch = "nvptx64"))]
        atomic_add(address, condition.into());
    }
}

/// Keeps the greater of `value` and what is there, atomically.
///
/// # Safety
/// As for [`atomic_add`].
#[inline(always)]
pub(crate) unsafe fn atomic_max<T: Counter>(address: *mut T, value: T) {
    // SAFETY: the caller's contract.
    unsafe { T::raise(address, value) }
}

/// Reads a value that another block may be writing.
///
/// # Safety
/// As for [`atomic_add`].
#[inline(always)]
pub unsafe fn load_relaxed<T: Counter>(address: *const T) -> T {
    // SAFETY: the caller's contract.
    unsafe { T::load(address) }
}

/// Writes a value that another block may be reading.
///
/// # Safety
/// As for [`atomic_add`].
#[inline(always)]
pub unsafe fn store_relaxed<T: Counter>(address: *mut T, value: T) {
    // SAFETY: the caller's contract.
    unsafe { T::store(address, value) }
}

/// An acquire and release fence among all threads of the device.
#[inline(always)]
pub fn fence() {
    #[cfg(target_arch = "nvptx64")]
    // SAFETY: a fence only orders. (`cuda_std`'s names a scope that `ptxas` rejects.)
    unsafe {
        asm!("fence.acq_rel.gpu;", options(nostack));
    }
    #[cfg(not(target_arch = "nvptx64"))]
    atomic::fence(Ordering::AcqRel);
}
