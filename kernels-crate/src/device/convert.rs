//! Rust's `as` between numbers, under either code generator.
//!
//! rust-cuda leaves `as` from a real to an integer undefined for NaN and outside the integer's
//! range, so there it is spelt out.

use super::instructions;

instructions! {
    /// The value of the `f16` with these bits.
    fn widen_f16(bits: u32 = reg32) -> f32 = reg32 {
        "{{ .reg .b16 h; cvt.u16.u32 h, {1}; cvt.f32.f16 {0}, h; }}",
        half::f16::from_bits(bits as u16).to_f32()
    }
    /// The bits of the nearest `f16`. The GPU gives one NaN for all.
    fn narrow_to_f16(x: f32 = reg32) -> u32 = reg32 {
        "{{ .reg .b16 h; cvt.rn.f16.f32 h, {1}; cvt.u32.u16 {0}, h; }}",
        if x.is_nan() { 0x7fff } else { half::f16::from_f32(x).to_bits().into() }
    }
}

/// `self as T`.
pub(crate) trait As<T> {
    fn convert_as(self) -> T;
}

macro_rules! plain {
    ([$($from:ident)*] => $to:tt) => {$(plain!($from => $to);)*};
    ($from:ident => [$($to:ident)*]) => {$(
        impl As<$to> for $from {
            #[inline(always)]
            fn convert_as(self) -> $to {
                self as $to
            }
        }
    )*};
}
plain!([u8 i8 u16 i16 u32 i32 u64 i64] => [u8 i8 u16 i16 u32 i32 u64 i64 f32 f64]);
plain!([f32 f64] => [f32 f64]);
#[cfg(not(all(target_arch = "nvptx64", feature = "nvvm")))]
plain!([f32 f64] => [u8 i8 u16 i16 u32 i32 u64 i64]);

#[cfg(all(target_arch = "nvptx64", feature = "nvvm"))]
mod saturating {
    /// The instruction saturates to `$wide`, but does not always make NaN 0.
    macro_rules! through {
        ($($wide:ident = $ptx:literal in $class:ident: $to:tt;)*) => {$(
            through!(f32 reg32 => $wide $ptx $class $to);
            through!(f64 reg64 => $wide $ptx $class $to);
        )*};
        ($from:ident $from_class:ident => $wide:ident $ptx:literal $class:ident [$($to:ident)*]) => {$(
            impl super::As<$to> for $from {
                #[inline(always)]
                fn convert_as(self) -> $to {
                    let wide: $wide;
                    // SAFETY: the instruction touches registers only.
                    unsafe {
                        core::arch::asm!(concat!("cvt.rzi.", $ptx, ".", stringify!($from), " {}, {};"),
                            out($class) wide, in($from_class) self, options(pure, nomem, nostack));
                    }
                    let narrow = wide.max($to::MIN.into()).min($to::MAX.into()) as $to;
                    crate::device::arithmetic::select(self.is_nan(), 0, narrow)
                }
            }
        )*};
    }
    through! {
        u32 = "u32" in reg32: [u8 u16 u32];
        i32 = "s32" in reg32: [i8 i16 i32];
        u64 = "u64" in reg64: [u64];
        i64 = "s64" in reg64: [i64];
    }
}
