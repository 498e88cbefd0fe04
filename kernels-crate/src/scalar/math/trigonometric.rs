//! Sine, cosine and tangent.

use super::coefficients::{COS, SIN, TAN};
use super::division::normal_recip;
use super::quarter_turns::Angle;
use crate::scalar::layout::flip_sign;
use crate::scalar::{Real, fma, select};

impl<T: Real> Angle<T> {
    /// The sine, negated where the top bit of `sine_sign` is set, and the cosine.
    #[inline(always)]
    fn sin_cos(self, sine_sign: i32) -> (T, T) {
        let Self { quadrant, high, excess } = self;
        let square = high * high;
        // Subtracting, rather than adding the opposite, keeps the sign of a zero.
        let shortfall = fma(square * high, T::negated(SIN.at(square)), excess);
        let cosine = fma(square, COS.at(square), T::ONE);
        let (is_odd, half_turn) = (quadrant & 1 != 0, quadrant << 30);
        (
            flip_sign(select(is_odd, cosine, high - shortfall), half_turn ^ sine_sign),
            flip_sign(select(is_odd, shortfall - high, cosine), half_turn),
        )
    }

    #[inline(always)]
    fn tan(self) -> T {
        let Self { quadrant, high, excess } = self;
        let square = high * high;
        let minus_tail = fma(square, fma(high, T::negated(TAN.at(square)), excess), excess);
        let tangent = high - minus_tail;
        let loss = (high - tangent) - minus_tail;

        // A quarter turn on, it is -1 / tangent. One Newton step takes the lost part in.
        let recip = normal_recip(T::negated(tangent));
        let turned = fma(fma(recip, loss, fma(recip, tangent, T::ONE)), recip, recip);
        select(quadrant & 1 != 0, turned, tangent)
    }
}

/// The sine and the cosine.
#[inline(always)]
pub(super) fn sin_cos<T: Real>(x: T) -> (T, T) {
    Angle::of_magnitude(x).sin_cos(T::high_word(x))
}

/// The sine of an angle in radians, however large.
#[inline(always)]
pub fn sin<T: Real>(x: T) -> T {
    sin_cos(x).0
}

/// The cosine of an angle in radians, however large.
#[inline(always)]
pub fn cos<T: Real>(x: T) -> T {
    sin_cos(x).1
}

/// The tangent of an angle in radians, however large.
#[inline(always)]
pub fn tan<T: Real>(x: T) -> T {
    flip_sign(Angle::of_magnitude(x).tan(), T::high_word(x))
}

/// [`sin`] of an ordinary angle.
#[inline(always)]
pub fn sin_short<T: Real>(x: T) -> T {
    Angle::of_ordinary(x).sin_cos(0).0
}

/// [`cos`] of an ordinary angle.
#[inline(always)]
pub fn cos_short<T: Real>(x: T) -> T {
    Angle::of_ordinary(x).sin_cos(0).1
}

/// [`tan`] of an ordinary angle.
#[inline(always)]
pub fn tan_short<T: Real>(x: T) -> T {
    Angle::of_ordinary(x).tan()
}
