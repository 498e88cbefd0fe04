//! Values that cross between compiled pieces, and the formula that the host pastes into a sink.

use core::hint::assert_unchecked;

use half::{bf16, f16};
use nalgebra::Complex;

use super::formula::{Effects, Formula, Spaced, SpacedFormula};
use crate::device::{marker, unroll, unrolled};

/// A value as a row of registers. A type of up to 32 bits has one 32-bit register, extended as
/// `as` would; a complex number has its two parts.
pub(crate) trait Registers: Copy {
    fn take() -> Self;
    fn give(self);
}

macro_rules! integers {
    ($take:ident, $give:ident, $word:ty: $($type:ty)*) => {$(
        impl Registers for $type {
            #[inline(always)]
            fn take() -> Self {
                let word = marker::$take();
                // SAFETY: `give` extended it. Knowing so spares a mask.
                unsafe { assert_unchecked(word as Self as $word == word) };
                word as Self
            }
            #[inline(always)]
            fn give(self) {
                marker::$give(self as $word);
            }
        }
    )*};
}
integers!(take_32, give_32, u32: u8 i8 u16 i16 u32 i32);
integers!(take_64, give_64, u64: u64 i64);

macro_rules! carried_as {
    ($($type:ty: $word:ty, $from_word:expr, $to_word:expr;)*) => {$(
        impl Registers for $type {
            #[inline(always)]
            fn take() -> Self {
                $from_word(<$word>::take())
            }
            #[inline(always)]
            fn give(self) {
                <$word>::give($to_word(self));
            }
        }
    )*};
}
carried_as! {
    bool: u32, |word| word != 0, u32::from;
    f16: u16, f16::from_bits, f16::to_bits;
    bf16: u16, bf16::from_bits, bf16::to_bits;
    f32: u32, f32::from_bits, f32::to_bits;
    f64: u64, f64::from_bits, f64::to_bits;
    Complex<f32>: [f32; 2], |[re, im]: [f32; 2]| Complex::new(re, im), |z: Self| [z.re, z.im];
    Complex<f64>: [f64; 2], |[re, im]: [f64; 2]| Complex::new(re, im), |z: Self| [z.re, z.im];
}

impl<T: Registers, const N: usize> Registers for [T; N] {
    #[inline(always)]
    fn take() -> Self {
        unrolled(
            #[inline(always)]
            |_| T::take(),
        )
    }
    #[inline(always)]
    fn give(self) {
        unroll::<N>(
            #[inline(always)]
            |index| self[index].give(),
        );
    }
}

macro_rules! tuples {
    ($(($($type:ident $index:tt),*))*) => {$(
        impl<$($type: Registers),*> Registers for ($($type,)*) {
            #[inline(always)]
            fn take() -> Self {
                ($($type::take(),)*)
            }
            #[inline(always)]
            fn give(self) {
                $(self.$index.give();)*
            }
        }
    )*};
}
tuples!(() (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));

/// The formula that the host pastes in at run time. `V` holds the plan's results, in order.
pub(crate) struct Pasted;

impl<V: Registers> Formula<V> for Pasted {
    #[inline(always)]
    unsafe fn lanes<const N: usize>(&self, first: u64) -> [V; N] {
        // SAFETY: the caller's contract.
        unsafe { marker::lanes(first) };
        Registers::take()
    }

    #[inline(always)]
    unsafe fn one(&self, index: u64) -> V {
        // SAFETY: the caller's contract.
        unsafe { marker::one(index) };
        V::take()
    }
}

impl Effects for Pasted {
    #[inline(always)]
    unsafe fn attempt(&self, first: u64) -> bool {
        // SAFETY: the caller's contract.
        unsafe { marker::attempt(first) };
        bool::take()
    }
}

impl<V: Registers> SpacedFormula<V> for Pasted {
    #[inline(always)]
    unsafe fn spaced<const N: usize>(&self, lanes: Spaced) -> [V; N] {
        (lanes.stride, lanes.first, lanes.step, lanes.last).give();
        // SAFETY: the caller's contract.
        unsafe { marker::spaced(lanes.base) };
        Registers::take()
    }
}
