//! Arithmetic that gives zero where IEEE 754 gives an infinity or NaN.

use core::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use super::field::from_real;
use super::math::division::{div_is_ordinary, div_short, recip_is_ordinary, recip_short};
use super::{Field, Real, abs, add, div, eq, isnan, ln, nanmax, nanmin, select, sqrt, sub};

#[inline(always)]
fn one<T: Field>() -> T {
    from_real(Real::ONE)
}

/// A GPU divides by zero in a slow subroutine, so a divisor that counts as zero never reaches it.
#[inline(always)]
fn div_unless<T: Field>(is_zero: bool, a: T, b: T) -> T {
    select(is_zero, T::default(), div(a, select(is_zero, one(), b)))
}

/// Whether `x` is zero or `|x| <= eps`.
#[inline(always)]
fn is_within<T: Field>(x: T, eps: T::Part) -> bool {
    abs(x) <= nanmax(eps, Real::ZERO)
}

/// +0 where `b` is +0 or -0, whatever `a` is, and otherwise exactly `a / b`.
#[inline(always)]
pub fn div_or_zero<T: Field>(a: T, b: T) -> T {
    div_unless(eq(b, T::default()), a, b)
}

/// +0 where `b` is zero or `|b| <= eps`, and otherwise exactly `a / b`.
#[inline(always)]
pub fn div_or_zero_within<T: Field>(a: T, b: T, eps: T::Part) -> T {
    div_unless(is_within(b, eps), a, b)
}

/// +0 where `x` is +0 or -0, and otherwise exactly `1 / x`.
#[inline(always)]
pub fn recip_or_zero<T: Field>(x: T) -> T {
    div_or_zero(one(), x)
}

/// +0 where `x` is zero or `|x| <= eps`, and otherwise exactly `1 / x`.
#[inline(always)]
pub fn recip_or_zero_within<T: Field>(x: T, eps: T::Part) -> T {
    div_or_zero_within(one(), x, eps)
}

/// +0 where the product is NaN, as with a NaN factor or 0 × ∞, and otherwise exactly `a * b`.
#[inline(always)]
pub fn mul_or_zero<T: Field>(a: T, b: T) -> T {
    let product = a * b;
    select(isnan(product), T::default(), product)
}

/// +0 where `x` is +0 or -0, and otherwise exactly `1 / sqrt(x)`.
#[inline(always)]
pub fn rsqrt_or_zero<T: Real>(x: T) -> T {
    let is_zero = x == T::ZERO;
    select(is_zero, T::ZERO, T::ONE / sqrt(select(is_zero, T::ONE, x)))
}

/// [`div_or_zero`], where the division is ordinary.
#[inline(always)]
pub fn div_or_zero_short<T: Real>(a: T, b: T) -> T {
    select(b == T::ZERO, T::ZERO, div_short(a, b))
}

/// [`div_or_zero_within`], where [`div_or_zero_within_is_ordinary`].
#[inline(always)]
pub fn div_or_zero_within_short<T: Real>(a: T, b: T, eps: T) -> T {
    select(is_within(b, eps), T::ZERO, div_short(a, b))
}

/// Holds where the division is ordinary.
#[inline(always)]
pub fn div_or_zero_within_is_ordinary<T: Real>(a: T, b: T, _eps: T) -> bool {
    div_is_ordinary(a, b)
}

/// [`recip_or_zero`], where the reciprocal is ordinary.
#[inline(always)]
pub fn recip_or_zero_short<T: Real>(x: T) -> T {
    select(x == T::ZERO, T::ZERO, recip_short(x))
}

/// [`recip_or_zero_within`], where [`recip_or_zero_within_is_ordinary`].
#[inline(always)]
pub fn recip_or_zero_within_short<T: Real>(x: T, eps: T) -> T {
    select(is_within(x, eps), T::ZERO, recip_short(x))
}

/// Holds where the reciprocal is ordinary.
#[inline(always)]
pub fn recip_or_zero_within_is_ordinary<T: Real>(x: T, _eps: T) -> bool {
    recip_is_ordinary(x)
}

/// +0 where `x` is zero and `y` is not NaN, and otherwise `x * ln(y)`.
#[inline(always)]
pub fn xlogy<T: Real>(x: T, y: T) -> T {
    select((x == T::ZERO) & !isnan(y), T::ZERO, x * ln(y))
}

/// +0 for NaN, the nearest finite value for an infinity, and otherwise `x`.
#[inline(always)]
pub fn nan_to_num<T: Real>(x: T) -> T {
    select(isnan(x), T::ZERO, nanmin(nanmax(x, -T::MAX), T::MAX))
}

/// A number whose `/` is [`div_or_zero`] and whose `*` is [`mul_or_zero`].
///
/// The right operand may be a plain number.
///
/// ```
/// use selp_kernels::scalar::{Real, ZeroSafe};
///
/// fn pull<T: Real>(mass: T, distance: T) -> T {
///     (ZeroSafe(mass) / distance / distance).0
/// }
///
/// assert_eq!(pull(8.0, 2.0), 2.0);
/// assert_eq!(pull(8.0, 0.0), 0.0);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
#[repr(transparent)]
pub struct ZeroSafe<T>(pub T);

impl<T: Field> From<T> for ZeroSafe<T> {
    #[inline(always)]
    fn from(x: T) -> Self {
        Self(x)
    }
}

impl<T: Field> Neg for ZeroSafe<T> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self(-self.0)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident, $assign_trait:ident $assign:ident = $function:ident;)*) => {$(
        impl<T: Field, Right: Into<Self>> $trait<Right> for ZeroSafe<T> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, right: Right) -> Self {
                Self($function(self.0, right.into().0))
            }
        }

        impl<T: Field, Right: Into<Self>> $assign_trait<Right> for ZeroSafe<T> {
            #[inline(always)]
            fn $assign(&mut self, right: Right) {
                *self = self.$method(right);
            }
        }
    )*};
}
operators! {
    Add add, AddAssign add_assign = add;
    Sub sub, SubAssign sub_assign = sub;
    Mul mul, MulAssign mul_assign = mul_or_zero;
    Div div, DivAssign div_assign = div_or_zero;
}
