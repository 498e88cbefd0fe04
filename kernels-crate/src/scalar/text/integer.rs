//! Integers in decimal and hexadecimal.

use super::digits::{count_32, count_64, divide, eight, four, one, seven, three};
use super::spelling::{Spell, Spelling};
use super::words::{Words, repeated};
use crate::device::words::leading_zeros_64;
use crate::scalar::{Integer, cast};

/// Digits as characters. The last byte stays zero.
#[inline(always)]
fn characters<W: Words>(digits: W) -> W {
    digits.map_words(|i, word| word + (repeated(b'0') >> if i + 1 == W::LEN { 8 } else { 0 }))
}

#[inline(always)]
fn count_8(x: u8) -> u32 {
    // In each half of the word, a sum carries into the second byte from a power of ten on.
    let carries = (u32::from(x) * 0x0001_0001 + ((256 - 100) << 16 | (256 - 10))) & 0x0100_0100;
    (carries.wrapping_mul(0x0001_0001) + (1 << 24)) >> 24
}

#[inline(always)]
fn digits_16(x: u16) -> [u32; 2] {
    seven(x.into())
}

#[inline(always)]
fn digits_32(x: u32) -> [u32; 3] {
    let [middle, low] = seven(x % 10_000_000);
    [three(x / 10_000_000) << 8, middle, low]
}

#[inline(always)]
fn digits_64(x: u64) -> [u32; 6] {
    let (rest, last_seven) = divide::<10_000_000>(x);
    let (first_five, middle_eight) = divide::<100_000_000>(rest);
    let first_five = first_five as u32;
    let ([c, d], [e, f]) = (eight(middle_eight), seven(last_seven));
    [one(first_five / 10_000), four(first_five % 10_000), c, d, e, f]
}

macro_rules! integers {
    ($($type:ty: $words:literal words, $magnitude:expr, $count:expr, $digits:expr;)*) => {$(
        impl Spell for $type {
            type Words = [u32; $words];
            type Draft = Self;
            const SIGNED: bool = <$type>::MIN != 0;

            #[inline(always)]
            fn draft(self) -> (Self, u32) {
                (self, $count($magnitude(self).into()) + u32::from(self < Self::default()))
            }

            #[inline(always)]
            fn spell(x: Self, len: u32) -> Spelling<Self::Words> {
                let words = characters($digits($magnitude(x)));
                Spelling { words, len, negative: x < Self::default() }
            }
        }
    )*};
}
integers! {
    u8: 1 words, u8::from, count_8, |x: u8| [three(x.into())];
    i8: 2 words, i8::unsigned_abs, count_8, |x: u8| [0, three(x.into())];
    u16: 2 words, u16::from, count_32, digits_16;
    i16: 2 words, i16::unsigned_abs, count_32, digits_16;
    u32: 3 words, u32::from, count_32, digits_32;
    i32: 3 words, i32::unsigned_abs, count_32, digits_32;
    u64: 6 words, u64::from, count_64, digits_64;
    i64: 6 words, i64::unsigned_abs, count_64, digits_64;
}

/// The four hexadecimal characters of `x`.
#[inline(always)]
fn four_hex(x: u16) -> u32 {
    let x = u32::from(x);
    let bytes = (x >> 8 | x << 16) & 0x00FF_00FF;
    let digits = (bytes >> 4 | bytes << 8) & repeated(0x0F);
    let letters = (digits + repeated(6)) >> 4 & repeated(1);
    digits + repeated(b'0') + letters * u32::from(b'a' - b'0' - 10)
}

#[inline(always)]
pub fn spell_hex<T: Spell + Integer>(x: T) -> Spelling<T::Words> {
    let bits = cast::<T, u64>(x) & u64::MAX >> (64 - 8 * size_of::<T>());
    let words = T::Words::from_fn(|index| match T::Words::LEN - 1 - index {
        0 => four_hex(bits as u16) >> 8,
        from_end => four_hex(bits.unbounded_shr(16 * from_end as u32 - 4) as u16),
    });
    Spelling { words, len: (67 - leading_zeros_64(bits | 1)) / 4, negative: false }
}
