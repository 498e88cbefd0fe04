//! Edges as exact numbers, and the sample values that they turn into.

use std::cmp::Ordering;

use crate::value::Raw;
use crate::{DType, Value};

/// `whole` times 2 to the `exponent`. A number that needs more bits has over 90, and the last of
/// them set. It then rounds to any sample type as the true number does.
#[derive(Clone, Copy, Debug)]
pub(super) struct Exact {
    whole: i128,
    exponent: i32,
}

impl Exact {
    /// A limit is an integer of at most 65 bits, or a real that is not NaN. An infinity becomes
    /// 2¹⁰²⁴, which rounds back to it.
    pub fn of(limit: Value) -> Self {
        let Value::Real(real) = limit else {
            return Self { whole: limit.whole().unwrap_or_default(), exponent: 0 };
        };
        let (field, fraction) = (real.to_bits() >> 52 & 0x7ff, real.to_bits() & ((1 << 52) - 1));
        let magnitude = i128::from(fraction | u64::from(field != 0) << 52);
        let whole = if real < 0.0 { -magnitude } else { magnitude };
        Self { whole, exponent: field.max(1) as i32 - 1075 }
    }

    /// Edge `nth` of `bins` even bins.
    pub fn even_edge(lo: Self, hi: Self, nth: u32, bins: u32) -> Self {
        let times = |limit: Self, factor: u32| {
            Self { whole: limit.whole * i128::from(factor), ..limit }.widened()
        };
        let (mut large, mut small) = (times(lo, bins - nth), times(hi, nth));
        if large.exponent < small.exponent {
            (large, small) = (small, large);
        }
        // Bits are lost only from a term too small to cancel the other, and then the sum is wide.
        let shift = large.exponent.abs_diff(small.exponent).min(127);
        let is_cut = small.whole >> shift << shift != small.whole;
        let mut sum = Self { whole: large.whole + (small.whole >> shift), ..large };
        if !is_cut {
            sum = sum.widened();
        }
        let quotient = sum.whole.div_euclid(bins.into());
        let is_inexact = is_cut || quotient * i128::from(bins) != sum.whole;
        Self { whole: quotient | i128::from(is_inexact), ..sum }
    }

    /// The same number with at least 125 bits. Zero gets an exponent below any other.
    fn widened(self) -> Self {
        if self.whole == 0 {
            return Self { whole: 0, exponent: -4000 };
        }
        let shift = self.whole.unsigned_abs().leading_zeros().saturating_sub(3);
        Self { whole: self.whole << shift, exponent: self.exponent - shift as i32 }
    }

    /// The greatest integer that is not above it, and whether they are equal. A number far outside
    /// every integer type gives some other such number.
    pub fn floor(self) -> (i128, bool) {
        let Self { whole, exponent } = self.widened();
        let shift = (-exponent).clamp(1, 127);
        (whole >> shift, whole >> shift << shift == whole)
    }

    /// The [rank](Scale) of the nearest `f32` or `f64`, ties going to the even one.
    pub fn nearest(self, real: DType) -> i128 {
        let (digits, least_exponent) = if real == DType::F32 { (24, -149) } else { (53, -1074) };
        let Self { whole, exponent } = self.widened();
        let magnitude = whole.unsigned_abs();
        let top = exponent + (128 - magnitude.leading_zeros()) as i32;
        let unit = (top - digits).max(least_exponent);
        let shift = (unit - exponent).min(127);
        let rounded = (magnitude + (1 << (shift - 1)) - 1 + (magnitude >> shift & 1)) >> shift;
        let rank = (i128::from(unit - least_exponent) << (digits - 1)) + rounded as i128;
        whole.signum() * rank.min(Scale::of(real).greatest)
    }
}

/// The order of two limits, neither of which is NaN.
pub(super) fn compare(a: Value, b: Value) -> Ordering {
    let by_real = real(a).partial_cmp(&real(b)).unwrap_or(Ordering::Equal);
    by_real.then_with(|| a.whole().cmp(&b.whole()))
}

/// The nearest `f64` to an integer or a real.
pub(super) fn real(value: Value) -> f64 {
    match value {
        Value::Real(real) => real,
        other => other.whole().unwrap_or_default() as f64,
    }
}

/// The values of a sample type in order, NaN aside, as consecutive integers. An integer is its own
/// rank. A real's is its magnitude's bits, with its sign, so both zeros have rank 0.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scale {
    pub dtype: DType,
    pub least: i128,
    pub greatest: i128,
}

impl Scale {
    pub fn of(dtype: DType) -> Self {
        let infinity = i128::from(match dtype {
            DType::F32 => f32::INFINITY.to_bits().into(),
            _ => f64::INFINITY.to_bits(),
        });
        let (least, greatest) = dtype.integer_range().unwrap_or((-infinity, infinity));
        Self { dtype, least, greatest }
    }

    /// The rank of the least sample that has reached `edge`, or with `is_closed` passed it.
    /// It is above `greatest` if there is none.
    pub fn threshold(&self, edge: Exact, is_closed: bool) -> i128 {
        let (rank, is_reached) =
            if self.dtype.is_real() { (edge.nearest(self.dtype), true) } else { edge.floor() };
        (rank + i128::from(is_closed || !is_reached)).max(self.least)
    }

    pub fn sample(&self, rank: i128) -> Raw {
        let bits = 8 * self.dtype.size();
        let pattern = match self.dtype.is_real() {
            true => rank.unsigned_abs() | u128::from(rank < 0) << (bits - 1),
            false => rank as u128 & ((1 << bits) - 1),
        };
        Raw { dtype: self.dtype, bits: pattern }
    }

    /// The nearest `f64` to a sample.
    pub fn real(&self, rank: i128) -> f64 {
        real(self.sample(rank).value())
    }
}
