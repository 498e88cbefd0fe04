//! Operands that find the weak places of math functions.

use std::f64::consts::{FRAC_PI_2, SQRT_2};

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use selp::scalar::{Real, cast};

/// The values that special cases turn on, with both signs.
pub fn special<T: Real>() -> Vec<T> {
    let (least, greatest): (f64, f64) = (cast(T::MIN_POSITIVE), cast(T::MAX));
    let subnormal = crate::precise::ulp::<T>(0.0);
    let limits = [0.0, subnormal, 3.0 * subnormal, least, greatest, f64::INFINITY, f64::NAN];
    // The last two are the f32 and the f64 that lie nearest to a multiple of π/2.
    let turns = [FRAC_PI_2, 16367173.0 * 2f64.powi(72), 6381956970095103.0 * 2f64.powi(797)];
    let wholes = [0.5, 1.0, 2.0, 2.5, 3.0, 16777215.0, 9007199254740991.0];
    let sizes = limits.into_iter().chain(turns).chain(wholes);
    sizes.flat_map(|size| [size, -size]).map(T::from_f64).collect()
}

pub struct Sampler(SmallRng);

impl Sampler {
    pub fn new(seed: u64) -> Self {
        Self(SmallRng::seed_from_u64(seed))
    }

    /// Either sign, and a magnitude whose logarithm to base 2 is even over a range.
    pub fn spread(&mut self, least: f64, greatest: f64) -> f64 {
        let size =
            self.0.random_range(least..greatest).floor().exp2() * self.0.random_range(1.0..2.0);
        if self.0.random() { size } else { -size }
    }

    /// The logarithms to base 2 of the least and the greatest positive `T`.
    fn reach<T: Real>() -> (f64, f64) {
        (crate::precise::ulp::<T>(0.0).log2(), cast::<T, f64>(T::MAX).log2())
    }

    /// A value from anywhere, of moderate size, near 1, or near a multiple of π/2.
    pub fn value<T: Real>(&mut self) -> T {
        let (least, greatest) = Self::reach::<T>();
        T::from_f64(match self.0.random_range(0..8) {
            0 | 1 => self.spread(least, greatest),
            2 | 3 => self.spread(-12.0, 11.0),
            4 => self.spread(0.0, 1.0).signum() + self.spread(-53.0, -1.0),
            5 => self.spread(0.0, 30.0).round() * FRAC_PI_2,
            _ => self.0.random_range(-2.0..2.0),
        })
    }

    /// Two values that are unrelated, are of like size, or have a power that is in range.
    pub fn pair<T: Real>(&mut self) -> (T, T) {
        let (least, greatest) = Self::reach::<T>();
        let first: f64 = cast(self.value::<T>());
        let (first, second) = match self.0.random_range(0..6) {
            0 | 1 => (first, cast(self.value::<T>())),
            2 => (first, first * self.spread(-4.0, 4.0)),
            3 => (first, self.spread(0.0, 6.0).round()),
            4 => (first.abs(), self.0.random_range(least..greatest) / first.abs().log2()),
            // A power's logarithm is least accurate here.
            _ => (SQRT_2 + self.spread(-9.0, -5.0), 2.0 * self.0.random_range(least..greatest)),
        };
        (T::from_f64(first), T::from_f64(second))
    }
}
