//! Work on the bits of registers, in the one or two instructions that a compiler tends to miss.

use super::instructions;

instructions! {
    /// The high word of `high:low << count`, with the count taken modulo 32.
    fn funnel_left(low: u32 = reg32, high: u32 = reg32, count: u32 = reg32) -> u32 = reg32 {
        "shf.l.wrap.b32 {}, {}, {}, {};", high << (count % 32) | low >> 1 >> (!count % 32)
    }
    /// The low word of `high:low >> count`, with the count taken modulo 32.
    fn funnel_right(low: u32 = reg32, high: u32 = reg32, count: u32 = reg32) -> u32 = reg32 {
        "shf.r.wrap.b32 {}, {}, {}, {};", low >> (count % 32) | high << 1 << (!count % 32)
    }
    /// `x << count`, which is 0 for any count above 31.
    fn shift_left(x: u32 = reg32, count: u32 = reg32) -> u32 = reg32 {
        "shl.b32 {}, {}, {};", x.unbounded_shl(count)
    }
    /// The bits of `a` where `mask` has a one, and of `b` elsewhere.
    fn blend(mask: u32 = reg32, a: u32 = reg32, b: u32 = reg32) -> u32 = reg32 {
        "lop3.b32 {}, {}, {}, {}, 0xCA;", a & mask | b & !mask
    }
    /// `a` if `x` has any bit of `mask`, else `b`.
    fn select_by_bits(x: u32 = reg32, mask: u32 = reg32, a: u32 = reg32, b: u32 = reg32) -> u32 = reg32 {
        "{{ .reg .b32 t; .reg .pred p; and.b32 t, {1}, {2}; setp.ne.u32 p, t, 0; selp.b32 {0}, {3}, {4}, p; }}",
        core::hint::select_unpredictable(x & mask != 0, a, b)
    }
    /// Byte `index` of `x`, counting from the low end. `index` is below 4.
    fn byte_of(x: u32 = reg32, index: u32 = reg32) -> u32 = reg32 {
        "{{ .reg .b32 t; or.b32 t, {2}, 0x4440; prmt.b32 {0}, {1}, 0, t; }}", x >> (8 * index) & 0xFF
    }
    /// rust-cuda miscompiles `u64::leading_zeros`.
    fn leading_zeros_64(x: u64 = reg64) -> u32 = reg32 { "clz.b64 {}, {};", x.leading_zeros() }
    /// `a + b`, in the order in which it is written. A chain that rust-cuda regroups spills.
    fn add_in_turn(a: u64 = reg64, b: u64 = reg64) -> u64 = reg64 { "add.u64 {}, {}, {};", a.wrapping_add(b) }
    /// `x`, which the compiler cannot see through. A loop that counts with it is not unrolled.
    fn opaque(x: u32 = reg32) -> u32 = reg32 { "mov.b32 {}, {};", x }
    /// `a / b` for a `b` that is not 0. rust-cuda would keep the test for that, and its trap.
    fn quotient(a: u32 = reg32, b: u32 = reg32) -> u32 = reg32 { "div.u32 {}, {}, {};", a / b.max(1) }
    /// The high half of the 128-bit product.
    fn mul_high(a: u64 = reg64, b: u64 = reg64) -> u64 = reg64 {
        "mul.hi.u64 {}, {}, {};", ((u128::from(a) * u128::from(b)) >> 64) as u64
    }
}
