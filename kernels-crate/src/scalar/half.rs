//! Conversions to and from the two 16-bit real types, which are only stored.
//!
//! Narrowing gives one NaN, [`NAN_BITS`], so that stored bytes are the same on every device.

use half::{bf16, f16};

use super::{Number, cast, isnan, select};
use crate::device::convert::{narrow_to_f16, widen_f16};

const NAN_BITS: u16 = 0x7fff;

/// `f16` or `bf16`.
pub(super) trait Half: Copy {
    fn widened(self) -> f32;
    /// The nearest value, a tie going to the even one.
    fn nearest(x: f32) -> Self;
}

impl Half for f16 {
    #[inline(always)]
    fn widened(self) -> f32 {
        widen_f16(self.to_bits().into())
    }

    #[inline(always)]
    fn nearest(x: f32) -> Self {
        Self::from_bits(narrow_to_f16(x) as u16)
    }
}

/// The oldest supported GPU has no instruction for these, and `half` branches on NaN.
impl Half for bf16 {
    #[inline(always)]
    fn widened(self) -> f32 {
        f32::from_bits(u32::from(self.to_bits()) << 16)
    }

    #[inline(always)]
    fn nearest(x: f32) -> Self {
        let rounded = x.to_bits().wrapping_add(0x7fff + (x.to_bits() >> 16 & 1));
        Self::from_bits((select(isnan(x), u32::from(NAN_BITS) << 16, rounded) >> 16) as u16)
    }
}

/// `x` as an `f32` whose last bit is set if anything was lost. Rounding that to a [`Half`] gives
/// what rounding `x` itself would.
#[inline(always)]
pub(super) fn rounded_to_odd<T: Number>(x: T) -> f32 {
    if size_of::<T>() <= 2 || size_of::<T>() == 4 && T::DTYPE.is_real() {
        return cast(x);
    }
    let mut wide: f64 = cast(x);
    if size_of::<T>() == 8 && T::DTYPE.is_integer() {
        // The bits that an `f64` might lose are gathered in one that it keeps.
        const LOST: u64 = (1 << 11) - 1;
        let bits: u64 = cast(x);
        let gathered = (bits | ((bits & LOST) + LOST)) & !LOST;
        wide = select(super::abs(wide) < (1u64 << 53) as f64, wide, cast(cast::<u64, T>(gathered)));
    }
    let narrow: f32 = cast(wide);
    let back: f64 = cast(narrow);
    let truncated = narrow.to_bits().wrapping_sub(u32::from(super::abs(back) > super::abs(wide)));
    f32::from_bits(truncated | u32::from(back != wide))
}
