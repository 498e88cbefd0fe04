//! The digits of exact sums in shared memory, to which all threads of a block add.

use super::histogram::counters::Columns;
use crate::device::{Shared, WARP, ballot};
use crate::scalar::sums::Digits;

/// A block that takes no more elements than this cannot wrap a digit.
pub const MOST_IN_BLOCK: u64 = 1 << 29;

/// Shared memory adds 32 bits at a time, so each digit is two rows of `Columns`.
#[derive(Clone, Copy)]
pub struct SharedDigits(Columns);

impl SharedDigits {
    /// The bytes that `len` digits take in so many columns.
    pub const fn bytes(len: u32, columns: u32) -> u32 {
        len * size_of::<i64>() as u32 * columns
    }

    /// `len` digits, in as many columns as fit `bytes`.
    #[inline(always)]
    pub(crate) fn new(start: Shared<u32>, bytes: u32, len: u32) -> Self {
        Self(Columns::new(start, bytes / 4, 2 * len))
    }

    /// Sets all digits to zero.
    ///
    /// # Safety
    /// All `threads` of the block call this, and a barrier parts it from any adding.
    #[inline(always)]
    pub(crate) unsafe fn clear(&self, threads: u32) {
        // SAFETY: the caller's contract.
        unsafe { self.0.clear(threads) };
    }

    /// Whoever makes the low word wrap carries into the high one, so the order does not matter.
    ///
    /// # Safety
    /// `place` is one of the digits, and barriers part this from clearing and reading them.
    #[inline(always)]
    pub(crate) unsafe fn add(&self, place: u32, amount: i64) {
        let low = amount as u32;
        // SAFETY: the caller's contract.
        unsafe {
            let carry = self.0.word(2 * place).fetch_add(low) > !low;
            let high = ((amount >> 32) as u32).wrapping_add(carry.into());
            self.0.word(2 * place + 1).add_unless_zero(high);
        }
    }

    /// # Safety
    /// `place` is one of the digits, and a barrier parts this from the adding.
    #[inline(always)]
    pub(crate) unsafe fn read(&self, place: u32) -> i64 {
        // SAFETY: the caller's contract.
        unsafe { self.0.total(2 * place).wrapping_add(self.0.total(2 * place + 1) << 32) as i64 }
    }
}

/// Digits with a column for each lane, so that a warp's adds never wait for each other.
pub(crate) struct LaneDigits(SharedDigits);

impl LaneDigits {
    /// # Safety
    /// Shared memory has [`SharedDigits::bytes`] for `len` digits in [`WARP`] columns from `start`.
    /// Only those digits are added to, and whole warps ask whether all agree.
    #[inline(always)]
    pub(crate) unsafe fn new(start: Shared<u32>, len: u32) -> Self {
        Self(SharedDigits(Columns::with(start, 2 * len, WARP)))
    }

    #[inline(always)]
    pub(crate) fn shared(&self) -> SharedDigits {
        self.0
    }
}

impl Digits for LaneDigits {
    #[inline(always)]
    fn add_at(&mut self, place: u32, amount: i64) {
        // SAFETY: the contract of `new`.
        unsafe { self.0.add(place, amount) };
    }

    #[inline(always)]
    fn all_agree(&self, holds: bool) -> bool {
        // SAFETY: the contract of `new`.
        unsafe { ballot(!holds) == 0 }
    }
}
