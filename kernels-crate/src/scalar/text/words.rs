//! A short string held in registers: byte `i` is byte `i % 4` of word `i / 4`, from the low end.

use crate::device::words::{funnel_left, funnel_right, shift_left};
use crate::device::{unroll, unrolled};
use crate::scalar::select;

/// A word with `byte` in all four places.
#[inline(always)]
pub const fn repeated(byte: u8) -> u32 {
    u32::from_ne_bytes([byte; 4])
}

/// Of word `index`, the mask of the string's bytes from `position` on.
#[inline(always)]
pub fn mask_from(position: u32, index: usize) -> u32 {
    shift_left(!0, (8 * position as i32 - 32 * index as i32).max(0) as u32)
}

/// Word `index` of a string that is zero but for `byte` at `position`.
#[inline(always)]
pub fn lone_byte(byte: u8, position: u32, index: usize) -> u32 {
    shift_left(byte.into(), (8 * position).wrapping_sub(32 * index as u32))
}

/// `[u32; N]` for `N` up to 8. Every index must be a constant once loops are unrolled.
pub trait Words: AsRef<[u32]> + Copy + Default + Send + Sync {
    /// The number of words.
    const LEN: usize;
    /// The position of the last byte.
    const LAST: u32 = 4 * Self::LEN as u32 - 1;

    /// The string whose words `word` gives.
    fn from_fn(word: impl FnMut(usize) -> u32) -> Self;

    /// Calls `step` with the index of each word.
    fn for_each_index(step: impl FnMut(usize));

    /// The word at `index`, or zero outside the string.
    fn word(self, index: usize) -> u32;

    /// The word `distance` before the one at `index`, or zero outside the string.
    #[inline(always)]
    fn word_before(self, index: usize, distance: usize) -> u32 {
        self.word(index.wrapping_sub(distance))
    }

    /// The byte at `position`, or zero outside the string.
    #[inline(always)]
    fn byte(self, position: usize) -> u8 {
        (self.word(position / 4) >> (position % 4 * 8)) as u8
    }

    /// The string with each word changed by `change`, which is given the index too.
    #[inline(always)]
    fn map_words(self, change: impl Fn(usize, u32) -> u32) -> Self {
        Self::from_fn(
            #[inline(always)]
            |index| change(index, self.word(index)),
        )
    }

    /// The string moved `count` bytes towards its start, with zeros coming in. `count` is at most
    /// [`Self::LAST`].
    #[inline(always)]
    fn toward_start(mut self, count: u32) -> Self {
        unroll::<3>(|stage| {
            if 1 << stage < Self::LEN {
                let moves = count & (4 << stage) != 0;
                self = self.map_words(|i, word| select(moves, self.word(i + (1 << stage)), word));
            }
        });
        self.map_words(|i, word| funnel_right(word, self.word(i + 1), 8 * count))
    }

    /// The string moved `count` bytes towards its end, with zeros coming in. `count` is at most
    /// the constant `limit`.
    #[inline(always)]
    fn toward_end(mut self, count: u32, limit: u32) -> Self {
        self = self.map_words(|i, word| funnel_left(self.word_before(i, 1), word, 8 * count));
        unroll::<3>(|stage| {
            if 4 << stage <= limit {
                let moves = count & (4 << stage) != 0;
                self =
                    self.map_words(|i, word| select(moves, self.word_before(i, 1 << stage), word));
            }
        });
        self
    }
}

impl<const N: usize> Words for [u32; N]
where
    Self: Default,
{
    const LEN: usize = N;

    #[inline(always)]
    fn from_fn(word: impl FnMut(usize) -> u32) -> Self {
        unrolled(word)
    }

    #[inline(always)]
    fn for_each_index(step: impl FnMut(usize)) {
        unroll::<N>(step);
    }

    #[inline(always)]
    fn word(self, index: usize) -> u32 {
        if index < N { self[index] } else { 0 }
    }
}
