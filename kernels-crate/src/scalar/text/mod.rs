//! Numbers as text, with no allocation, and no branch or loop that depends on the value.
//!
//! ```
//! use selp_kernels::scalar::text::{decimal, decimal_len, hex, zero_padded};
//!
//! assert_eq!(decimal(255u8).as_str(), "255");
//! assert_eq!(decimal(-1.5e-7f32).as_c_str(), c"-1.5e-7");
//! assert_eq!(decimal_len(i32::MIN), 11);
//! assert_eq!(hex(48879u32).as_bytes(), b"beef");
//! assert_eq!(zero_padded::<5>(-42).unwrap().as_str(), "-0042");
//! assert_eq!(zero_padded::<2>(100u8), None);
//! ```

mod digits;
mod float;
mod integer;
mod powers;
mod shortest;
pub(crate) mod spelling;
mod value;
pub(crate) mod words;

use spelling::{Spell, Spelling};
pub use value::{Characters, Text};

use super::{Element, Integer};

/// A number that has a decimal text: an integer of up to 64 bits, `f32` or `f64`.
pub trait Decimal: Element + Spell {
    /// The length of this type's longest text.
    const MAX_LEN: usize;
    /// `[u8; MAX_LEN]`.
    type Characters: Characters;
}

macro_rules! longest_texts {
    ($($type:ty = $len:literal),*) => {$(
        impl Decimal for $type {
            const MAX_LEN: usize = $len;
            type Characters = [u8; $len];
        }
    )*};
}
longest_texts!(u8 = 3, i8 = 4, u16 = 5, i16 = 6, u32 = 10, i32 = 11, u64 = 20, i64 = 20);
longest_texts!(f32 = 16, f64 = 24);

/// The decimal text of `x`.
///
/// An integer prints as `Display` prints it. A float prints as the shortest text that reads back
/// to it, byte for byte as the `ryu` crate does: `1.0`, `-0.0`, `0.3`, `1e30`, `inf` and `-inf`.
/// Every NaN prints as `NaN`.
#[inline(always)]
pub fn decimal<T: Decimal>(x: T) -> Text<T::Characters> {
    Text::from_start(Spelling::of(x))
}

/// The length of [`decimal`]'s text. For an integer this takes a few instructions. For a float it
/// takes about half as many as the text.
#[inline(always)]
pub fn decimal_len<T: Decimal>(x: T) -> usize {
    x.draft().1 as usize
}

/// The decimal text of `x` with spaces before it, as `{:>WIDTH}` gives, or `None` if it is longer
/// than `WIDTH`, which is at most 64.
#[inline(always)]
pub fn space_padded<const WIDTH: usize>(x: impl Decimal) -> Option<Text<[u8; WIDTH]>> {
    Text::space_padded(Spelling::of(x))
}

/// The decimal text of `x` with zeros after any sign, as `{:0WIDTH}` gives, or `None` if it is
/// longer than `WIDTH`, which is at most 64.
#[inline(always)]
pub fn zero_padded<const WIDTH: usize>(x: impl Decimal + Integer) -> Option<Text<[u8; WIDTH]>> {
    Text::zero_padded(Spelling::of(x))
}

/// The bits of `x` in lower-case hexadecimal, as `{:x}` gives: `-1i8` is `ff`.
#[inline(always)]
pub fn hex<T: Decimal + Integer>(x: T) -> Text<T::Characters> {
    Text::from_start(integer::spell_hex(x))
}

/// [`hex`] with zeros before it, or `None` if it is longer than `WIDTH`, which is at most 64.
#[inline(always)]
pub fn zero_padded_hex<const WIDTH: usize>(x: impl Decimal + Integer) -> Option<Text<[u8; WIDTH]>> {
    Text::zero_padded(integer::spell_hex(x))
}
