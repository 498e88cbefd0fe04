//! What follows each value: which values end a row, and the delimiters.

use core::num::NonZeroU64;

use crate::device::words::{mul_high, shift_left};
use crate::scalar::select;

/// The rows of a table, prepared so that a thread finds its row ends without dividing.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Rows {
    columns: u64,
    first_column: u64,
    reciprocal: u64,
    /// A bit at every multiple of `columns`.
    period: u32,
}

impl Rows {
    /// Rows of `columns` values, where value 0 is in `first_column`.
    pub fn new(columns: NonZeroU64, first_column: u64) -> Self {
        let period = (0..32).filter(|&bit| bit % columns == 0).map(|bit| 1 << bit).sum();
        let (first_column, reciprocal) = (first_column % columns, u64::MAX / columns);
        Self { columns: columns.get(), first_column, reciprocal, period }
    }

    /// A word whose bit `k` is set where value `index + k` ends a row.
    #[inline(always)]
    pub fn ends_from(self, index: u64) -> u32 {
        let index = index + self.first_column;
        // The quotient is short by at most one.
        let column = index - mul_high(index, self.reciprocal) * self.columns;
        let column = column - select(column >= self.columns, self.columns, 0);
        shift_left(self.period, (self.columns - 1 - column).min(32) as u32)
    }
}

/// What follows a value: up to [`Delimiter::MAX_LEN`] bytes.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Delimiter {
    /// The bytes, aligned to the right.
    pub(super) words: [u32; 2],
    pub(super) len: u32,
}

impl Delimiter {
    /// The length of the longest delimiter.
    pub const MAX_LEN: usize = 8;
    /// No bytes at all.
    pub const NONE: Self = Self { words: [0; 2], len: 0 };

    /// The delimiter of these bytes, or `None` if there are too many.
    pub fn new(bytes: &[u8]) -> Option<Self> {
        let mut aligned = [0; Self::MAX_LEN];
        aligned[Self::MAX_LEN.checked_sub(bytes.len())?..].copy_from_slice(bytes);
        let bits = u64::from_le_bytes(aligned);
        Some(Self { words: [bits as u32, (bits >> 32) as u32], len: bytes.len() as u32 })
    }

    /// The delimiter of one byte.
    pub fn of_byte(byte: u8) -> Self {
        Self { words: [0, u32::from(byte) << 24], len: 1 }
    }

    /// The number of bytes.
    #[allow(clippy::len_without_is_empty, reason = "only its size matters")]
    pub fn len(self) -> usize {
        self.len as usize
    }

    /// The bytes, and then zeros.
    pub fn to_array(self) -> [u8; Self::MAX_LEN] {
        let bits = u64::from(self.words[0]) | u64::from(self.words[1]) << 32;
        bits.unbounded_shr(64 - 8 * self.len).to_le_bytes()
    }
}
