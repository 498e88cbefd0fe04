//! Weights in fixed point. Integer sums are exact, so they do not depend on the order of adding.

/// A scaled weight is below 2 to this power, which leaves room to add 2⁴¹ of them.
pub const WEIGHT_BITS: u32 = 86;

/// A signed integer of 128 bits, as halves, since not every code generator has `i128`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Fixed {
    pub low: u64,
    pub high: u64,
}

impl Fixed {
    /// The nearest integer to a scaled weight.
    #[inline(always)]
    pub fn nearest(weight: f64) -> Self {
        const SPLIT: u32 = WEIGHT_BITS / 2;
        // Adding one of these rounds to a whole number of its units, which the low bits then count.
        const FINE: f64 = (3u64 << 51) as f64;
        const COARSE: f64 = FINE * (1u64 << SPLIT) as f64;
        let units = |sum: f64, base: f64| sum.to_bits().wrapping_sub(base.to_bits()) as i64;
        let coarse = weight + COARSE;
        let rest = weight - (coarse - COARSE);
        let (upper, lower) = (units(coarse, COARSE), units(rest + FINE, FINE));
        Self { low: (upper as u64) << SPLIT, high: (upper >> (64 - SPLIT)) as u64 }
            .plus(Self { low: lower as u64, high: (lower >> 63) as u64 })
    }

    /// The sum, wrapping.
    #[inline(always)]
    pub fn plus(self, other: Self) -> Self {
        let low = self.low.wrapping_add(other.low);
        Self { low, high: self.high.wrapping_add(other.high).wrapping_add((low < self.low).into()) }
    }
}
