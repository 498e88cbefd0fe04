//! From sums of values and of their squares to a mean and a variance.

use selp_kernels::scalar::cast;
use selp_kernels::scalar::sums::{Frame, Moments, Powers, Wide};

use super::sum::Sum;
use crate::Real;

/// Without any values, only the sum means something.
pub(super) struct Summary {
    pub total: Sum,
    pub variance: f64,
    pub std: f64,
}

impl Summary {
    pub fn of_reals<T: Real>(moments: &Moments<T>) -> Self {
        let ends: [f64; 2] = moments.ends().map(cast);
        if let Some(sum) = ends.into_iter().filter(|end| end.is_infinite()).reduce(|a, b| a + b) {
            return Self { total: Sum::of_reals(sum, sum), variance: f64::NAN, std: f64::NAN };
        }
        let (count, frame) = (moments.extremes.count as f64, Frame::of(moments.ends()));
        let sum = moments.sum + Wide::product(count, frame.origin);
        let total = Sum::of_reals(sum.nearest() * frame.unit, sum.over(count) * frame.unit);

        // A centre of few bits keeps the shift exact, and leaves little to cancel.
        let centred = moments.shifted(-f64::from(moments.sum.over(count) as f32));
        let variance = variance(centred.sum.nearest(), centred.squares.nearest(), count);
        let (unit, std) = (frame.unit, variance.sqrt() * frame.unit);
        Self { total, variance: variance * unit * unit, std }
    }

    /// `powers` are those of the integers' distances from `origin`.
    pub fn of_integers(powers: &Powers<u64>, origin: i128) -> Self {
        let (count, sum) = (u128::from(powers.extremes.count), from_digits(&powers.sum));
        let total = Sum::of_integers(sum as i128 + count as i128 * origin, count as u64);

        // Σ(x - c)² = Σx² - c(2Σx - nc) in 256 bits, for the whole c that is nearest to the mean.
        let centre = (sum + count / 2) / count.max(1);
        let (taken_low, taken_high) = centre.carrying_mul(2 * sum - count * centre, 0);
        let (low, borrow) = from_digits(&powers.squares[..4]).overflowing_sub(taken_low);
        let high = u128::from(powers.squares[4]) - taken_high - u128::from(borrow);
        let squares = high as f64 * 2f64.powi(128) + low as f64;

        let residue = sum as i128 - (count * centre) as i128;
        let variance = variance(residue as f64, squares, count as f64);
        Self { total, variance, std: variance.sqrt() }
    }
}

/// From the sums of the distances from a point near the mean, and of their squares.
fn variance(sum: f64, squares: f64, count: f64) -> f64 {
    ((squares - sum * sum / count) / count).max(0.0)
}

fn from_digits(digits: &[u64]) -> u128 {
    digits.iter().rfold(0, |number, &digit| (number << 32) + u128::from(digit))
}
