//! From a probability to ranks, and from their values to a quantile.

use crate::Value;

/// What a quantile is where it falls between two ranks. The names and results are NumPy's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum QuantileMethod {
    /// The point between their values, in `f64`.
    #[default]
    Linear,
    /// The value of the lower rank.
    Lower,
    /// The value of the higher rank.
    Higher,
}

/// A point `fraction` of the way from one rank to another.
pub(super) struct Place {
    pub ranks: [u64; 2],
    fraction: f64,
}

impl Place {
    /// `count` is not 0.
    pub fn new(probability: f64, count: u64, method: QuantileMethod) -> Self {
        let position = (count - 1) as f64 * probability;
        let [lower, higher] =
            [position.floor(), position.ceil()].map(|at| (at as u64).min(count - 1));
        let ranks = match method {
            QuantileMethod::Linear => [lower, higher],
            QuantileMethod::Lower => [lower; 2],
            QuantileMethod::Higher => [higher; 2],
        };
        Self { ranks, fraction: position.fract() }
    }

    pub fn value(&self, of_rank: impl Fn(u64) -> Value) -> Value {
        let [lower, higher] = self.ranks.map(of_rank);
        if lower == higher {
            return lower;
        }
        let ([low, high], fraction) = ([lower, higher].map(|x| x.to_complex().re), self.fraction);
        let gap = high - low;
        Value::Real(match fraction < 0.5 {
            // With an infinity at one end, the forms below would give NaN.
            _ if gap.is_infinite() => low * (1.0 - fraction) + high * fraction,
            true => low + gap * fraction,
            false => high - gap * (1.0 - fraction),
        })
    }
}
