//! The small value that a conversion gives.

use core::ffi::CStr;
use core::fmt::{self, Debug, Display};
use core::hash::Hash;
use core::ops::Deref;
use core::{slice, str};

use super::spelling::{Spelling, filled};
use super::words::Words;
use crate::device::unrolled;
use crate::scalar::select;

/// The storage of a [`Text`]: an array of bytes.
pub trait Characters: sealed::Array + AsRef<[u8]> + Copy + Eq + Hash + Send + Sync {}

mod sealed {
    pub trait Array {
        fn from_fn(byte: impl FnMut(usize) -> u8) -> Self;
    }
}

impl<const N: usize> Characters for [u8; N] {}

impl<const N: usize> sealed::Array for [u8; N] {
    #[inline(always)]
    fn from_fn(byte: impl FnMut(usize) -> u8) -> Self {
        unrolled(byte)
    }
}

/// The ASCII characters of one number, and their count. It dereferences to `str`.
///
/// In a kernel, [`to_array`](Self::to_array) and [`len`](Self::len) keep it in registers. A view
/// that is indexed by a variable moves it to local memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct Text<C> {
    /// `len` characters, none of them NUL, and then NULs.
    characters: C,
    /// Closes a text that fills `characters`.
    nul: u8,
    len: u8,
}

impl<C: Characters> Text<C> {
    #[inline(always)]
    pub(super) fn from_start<W: Words>(spelling: Spelling<W>) -> Self {
        let words = spelling.left_aligned();
        let characters = C::from_fn(|position| words.byte(position));
        Self { characters, nul: 0, len: spelling.len as u8 }
    }

    /// The number of characters.
    #[inline(always)]
    #[allow(clippy::len_without_is_empty, reason = "a number's text is never empty")]
    pub fn len(&self) -> usize {
        self.len.into()
    }

    /// The characters, and then NULs to the end of the array.
    #[inline(always)]
    pub fn to_array(self) -> C {
        self.characters
    }

    /// The characters.
    #[inline(always)]
    pub fn as_bytes(&self) -> &[u8] {
        // SAFETY: no text is longer than its array.
        unsafe { self.characters.as_ref().get_unchecked(..self.len()) }
    }

    /// The characters.
    #[inline(always)]
    pub fn as_str(&self) -> &str {
        // SAFETY: they are ASCII.
        unsafe { str::from_utf8_unchecked(self.as_bytes()) }
    }

    /// The characters with a closing NUL, as `printf` wants them.
    #[inline(always)]
    pub fn as_c_str(&self) -> &CStr {
        // SAFETY: the fields are bytes in order, so the characters are followed by a NUL in the
        // array or by `nul`. None of them is NUL.
        unsafe {
            let bytes = slice::from_raw_parts((&raw const *self).cast(), self.len() + 1);
            CStr::from_bytes_with_nul_unchecked(bytes)
        }
    }
}

impl<const WIDTH: usize> Text<[u8; WIDTH]> {
    #[inline(always)]
    pub(super) fn space_padded<W: Words>(spelling: Spelling<W>) -> Option<Self> {
        let characters = Self::last_characters(spelling.signed(), spelling.len, b' ');
        Self::if_wide_enough(characters, spelling.len)
    }

    #[inline(always)]
    pub(super) fn zero_padded<W: Words>(spelling: Spelling<W>) -> Option<Self> {
        let Spelling { words, len, negative } = spelling;
        let mut characters = Self::last_characters(words, len - u32::from(negative), b'0');
        characters[0] = select(negative, b'-', characters[0]);
        Self::if_wide_enough(characters, len)
    }

    #[inline(always)]
    fn last_characters<W: Words>(words: W, len: u32, fill: u8) -> [u8; WIDTH] {
        const { assert!(WIDTH > 0, "no number fits a width of 0") };
        let words = filled(words, len, fill);
        unrolled(|index| {
            let position = (W::LAST as usize + index).checked_sub(WIDTH);
            position.map_or(fill, |position| words.byte(position))
        })
    }

    #[inline(always)]
    fn if_wide_enough(characters: [u8; WIDTH], len: u32) -> Option<Self> {
        // Only the tag is chosen. With `then_some`, libNVVM moves the digits behind a branch.
        let mut text = Some(Self { characters, nul: 0, len: WIDTH as u8 });
        if len as usize > WIDTH {
            text = None;
        }
        text
    }
}

impl<C: Characters> Deref for Text<C> {
    type Target = str;

    #[inline(always)]
    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl<C: Characters> AsRef<[u8]> for Text<C> {
    #[inline(always)]
    fn as_ref(&self) -> &[u8] {
        self.as_bytes()
    }
}

impl<C: Characters> Display for Text<C> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self.as_str(), formatter)
    }
}

impl<C: Characters> Debug for Text<C> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        Debug::fmt(self.as_str(), formatter)
    }
}
