//! Values as unsigned integers of the same order.

use num_traits::PrimInt;

use crate::scalar::{Integer, Real};

/// An unsigned integer that stands for a value, and is ordered as the values are.
pub trait Key: Integer + Into<u64> {
    const LEAST: Self;
    const GREATEST: Self;
}

impl Key for u32 {
    const LEAST: Self = 0;
    const GREATEST: Self = Self::MAX;
}

impl Key for u64 {
    const LEAST: Self = 0;
    const GREATEST: Self = Self::MAX;
}

/// The key of a real number. -0 is below +0, and NaN lies outside the infinities.
#[inline(always)]
pub fn order_key<T: Real>(x: T) -> T::Bits {
    x.to_bits() ^ flipped_bits::<T>(x.to_bits())
}

/// The real number that has this key.
#[inline(always)]
pub fn from_order_key<T: Real>(key: T::Bits) -> T {
    T::from_bits(key ^ flipped_bits::<T>(!key))
}

/// The sign bit, or all bits where `signed` has its sign set.
#[inline(always)]
fn flipped_bits<T: Real>(signed: T::Bits) -> T::Bits {
    signed.signed_shr(8 * size_of::<T>() as u32 - 1) | (-T::ZERO).to_bits()
}
