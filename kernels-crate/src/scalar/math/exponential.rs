//! Exponentials and the hyperbolic functions.

use super::coefficients::{EXP2, EXPM1, LN_2, LOG2_E, TANH};
use super::division::normal_recip;
use super::{at_least, at_most, exact_sum, shifter};
use crate::scalar::layout::{Unpacked, by_precision, number, power_of_two, scale};
use crate::scalar::{Real, fma, not, select};

/// The whole number nearest to `x * factor`, which is below 2¹⁵, as a real and as an integer.
#[inline(always)]
fn nearest_whole<T: Real>(x: T, factor: T) -> (T, i32) {
    let shifted = fma(x, factor, shifter());
    (shifted - shifter(), i32::from(T::low_word(shifted) as i16))
}

/// A number as `exponent * ln(2) + high + low`, where `high` is exact and at most ln(2) / 2.
struct Reduced<T> {
    exponent: i32,
    high: T,
    low: T,
}

impl<T: Real> Reduced<T> {
    #[inline(always)]
    fn new(x: T) -> Self {
        let (whole, exponent) = nearest_whole(x, LOG2_E.parts().0);
        let (ln_2, ln_2_low): (T, T) = LN_2.parts();
        Self { exponent, high: fma(whole, -ln_2, x), low: whole * -ln_2_low }
    }

    /// `exp(high + low) - 1 - high`.
    #[inline(always)]
    fn tail(&self) -> T {
        let rest = self.high + self.low;
        fma(rest * rest, EXPM1.at(rest), self.low)
    }

    /// The tails of `exp(high + low)` and of its reciprocal, which share their even terms.
    #[inline(always)]
    fn both_tails(&self) -> (T, T) {
        let rest = self.high + self.low;
        let square = rest * rest;
        let even = EXPM1.horner(0, 2, square);
        let odd = fma(square * rest, EXPM1.horner(1, 2, square), self.low);
        (fma(square, even, odd), fma(square, even, T::negated(odd)))
    }
}

/// Beyond this, in either direction, `exp` is zero or infinite.
#[inline(always)]
pub(super) fn exp_limit<T: Real>() -> T {
    by_precision(105.0, 750.0)
}

#[inline(always)]
pub(super) fn within<T: Real>(x: T, limit: T) -> T {
    at_least(at_most(x, limit), -limit)
}

/// `exp(x)`, its significand times a constant power of two, for an `x` of at most a few times
/// [`exp_limit`].
#[inline(always)]
fn scaled_exp<T: Real>(x: T, factor: T) -> Unpacked<T> {
    let (whole, exponent) = nearest_whole(x, LOG2_E.parts().0);
    let (ln_2, ln_2_low): (T, T) = LN_2.parts();
    let rest = fma(whole, -ln_2_low, fma(whole, -ln_2, x));
    let significand = fma(fma(EXPM1.scaled_at(rest, factor), rest, factor), rest, factor);
    Unpacked { significand, exponent }
}

/// `exp(x)`, for an `x` of at most a few times [`exp_limit`].
#[inline(always)]
pub(super) fn unpacked_exp<T: Real>(x: T) -> Unpacked<T> {
    scaled_exp(x, T::ONE)
}

#[inline(always)]
pub(in crate::scalar) fn exp<T: Real>(x: T) -> T {
    let Unpacked { significand, exponent } = unpacked_exp(within(x, exp_limit()));
    scale(significand, exponent)
}

/// The short bodies move this many doublings from the significand to the power of two. That power
/// is then normal for the least results too, so one product scales them, and underflow is ordinary.
#[inline(always)]
fn lift<T: Real>() -> i32 {
    if T::IS_SINGLE { 26 } else { 61 }
}

/// `exp(x)`, where [`exp_is_ordinary`].
#[inline(always)]
pub fn exp_short<T: Real>(x: T) -> T {
    let x = at_least(x, -exp_limit::<T>());
    let Unpacked { significand, exponent } = scaled_exp(x, power_of_two(-lift::<T>()));
    significand * power_of_two(exponent + lift::<T>())
}

/// Holds unless `x` is above 70, or 666 in `f64`.
#[inline(always)]
pub fn exp_is_ordinary<T: Real>(x: T) -> bool {
    not(x > by_precision(70.0, 666.0))
}

/// `exp(high + low)`, so little beyond half an ulp that a result which `T` holds is exact.
/// `high` is at most [`exp_limit`] in magnitude.
#[inline(always)]
pub(super) fn extended_exp<T: Real>(high: T, low: T) -> Unpacked<T> {
    let mut reduced = Reduced::new(high);
    reduced.low += low;
    let (sum, loss) = exact_sum(T::ONE, reduced.high);
    Unpacked { significand: sum + (loss + reduced.tail()), exponent: reduced.exponent }
}

/// `factor * exp(high + low)`, for a `high` of at most a little over [`exp_limit`].
#[inline(always)]
pub(super) fn times_exp<T: Real>(factor: T, high: T, low: T) -> T {
    let mut reduced = Reduced::new(high);
    reduced.low += low;
    scale(fma(factor, reduced.high + reduced.tail(), factor), reduced.exponent)
}

/// Beyond this, in either direction, `exp2` is zero or infinite.
#[inline(always)]
fn exp2_limit<T: Real>() -> T {
    by_precision(152.0, 1080.0)
}

/// As [`scaled_exp`], to base 2.
#[inline(always)]
fn scaled_exp2<T: Real>(x: T, factor: T) -> Unpacked<T> {
    let (whole, exponent) = nearest_whole(x, T::ONE);
    let rest = x - whole;
    Unpacked { significand: fma(EXP2.scaled_at(rest, factor), rest, factor), exponent }
}

/// 2 to the power `x`. It is exact at whole numbers.
#[inline(always)]
pub fn exp2<T: Real>(x: T) -> T {
    let Unpacked { significand, exponent } = scaled_exp2(within(x, exp2_limit()), T::ONE);
    scale(significand, exponent)
}

/// [`exp2`], where [`exp2_is_ordinary`].
#[inline(always)]
pub fn exp2_short<T: Real>(x: T) -> T {
    let x = at_least(x, -exp2_limit::<T>());
    let Unpacked { significand, exponent } = scaled_exp2(x, power_of_two(-lift::<T>()));
    significand * power_of_two(exponent + lift::<T>())
}

/// Holds unless `x` is above 101, or 962 in `f64`.
#[inline(always)]
pub fn exp2_is_ordinary<T: Real>(x: T) -> bool {
    not(x > by_precision(101.0, 962.0))
}

/// Scales a result back up, which was made at an eighth of its size so that no step overflowed.
/// A tiny `x` would have lost bits that way, and is its own result.
#[inline(always)]
fn from_eighth<T: Real>(eighth: T, x: T) -> T {
    select(T::magnitude(x) < power_of_two(-60), x, eighth * number(8.0))
}

/// Just beyond where `sinh` and `cosh` overflow.
#[inline(always)]
fn overflow_limit<T: Real>() -> T {
    by_precision(90.0, 711.0)
}

/// `exp(x) - 1`, accurate near zero too.
#[inline(always)]
pub fn expm1<T: Real>(x: T) -> T {
    let reduced = Reduced::new(at_least(at_most(x, overflow_limit()), number(-40.0)));
    let power = power_of_two::<T>(reduced.exponent - 3);
    let head = fma(power, reduced.high, power - number(0.125));
    from_eighth(fma(power, reduced.tail(), head), x)
}

/// `|x|` reduced, and the powers of two in `exp(|x|) / 16` and `exp(-|x|) / 16`.
#[inline(always)]
fn rising_and_falling<T: Real>(x: T) -> (Reduced<T>, T, T) {
    let reduced = Reduced::new(at_most(T::magnitude(x), overflow_limit()));
    let rising = power_of_two(reduced.exponent - 4);
    let falling = power_of_two(-reduced.exponent.min(64) - 4);
    (reduced, rising, falling)
}

/// The hyperbolic sine.
#[inline(always)]
pub fn sinh<T: Real>(x: T) -> T {
    let (reduced, rising, falling) = rising_and_falling(x);
    let (up, down) = reduced.both_tails();
    let head = fma(rising + falling, reduced.high, rising - falling);
    from_eighth(T::with_sign(head + fma(rising, up, -falling * down), x), x)
}

/// The hyperbolic cosine.
#[inline(always)]
pub fn cosh<T: Real>(x: T) -> T {
    let (reduced, rising, falling) = rising_and_falling(x);
    let (up, down) = reduced.both_tails();
    let lesser = fma(falling, down - reduced.high, falling);
    (rising + fma(rising, up + reduced.high, lesser)) * number(8.0)
}

/// The hyperbolic tangent.
#[inline(always)]
pub fn tanh<T: Real>(x: T) -> T {
    let size = at_most(T::magnitude(x), number(20.0));
    let square = size * size;
    let near = fma(square * TANH.at(square), size, size);
    let Unpacked { significand, exponent } = unpacked_exp(size + size);
    let recip = normal_recip(fma(significand, power_of_two(exponent), T::ONE));
    let far = fma(recip, number(-2.0), T::ONE);
    T::with_sign(select(size < number(0.625), near, far), x)
}
