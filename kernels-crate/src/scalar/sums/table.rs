//! Many exact sums side by side, each with only the digits that the terms at hand can reach.

use core::ops::{Range, RangeInclusive};

use super::digits::{DIGIT_BITS, Term};
use super::rounding::nearest;

/// The values of [`position`].
pub const POSITIONS: u32 = Term::past_finite::<f64>() + 1;

/// The position of the last bit of an `f64`. Those that are not finite have the last of the
/// [`POSITIONS`], and a zero has none of them.
#[inline(always)]
pub fn position(x: f64) -> u32 {
    crate::scalar::select(x == 0.0, POSITIONS, Term::of(x).position)
}

/// Where the sums of some slots are in an array of digits.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SumTable {
    first_slot: u32,
    slots: u32,
    /// The digits of each sum.
    width: u32,
    /// What brings a term's position to one among its sum's digits, wrapping. It counts from two
    /// digits below them, as far as the zeros at the end of a term can reach.
    offset: u32,
}

impl SumTable {
    /// A sum has room for fewer terms than this.
    pub const TERM_LIMIT: u64 = 1 << 41;

    /// A table of no slots yet, for terms with these [`position`]s. Each term has at most
    /// `precision` significant bits.
    #[inline]
    pub fn new(positions: RangeInclusive<u32>, precision: u32) -> Self {
        // The greatest terms are at the last bit of a digit, so that most terms reach the same three.
        // They fill only 20 bits of the third, which therefore never needs to carry.
        let greatest = *positions.end();
        let spare_bits = 3 * DIGIT_BITS - (DIGIT_BITS - 1 + f64::MANTISSA_DIGITS);
        let width = (spare_bits + greatest - positions.start() + precision).div_ceil(DIGIT_BITS);
        let offset = (width * DIGIT_BITS - 1).wrapping_sub(greatest);
        Self { first_slot: 0, slots: 0, width, offset }
    }

    /// The same for other slots, whose digits are fewer than 2³¹.
    #[inline]
    pub fn for_slots(self, slots: Range<u32>) -> Self {
        Self { first_slot: slots.start, slots: slots.end - slots.start, ..self }
    }

    /// The digits of each sum.
    #[inline(always)]
    pub fn width(&self) -> u32 {
        self.width
    }

    /// The digits of all sums.
    #[inline(always)]
    #[allow(clippy::len_without_is_empty, reason = "nothing asks")]
    pub fn len(&self) -> u32 {
        self.slots * self.width
    }

    /// The first of the three digits that `term` adds to, and what it adds to each, unless it is
    /// zero or its slot is not in the table. An amount of 0 may be for a digit before the slot's,
    /// and so the first may have wrapped.
    #[inline(always)]
    pub fn amounts(&self, slot: u32, term: f64) -> Option<(u32, [i64; 3])> {
        let (Term { whole, position }, slot) = (Term::of(term), slot.wrapping_sub(self.first_slot));
        let term = Term { whole, position: position.wrapping_add(self.offset) };
        let first = slot.wrapping_mul(self.width).wrapping_add(term.place()).wrapping_sub(2);
        ((slot < self.slots) & (whole != 0)).then_some((first, term.amounts()))
    }

    /// The `f64` that is nearest to the digits of one slot.
    #[inline]
    pub fn nearest(&self, digits: &[i64]) -> f64 {
        nearest(
            digits,
            Term::unit_exponent::<f64>() + (2 * DIGIT_BITS).wrapping_sub(self.offset) as i32,
        )
    }
}
