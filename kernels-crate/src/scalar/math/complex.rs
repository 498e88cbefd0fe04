//! The complex forms of division, the square root, the exponential and the logarithm.
//! Infinities and signed zeros follow Annex G of C99.

use nalgebra::Complex;

use super::exponential::{exp_limit, unpacked_exp, within};
use super::logarithm::ln_of_sum;
use super::power::scaled_magnitudes;
use super::trigonometric::sin_cos;
use super::{atan2, exact_product, exact_sum, hypot};
use crate::scalar::layout::{Unpacked, number, power_of_two};
use crate::scalar::{Real, cast, copysign, eq, fma, isfinite, isinf, isnan, select};

/// An infinite `z` as its direction, each part being 0 or 1 with its sign. Any other is unchanged.
#[inline(always)]
fn direction_if_infinite<T: Real>(z: Complex<T>) -> Complex<T> {
    let re = copysign(select(isinf(z.re), T::ONE, T::ZERO), z.re);
    let im = copysign(select(isinf(z.im), T::ONE, T::ZERO), z.im);
    select(isinf(z), Complex::new(re, im), z)
}

#[inline(always)]
pub(in crate::scalar) fn div<T: Real>(a: Complex<T>, b: Complex<T>) -> Complex<T> {
    let by_zero = eq(b, Complex::default());
    let size = select(isinf(a) | by_zero, T::INFINITY, T::ONE) * select(isinf(b), T::ZERO, T::ONE);
    let (a, mut b) = (direction_if_infinite(a), direction_if_infinite(b));
    b.re = select(by_zero, T::with_sign(T::ONE, b.re), b.re);

    let size = select(isnan(a) | isnan(b), T::NAN, size);
    let quotient = if const { T::IS_SINGLE } { widened_div(a, b) } else { unpacked_div(a, b) };
    Complex::new(quotient.re * size, quotient.im * size)
}

/// The textbook formula in `f64`, where products of `f32`s are exact and in range.
#[inline(always)]
fn widened_div<T: Real>(a: Complex<T>, b: Complex<T>) -> Complex<T> {
    let (a, b, c, d): (f64, f64, f64, f64) = (cast(a.re), cast(a.im), cast(b.re), cast(b.im));
    let recip = 1.0 / fma(c, c, d * d);
    Complex::new(cast(fma(a, c, b * d) * recip), cast(fma(b, c, -a * d) * recip))
}

/// The textbook formula, with each exponent kept apart from its significand.
#[inline(always)]
fn unpacked_div<T: Real>(a: Complex<T>, b: Complex<T>) -> Complex<T> {
    let (c, d) = (Unpacked::new(b.re), Unpacked::new(b.im));
    let (a, b) = (Unpacked::new(a.re), Unpacked::new(a.im));
    let minus_a = Unpacked { significand: -a.significand, ..a };
    let norm = sum_of_products(c, c, d, d);
    Complex::new(
        ratio(sum_of_products(a, c, b, d), norm),
        ratio(sum_of_products(b, c, minus_a, d), norm),
    )
}

#[inline(always)]
fn ratio<T: Real>(a: Unpacked<T>, b: Unpacked<T>) -> T {
    Unpacked { significand: a.significand / b.significand, exponent: a.exponent - b.exponent }
        .pack()
}

/// `a * b + c * d`, accurate where the terms cancel too, by Kahan's method.
#[inline(always)]
fn sum_of_products<T: Real>(
    a: Unpacked<T>,
    b: Unpacked<T>,
    c: Unpacked<T>,
    d: Unpacked<T>,
) -> Unpacked<T> {
    let (first, second) = (a.exponent + b.exponent, c.exponent + d.exponent);
    let exponent = first.max(second);
    // A term that is further down than this counts for nothing.
    let least = -4 * T::FRACTION_BITS;
    let a = a.significand * power_of_two((first - exponent).max(least));
    let c = c.significand * power_of_two((second - exponent).max(least));
    let (product, loss) = exact_product(c, d.significand);
    let sum = fma(a, b.significand, product);
    // Adding a loss of zero could change the sign of a zero.
    Unpacked { significand: select(loss == T::ZERO, sum, sum + loss), exponent }
}

#[inline(always)]
pub(in crate::scalar) fn sqrt<T: Real>(z: Complex<T>) -> Complex<T> {
    // Scaling by an even power of two keeps the sum below finite and normal.
    let is_large = (T::magnitude(z.re) > T::ONE) | (T::magnitude(z.im) > T::ONE);
    let scale = select(is_large, number(0.25), power_of_two::<T>(64));
    let unscale = select(is_large, number(2.0), power_of_two::<T>(-32));
    let (re, im) = (T::magnitude(z.re) * scale, z.im * scale);
    let larger = T::square_root((re + hypot(re, im)) * number(0.5)) * unscale;
    let smaller = T::magnitude(z.im) / select(larger == T::ZERO, T::ONE, larger + larger);

    let is_left = z.re < T::ZERO;
    let im = copysign(select(is_left, larger, smaller), z.im);
    let root = Complex::new(select(is_left, smaller, larger), im);
    select(isinf(z.im), Complex::new(T::INFINITY, z.im), root)
}

/// `size * factor`, which may be finite though `size` is not.
#[inline(always)]
fn times<T: Real>(size: Unpacked<T>, factor: T) -> T {
    let Unpacked { significand, exponent } = Unpacked::new(factor);
    let significand = significand * size.significand;
    select(
        isnan(factor),
        factor,
        Unpacked { significand, exponent: exponent + size.exponent }.pack(),
    )
}

#[inline(always)]
pub(in crate::scalar) fn exp<T: Real>(z: Complex<T>) -> Complex<T> {
    let size = unpacked_exp(within(z.re, exp_limit::<T>() * number(2.0)));
    let (sine, cosine) = sin_cos(z.im);
    let value = Complex::new(times(size, cosine), select(z.im == T::ZERO, z.im, times(size, sine)));
    let limit = select(z.re < T::ZERO, Complex::default(), Complex::new(T::INFINITY, T::NAN));
    select(isinf(z.re) & !isfinite(z.im), limit, value)
}

#[inline(always)]
pub(in crate::scalar) fn ln<T: Real>(z: Complex<T>) -> Complex<T> {
    // Near the unit circle the logarithm is in the low bits of the squares, so those are kept.
    let (larger, smaller, exponent) = scaled_magnitudes(z.re, z.im);
    let (first, first_loss) = exact_product(larger, larger);
    let (second, second_loss) = exact_product(smaller, smaller);
    let (norm, loss) = exact_sum(first, second);
    let (high, low) = exact_sum(norm, loss + first_loss + second_loss);
    let size = ln_of_sum(high, low, cast(2 * exponent)) * number(0.5);
    let size =
        select((norm > T::ZERO) & (norm < T::INFINITY), size, T::with_log_limits(T::ONE, norm));
    Complex::new(select(isinf(z), T::INFINITY, size), atan2(z.im, z.re))
}
