//! Comparisons, minima and maxima.

use super::floored::Floored;
use super::{Arithmetic, Number, select};
use crate::device::arithmetic;

/// An integer or a [`Real`](super::Real). Complex numbers have no order.
pub trait Ordered: Number + Arithmetic<Magnitude = Self> + PartialOrd + sealed::Ordered {}

mod sealed {
    pub trait Ordered: Copy + super::Floored {
        fn lesser(a: Self, b: Self) -> Self;
        fn greater(a: Self, b: Self) -> Self;
        /// `result`, or NaN where `a` or `b` is.
        fn keeping_nan(result: Self, a: Self, b: Self) -> Self;
    }
}

macro_rules! ordered {
    ($type:ty, $lesser:path, $greater:path, $keeping_nan:expr) => {
        impl Ordered for $type {}

        impl sealed::Ordered for $type {
            #[inline(always)]
            fn lesser(a: Self, b: Self) -> Self {
                $lesser(a, b)
            }
            #[inline(always)]
            fn greater(a: Self, b: Self) -> Self {
                $greater(a, b)
            }
            #[inline(always)]
            fn keeping_nan(result: Self, a: Self, b: Self) -> Self {
                $keeping_nan(result, a, b)
            }
        }
    };
    (integers: $($type:ty)*) => {$(
        ordered!($type, Ord::min, Ord::max, |result, _, _| result);
    )*};
    (real: $type:ident, $lesser:ident, $greater:ident) => {
        ordered!($type, arithmetic::$lesser, arithmetic::$greater, |result, a: $type, b: $type| {
            select(a.is_nan() | b.is_nan(), $type::NAN, result)
        });
    };
}
ordered!(integers: u8 i8 u16 i16 u32 i32 u64 i64);
ordered!(real: f32, nanmin_f32, nanmax_f32);
ordered!(real: f64, nanmin_f64, nanmax_f64);

/// `a < b`.
#[inline(always)]
pub fn lt<T: Ordered>(a: T, b: T) -> bool {
    a < b
}

/// `a <= b`.
#[inline(always)]
pub fn le<T: Ordered>(a: T, b: T) -> bool {
    a <= b
}

/// `a > b`.
#[inline(always)]
pub fn gt<T: Ordered>(a: T, b: T) -> bool {
    a > b
}

/// `a >= b`.
#[inline(always)]
pub fn ge<T: Ordered>(a: T, b: T) -> bool {
    a >= b
}

/// The lesser, or NaN where either is. -0 is below +0.
#[inline(always)]
pub fn min<T: Ordered>(a: T, b: T) -> T {
    T::keeping_nan(nanmin(a, b), a, b)
}

/// The greater, or NaN where either is. -0 is below +0.
#[inline(always)]
pub fn max<T: Ordered>(a: T, b: T) -> T {
    T::keeping_nan(nanmax(a, b), a, b)
}

/// The lesser, or the other where one is NaN. -0 is below +0.
#[inline(always)]
pub fn nanmin<T: Ordered>(a: T, b: T) -> T {
    T::lesser(a, b)
}

/// The greater, or the other where one is NaN. -0 is below +0.
#[inline(always)]
pub fn nanmax<T: Ordered>(a: T, b: T) -> T {
    T::greater(a, b)
}

/// `min(max(x, lo), hi)`: NaN where any of the three is, and `hi` where `lo > hi`.
#[inline(always)]
pub fn clamp<T: Ordered>(x: T, lo: T, hi: T) -> T {
    min(max(x, lo), hi)
}
