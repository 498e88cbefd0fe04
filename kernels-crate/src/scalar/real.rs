//! The two real types, behind one trait.

use core::ops::Neg;

use num_traits::NumAssign;

use super::{Integer, Ordered};
use crate::device::arithmetic;

/// `f32` or `f64`. Its operators are IEEE 754's, and are never fused or reassociated.
pub trait Real: Ordered + NumAssign + Neg<Output = Self> + sealed::Real {
    /// The unsigned integer of the same size.
    type Bits: Integer;

    /// The nearest value to `x`.
    fn from_f64(x: f64) -> Self;
}

mod sealed {
    pub trait Real: Copy {
        fn fused(a: Self, b: Self, c: Self) -> Self;
    }
}

macro_rules! real {
    ($type:ident, $bits:ident, $fma:ident) => {
        impl Real for $type {
            type Bits = $bits;

            #[inline(always)]
            fn from_f64(x: f64) -> Self {
                x as Self
            }
        }

        impl sealed::Real for $type {
            #[inline(always)]
            fn fused(a: Self, b: Self, c: Self) -> Self {
                arithmetic::$fma(a, b, c)
            }
        }
    };
}
real!(f32, u32, fma_f32);
real!(f64, u64, fma_f64);

/// `a * b + c`, rounded once.
#[inline(always)]
pub fn fma<T: Real>(a: T, b: T, c: T) -> T {
    T::fused(a, b, c)
}
