//! The operations from which a formula makes the exact sum of a few terms, or a quantile.

use crate::scalar::{Real, abs, isfinite, isinf, select};

/// What `a + b` loses to rounding, exactly (Knuth's two-sum).
#[inline(always)]
pub fn sum_error<T: Real>(a: T, b: T) -> T {
    let (sum, of_b) = (a + b, a + b - a);
    (a - (sum - of_b)) + (b - of_b)
}

/// Whether `a + b` is not rounded. That holds where a term is not finite.
#[inline(always)]
#[allow(clippy::neg_cmp_op_on_partial_ord, reason = "NaN must pass")]
pub fn adds_exactly(a: f64, b: f64) -> bool {
    !(abs(sum_error(a, b)) > 0.0)
}

/// `a + b`, rounded to the neighbour whose last bit is 1. A later rounding to fewer bits then gives
/// what it would of the exact sum.
#[inline(always)]
pub fn add_to_odd(a: f64, b: f64) -> f64 {
    let (bits, error) = ((a + b).to_bits(), sum_error(a, b));
    let towards_zero = bits.wrapping_sub((bits ^ error.to_bits()) >> 63);
    f64::from_bits(select((error != 0.0) & isfinite(error), towards_zero | 1, bits))
}

/// Where the quantile of this probability lies among `count` values: a rank and a fraction.
#[inline(always)]
pub fn quantile_position(count: u64, probability: f64) -> f64 {
    count.saturating_sub(1) as f64 * probability
}

/// The point that is `fraction` of the way from `low` to `high`, as NumPy finds it.
#[inline(always)]
pub fn between(low: f64, high: f64, fraction: f64) -> f64 {
    let (gap, rest) = (high - low, 1.0 - fraction);
    let near = select(fraction < 0.5, low + gap * fraction, high - gap * rest);
    // With an infinity at one end, those forms would give NaN.
    let point = select(isinf(gap), low * rest + high * fraction, near);
    select((low == high) | (fraction == 0.0), low, point)
}

/// `general`. It has the bits of `short` wherever `holds`, so a kernel may try that first.
#[inline(always)]
pub fn likely<T>(_holds: bool, _short: T, general: T) -> T {
    general
}
