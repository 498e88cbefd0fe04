//! Groups of types whose statistics have the same result types.

use half::{bf16, f16};
use nalgebra::Complex;

use super::{Element, Real};

/// Shared with the host crate. All reals have one impl, so that their results are known in generic
/// code, and for a literal whose precision is not yet inferred.
pub trait InFamily: Element {
    /// The type that stands for the group.
    type Family;
}

impl<T: Real> InFamily for T {
    type Family = f64;
}

impl<T: Real> InFamily for Complex<T> {
    type Family = Complex<f64>;
}

macro_rules! families {
    ($($family:ty: $($type:ty),*;)*) => {$($(
        impl InFamily for $type {
            type Family = $family;
        }
    )*)*};
}
families! {
    u32: bool, u8, u16, u32;
    i32: i8, i16, i32;
    u64: u64;
    i64: i64;
    f64: f16, bf16;
}
