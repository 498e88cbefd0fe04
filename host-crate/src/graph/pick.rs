//! Where on an operand's axis an element of a view comes from.

/// What a [`neighbor`](crate::Indexing::neighbor) outside the array is. The last three are SciPy's
/// modes of those names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Edge {
    /// Nodata.
    #[default]
    Nodata,
    /// The nearest element: `a a | a b c | c c`.
    Nearest,
    /// The array mirrored at its end: `b a | a b c | c b`.
    Reflect,
    /// The array repeated: `b c | a b c | a b`.
    Wrap,
}

/// A position on an operand's axis, given the position on an `axis` of the result. That counts
/// from the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Pick {
    Fixed(usize),
    Same {
        axis: usize,
    },
    Stepped {
        axis: usize,
        start: isize,
        step: isize,
    },
    /// At most `len` further on an axis of `len`.
    Shifted {
        axis: usize,
        offset: isize,
        len: usize,
        edge: Edge,
    },
    /// The value of the `nth` computed position.
    Computed {
        nth: usize,
    },
}
