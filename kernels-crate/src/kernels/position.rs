//! The arithmetic of positions along an axis, and of row-major indices.
//!
//! A position is a `u64` that wraps, so that one before the start of an axis is past its end too.

use crate::device::words::mul_high;
use crate::scalar::{Integer, cast, select, wrapping_add, wrapping_mul};

/// `base + count * stride`, wrapping: an address, an index or a position.
#[inline(always)]
pub fn advance<T: Integer>(base: T, count: T, stride: T) -> T {
    wrapping_add(base, wrapping_mul(count, stride))
}

/// The position on an axis of `len` that is nearest to this one.
#[inline(always)]
pub fn nearest(position: u64, len: u64) -> u64 {
    (position as i64).max(0).min(len.wrapping_sub(1) as i64) as u64
}

/// The position, mirrored at the end that it is past. It is at most `len` outside.
#[inline(always)]
pub fn reflected(position: u64, len: u64) -> u64 {
    let mirrored = select((position as i64) < 0, 0, len.wrapping_mul(2)).wrapping_add(!position);
    select(position < len, position, mirrored)
}

/// The position modulo `len`. It is at most `len` outside.
#[inline(always)]
pub fn wrapped(position: u64, len: u64) -> u64 {
    let back = select((position as i64) < 0, len, len.wrapping_neg());
    select(position < len, position, position.wrapping_add(back))
}

/// `index` over the [`Divisor`] that has this multiplier and shift.
#[inline(always)]
pub fn quotient<T: Integer>(index: T, multiplier: T, shift: u32) -> T {
    let (doubled, multiplier) = (cast(wrapping_add(index, index)), cast(multiplier));
    let high: T = match size_of::<T>() {
        8 => cast(mul_high(doubled, multiplier)),
        _ => cast(u64::wrapping_mul(doubled, multiplier) >> 32),
    };
    high.wrapping_shr(shift)
}

/// A length to divide by with one product (Granlund and Montgomery, 1994), because a 64-bit
/// division compiles to branches. `T` is `u32` or `u64`. Its top bit is clear in the length, and in
/// every index that is divided.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Divisor<T> {
    pub len: T,
    pub multiplier: T,
    pub shift: u32,
}

impl<T: Integer> Divisor<T> {
    /// `len` is not 0.
    pub fn new(len: T) -> Self {
        let wide: u64 = cast(len);
        let shift = wide.next_power_of_two().ilog2();
        let multiplier = (1u128 << (8 * size_of::<T>() as u32 - 1 + shift)).div_ceil(wide.into());
        Self { len, multiplier: cast(multiplier as u64), shift }
    }

    /// The quotient and the remainder.
    #[inline(always)]
    pub fn divide(self, index: T) -> (T, T) {
        let quotient = quotient(index, self.multiplier, self.shift);
        (quotient, index - quotient * self.len)
    }
}
