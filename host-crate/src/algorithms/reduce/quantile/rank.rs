//! From a probability to ranks, and from their values to a quantile.

use selp_kernels::scalar::sums::{between, quantile_position};

use crate::Value;
use crate::graph::reduce::QuantileMethod;

/// A point `fraction` of the way from one rank to another.
pub(super) struct Place {
    pub ranks: [u64; 2],
    fraction: f64,
}

impl Place {
    /// `count` is not 0.
    pub fn new(probability: f64, count: u64, method: QuantileMethod) -> Self {
        let position = quantile_position(count, probability);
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
        let [low, high] = [lower, higher].map(|x| x.to_complex().re);
        Value::Real(between(low, high, self.fraction))
    }
}
