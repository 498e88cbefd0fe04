//! Pure functions of values. None branches on its operands, and each gives the same bits on CPU
//! and GPU, any NaN counting as NaN. Only the rules of [`gravity`] may differ in their last bits,
//! and only an [`ExactSum`] branches.
//!
//! ```
//! use selp_kernels::scalar::{Real, div_or_zero, ln, select};
//!
//! fn log_ratio<T: Real>(a: T, b: T) -> T {
//!     let ratio = div_or_zero(a, b);
//!     select(ratio > T::ZERO, ln(ratio), T::ZERO)
//! }
//!
//! assert_eq!(log_ratio(2.0f32, 1.0), core::f32::consts::LN_2);
//! assert_eq!(log_ratio(2.0f64, 0.0), 0.0);
//! ```

mod arithmetic;
pub mod bins;
mod bits;
mod cast;
mod conditional;
mod element;
mod exact_sum;
mod family;
mod field;
mod floored;
pub mod gravity;
mod half;
mod integer;
pub(crate) mod layout;
mod math;
mod order;
mod real;
pub mod sums;
pub mod text;
mod zero_safe;

pub use arithmetic::Arithmetic;
pub use bits::{Bitwise, Integer, and, not, or, shl, shr, xor};
pub use cast::{Number, cast};
pub use conditional::{Choose, Condition, If};
pub use element::{DType, Element, eq, ne, select};
pub use exact_sum::ExactSum;
#[doc(hidden)]
pub use family::InFamily;
pub use field::{
    Field, abs, add, arg, conj, div, exp, imag, isfinite, isinf, isnan, ln, mul, neg, real, sqrt,
    sub,
};
pub use floored::{floor_div, modulo};
pub use integer::{
    wrapping_abs, wrapping_add, wrapping_div, wrapping_mul, wrapping_neg, wrapping_rem,
    wrapping_sub,
};
#[doc(hidden)]
pub use math::short;
pub use math::{
    acos, asin, atan, atan2, cbrt, cos, cosh, exp2, expm1, hypot, ln_unscaled, log1p, log2, log10,
    pow, rem, sin, sinh, tan, tanh,
};
pub use math::{acosh, asinh, atanh, erf, erfc, nextafter, signbit};
pub use order::{Ordered, clamp, ge, gt, le, lt, max, min, nanmax, nanmin};
pub use real::{Real, ceil, complex, copysign, floor, fma, round, sign, trunc};
#[doc(hidden)]
pub use real::{minus_product, product_minus};
pub use zero_safe::{
    ZeroSafe, div_or_zero, div_or_zero_within, mul_or_zero, nan_to_num, recip_or_zero,
    recip_or_zero_within, rsqrt_or_zero, xlogy,
};
