//! Laying out a float's shortest digits: `12340.0`, `12.34`, `0.001234`, `1.234e33` or `1e-30`.
//!
//! All of these are one recipe. Slide the digits, which have zeros on both sides, until the last
//! one to be shown is in its place. Open a gap for the point. Write any exponent over the zeros
//! at the end.

use core::ops::RangeInclusive;

use super::digits::{count_32, count_64, divide, eight, nine, three};
use super::shortest::{shortest_32, shortest_64};
use super::spelling::{Spell, Spelling};
use super::words::{Words, lone_byte, mask_from, repeated};
use crate::device::words::{funnel_right, leading_zeros_64};
use crate::scalar::select;

/// The zeros that follow the digits before they slide, not counting the spare last byte.
const TRAILING_ROOM: i32 = 7;

/// Where a float's digits and point go.
#[derive(Clone, Copy)]
pub struct Layout<W> {
    /// The digits as values from 0 to 9, and then two words of zeros.
    digits: W,
    slide: u32,
    /// The point's position. Without a point it is 0, which is before any text.
    point: u32,
    /// The exponent of scientific notation, or 0 for none: 1e0 prints as `1.0`.
    exponent: i32,
    class: Class,
}

#[derive(Clone, Copy)]
struct Class {
    negative: bool,
    finite: bool,
    nan: bool,
}

/// A number as `digits * 10^exponent`.
struct Digits<W> {
    digits: W,
    count: u32,
    trailing_zeros: u32,
    exponent: i32,
}

/// The number of characters in an exponent such as `e-12`.
#[inline(always)]
fn exponent_len(exponent: i32) -> u32 {
    let size = exponent.unsigned_abs();
    let digits = u32::from(size > 0) + u32::from(size > 9) + u32::from(size > 99);
    digits + u32::from(exponent != 0) + u32::from(exponent < 0)
}

/// The layout and the length. A number whose first digit is worth a power of ten in `plain` is
/// written without an exponent.
#[inline(always)]
fn lay_out<W: Words>(
    number: Digits<W>,
    class: Class,
    plain: RangeInclusive<i32>,
) -> (Layout<W>, u32) {
    let (count, zeros) = (number.count as i32, number.trailing_zeros as i32);
    let leading = number.exponent + count - 1;
    let is_plain = (*plain.start() <= leading) & (leading <= *plain.end());
    let exponent = select(is_plain, 0, leading);
    let exponent_len = exponent_len(exponent) as i32;

    // Plain notation keeps one digit after the point, and adds zeros to reach it.
    let dropped = select(is_plain, zeros.min(-number.exponent - 1), zeros);
    let fraction_len = select(is_plain, -number.exponent, count - 1) - dropped;
    let whole_len = select(is_plain, leading.max(0), 0) + 1;
    let has_point = fraction_len > 0;
    let after_point = fraction_len + exponent_len;

    let slide = (TRAILING_ROOM + dropped - exponent_len) as u32 % 32;
    let point = select(has_point, W::LAST as i32 - 1 - after_point, 0) as u32 % 32;
    let len = select(class.finite, whole_len + i32::from(has_point) + after_point, 3) as u32;
    let layout = Layout { digits: number.digits, slide, point, exponent, class };
    (layout, len + u32::from(class.negative))
}

/// The last two words of a text that ends with this exponent, as differences from `0` characters.
#[inline(always)]
fn exponent_words(exponent: i32) -> [u32; 2] {
    let marker = u32::from(b'e' ^ b'0') | select(exponent < 0, u32::from(b'-' ^ b'0') << 8, 0);
    let marker = u64::from(select(exponent != 0, marker, 0)) << (56 - 8 * exponent_len(exponent));
    [marker as u32, (marker >> 32) as u32 | three(exponent.unsigned_abs())]
}

/// `most_zeros` is how many of the digits can be trailing zeros.
#[inline(always)]
fn spell<W: Words>(layout: Layout<W>, len: u32, most_zeros: u32) -> Spelling<W> {
    let Layout { point, class, .. } = layout;
    let digits = layout.digits.toward_end(layout.slide, TRAILING_ROOM as u32 + most_zeros);
    let whole = digits.map_words(|i, word| word & !mask_from(point + 1, i));
    let exponent = exponent_words(layout.exponent);
    let name = select(class.nan, u32::from_le_bytes(*b"NaN\0"), u32::from_le_bytes(*b"inf\0"));
    let words = W::from_fn(
        #[inline(always)]
        |i| {
            let fraction = digits.word(i) ^ whole.word(i);
            let moved = funnel_right(whole.word(i), whole.word(i + 1), 8);
            let marks = lone_byte(b'.' ^ b'0', point, i) | exponent.word_before(i + 2, W::LEN);
            let word = (moved | fraction | marks) ^ repeated(b'0');
            if i + 1 < W::LEN { word } else { select(class.finite, word & 0x00FF_FFFF, name) }
        },
    );
    Spelling { words, len, negative: class.negative }
}

/// The number of zeros that eight digits end with.
#[inline(always)]
fn trailing_zeros(high: u32, low: u32) -> u32 {
    leading_zeros_64(u64::from(high) | u64::from(low) << 32) / 8
}

#[inline(always)]
fn digits_32(significand: u32, exponent: i32) -> Digits<[u32; 5]> {
    let [a, b, c] = nine(significand);
    let (count, trailing_zeros) = (count_32(significand), trailing_zeros(b, c));
    Digits { digits: [a, b, c, 0, 0], count, trailing_zeros, exponent }
}

#[inline(always)]
fn digits_64(significand: u64, exponent: i32) -> Digits<[u32; 7]> {
    let (high, low) = divide::<100_000_000>(significand);
    let ([a, b, c], [d, e]) = (nine(high as u32), eight(low));
    let trailing_zeros = trailing_zeros(d, e) + select(low == 0, trailing_zeros(b, c), 0);
    Digits { digits: [a, b, c, d, e, 0, 0], count: count_64(significand), trailing_zeros, exponent }
}

macro_rules! floats {
    ($($type:ty: $words:literal words, $shortest:ident, $digits:ident, plain $plain:expr;)*) => {$(
        impl Spell for $type {
            type Words = [u32; $words];
            type Draft = Layout<Self::Words>;
            const SIGNED: bool = true;

            #[inline(always)]
            fn draft(self) -> (Self::Draft, u32) {
                let nan = self.is_nan();
                let class = Class { negative: self.is_sign_negative() & !nan, finite: self.is_finite(), nan };
                let (significand, exponent) = $shortest(self);
                let zero = self == 0.0;
                lay_out($digits(select(zero, 0, significand), select(zero, -1, exponent)), class, $plain)
            }

            #[inline(always)]
            fn spell(layout: Self::Draft, len: u32) -> Spelling<Self::Words> {
                spell(layout, len, 4 * ($words - 3))
            }
        }
    )*};
}
floats! {
    f32: 5 words, shortest_32, digits_32, plain -6..=12;
    f64: 7 words, shortest_64, digits_64, plain -5..=15;
}
