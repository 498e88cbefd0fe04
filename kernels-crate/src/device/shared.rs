//! A block's shared memory.

use core::marker::PhantomData;

use super::Counter;
use super::memory::assert_movable;
#[cfg(target_arch = "nvptx64")]
use super::memory::{read_by_size, write_by_size};

/// A pointer into the block's shared memory, whose size the launch gives.
///
/// It is a 32-bit offset, so that every access is a shared-memory instruction whatever the
/// compiler can prove. On a CPU an access outside the memory panics.
#[derive(Debug)]
pub struct Shared<T> {
    address: u32,
    element: PhantomData<*mut T>,
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Shared<T> {}

impl<T> Shared<T> {
    #[inline(always)]
    fn at(address: u32) -> Self {
        Self { address, element: PhantomData }
    }

    /// The start of the block's shared memory, which is aligned to 16 bytes and holds junk.
    #[inline(always)]
    pub fn start() -> Self {
        #[cfg(target_arch = "nvptx64")]
        return Self::at(super::generator::shared_start());
        #[cfg(not(target_arch = "nvptx64"))]
        Self::at(0)
    }

    /// The pointer `count` elements further on.
    #[inline(always)]
    pub fn offset(self, count: u32) -> Self {
        Self::at(self.address.wrapping_add(count.wrapping_mul(size_of::<T>() as u32)))
    }

    /// The same address, as another type.
    #[inline(always)]
    pub fn cast<U>(self) -> Shared<U> {
        Shared::at(self.address)
    }

    #[cfg(not(target_arch = "nvptx64"))]
    fn pointer(self) -> *mut T {
        super::emulator::shared_address(self.address, size_of::<T>()).cast()
    }
}

impl<T: Copy> Shared<T> {
    /// Reads a value of 1, 2, 4, 8 or 16 bytes.
    ///
    /// # Safety
    /// The address is inside shared memory, is aligned to `T`'s size, and holds a valid `T`.
    /// A barrier parts this read from any other thread's write of it.
    #[inline(always)]
    pub unsafe fn read(self) -> T {
        const { assert_movable::<T>() };
        // SAFETY: the caller's contract.
        unsafe {
            #[cfg(target_arch = "nvptx64")]
            return read_by_size!(T, "ld.shared", reg32 self.address);
            #[cfg(not(target_arch = "nvptx64"))]
            self.pointer().read()
        }
    }

    /// Writes a value of 1, 2, 4, 8 or 16 bytes, with no padding in it.
    ///
    /// # Safety
    /// The address is inside shared memory and aligned to `T`'s size. A barrier parts this write
    /// from any other thread's use of it.
    #[inline(always)]
    pub unsafe fn write(self, value: T) {
        const { assert_movable::<T>() };
        // SAFETY: the caller's contract.
        unsafe {
            #[cfg(target_arch = "nvptx64")]
            write_by_size!(T, "st.shared", reg32 self.address, value);
            #[cfg(not(target_arch = "nvptx64"))]
            self.pointer().write(value);
        }
    }
}

impl Shared<u32> {
    /// Adds atomically, wrapping, as one predicated instruction.
    ///
    /// # Safety
    /// As for [`fetch_add`](Self::fetch_add).
    #[inline(always)]
    pub(crate) unsafe fn add_unless_zero(self, amount: u32) {
        // SAFETY: the caller's contract.
        unsafe {
            #[cfg(target_arch = "nvptx64")]
            core::arch::asm!(
                "{{ .reg .pred p; setp.ne.u32 p, {1}, 0; @p red.shared.add.u32 [{0}], {1}; }}",
                in(reg32) self.address, in(reg32) amount, options(nostack),
            );
            #[cfg(not(target_arch = "nvptx64"))]
            self.fetch_add(amount);
        }
    }

    /// Writes `value` if `condition` holds, as one predicated instruction.
    ///
    /// # Safety
    /// If `condition` holds, as for [`write`](Self::write).
    #[inline(always)]
    pub unsafe fn write_if(self, condition: bool, value: u32) {
        // SAFETY: the caller's contract.
        unsafe {
            #[cfg(target_arch = "nvptx64")]
            core::arch::asm!(
                "{{ .reg .pred p; setp.ne.u32 p, {}, 0; @p st.shared.b32 [{}], {}; }}",
                in(reg32) u32::from(condition), in(reg32) self.address, in(reg32) value,
                options(nostack),
            );
            #[cfg(not(target_arch = "nvptx64"))]
            if condition {
                self.write(value);
            }
        }
    }
}

impl<T: Counter> Shared<T> {
    /// Adds atomically, wrapping, and gives the value from before. The GPU does not wait for a
    /// result that is unused.
    ///
    /// # Safety
    /// The address is inside shared memory and aligned. A barrier parts this from any other
    /// thread's plain read or write of it.
    #[inline(always)]
    pub unsafe fn fetch_add(self, amount: T) -> T {
        // SAFETY: the caller's contract.
        unsafe {
            #[cfg(target_arch = "nvptx64")]
            return T::shared_fetch_add(self.address, amount);
            #[cfg(not(target_arch = "nvptx64"))]
            T::fetch_add(self.pointer(), amount)
        }
    }
}

impl Shared<u64> {
    /// Keeps the greater of `value` and what is there, atomically.
    ///
    /// # Safety
    /// As for [`fetch_add`](Self::fetch_add).
    #[inline(always)]
    pub(crate) unsafe fn raise(self, value: u64) {
        // SAFETY: the caller's contract.
        unsafe {
            #[cfg(target_arch = "nvptx64")]
            core::arch::asm!("red.shared.max.u64 [{}], {};", in(reg32) self.address, in(reg64) value, options(nostack));
            #[cfg(not(target_arch = "nvptx64"))]
            super::atomic_max(self.pointer(), value);
        }
    }
}
