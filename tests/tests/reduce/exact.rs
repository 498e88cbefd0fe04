//! Sums, means and deviations in arithmetic that is wide enough not to round.

use astro_float::{BigFloat, RoundingMode};

const BITS: usize = 512;
const ROUND: RoundingMode = RoundingMode::ToEven;

/// Each is the nearest `f64` to the true value.
pub struct Exact {
    pub sum: f64,
    pub mean: f64,
    pub variance: f64,
}

impl Exact {
    pub fn of_reals(values: impl IntoIterator<Item = f64>) -> Self {
        Self::of(values.into_iter().map(|value| BigFloat::from_f64(value, 64)).collect())
    }

    pub fn of_integers(values: impl IntoIterator<Item = i128>) -> Self {
        Self::of(values.into_iter().map(|value| BigFloat::from_i128(value, 128)).collect())
    }

    fn of(values: Vec<BigFloat>) -> Self {
        let count = BigFloat::from_u64(values.len() as u64, 64);
        let add = |a: BigFloat, b: BigFloat| a.add(&b, BITS, ROUND);
        let sum = values.iter().cloned().fold(BigFloat::new(BITS), add);
        let mean = sum.div(&count, BITS, ROUND);
        let distances = values.iter().map(|value| value.sub(&mean, BITS, ROUND));
        let squares = distances.map(|d| d.mul(&d, BITS, ROUND)).fold(BigFloat::new(BITS), add);
        let variance = squares.div(&count, BITS, ROUND);
        Self { sum: nearest(&sum), mean: nearest(&mean), variance: nearest(&variance) }
    }
}

fn nearest(number: &BigFloat) -> f64 {
    let Some((words, _, _, exponent, _)) = number.as_raw_parts() else { return f64::NAN };
    let [rest @ .., top] = words else { return 0.0 };
    // The last bit stands for all below it, so that the one rounding sees no false tie.
    let fraction = (top | u64::from(rest.iter().any(|&word| word != 0))) as f64 / 2f64.powi(64);
    let magnitude = fraction * 2f64.powi(exponent);
    if number.is_negative() { -magnitude } else { magnitude }
}

#[track_caller]
pub fn assert_within_ulps(found: f64, expected: f64, ulps: f64, what: impl std::fmt::Display) {
    let allowed = ulps * (expected.abs().next_up() - expected.abs());
    assert!((found - expected).abs() <= allowed, "{what}: {found:e}, not {expected:e}");
}
