//! Bin rules: which counter of a histogram a sample goes to.
//!
//! Every sample has a *slot*. With `n` bins, slot 0 is below the first edge, slots 1 to `n` are
//! the bins, `n + 1` is above them, and `n + 2` is NaN. So, NaN aside, a sample's slot is the
//! number of edges that it has reached.
//!
//! ```
//! use selp_kernels::scalar::bins::{BinRule, Edges, EvenIntegers};
//!
//! let tens = EvenIntegers::new(4, 10u8, 49).unwrap();
//! assert_eq!([9, 10, 49, 50].map(|sample| tens.slot(sample)), [0, 1, 4, 5]);
//!
//! let edges = [0.0, 0.1, 1.0];
//! // SAFETY: there are three edges, and they outlive the rule.
//! let uneven = unsafe { Edges::new(edges.as_ptr(), 2) };
//! assert_eq!([0.05, 0.1, f64::NAN].map(|sample| uneven.slot(sample)), [1, 2, 4]);
//! ```

mod rules;
#[doc(hidden)]
pub mod steps;

pub use rules::{Edges, EvenIntegers, EvenReals};

/// The slots that are not bins: below, above and missing.
pub const TALLIES: u32 = 3;

/// A slot that no histogram counts.
pub const NO_SLOT: u32 = u32::MAX;

/// Gives each sample its slot.
pub trait BinRule<T>: Copy {
    /// The number of bins.
    fn bins(&self) -> u32;

    /// The sample's slot, which is below `bins() + TALLIES`.
    fn slot(&self, sample: T) -> u32;
}
