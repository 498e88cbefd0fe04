//! The shortest decimal that reads back as a given float, by Raffaello Giulietti's Schubfach method.
//!
//! The reals that round to a float form an interval. Scaled by the right power of ten, it holds at
//! least one whole number and at most one multiple of ten. That multiple is the answer if it is
//! there, and otherwise the whole number nearest to the float.

use super::digits::divide;
use super::powers::{power_64, power_128};
use crate::device::words::mul_high;
use crate::scalar::select;

/// `floor(log10(2^exponent))`, or of three quarters of that power. Exact within ±1,500.
#[inline(always)]
fn log10_of_power_of_two(exponent: i32, three_quarters: bool) -> i32 {
    (exponent * 1_262_611 - 524_031 * i32::from(three_quarters)) >> 22
}

/// `floor(log2(10^exponent))`. Exact within ±1,233.
#[inline(always)]
fn log2_of_power_of_ten(exponent: i32) -> i32 {
    (exponent * 1_741_647) >> 19
}

/// The top third of `power * x`, made odd if the true product has more bits. Such a result
/// compares with any even number as the true product does. The test allows for the power having
/// been rounded up.
#[inline(always)]
fn scale_32(power: u64, x: u32) -> u32 {
    let x = u64::from(x);
    let product = (power >> 32) * x + (((power & 0xFFFF_FFFF) * x) >> 32);
    (product >> 32) as u32 | u32::from(product as u32 > 1)
}

/// As [`scale_32`], at twice the width.
#[inline(always)]
fn scale_64([high, low]: [u64; 2], x: u64) -> u64 {
    let (middle, carry) = high.wrapping_mul(x).overflowing_add(mul_high(low, x));
    (mul_high(high, x) + u64::from(carry)) | u64::from(middle > 1)
}

macro_rules! shortest {
    ($name:ident, $real:ty, $bits:ty, $power:ident, $scale:ident, $tenth:expr) => {
        /// The magnitude of `x` as `digits * 10^exponent`, where the digits may end in zeros.
        /// Zero, NaN and the infinities give junk.
        #[inline(always)]
        pub fn $name(x: $real) -> ($bits, i32) {
            const FRACTION_BITS: u32 = <$real>::MANTISSA_DIGITS - 1;
            const BIAS: i32 = <$real>::MAX_EXP - 1 + FRACTION_BITS as i32;
            let fraction = x.to_bits() & ((1 << FRACTION_BITS) - 1);
            let biased = (x.to_bits() << 1 >> (FRACTION_BITS + 1)) as i32;
            let significand = fraction | <$bits>::from(biased != 0) << FRACTION_BITS;
            let binary_exponent = biased.max(1) - BIAS;
            // Just below a power of two, floats lie twice as close together.
            let lopsided = (fraction == 0) & (biased > 1);

            // The float and the ends of its interval, scaled, in quarters.
            let exponent = log10_of_power_of_two(binary_exponent, lopsided);
            let power = $power(-exponent);
            let shift = (binary_exponent + log2_of_power_of_ten(-exponent) + 1) as u32;
            let (quarters, ends_excluded) = (4 * significand, significand & 1);
            let below = quarters.wrapping_sub(2 - <$bits>::from(lopsided));
            let lowest = $scale(power, below << shift) + ends_excluded;
            let highest = $scale(power, (quarters + 2) << shift) - ends_excluded;
            let value = $scale(power, quarters << shift);

            let floor = value / 4;
            let nearer_above = value % 4 + floor % 2 > 2;
            let round_up = (4 * floor < lowest) | (nearer_above & (4 * floor + 4 <= highest));
            let tens = $tenth(highest / 4) * 10;
            (select(4 * tens >= lowest, tens, floor + <$bits>::from(round_up)), exponent)
        }
    };
}
shortest!(shortest_32, f32, u32, power_64, scale_32, |x| x / 10);
shortest!(shortest_64, f64, u64, power_128, scale_64, |x| divide::<10>(x).0);
