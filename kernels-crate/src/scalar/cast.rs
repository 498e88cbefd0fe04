//! Conversions between the types that are not complex.

use ::half::{bf16, f16};

use super::Element;
use super::half::{Half, rounded_to_odd};

/// A condition, an integer, a [`Real`](super::Real), an `f16` or a `bf16`: what [`cast`] converts.
pub trait Number: Element + sealed::Number {}

macro_rules! numbers {
    ($($type:ident $from:ident),*) => {
        mod sealed {
            pub trait Number: Copy {
                fn convert<U: Number>(self) -> U;
                $(fn $from(x: $type) -> Self;)*
            }
        }

        impl Number for bool {}

        impl sealed::Number for bool {
            #[inline(always)]
            fn convert<U: sealed::Number>(self) -> U {
                U::cast_from_u8(self.into())
            }
            $(#[inline(always)]
            fn $from(x: $type) -> Self {
                x != 0 as $type
            })*
        }

        numbers!(@half f16 [$($type $from),*]);
        numbers!(@half bf16 [$($type $from),*]);
        numbers!(@each [$($type $from),*] $($type $from),*);
    };
    (@half $half:ident [$($type:ident $from:ident),*]) => {
        impl Number for $half {}

        impl sealed::Number for $half {
            #[inline(always)]
            fn convert<U: sealed::Number>(self) -> U {
                U::cast_from_f32(self.widened())
            }
            $(#[inline(always)]
            fn $from(x: $type) -> Self {
                Self::nearest(rounded_to_odd(x))
            })*
        }
    };
    (@each $sources:tt $($type:ident $from:ident),*) => {$(
        impl Number for $type {}

        impl sealed::Number for $type {
            #[inline(always)]
            fn convert<U: sealed::Number>(self) -> U {
                U::$from(self)
            }
            numbers!(@from $sources);
        }
    )*};
    (@from [$($type:ident $from:ident),*]) => {$(
        #[inline(always)]
        fn $from(x: $type) -> Self {
            crate::device::convert::As::convert_as(x)
        }
    )*};
}
numbers!(
    u8 cast_from_u8, i8 cast_from_i8, u16 cast_from_u16, i16 cast_from_i16,
    u32 cast_from_u32, i32 cast_from_i32, u64 cast_from_u64, i64 cast_from_i64,
    f32 cast_from_f32, f64 cast_from_f64
);

/// Rust's `x as U`: between integers it wraps; from a real to an integer it truncates and
/// saturates, and NaN gives 0. A condition is 0 or 1, and is made by `x != 0`. An `f16` or a
/// `bf16` is the nearest one.
#[inline(always)]
pub fn cast<T: Number, U: Number>(x: T) -> U {
    x.convert()
}
