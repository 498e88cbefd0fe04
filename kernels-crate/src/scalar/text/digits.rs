//! Counting decimal digits, and spreading them over the bytes of a word as values from 0 to 9.

use super::powers::entry;
use crate::device::words::{leading_zeros_64, mul_high};

const fn powers_of_ten() -> [u64; 20] {
    let mut powers = [1; 20];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = 10 * powers[exponent - 1];
        exponent += 1;
    }
    powers
}

/// The number of decimal digits of `x`, which is 1 for zero.
#[inline(always)]
pub fn count_32(x: u32) -> u32 {
    /// For each number of leading zeros: what to add so that the high word becomes the count. The
    /// low word carries exactly from the next power of ten on.
    static ADDENDS: [u64; 33] = {
        let mut addends = [1 << 32; 33];
        let mut zeros = 0;
        while zeros < 32 {
            let fewest = (1u32 << (31 - zeros)).ilog10() as u64 + 1;
            let next_power = powers_of_ten()[fewest as usize];
            addends[zeros] = (fewest << 32) + (1u64 << 32).saturating_sub(next_power);
            zeros += 1;
        }
        addends
    };
    ((u64::from(x) + ADDENDS[x.leading_zeros().min(32) as usize]) >> 32) as u32
}

/// The number of decimal digits of `x`, which is 1 for zero.
#[inline(always)]
pub fn count_64(x: u64) -> u32 {
    static POWERS: [u64; 20] = powers_of_ten();
    let x = x | 1;
    // 1233 / 4096 is log10(2), closely enough for 64 bits.
    let at_least = ((64 - leading_zeros_64(x)) * 1233) >> 12;
    at_least + u32::from(x >= entry(&POWERS, at_least as i32))
}

/// The quotient and remainder of `x / DIVISOR`. A GPU's 64-bit division branches.
#[inline(always)]
pub fn divide<const DIVISOR: u32>(x: u64) -> (u64, u32) {
    let reciprocal = const {
        let scale = 1u128 << (64 + DIVISOR.ilog2());
        let reciprocal = scale.div_ceil(DIVISOR as u128);
        let excess = reciprocal * DIVISOR as u128 - scale;
        assert!(excess <= 1 << DIVISOR.ilog2(), "not exact for every u64");
        reciprocal as u64
    };
    let quotient = mul_high(x, reciprocal) >> const { DIVISOR.ilog2() };
    (quotient, (x as u32).wrapping_sub((quotient as u32).wrapping_mul(DIVISOR)))
}

/// `low` with `high` tens, or hundreds, taken out of it and put `bits` before it. It works on
/// several numbers in one word too.
#[inline(always)]
fn split(low: u32, high: u32, base: u32, bits: u32) -> u32 {
    (low << bits).wrapping_add(high.wrapping_mul(1u32.wrapping_sub(base << bits)))
}

/// The three digits of `x`, which is below 1,000, and then a zero.
#[inline(always)]
pub fn three(x: u32) -> u32 {
    // These quotients are exact up to 1,028.
    let (tens, hundreds) = (x.wrapping_mul(205) >> 11, x.wrapping_mul(41) >> 12);
    split(split(x, tens, 10, 8), hundreds, 10, 8)
}

/// The four digits of `x`, which is below 10,000.
#[inline(always)]
pub fn four(x: u32) -> u32 {
    // The first quotient is exact up to 43,698, and the second up to 178 in each half.
    let pairs = split(x, x.wrapping_mul(5243) >> 19, 100, 16);
    split(pairs, pairs.wrapping_mul(103) >> 10 & 0x000F_000F, 10, 8)
}

/// The one digit of `x`, which is below 10, after three zeros.
#[inline(always)]
pub fn one(x: u32) -> u32 {
    x << 24
}

/// The seven digits of `x`, and then a zero.
#[inline(always)]
pub fn seven(x: u32) -> [u32; 2] {
    [four(x / 1000), three(x % 1000)]
}

/// The eight digits of `x`.
#[inline(always)]
pub fn eight(x: u32) -> [u32; 2] {
    [four(x / 10_000), four(x % 10_000)]
}

/// The nine digits of `x`, after three zeros.
#[inline(always)]
pub fn nine(x: u32) -> [u32; 3] {
    let [high, low] = eight(x % 100_000_000);
    [one(x / 100_000_000), high, low]
}
