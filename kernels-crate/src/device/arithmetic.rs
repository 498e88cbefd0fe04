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
    /// `-x`, which costs nothing as an operand. Between two pieces of inline PTX, LLVM would make
    /// its own negation an integer instruction.
    fn negated_f32(x: f32 = reg32) -> f32 = reg32 { "neg.f32 {}, {};", -x }
    fn negated_f64(x: f64 = reg64) -> f64 = reg64 { "neg.f64 {}, {};", -x }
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

instructions! {
    fn floor_f32(x: f32 = reg32) -> f32 = reg32 { "cvt.rmi.f32.f32 {}, {};", x.floor() }
    fn floor_f64(x: f64 = reg64) -> f64 = reg64 { "cvt.rmi.f64.f64 {}, {};", x.floor() }
    fn ceil_f32(x: f32 = reg32) -> f32 = reg32 { "cvt.rpi.f32.f32 {}, {};", x.ceil() }
    fn ceil_f64(x: f64 = reg64) -> f64 = reg64 { "cvt.rpi.f64.f64 {}, {};", x.ceil() }
    fn round_f32(x: f32 = reg32) -> f32 = reg32 { "cvt.rni.f32.f32 {}, {};", x.round_ties_even() }
    fn round_f64(x: f64 = reg64) -> f64 = reg64 { "cvt.rni.f64.f64 {}, {};", x.round_ties_even() }
    fn trunc_f32(x: f32 = reg32) -> f32 = reg32 { "cvt.rzi.f32.f32 {}, {};", x.trunc() }
    fn trunc_f64(x: f64 = reg64) -> f64 = reg64 { "cvt.rzi.f64.f64 {}, {};", x.trunc() }
}

/// `logarithm` where `x` is positive and finite, and elsewhere what every logarithm is at `x`.
#[cfg(not(target_arch = "nvptx64"))]
macro_rules! log_limits {
    ($real:ident, $logarithm:ident, $x:ident) => {{
        let limit = select($x == 0.0, $real::NEG_INFINITY, select($x < 0.0, $real::NAN, $x));
        select(($x > 0.0) & ($x < $real::INFINITY), $logarithm, limit)
    }};
}

/// Whether the estimates below are single instructions. A CPU has only the exact operations.
pub(crate) const HAS_ESTIMATES: bool = cfg!(target_arch = "nvptx64");

// An estimate's bits differ between CPU and GPU, so they must never show in a result. A GPU takes
// subnormals for zeros here, and of an f64 it reads and writes only the high word.
instructions! {
    fn recip_estimate_f32(x: f32 = reg32) -> f32 = reg32 { "rcp.approx.ftz.f32 {}, {};", 1.0 / x }
    fn recip_estimate_f64(x: f64 = reg64) -> f64 = reg64 { "rcp.approx.ftz.f64 {}, {};", 1.0 / x }
    fn rsqrt_estimate_f32(x: f32 = reg32) -> f32 = reg32 {
        "rsqrt.approx.ftz.f32 {}, {};", 1.0 / x.sqrt()
    }
    fn rsqrt_estimate_f64(x: f64 = reg64) -> f64 = reg64 {
        "rsqrt.approx.ftz.f64 {}, {};", 1.0 / x.sqrt()
    }
}

instructions! {
    /// `a * b + c`, rounded upward, where the product is far smaller than `c`.
    fn fma_upward_f64(a: f64 = reg64, b: f64 = reg64, c: f64 = reg64) -> f64 = reg64 {
        "fma.rp.f64 {}, {}, {}, {};",
        {
            let nearest = a.mul_add(b, c);
            select(a.mul_add(b, c - nearest) > 0.0, nearest.next_up(), nearest)
        }
    }
    /// The hardware's estimate has the right infinities and NaNs. Times 2⁻¹⁴⁹, its finite values
    /// vanish in the sum.
    fn with_log_limits_f32(logarithm: f32 = reg32, x: f32 = reg32) -> f32 = reg32 {
        "{{ .reg .f32 e; lg2.approx.ftz.f32 e, {2}; fma.rn.f32 {0}, e, 0f00000001, {1}; }}",
        log_limits!(f32, logarithm, x)
    }
    /// `x - |1 / sqrt(x)|` has the right infinities and NaNs.
    fn with_log_limits_f64(logarithm: f64 = reg64, x: f64 = reg64) -> f64 = reg64 {
        "{{ .reg .f64 e; .reg .b32 low, high; .reg .pred p; \
         mov.b64 {{low, high}}, {2}; sub.u32 high, high, 0x100000; setp.lt.u32 p, high, 0x7FE00000; \
         rsqrt.approx.ftz.f64 e, {2}; abs.f64 e, e; sub.rn.f64 e, {2}, e; selp.f64 {0}, {1}, e, p; }}",
        log_limits!(f64, logarithm, x)
    }
}

// LLVM would merge two conditions as integers, and the assembler then moves them out of predicates.
// It sometimes does that for `setp.ne.and` too, so each operand has a plain `setp` of its own.
instructions! {
    fn both(a: u32 = reg32, b: u32 = reg32) -> u32 = reg32 {
        "{{ .reg .pred p, q; setp.ne.u32 p, {1}, 0; setp.ne.u32 q, {2}, 0; \
         and.pred p, p, q; selp.b32 {0}, 1, 0, p; }}",
        a & b
    }
    fn either(a: u32 = reg32, b: u32 = reg32) -> u32 = reg32 {
        "{{ .reg .pred p, q; setp.ne.u32 p, {1}, 0; setp.ne.u32 q, {2}, 0; \
         or.pred p, p, q; selp.b32 {0}, 1, 0, p; }}",
        a | b
    }
}
