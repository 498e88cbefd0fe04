//! The error function and its complement.

use super::coefficients::{ERF, ERF_TAIL, ERFC};
use super::division::normal_recip;
use super::exponential::times_exp;
use super::{at_most, exact_product};
use crate::scalar::layout::{by_precision, number};
use crate::scalar::{Real, fma, select};

/// The error function: 2/√π times the integral of `exp(-t²)` from 0 to `x`.
#[inline(always)]
pub fn erf<T: Real>(x: T) -> T {
    let near = fma(ERF.at(x * x), x, x);
    // The fourth root of the complement needs fewer terms than the complement, and no `exp`.
    let root = ERF_TAIL.at(at_most(T::magnitude(x), by_precision(4.0, 6.0)) - T::ONE);
    let square = root * root;
    let far = T::with_sign(fma(T::negated(square), square, T::ONE), x);
    select(T::magnitude(x) < T::ONE, near, far)
}

/// `1 - erf(x)`, accurate for a large `x` too.
#[inline(always)]
pub fn erfc<T: Real>(x: T) -> T {
    let size = at_most(T::magnitude(x), by_precision(10.2, 27.5));

    // The factor 2 / (size + 2), and the relative error that its two roundings leave in it.
    let divisor = fma(size, number(0.5), T::ONE);
    let divisor_loss = fma(size, number(0.5), T::ONE - divisor);
    let factor = normal_recip(divisor);
    let minus_factor = T::negated(factor);
    let miss = fma(minus_factor, divisor_loss, fma(minus_factor, divisor, T::ONE));

    let scaled = factor * ERFC.at(fma(minus_factor, miss, number::<T>(0.5) - factor));
    let (square, square_loss) = exact_product(size, size);
    let tail = times_exp(scaled, T::negated(square), miss - square_loss);
    select(x < T::ZERO, number::<T>(2.0) - tail, tail)
}
