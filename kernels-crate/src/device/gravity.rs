//! The single instructions of the all-pairs kernels.

use super::instructions;

/// What the GPU's guarded estimates are, but rounded correctly.
#[cfg(not(target_arch = "nvptx64"))]
macro_rules! guarded_rsqrt {
    ($real:ident, $x:ident, $is_zero:expr) => {{
        use core::hint::select_unpredictable as select;
        let flushed = select($x < $real::MIN_POSITIVE, 0.0, $x);
        select($is_zero, 0.0, 1.0 / flushed.sqrt())
    }};
}

instructions! {
    /// `1 / sqrt(x)` within 2 ulp, 0 for zero, and ∞ for a subnormal. A zero is already its own
    /// result, so the select is a predicate on the estimate, and costs only the comparison.
    fn rsqrt_estimate_f32(x: f32 = reg32) -> f32 = reg32 {
        "{{ .reg .pred p; setp.neu.f32 p, {1}, 0f00000000; mov.f32 {0}, {1}; \
         @p rsqrt.approx.ftz.f32 {0}, {0}; }}",
        guarded_rsqrt!(f32, x, x == 0.0)
    }
    /// `1 / sqrt(x)` to about 20 bits, 0 below 2⁻¹⁰⁴², and ∞ for any other subnormal.
    /// Comparing only the high word keeps the guard off the double-precision unit.
    fn rsqrt_estimate_f64(x: f64 = reg64) -> f64 = reg64 {
        "{{ .reg .pred p; .reg .b32 low, high; .reg .f64 y; mov.b64 {{low, high}}, {1}; \
         setp.ne.u32 p, high, 0; rsqrt.approx.ftz.f64 y, {1}; \
         selp.f64 {0}, y, 0d0000000000000000, p; }}",
        guarded_rsqrt!(f64, x, x.to_bits() >> 32 == 0)
    }
}
