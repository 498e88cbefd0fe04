//! Short bodies: cheaper forms of operations, each of which is right on an ordinary domain.
//!
//! Wherever `NAME_is_ordinary` holds, `NAME_short` has the bits of `NAME`, any NaN counting as NaN.
//! Elsewhere it gives junk, and does not panic. Zeros and NaN are ordinary. A condition repeats
//! steps of its short body where that helps, because `ptxas` merges identical instructions.

pub use super::division::{div_is_ordinary, div_short, recip, recip_is_ordinary, recip_short};
pub use super::exponential::{exp_is_ordinary, exp_short, exp2_is_ordinary, exp2_short};
pub use super::inverse_trigonometric::{atan2_is_ordinary, atan2_short};
pub use super::logarithm::{ln_is_ordinary, log2_short, log10_short};
pub use super::power::{
    hypot_is_ordinary, hypot_short, pow_fraction_short, pow_is_ordinary, pow_short,
};
pub use super::quarter_turns::angle_is_ordinary;
pub use super::remainder::{rem_is_ordinary, rem_short};
pub use super::square_root::{rsqrt_or_zero_short, sqrt_is_ordinary, sqrt_short};
pub use super::trigonometric::{cos_short, sin_short, tan_short};
pub use crate::scalar::zero_safe::{
    div_or_zero_short, div_or_zero_within_is_ordinary, div_or_zero_within_short,
    recip_or_zero_short, recip_or_zero_within_is_ordinary, recip_or_zero_within_short,
};
