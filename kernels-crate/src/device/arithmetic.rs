//! Single instructions that `core` lacks, or that a compiler might turn into something else.

use super::instructions;

/// `if condition { a } else { b }` for a value of at most 8 bytes, with no branch.
///
/// On a GPU this is inline PTX because LLVM may turn its own select into a branch, or into a
/// select of two addresses.
#[inline(always)]
pub(crate) fn select<T: Copy>(condition: bool, a: T, b: T) -> T {
    const { assert!(size_of::<T>() <= 8) };
    #[cfg(target_arch = "nvptx64")]
    {
        use super::memory::{from_words, to_words};
        let condition = u32::from(condition);
        // SAFETY: the chosen words are those of `a` or of `b`.
        unsafe {
            if size_of::<T>() == 8 {
                let [a, b] = [to_words::<T, u64, 1>(a)[0], to_words::<T, u64, 1>(b)[0]];
                from_words([select_64(condition, a, b)])
            } else {
                let [a, b] = [to_words::<T, u32, 2>(a)[0], to_words::<T, u32, 2>(b)[0]];
                from_words([select_32(condition, a, b), 0])
            }
        }
    }
    #[cfg(not(target_arch = "nvptx64"))]
    core::hint::select_unpredictable(condition, a, b)
}

#[cfg(target_arch = "nvptx64")]
instructions! {
    fn select_32(condition: u32 = reg32, a: u32 = reg32, b: u32 = reg32) -> u32 = reg32 {
        "{{ .reg .pred p; setp.ne.u32 p, {1}, 0; selp.b32 {0}, {2}, {3}, p; }}", unreachable!()
    }
    fn select_64(condition: u32 = reg32, a: u64 = reg64, b: u64 = reg64) -> u64 = reg64 {
        "{{ .reg .pred p; setp.ne.u32 p, {1}, 0; selp.b64 {0}, {2}, {3}, p; }}", unreachable!()
    }
}

/// The GPU's `min` or `max`: NaN loses, and -0 is below +0. `$tie` merges the signs of equals.
#[cfg(not(target_arch = "nvptx64"))]
macro_rules! extreme {
    ($real:ident, $a:ident $wins:tt $b:ident, $tie:tt) => {{
        let tie = $real::from_bits($a.to_bits() $tie $b.to_bits());
        select(($a $wins $b) | $b.is_nan(), $a, select($a == $b, tie, $b))
    }};
}

instructions! {
    fn fma_f32(a: f32 = reg32, b: f32 = reg32, c: f32 = reg32) -> f32 = reg32 {
        "fma.rn.f32 {}, {}, {}, {};", a.mul_add(b, c)
    }
    fn fma_f64(a: f64 = reg64, b: f64 = reg64, c: f64 = reg64) -> f64 = reg64 {
        "fma.rn.f64 {}, {}, {}, {};", a.mul_add(b, c)
    }
    fn sqrt_f32(x: f32 = reg32) -> f32 = reg32 { "sqrt.rn.f32 {}, {};", x.sqrt() }
    fn sqrt_f64(x: f64 = reg64) -> f64 = reg64 { "sqrt.rn.f64 {}, {};", x.sqrt() }
    fn abs_f32(x: f32 = reg32) -> f32 = reg32 { "abs.f32 {}, {};", x.abs() }
    fn abs_f64(x: f64 = reg64) -> f64 = reg64 { "abs.f64 {}, {};", x.abs() }
    fn nanmin_f32(a: f32 = reg32, b: f32 = reg32) -> f32 = reg32 {
        "min.f32 {}, {}, {};", extreme!(f32, a < b, |)
    }
    fn nanmin_f64(a: f64 = reg64, b: f64 = reg64) -> f64 = reg64 {
        "min.f64 {}, {}, {};", extreme!(f64, a < b, |)
    }
    fn nanmax_f32(a: f32 = reg32, b: f32 = reg32) -> f32 = reg32 {
        "max.f32 {}, {}, {};", extreme!(f32, a > b, &)
    }
    fn nanmax_f64(a: f64 = reg64, b: f64 = reg64) -> f64 = reg64 {
        "max.f64 {}, {}, {};", extreme!(f64, a > b, &)
    }
}
