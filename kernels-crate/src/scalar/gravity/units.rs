//! Units of length and mass in which no term underflows.
//!
//! They are powers of two, so changing to them is exact. The greatest distance and the least mass
//! are put where their term is just normal. What can still go wrong is an overflow, and that shows
//! in the sum.

use super::Law;
use crate::scalar::layout::power_of_two;
use crate::scalar::{Real, cast, select};

/// The range of some values' exponent fields. All zero bits are the survey of no values, and
/// surveys merge by the maximum of each word.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Survey {
    pub greatest: u32,
    /// The complement of the least field, zeros aside.
    pub not_least: u32,
}

impl Survey {
    #[inline(always)]
    pub fn of<T: Real>(value: T) -> Self {
        let field = (T::high_word(value) & i32::MAX) as u32 >> T::EXPONENT_SHIFT;
        Self { greatest: field, not_least: select(value == T::ZERO, 0, !field) }
    }

    #[inline(always)]
    pub fn merge(self, other: Self) -> Self {
        Self {
            greatest: self.greatest.max(other.greatest),
            not_least: self.not_least.max(other.not_least),
        }
    }

    #[inline(always)]
    pub fn is_finite<T: Real>(self) -> bool {
        self.greatest as i32 <= 2 * T::EXPONENT_BIAS
    }

    /// Every magnitude is below 2 to this power.
    #[inline(always)]
    fn ceiling<T: Real>(self) -> i32 {
        self.greatest as i32 - T::EXPONENT_BIAS + 1
    }

    /// No magnitude but zero is below 2 to this power.
    #[inline(always)]
    fn floor<T: Real>(self) -> i32 {
        let field = (!self.not_least).min(self.greatest) as i32;
        select(field == 0, -T::FRACTION_BITS, field) - T::EXPONENT_BIAS
    }
}

/// A power of two that may be outside its type's range.
#[derive(Clone, Copy, Debug)]
pub struct Scale<T>([T; 2]);

impl<T: Real> Scale<T> {
    #[inline(always)]
    fn new(exponent: i32) -> Self {
        let power =
            |exponent: i32| power_of_two(exponent.clamp(1 - T::EXPONENT_BIAS, T::EXPONENT_BIAS));
        Self([power(exponent / 2), power(exponent - exponent / 2)])
    }

    #[inline(always)]
    pub fn apply(self, value: T) -> T {
        value * self.0[0] * self.0[1]
    }
}

/// The change to the units that a sum runs in, and back.
#[derive(Clone, Copy, Debug)]
pub struct Units<T> {
    pub length: Scale<T>,
    pub mass: Scale<T>,
    /// The softening length, in these units.
    pub softening: T,
    /// A coordinate that is far from every body, in these units.
    pub far: T,
    /// In these units, coordinates from this size up are equal or differ by a normal square.
    pub resolved: T,
    /// Whether a coordinate may be between zero and `resolved`.
    pub has_unresolved: bool,
    result_exponent: i32,
    /// Sums below this, in these units, are not to be trusted.
    least_sum: f64,
    is_finite: bool,
}

impl<T: Real> Units<T> {
    #[inline(always)]
    pub fn new<L: Law<T, N>, const N: usize>(places: Survey, masses: Survey, softening: T) -> Self {
        let power_of_two = |exponent: i32| Scale::new(exponent).apply(T::ONE);
        let least_normal = 1 - T::EXPONENT_BIAS;
        // With coordinates and ε below 2^extent, r² is below 13·4^extent.
        let extent = -least_normal / L::POWER.max(2) - 2;
        let reach = extent + 2;
        let lengths = places.merge(Survey::of(softening));
        let length_exponent = extent - lengths.ceiling::<T>();

        // Masses that span more than this push the lightest into underflow, and not the heaviest
        // into overflow: 2¹⁰⁰ in f32.
        let mass_span = (T::EXPONENT_BIAS + 1) / 32 * 25;
        let lightest = L::POWER * reach + least_normal;
        let excess = (masses.ceiling::<T>() - masses.floor::<T>() - mass_span).max(0);
        let mass_exponent = lightest - masses.floor::<T>() - excess;
        // What underflowed cannot show beside a billion of the least normal terms.
        let least_sum = Scale::new(lightest - L::FALL * reach + 30).apply(1.0);

        let length = Scale::new(length_exponent);
        // An ε whose square is subnormal shows in the sums, where one that vanished would not.
        let least_softening = power_of_two(least_normal / 2 - 9);
        let scaled = length.apply(softening);
        let is_too_soft = (softening > T::ZERO) & (scaled < least_softening);
        let resolved = least_normal / 2 + T::FRACTION_BITS + 1;
        Self {
            length,
            mass: Scale::new(mass_exponent),
            softening: select(is_too_soft, least_softening, scaled),
            far: power_of_two(extent + 1),
            resolved: power_of_two(resolved),
            has_unresolved: (places.not_least != 0)
                & (places.floor::<T>() + length_exponent < resolved),
            result_exponent: L::FALL * length_exponent - mass_exponent,
            least_sum: select(excess > 0, least_sum, 0.0),
            is_finite: lengths.merge(masses).is_finite::<T>(),
        }
    }

    /// One target's sums in the caller's units, or NaN where they cannot be trusted.
    #[inline(always)]
    pub fn results<const N: usize>(&self, sums: [f64; N]) -> [T; N] {
        let stands_out = |sum: f64| (sum >= self.least_sum) | (sum <= -self.least_sum);
        let is_trusted =
            self.is_finite & sums.iter().fold(false, |any, &sum| any | stands_out(sum));
        let half = self.result_exponent / 2;
        let scales = [Scale::new(half), Scale::new(self.result_exponent - half)];
        let result = |sum: f64| cast(scales[1].apply(scales[0].apply(sum)));
        crate::device::unrolled(|axis| select(is_trusted, result(sums[axis]), T::NAN))
    }
}
