//! The type of each reduction's result, for each type of element.

use std::any::type_name;
use std::fmt::Debug;

use crate::error::fail;
use crate::scalar::InFamily;
use crate::{Any, Complex, Kind, Result, Value};

/// What has a sum: every element type, and [`Any`].
///
/// | elements | `Sum` | `Mean` |
/// |---|---|---|
/// | conditions and unsigned integers | `u64` | `f64` |
/// | signed integers | `i64` | `f64` |
/// | reals, `f16` and `bf16` | `f64` | `f64` |
/// | complex numbers | `Complex<f64>` | `Complex<f64>` |
/// | [`Any`] | [`Value`], which holds every integer sum | [`Value`] |
pub trait Summable: Kind {
    /// The type of a sum.
    type Sum: FromValue;
    /// The type of a mean.
    type Mean: FromValue;
}

/// What has an order: conditions, integers and reals, and [`Any`], for which a complex type is an
/// error at run time.
///
/// ```compile_fail,E0277
/// # use selp::{Complex, prelude::*};
/// fn least(z: &Array<Complex<f32>>) { let _ = z.min_value(); }
/// ```
pub trait Ranked: Summable {
    /// The type of a quantile: `f64`, or [`Value`] where that could not hold every element.
    type Quantile: FromValue;
}

/// The result types of a family of elements. Nothing outside the crate can name this or the next.
pub trait Sums {
    type Sum: FromValue;
    type Mean: FromValue;
}

pub trait Quantiles: Sums {
    type Quantile: FromValue;
}

impl<T: InFamily<Family: Sums>> Summable for T {
    type Sum = <T::Family as Sums>::Sum;
    type Mean = <T::Family as Sums>::Mean;
}

impl<T: InFamily<Family: Quantiles>> Ranked for T {
    type Quantile = <T::Family as Quantiles>::Quantile;
}

impl Summable for Any {
    type Sum = Value;
    type Mean = Value;
}

impl Ranked for Any {
    type Quantile = Value;
}

macro_rules! families {
    ($($family:ty => ($sum:ty, $mean:ty $(, $quantile:ty)?);)*) => {$(
        impl Sums for $family {
            type Sum = $sum;
            type Mean = $mean;
        }
        $(impl Quantiles for $family {
            type Quantile = $quantile;
        })?
    )*};
}
families! {
    u32 => (u64, f64, f64);
    i32 => (i64, f64, f64);
    u64 => (u64, f64, Value);
    i64 => (i64, f64, Value);
    f64 => (f64, f64, f64);
    Complex<f64> => (Complex<f64>, Complex<f64>);
}

/// A result's type. Nothing outside the crate can name this.
pub trait FromValue: Copy + Debug + PartialEq {
    fn from_value(value: Value) -> Result<Self>;
}

impl FromValue for Value {
    fn from_value(value: Value) -> Result<Self> {
        Ok(value)
    }
}

impl FromValue for Complex<f64> {
    fn from_value(value: Value) -> Result<Self> {
        Ok(value.to_complex())
    }
}

impl FromValue for f64 {
    fn from_value(value: Value) -> Result<Self> {
        Ok(value.to_complex().re)
    }
}

macro_rules! integer_sums {
    ($($type:ty)*) => {$(
        impl FromValue for $type {
            fn from_value(value: Value) -> Result<Self> {
                match value.whole().map(Self::try_from) {
                    Some(Ok(sum)) => Ok(sum),
                    _ => fail!(Overflow, "the sum is {value}, which {} cannot hold", type_name::<Self>()),
                }
            }
        }
    )*};
}
integer_sums!(u64 i64);

/// The types of the results of lazy reducers, which are expressions.
///
/// | elements | `Total` | `Average` |
/// |---|---|---|
/// | conditions and unsigned integers | `u64` | `f64` |
/// | signed integers | `i64` | `f64` |
/// | `f16` and `bf16` | `f32` | `f32` |
/// | reals, complex numbers and [`Any`] | the same | the same |
pub trait Reducible: Kind {
    /// That of a sum, and of a running sum.
    type Total: Kind;
    /// That of a mean, a variance, a deviation and a quantile.
    type Average: Kind;
}

macro_rules! reducible {
    ($($($type:ty),* => ($total:ty, $average:ty);)*) => {$($(
        impl Reducible for $type {
            type Total = $total;
            type Average = $average;
        }
    )*)*};
}
reducible! {
    bool, u8, u16, u32, u64 => (u64, f64);
    i8, i16, i32, i64 => (i64, f64);
    crate::f16, crate::bf16 => (f32, f32);
    f32, f64, Complex<f32>, Complex<f64>, Any => (Self, Self);
}
