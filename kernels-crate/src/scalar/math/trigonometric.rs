//! Sine, cosine and tangent.

use super::coefficients::{COS, SIN, TAN};
use super::exact_sum;
use super::quarter_turns::Angle;
use crate::scalar::layout::flip_sign;
use crate::scalar::{Real, fma, select};

/// The sine and the cosine.
#[inline(always)]
pub(super) fn sin_cos<T: Real>(x: T) -> (T, T) {
    let Angle { quadrant, high, low } = Angle::of_magnitude(x);
    let square = high * high;
    let sine = high + fma(square * high, SIN.at(square), low);
    let cosine = fma(square, COS.at(square), T::ONE);
    let is_odd = quadrant & 1 != 0;
    (
        flip_sign(select(is_odd, cosine, sine), quadrant << 30 ^ T::high_word(x)),
        flip_sign(select(is_odd, sine, cosine), (quadrant + 1) << 30),
    )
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
    let Angle { quadrant, high, low } = Angle::of_magnitude(x);
    let square = high * high;
    let tail = fma(square, fma(high, TAN.at(square), low), low);
    let (tangent, loss) = exact_sum(high, tail);

    // A quarter turn on, it is -1 / tangent. One Newton step takes the lost part in.
    let recip = T::normal_recip(-tangent);
    let turned = fma(fma(recip, loss, fma(recip, tangent, T::ONE)), recip, recip);
    flip_sign(select(quadrant & 1 != 0, turned, tangent), T::high_word(x))
}
