//! What real and complex numbers can both do.

use core::ops::{Add, Mul, Neg, Sub};

use nalgebra::Complex;

use super::layout::{Layout, number};
use super::sums::AllDigits;
use super::{Arithmetic, Element, Real, math, select};

/// A [`Real`], or a [`Complex`] of one.
///
/// It has no `/`, because that of `Complex` overflows where the quotient does not: use [`div`].
pub trait Field:
    Arithmetic<Magnitude = <Self as Field>::Part>
    + Element
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Neg<Output = Self>
{
    /// The type of the real and imaginary parts.
    type Part: Real;
    /// What an [`ExactSum`](super::ExactSum) is made of: for each part, two counts of infinities,
    /// and the digits for 2⁶⁴ terms.
    #[doc(hidden)]
    type SumDigits: AllDigits;

    #[doc(hidden)]
    fn into_parts(self) -> Complex<Self::Part>;
    /// A real type drops the imaginary part.
    #[doc(hidden)]
    fn from_parts(parts: Complex<Self::Part>) -> Self;
}

macro_rules! real_fields {
    ($($type:ty: $digits:literal),*) => {$(
        impl Field for $type {
            type Part = Self;
            type SumDigits = [i64; 2 + $digits];

            #[inline(always)]
            fn into_parts(self) -> Complex<Self> {
                Complex::new(self, 0.0)
            }
            #[inline(always)]
            fn from_parts(parts: Complex<Self>) -> Self {
                parts.re
            }
        }
    )*};
}
real_fields!(f32: 10, f64: 68);

impl<T: Real> Field for Complex<T> {
    type Part = T;
    type SumDigits = [T::SumDigits; 2];

    #[inline(always)]
    fn into_parts(self) -> Self {
        self
    }
    #[inline(always)]
    fn from_parts(parts: Self) -> Self {
        parts
    }
}

/// `x + 0i`, or `x` itself.
#[inline(always)]
pub(super) fn from_real<T: Field>(x: T::Part) -> T {
    T::from_parts(Complex::new(x, Real::ZERO))
}

/// Applies the real or the complex form of a function, as the type `T` asks.
macro_rules! by_kind {
    ($real:path, $complex:path, $($operand:ident),*) => {
        if const { T::DTYPE.is_complex() } {
            T::from_parts($complex($($operand.into_parts()),*))
        } else {
            from_real($real($(real($operand)),*))
        }
    };
}

/// `a + b`.
#[inline(always)]
pub fn add<T: Field>(a: T, b: T) -> T {
    a + b
}

/// `a - b`.
#[inline(always)]
pub fn sub<T: Field>(a: T, b: T) -> T {
    a - b
}

/// `a * b`. A complex product is four real products and two sums, each rounded.
#[inline(always)]
pub fn mul<T: Field>(a: T, b: T) -> T {
    a * b
}

/// `a / b`. Each part of a complex quotient overflows or underflows only if its true value does.
#[inline(always)]
pub fn div<T: Field>(a: T, b: T) -> T {
    by_kind!(core::ops::Div::div, math::complex::div, a, b)
}

/// `-x`.
#[inline(always)]
pub fn neg<T: Field>(x: T) -> T {
    by_kind!(Layout::negated, Neg::neg, x)
}

/// The square root. A complex one has no negative real part.
#[inline(always)]
pub fn sqrt<T: Field>(x: T) -> T {
    by_kind!(Layout::square_root, math::complex::sqrt, x)
}

/// `e` to the power `x`.
#[inline(always)]
pub fn exp<T: Field>(x: T) -> T {
    by_kind!(math::exponential::exp, math::complex::exp, x)
}

/// The natural logarithm. The imaginary part of a complex one is [`arg`].
#[inline(always)]
pub fn ln<T: Field>(x: T) -> T {
    by_kind!(math::logarithm::ln, math::complex::ln, x)
}

/// The distance from zero.
#[inline(always)]
pub fn abs<T: Field>(x: T) -> T::Part {
    if const { T::DTYPE.is_complex() } {
        math::hypot(real(x), imag(x))
    } else {
        Layout::magnitude(real(x))
    }
}

/// The angle from the positive real axis, from -π to π. That of -0 is π.
#[inline(always)]
pub fn arg<T: Field>(x: T) -> T::Part {
    if const { T::DTYPE.is_complex() } {
        math::atan2(imag(x), real(x))
    } else {
        let is_negative = Layout::high_word(real(x)) < 0;
        select(isnan(x), real(x), select(is_negative, number(core::f64::consts::PI), Real::ZERO))
    }
}

/// The real part.
#[inline(always)]
pub fn real<T: Field>(x: T) -> T::Part {
    x.into_parts().re
}

/// The imaginary part, which is +0 in a real number.
#[inline(always)]
pub fn imag<T: Field>(x: T) -> T::Part {
    x.into_parts().im
}

/// The complex conjugate.
#[inline(always)]
pub fn conj<T: Field>(x: T) -> T {
    T::from_parts(Complex::new(real(x), -imag(x)))
}

/// Whether either part is NaN.
#[inline(always)]
pub fn isnan<T: Field>(x: T) -> bool {
    super::ne(x, x)
}

/// Whether either part is infinite.
#[inline(always)]
pub fn isinf<T: Field>(x: T) -> bool {
    let infinity: T::Part = Real::INFINITY;
    (Layout::magnitude(real(x)) == infinity)
        | (T::DTYPE.is_complex() && Layout::magnitude(imag(x)) == infinity)
}

/// Whether neither part is infinite or NaN.
#[inline(always)]
pub fn isfinite<T: Field>(x: T) -> bool {
    let infinity: T::Part = Real::INFINITY;
    (Layout::magnitude(real(x)) < infinity)
        & (!T::DTYPE.is_complex() || Layout::magnitude(imag(x)) < infinity)
}
