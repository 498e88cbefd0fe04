//! Which vector instructions the host's loops use.

/// Whether the processor has what the wide form of each operation's loop is compiled for.
#[cfg(target_arch = "x86_64")]
pub(crate) fn has_wide_vectors() -> bool {
    static DETECTED: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
        use std::is_x86_feature_detected as has;
        has!("avx2") && has!("fma") && has!("bmi1") && has!("bmi2") && has!("lzcnt")
    });
    *DETECTED
}

/// Runs a closure that is `#[inline(always)]`, with AVX2 and FMA where the processor has them.
#[inline(always)]
pub(crate) fn with_wide_vectors<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if has_wide_vectors() {
        #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt")]
        fn wide<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: the processor has these features.
        return unsafe { wide(work) };
    }
    work()
}
