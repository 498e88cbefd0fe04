//! The exact remainder, in a fixed number of steps.
//!
//! With whole significands, `a` is `m * 2^gap` in units of `b`'s last bit. Long division takes a
//! step for every few bits of the gap. Raising 2 to the gap modulo `b`, by squaring, takes a step
//! for each doubling of it.

use super::division::normal_recip;
use super::{exact_product, shifter};
use crate::scalar::layout::{Unpacked, number, power_of_two, scale};
use crate::scalar::{Real, and, fma, not, or, select};

/// Exact arithmetic on whole numbers, modulo one that fills a significand.
struct Modulus<T> {
    value: T,
    recip: T,
}

impl<T: Real> Modulus<T> {
    /// `x` less about the nearest multiple. Beside `shifter`, the quotient's last bit is worth 1.
    #[inline(always)]
    fn reduce_beside(&self, shifter: T, x: T) -> T {
        fma(shifter - fma(x, self.recip, shifter), self.value, x)
    }

    /// `x` less the nearest multiple, for a quotient that is far from filling a significand.
    #[inline(always)]
    fn reduce(&self, x: T) -> T {
        self.reduce_beside(shifter(), x)
    }

    /// `a * b * factor`, reduced. `a` and `b` are reduced and of one sign, and `factor` is at most
    /// 2 in magnitude.
    #[inline(always)]
    fn multiply(&self, a: T, b: T, factor: T) -> T {
        let (product, loss) = exact_product(a, b);
        let rest = self.reduce_beside(power_of_two(T::FRACTION_BITS), product) + loss;
        self.reduce(rest * factor)
    }
}

/// `a % b`, exactly. It takes the sign of `a`, as in Rust and C's `fmod`, and unlike Python's.
#[inline(always)]
pub fn rem<T: Real>(a: T, b: T) -> T {
    let (a_size, b_size) = (T::magnitude(a), T::magnitude(b));
    let (dividend, divisor) = (Unpacked::nonzero(a_size), Unpacked::nonzero(b_size));
    let to_whole = power_of_two::<T>(T::FRACTION_BITS);
    let value = divisor.significand * to_whole;
    let modulus = Modulus { value, recip: normal_recip(value) };

    // The gap is at most 276 or 2,097, so what the squarings leave of it is at most 34 or 65.
    let gap = dividend.exponent - divisor.exponent;
    let squarings = if T::IS_SINGLE { 3 } else { 5 };
    let mut power = modulus.reduce(power_of_two(gap >> squarings));
    for done in 0..squarings {
        let factor = select(gap >> (squarings - 1 - done) & 1 != 0, number(2.0), T::ONE);
        power = modulus.multiply(power, power, factor);
    }
    let whole = modulus.reduce(dividend.significand * to_whole);
    let sign = T::with_sign(T::ONE, power * whole);
    let rest = modulus.multiply(T::magnitude(power), T::magnitude(whole), sign);
    let rest = select(rest < T::ZERO, rest + value, rest);

    let size = scale(rest, divisor.exponent - T::FRACTION_BITS);
    let is_defined = (a_size < T::INFINITY) & (b_size > T::ZERO);
    select(is_defined, select(a_size < b_size, a, T::with_sign(size, a)), T::NAN)
}

/// `|a|` less a whole multiple of `|b|`. If the multiple is the right one, no step rounds.
#[inline(always)]
fn rest_of_one_step<T: Real>(a: T, b: T) -> T {
    let (a, b) = (T::magnitude(a), T::magnitude(b));
    let shifter = power_of_two::<T>(T::FRACTION_BITS);
    let minus_nearest = shifter - fma(a, normal_recip(b), shifter);
    let is_too_many = fma(minus_nearest, b, a) < T::ZERO;
    fma(select(is_too_many, minus_nearest + T::ONE, minus_nearest), b, a)
}

/// [`rem`], where [`rem_is_ordinary`].
#[inline(always)]
pub fn rem_short<T: Real>(a: T, b: T) -> T {
    T::with_sign(rest_of_one_step(a, b), a)
}

/// Holds where the remainder is NaN, and where `|a / b|` is below 2²² (2⁵¹ in `f64`) and both `b`
/// and `1 / b` are normal. It often holds beyond, as it asks only whether the rest is in range.
#[inline(always)]
pub fn rem_is_ordinary<T: Real>(a: T, b: T) -> bool {
    let (rest, b_size) = (rest_of_one_step(a, b), T::magnitude(b));
    let is_in_range = and(rest >= T::ZERO, rest < b_size);
    or(or(is_in_range, not(b_size > T::ZERO)), not(T::magnitude(a) < T::INFINITY))
}
