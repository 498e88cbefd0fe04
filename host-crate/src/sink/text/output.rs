//! Where text goes, and how it is parted.

use std::num::NonZeroU64;

use selp_kernels::block::text::Delimiter;

/// How packed values are parted.
#[derive(Clone, Copy)]
pub(crate) struct Punctuation {
    pub separator: Delimiter,
    pub row_end: Delimiter,
    pub columns: NonZeroU64,
    /// Below `columns`.
    pub first_column: u64,
}

impl Punctuation {
    pub const NONE: Self = Self {
        separator: Delimiter::NONE,
        row_end: Delimiter::NONE,
        columns: NonZeroU64::MAX,
        first_column: 0,
    };

    #[cfg(feature = "cuda")]
    pub fn longest(&self) -> usize {
        self.separator.len().max(self.row_end.len())
    }
}

/// The device addresses that packing writes to. The default writes nothing, and so only measures.
#[derive(Clone, Copy, Default)]
pub(crate) struct Packed {
    pub text: u64,
    pub capacity: usize,
    /// An array with a place for each value, and one more.
    pub offsets: Option<u64>,
    /// An array with a bit for each value.
    pub validity: Option<u64>,
}

/// The device addresses of two arrays, with a slot and a length for each value.
#[derive(Clone, Copy)]
pub(crate) struct Slotted {
    pub text: u64,
    pub lens: u64,
    pub width: usize,
}
