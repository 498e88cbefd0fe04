//! The types that formulas compute in.

use nalgebra::Complex;

use super::{Element, Real};

/// What has `+`, `-`, `*`, `/` and a magnitude in a formula: an [`Integer`](super::Integer) or a
/// [`Field`](super::Field).
#[diagnostic::on_unimplemented(
    message = "formulas do no arithmetic in `{Self}`",
    note = "conditions, `f16` and `bf16` need a cast first, such as `.cast::<f32>()`"
)]
pub trait Arithmetic: Element {
    /// The type of a magnitude: that of the parts of a complex type, and otherwise the type itself.
    type Magnitude: Element;
}

macro_rules! own_magnitudes {
    ($($type:ty)*) => {$(
        impl Arithmetic for $type {
            type Magnitude = Self;
        }
    )*};
}
own_magnitudes!(u8 i8 u16 i16 u32 i32 u64 i64 f32 f64);

impl<T: Real> Arithmetic for Complex<T> {
    type Magnitude = T;
}
