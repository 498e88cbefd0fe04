//! The form in which every conversion leaves its characters.

use super::words::{Words, lone_byte, mask_from, repeated};
use crate::device::words::blend;
use crate::scalar::select;

/// A conversion in two steps, so that packing can find where a text goes before it makes it.
pub trait Spell: Copy {
    /// Room for the longest text and one byte more.
    type Words: Words;
    /// What the first step leaves for the second.
    type Draft: Copy;
    /// Whether any text starts with a minus sign.
    const SIGNED: bool;

    /// The first step, and the length of the text with its sign.
    fn draft(self) -> (Self::Draft, u32);

    /// The second step.
    fn spell(draft: Self::Draft, len: u32) -> Spelling<Self::Words>;
}

/// A text that ends just before the last byte of `words`, since digits come out aligned to the
/// right. That last byte is zero, and is room for a delimiter. What lies before the text is junk,
/// and so is the place of its minus sign.
#[derive(Clone, Copy)]
pub struct Spelling<W> {
    pub words: W,
    /// The number of characters, with the sign.
    pub len: u32,
    pub negative: bool,
}

impl<W: Words> Spelling<W> {
    #[inline(always)]
    pub fn of<T: Spell<Words = W>>(x: T) -> Self {
        let (draft, len) = x.draft();
        T::spell(draft, len)
    }

    /// The words with the minus sign in its place.
    #[inline(always)]
    pub fn signed(self) -> W {
        let position = select(self.negative, W::LAST - self.len, W::LAST + 1);
        self.words.map_words(|i, word| blend(lone_byte(0xFF, position, i), repeated(b'-'), word))
    }

    /// The text from the first byte on, with zeros after it.
    #[inline(always)]
    pub fn left_aligned(self) -> W {
        let words = self.words.toward_start(W::LAST - self.len);
        let sign = 0xFF * u32::from(self.negative);
        words.map_words(|i, word| if i == 0 { blend(sign, repeated(b'-'), word) } else { word })
    }
}

/// `words` with `fill` in place of all before their last `len` characters.
#[inline(always)]
pub fn filled<W: Words>(words: W, len: u32, fill: u8) -> W {
    words.map_words(|i, word| blend(mask_from(W::LAST - len, i), word, repeated(fill)))
}
