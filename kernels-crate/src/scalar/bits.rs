//! Logic on conditions, and exact operations on the bits of integers.

use core::ops::{BitAnd, BitOr, BitXor, Not};

use num_traits::{PrimInt, WrappingShl, WrappingShr};

use super::{DType, Number, Ordered, cast, select};
use crate::device::arithmetic;

/// A condition or an [`Integer`].
pub trait Bitwise:
    Number + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self> + Not<Output = Self>
{
}

/// An integer of 8 to 64 bits, signed or not.
pub trait Integer: Bitwise + Ordered + PrimInt + WrappingShl + WrappingShr {}

impl Bitwise for bool {}

macro_rules! integers {
    ($($type:ty)*) => {$(
        impl Bitwise for $type {}
        impl Integer for $type {}
    )*};
}
integers!(u8 i8 u16 i16 u32 i32 u64 i64);

/// `a & b`.
#[inline(always)]
pub fn and<T: Bitwise>(a: T, b: T) -> T {
    if const { matches!(T::DTYPE, DType::Bool) } {
        cast(arithmetic::both(cast(a), cast(b)))
    } else {
        a & b
    }
}

/// `a | b`.
#[inline(always)]
pub fn or<T: Bitwise>(a: T, b: T) -> T {
    if const { matches!(T::DTYPE, DType::Bool) } {
        cast(arithmetic::either(cast(a), cast(b)))
    } else {
        a | b
    }
}

/// `a ^ b`.
#[inline(always)]
pub fn xor<T: Bitwise>(a: T, b: T) -> T {
    a ^ b
}

/// `!x`.
#[inline(always)]
pub fn not<T: Bitwise>(x: T) -> T {
    !x
}

/// `x << count`, dropping the bits that leave the type. Any count is allowed.
#[inline(always)]
pub fn shl<T: Integer>(x: T, count: u32) -> T {
    select(count < 8 * size_of::<T>() as u32, x.wrapping_shl(count), T::zero())
}

/// `x >> count`, which keeps the sign. Any count is allowed.
#[inline(always)]
pub fn shr<T: Integer>(x: T, count: u32) -> T {
    let last = 8 * size_of::<T>() as u32 - 1;
    let emptied = x.wrapping_shr(last).wrapping_shr(1);
    select(count <= last, x.wrapping_shr(count), emptied)
}
