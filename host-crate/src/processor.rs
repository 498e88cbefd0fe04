//! Which vector instructions the host's loops use. The choice is made here, once.

use std::sync::LazyLock;

/// A function as [`compile_for_each_processor`] gives it, from the plainest form to the widest.
pub(crate) type Forms<F> = [F; if cfg!(target_arch = "x86_64") { 3 } else { 1 }];

/// The position in [`Forms`] of the widest that this processor can run.
pub(crate) fn widest_form() -> usize {
    static DETECTED: LazyLock<usize> = LazyLock::new(|| {
        #[cfg(target_arch = "x86_64")]
        {
            use std::is_x86_feature_detected as has;
            if has!("avx2") && has!("fma") && has!("bmi1") && has!("bmi2") && has!("lzcnt") {
                let has_512 =
                    has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl");
                return if has_512 { 2 } else { 1 };
            }
        }
        0
    });
    *DETECTED
}

/// The [`Forms`] of an unsafe function, whose body should inline all that it calls.
macro_rules! compile_for_each_processor {
    ([$($generics:tt)*] $parameters:tt -> $result:ty $body:block) => {{
        unsafe fn plain<$($generics)*> $parameters -> $result $body

        #[cfg(target_arch = "x86_64")]
        #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt")]
        unsafe fn avx2<$($generics)*> $parameters -> $result $body

        #[cfg(target_arch = "x86_64")]
        #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,avx512f,avx512bw,avx512dq,avx512vl")]
        unsafe fn avx512<$($generics)*> $parameters -> $result $body

        [plain, #[cfg(target_arch = "x86_64")] avx2, #[cfg(target_arch = "x86_64")] avx512]
    }};
}
pub(crate) use compile_for_each_processor;

/// Runs a closure that is `#[inline(always)]`, with the widest vectors that the processor has.
#[inline(always)]
pub(crate) fn with_wide_vectors<R, W: FnOnce() -> R>(work: W) -> R {
    let forms: Forms<unsafe fn(W) -> R> =
        compile_for_each_processor!([R, W: FnOnce() -> R] (work: W) -> R { work() });
    // SAFETY: the processor has what this form needs.
    unsafe { forms[widest_form()](work) }
}

/// Asks for the cache line at an address, which need not be valid.
#[inline(always)]
pub(crate) fn prefetch(_address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction, and it cannot fault.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(_address.cast());
    }
}
