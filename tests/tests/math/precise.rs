//! Arithmetic in 192 bits, by `astro-float`, and errors in units in the last place.

use std::cell::RefCell;
use std::ops::{Add, Div, Mul, Neg, Sub};

use astro_float::{BigFloat, Consts, RoundingMode};
use selp::scalar::{Real, cast};

const BITS: usize = 192;
/// A directed mode searches for ever for the last bit of an exact result.
const ROUNDING: RoundingMode = RoundingMode::None;

thread_local! {
    static CONSTANTS: RefCell<Consts> = RefCell::new(Consts::new().unwrap());
}

/// A finite number with no limit on its exponent.
#[derive(Clone, Debug)]
pub struct Precise(BigFloat);

pub fn precise<T: Real>(x: T) -> Precise {
    let x: f64 = cast(x);
    // `from_f64` halves a subnormal.
    let scale = if x.is_subnormal() { 2f64.powi(64) } else { 1.0 };
    Precise(BigFloat::from_f64(x * scale, BITS)) / Precise(BigFloat::from_f64(scale, BITS))
}

macro_rules! operators {
    ($($trait:ident $method:ident),*) => {$(
        impl $trait for Precise {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                Self(BigFloat::$method(&self.0, &other.0, BITS, RoundingMode::ToEven))
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div);

impl Neg for Precise {
    type Output = Self;

    fn neg(self) -> Self {
        Self(-self.0)
    }
}

macro_rules! functions {
    ($($name:ident)*) => {$(
        pub fn $name(self) -> Self {
            Self(CONSTANTS.with_borrow_mut(|constants| self.0.$name(BITS, ROUNDING, constants)))
        }
    )*};
}

impl Precise {
    functions!(exp ln sin cos tan asin acos atan sinh cosh);

    pub fn sqrt(self) -> Self {
        Self(self.0.sqrt(BITS, ROUNDING))
    }

    pub fn square(self) -> Self {
        self.clone() * self
    }

    pub fn ln_1p(self) -> Self {
        let sum = self.0.add_full_prec(&precise(1.0).0);
        Self(sum).ln()
    }

    pub fn exp_m1(self) -> Self {
        let half = self / precise(2.0);
        precise(2.0) * half.clone().sinh() * half.exp()
    }

    /// For a positive number.
    pub fn asinh(self) -> Self {
        let square = self.clone().square();
        let root = (square.clone() + precise(1.0)).sqrt();
        (self + square / (root + precise(1.0))).ln_1p()
    }

    /// For a positive `x`: by a series of positive terms, or by Laplace's continued fraction.
    pub fn erf_and_erfc(x: f64) -> (Self, Self) {
        let (one, x) = (precise(1.0), x.min(40.0));
        let root_pi = (precise(4.0) * one.clone().atan()).sqrt();
        let bell = (-precise(x).square()).exp() / root_pi;
        if x < 4.0 {
            let ratio = |n: i32| precise(x).square() / precise(f64::from(n) + 0.5);
            let series = (1..120).rev().fold(one.clone(), |sum, n| one.clone() + sum * ratio(n));
            let erf = precise(2.0) * precise(x) * bell * series;
            return (erf.clone(), one - erf);
        }
        let level = |below, n: i32| precise(x) + precise(f64::from(n) / 2.0) / below;
        let erfc = bell / (1..120).rev().fold(precise(x), level);
        (one - erfc.clone(), erfc)
    }

    pub fn erfc(x: f64) -> Self {
        let (erf, erfc) = Self::erf_and_erfc(x.abs());
        if x < 0.0 { precise(1.0) + erf } else { erfc }
    }

    pub fn atan2(y: f64, x: f64) -> Self {
        let half_turn = precise(4f64.copysign(y)) * precise(1.0).atan();
        (precise(y) / precise(x)).atan() + if x < 0.0 { half_turn } else { precise(0.0) }
    }

    /// Within an ulp of the nearest `f64`.
    pub fn approximate(&self) -> f64 {
        let (words, _, _, exponent, _) = self.0.as_raw_parts().expect("a finite number");
        let top = words.last().map_or(0.0, |&word| word as f64 / 2f64.powi(64));
        let exponent = exponent.clamp(-2000, 2000);
        let size = top * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2);
        if self.0.is_negative() { -size } else { size }
    }

    /// How many ulps of this number `found` is away from it.
    pub fn error_of<T: Real>(&self, found: T) -> f64 {
        let near = self.approximate();
        if !(near.is_finite() && cast::<T, f64>(found).is_finite()) {
            return error_against(near, found);
        }
        ((precise(found) - self.clone()) / precise(ulp::<T>(near))).approximate().abs()
    }
}

/// The gap between the `T`s around `x`.
#[inline(always)]
pub fn ulp<T: Real>(x: f64) -> f64 {
    let binade = f64::from_bits(x.to_bits() & f64::INFINITY.to_bits());
    let epsilon = if size_of::<T>() == 4 { f32::EPSILON.into() } else { f64::EPSILON };
    let least = cast(T::MIN_POSITIVE);
    epsilon * if binade > least { binade } else { least }
}

/// How many ulps `found` is from `truth`. A wrong sign, NaN or infinity is infinitely far.
pub fn error_against<T: Real>(truth: f64, found: T) -> f64 {
    let (rounded, found): (f64, f64) = (cast(T::from_f64(truth)), cast(found));
    if truth.is_nan() && found.is_nan() || rounded.is_infinite() && found == rounded {
        return 0.0;
    }
    let error = (found - truth).abs() / ulp::<T>(truth);
    if error.is_nan() || found.signum() != truth.signum() { f64::INFINITY } else { error }
}
