//! Loads and stores of global memory, as one instruction each.

/// Where a load asks its data to be cached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cache {
    /// At every level.
    Default,
    /// In the read-only cache. Nothing may write the data while the kernel runs.
    ReadOnly,
    /// Briefly: the data is read once.
    Streaming,
    /// In L2 only, where other blocks' writes are seen.
    Global,
}

/// The bytes of `value`, padded with zeros, as `N` words.
#[inline(always)]
pub(crate) fn to_words<T: Copy, W: Copy + Default, const N: usize>(value: T) -> [W; N] {
    const { assert!(size_of::<T>() <= size_of::<[W; N]>()) };
    let mut words = [W::default(); N];
    // SAFETY: the words have room, by the assertion.
    unsafe { words.as_mut_ptr().cast::<T>().write_unaligned(value) };
    words
}

/// The value whose bytes `words` start with.
///
/// # Safety
/// Those bytes are a valid `T`.
#[inline(always)]
pub(crate) unsafe fn from_words<T: Copy, W: Copy, const N: usize>(words: [W; N]) -> T {
    const { assert!(size_of::<T>() <= size_of::<[W; N]>()) };
    // SAFETY: the words are large enough, and the caller vouches for their bytes.
    unsafe { words.as_ptr().cast::<T>().read_unaligned() }
}

/// Fails to compile unless one instruction can move a `T`.
pub(super) const fn assert_movable<T>() {
    assert!(matches!(size_of::<T>(), 1 | 2 | 4 | 8 | 16));
}

/// Reads a `$type` with the `ld` instruction `$ld`, at the width of its size.
#[cfg(target_arch = "nvptx64")]
macro_rules! read_by_size {
    ($type:ty, $ld:literal, $class:ident $address:expr) => {{
        use crate::device::memory::from_words;
        if align_of::<$type>() == 8 && size_of::<$type>() == 8 {
            let a: u64;
            core::arch::asm!(concat!($ld, ".b64 {}, [{}];"), out(reg64) a, in($class) $address, options(nostack));
            from_words([a, 0])
        } else if align_of::<$type>() == 8 {
            let (a, b): (u64, u64);
            core::arch::asm!(concat!($ld, ".v2.b64 {{{}, {}}}, [{}];"), out(reg64) a, out(reg64) b, in($class) $address, options(nostack));
            from_words([a, b])
        } else {
            let a: u32;
            let [mut b, mut c, mut d] = [0u32; 3];
            match size_of::<$type>() {
                1 => core::arch::asm!(concat!($ld, ".u8 {}, [{}];"), out(reg32) a, in($class) $address, options(nostack)),
                2 => core::arch::asm!(concat!($ld, ".u16 {}, [{}];"), out(reg32) a, in($class) $address, options(nostack)),
                4 => core::arch::asm!(concat!($ld, ".b32 {}, [{}];"), out(reg32) a, in($class) $address, options(nostack)),
                8 => core::arch::asm!(concat!($ld, ".v2.b32 {{{}, {}}}, [{}];"), out(reg32) a, out(reg32) b, in($class) $address, options(nostack)),
                _ => core::arch::asm!(concat!($ld, ".v4.b32 {{{}, {}, {}, {}}}, [{}];"), out(reg32) a, out(reg32) b, out(reg32) c, out(reg32) d, in($class) $address, options(nostack)),
            }
            from_words([a, b, c, d])
        }
    }};
}
#[cfg(target_arch = "nvptx64")]
pub(super) use read_by_size;

/// Writes a `$type` with the `st` instruction `$st`, at the width of its size.
#[cfg(target_arch = "nvptx64")]
macro_rules! write_by_size {
    ($type:ty, $st:literal, $class:ident $address:expr, $value:expr) => {{
        use crate::device::memory::to_words;
        if align_of::<$type>() == 8 {
            let [a, b]: [u64; 2] = to_words($value);
            match size_of::<$type>() {
                8 => core::arch::asm!(concat!($st, ".b64 [{}], {};"), in($class) $address, in(reg64) a, options(nostack)),
                _ => core::arch::asm!(concat!($st, ".v2.b64 [{}], {{{}, {}}};"), in($class) $address, in(reg64) a, in(reg64) b, options(nostack)),
            }
        } else {
            let [a, b, c, d]: [u32; 4] = to_words($value);
            match size_of::<$type>() {
                1 => core::arch::asm!(concat!($st, ".u8 [{}], {};"), in($class) $address, in(reg32) a, options(nostack)),
                2 => core::arch::asm!(concat!($st, ".u16 [{}], {};"), in($class) $address, in(reg32) a, options(nostack)),
                4 => core::arch::asm!(concat!($st, ".b32 [{}], {};"), in($class) $address, in(reg32) a, options(nostack)),
                8 => core::arch::asm!(concat!($st, ".v2.b32 [{}], {{{}, {}}};"), in($class) $address, in(reg32) a, in(reg32) b, options(nostack)),
                _ => core::arch::asm!(concat!($st, ".v4.b32 [{}], {{{}, {}, {}, {}}};"), in($class) $address, in(reg32) a, in(reg32) b, in(reg32) c, in(reg32) d, options(nostack)),
            }
        }
    }};
}
#[cfg(target_arch = "nvptx64")]
pub(super) use write_by_size;

/// Reads a value of 1, 2, 4, 8 or 16 bytes, such as `[f32; 4]`, from global memory.
///
/// # Safety
/// `address` points to a valid `T` in global memory, and is aligned to `T`'s **size**.
#[inline(always)]
pub unsafe fn load<T: Copy>(address: *const T, cache: Cache) -> T {
    const { assert_movable::<T>() };
    #[cfg(target_arch = "nvptx64")]
    // SAFETY: the caller's contract.
    unsafe {
        let address = address as u64;
        match cache {
            Cache::Default => read_by_size!(T, "ld.global", reg64 address),
            Cache::ReadOnly => read_by_size!(T, "ld.global.nc", reg64 address),
            Cache::Streaming => read_by_size!(T, "ld.global.cs", reg64 address),
            Cache::Global => read_by_size!(T, "ld.global.cg", reg64 address),
        }
    }
    #[cfg(not(target_arch = "nvptx64"))]
    {
        let _ = cache;
        debug_assert!(address.addr().is_multiple_of(size_of::<T>()));
        // SAFETY: the caller's contract.
        unsafe { address.read() }
    }
}

/// Writes a value of 1, 2, 4, 8 or 16 bytes, with no padding in it, to global memory.
///
/// # Safety
/// `address` is writable global memory, and is aligned to `T`'s **size**.
#[inline(always)]
pub unsafe fn store<T: Copy>(address: *mut T, value: T) {
    const { assert_movable::<T>() };
    #[cfg(target_arch = "nvptx64")]
    // SAFETY: the caller's contract.
    unsafe {
        write_by_size!(T, "st.global", reg64 address as u64, value);
    }
    #[cfg(not(target_arch = "nvptx64"))]
    {
        debug_assert!(address.addr().is_multiple_of(size_of::<T>()));
        // SAFETY: the caller's contract.
        unsafe { address.write(value) }
    }
}
