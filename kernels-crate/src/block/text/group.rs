//! Four consecutive values: the unit in which a thread takes them.

use crate::device::words::{byte_of, funnel_right};
use crate::device::{store, unroll, unrolled};
use crate::scalar::select;
use crate::scalar::text::Decimal;
use crate::scalar::text::spelling::Spelling;

/// The number of values in a group. Their lengths fill one word.
pub const GROUP: usize = 4;

/// A value, and whether it is valid. Nodata has an empty text.
pub type Field<T> = (T, bool);

/// A field's draft, and the length of its text.
#[inline(always)]
pub(super) fn measure<T: Decimal>((value, valid): Field<T>) -> (T::Draft, u32) {
    // Zero stands in for nodata because it has no sign to print.
    let (draft, len) = select(valid, value, T::default()).draft();
    (draft, select(valid, len, 0))
}

/// A group whose lengths are known, and whose characters are still to be made.
#[derive(Clone, Copy)]
pub struct Group<T: Decimal> {
    drafts: [T::Draft; GROUP],
    /// A length in each byte, to spare registers while the block scans.
    pub(super) lens: u32,
}

impl<T: Decimal> Group<T> {
    /// Finds the lengths.
    #[inline(always)]
    pub fn measure(fields: [Field<T>; GROUP]) -> Self {
        let mut lens = 0;
        let drafts = unrolled(
            #[inline(always)]
            |index| {
                let (draft, len) = measure(fields[index]);
                lens = funnel_right(lens, len, 8);
                draft
            },
        );
        Self { drafts, lens }
    }

    #[inline(always)]
    pub(super) fn len(&self, index: usize) -> u32 {
        byte_of(self.lens, index as u32)
    }

    #[inline(always)]
    pub(super) fn spell(&self, index: usize) -> Spelling<T::Words> {
        T::spell(self.drafts[index], self.len(index))
    }
}

/// The sum of a word's bytes, which must be below 256.
#[inline(always)]
pub(super) fn sum_of_bytes(word: u32) -> u32 {
    word.wrapping_mul(0x0101_0101) >> 24
}

/// Writes the first `present` of `N` values, all at once if they all are.
///
/// # Safety
/// `address` is global memory with room for `present` values, and is aligned to the array's size.
#[inline(always)]
pub(super) unsafe fn store_present<T: Copy, const N: usize>(
    address: *mut T,
    values: [T; N],
    present: u32,
) {
    // SAFETY: the caller's contract.
    unsafe {
        if present as usize >= N {
            store(address.cast(), values);
        } else {
            unroll::<N>(|index| {
                if index < present as usize {
                    store(address.add(index), values[index]);
                }
            });
        }
    }
}
