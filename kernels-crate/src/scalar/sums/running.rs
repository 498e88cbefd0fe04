//! The fixed order in which a running sum adds.
//!
//! Terms come in runs, runs in rows, and rows in tiles. Each level adds its parts one after
//! another, and a result is `tiles + (rows + (runs + terms))`. Where a part ends, its sum joins the
//! level above by that very addition. So a term of zero changes nothing, and one that is not
//! negative never lowers the result.

use crate::scalar::{Element, select};

/// Runs in a row.
pub const RUNS: u32 = 32;
/// Rows in a tile.
pub const ROWS: u32 = 8;

/// A type that has running sums.
pub trait Running: Element {
    /// What the sums are kept in, of 8 bytes.
    type Sum: Element;
    /// Terms in a run.
    const RUN: u32 = 128 / size_of::<Self>() as u32;
    /// Terms in a tile.
    const TILE: u32 = Self::RUN * RUNS * ROWS;

    fn widened(self) -> Self::Sum;
    fn narrowed(sum: Self::Sum) -> Self;
    fn plus(a: Self::Sum, b: Self::Sum) -> Self::Sum;

    /// Whether adding this term wrapped, given the sum that it led to.
    #[inline(always)]
    fn has_wrapped(self, _sum: Self, _is_signed: bool) -> bool {
        false
    }
}

macro_rules! reals {
    ($($type:ty)*) => {$(
        impl Running for $type {
            type Sum = f64;

            #[inline(always)]
            fn widened(self) -> f64 {
                self.into()
            }

            #[inline(always)]
            fn narrowed(sum: f64) -> Self {
                sum as Self
            }

            #[inline(always)]
            fn plus(a: f64, b: f64) -> f64 {
                a + b
            }
        }
    )*};
}
reals!(f32 f64);

/// It stands for `i64` too.
impl Running for u64 {
    type Sum = Self;

    #[inline(always)]
    fn widened(self) -> Self {
        self
    }

    #[inline(always)]
    fn narrowed(sum: Self) -> Self {
        sum
    }

    #[inline(always)]
    fn plus(a: Self, b: Self) -> Self {
        a.wrapping_add(b)
    }

    #[inline(always)]
    fn has_wrapped(self, sum: Self, is_signed: bool) -> bool {
        select(is_signed, ((sum.wrapping_sub(self) ^ sum) & (self ^ sum)) >> 63 == 1, sum < self)
    }
}

/// All that a running sum knows after a term: at each level, the sum of the parts so far.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Levels<T: Running> {
    pub terms: T::Sum,
    pub runs: T::Sum,
    pub rows: T::Sum,
    pub tiles: T::Sum,
}

impl<T: Running> Levels<T> {
    /// Closes the parts that end before the term at `position`, of which only the low bits matter.
    #[inline(always)]
    pub fn reach(&mut self, position: u32) {
        if position.is_multiple_of(T::RUN) {
            self.runs = T::plus(self.runs, core::mem::take(&mut self.terms));
            if position.is_multiple_of(T::RUN * RUNS) {
                self.rows = T::plus(self.rows, core::mem::take(&mut self.runs));
            }
            if position.is_multiple_of(T::TILE) {
                self.tiles = T::plus(self.tiles, core::mem::take(&mut self.rows));
            }
        }
    }

    /// Adds a term to the open run, and gives the running sum.
    #[inline(always)]
    pub fn add(&mut self, term: T) -> T {
        self.terms = T::plus(self.terms, term.widened());
        T::narrowed(T::plus(self.tiles, T::plus(self.rows, T::plus(self.runs, self.terms))))
    }
}
