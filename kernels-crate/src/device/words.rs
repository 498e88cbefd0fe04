//! Shifts and products that span two registers, as one instruction each.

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
    /// The high half of the 128-bit product.
    fn mul_high(a: u64 = reg64, b: u64 = reg64) -> u64 = reg64 {
        "mul.hi.u64 {}, {}, {};", ((u128::from(a) * u128::from(b)) >> 64) as u64
    }
}
