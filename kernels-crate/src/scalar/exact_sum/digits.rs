//! The wide integer that every exact sum is kept in.
//!
//! A finite real is a whole number of its type's least subnormal. A sum of them is kept as digits
//! of base 2³², the lowest first, and each digit is an `i64`. So a term adds to three neighbouring
//! digits and carries nothing, and terms can be added in any order and by many threads at once.
//! Only a digit that wraps, after 2³¹ terms or more, passes a carry on.

use crate::device::words::opaque;
use crate::device::{atomic_fetch_add, unroll};
use crate::scalar::{Real, select};

/// The bits from one digit to the next.
pub const DIGIT_BITS: u32 = 32;

/// Where terms are added: a thread's own digits, or those in shared or global memory.
pub trait Digits {
    /// Adds to the digit at `place`.
    fn add_at(&mut self, place: u32, amount: i64);

    /// Whether `holds` is true in all threads that must take the same branch as this one.
    #[inline(always)]
    fn all_agree(&self, holds: bool) -> bool {
        holds
    }
}

/// A digit plus `amount`, wrapped, and what the next digit gets to make up for that.
#[inline(always)]
fn wrapping_sum(digit: i64, amount: i64) -> (i64, i64) {
    let (sum, has_wrapped) = digit.overflowing_add(amount);
    (sum, if has_wrapped { (amount >> 63 | 1) << DIGIT_BITS } else { 0 })
}

impl Digits for [i64] {
    #[inline(always)]
    fn add_at(&mut self, mut place: u32, mut amount: i64) {
        while let Some(digit) = self.get_mut(place as usize) {
            (*digit, amount) = wrapping_sum(*digit, amount);
            if amount == 0 {
                return;
            }
            place += 1;
        }
    }
}

/// Adds `amounts` to the digits from `place` on, of `len` that other threads add to as well.
///
/// # Safety
/// `digits` are `len` digits in global memory, which are only added to meanwhile.
#[inline(always)]
pub unsafe fn add_atomically(digits: *mut i64, len: u32, mut place: u32, mut amounts: [i64; 3]) {
    while amounts[0] | amounts[1] | amounts[2] != 0 {
        let [amount, mut next, last] = amounts;
        if (amount != 0) & (place < len) {
            // SAFETY: the place is one of the caller's digits.
            let before =
                unsafe { atomic_fetch_add(digits.add(place as usize).cast(), amount as u64) };
            next += wrapping_sum(before as i64, amount).1;
        }
        // A zero that the compiler can see makes it copy the loop three times.
        (place, amounts) = (place.wrapping_add(1), [next, last, opaque(0).into()]);
    }
}

/// A type that is nothing but digits, all of them 0 in the sum of no terms.
///
/// # Safety
/// It has the layout of an array of `i64`, and any digits are a valid value.
pub unsafe trait AllDigits: Copy + Send + Sync {
    /// The number of digits.
    const LEN: u32 = (size_of::<Self>() / size_of::<i64>()) as u32;
    // SAFETY: any digits are valid.
    const EMPTY: Self = unsafe { core::mem::zeroed() };

    #[inline(always)]
    fn digits(&self) -> &[i64] {
        // SAFETY: the trait's contract.
        unsafe { core::slice::from_raw_parts(core::ptr::from_ref(self).cast(), Self::LEN as usize) }
    }

    #[inline(always)]
    fn digits_mut(&mut self) -> &mut [i64] {
        let first = core::ptr::from_mut(self).cast();
        // SAFETY: the trait's contract.
        unsafe { core::slice::from_raw_parts_mut(first, Self::LEN as usize) }
    }

    /// Takes in the terms of `other`.
    #[inline]
    fn add_all(&mut self, other: &Self) {
        for (place, &digit) in (0..).zip(other.digits()) {
            self.digits_mut().add_at(place, digit);
        }
    }
}

// SAFETY: it is one digit.
unsafe impl AllDigits for i64 {}
// SAFETY: an array has no padding.
unsafe impl<T: AllDigits, const N: usize> AllDigits for [T; N] {}

/// `whole * 2^position` units. For a real, the unit is its type's least subnormal.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub whole: i64,
    pub position: u32,
}

impl Term {
    /// `x` exactly. An infinity or a NaN has the position [`past_finite`](Self::past_finite).
    #[inline(always)]
    pub fn of<T: Real>(x: T) -> Self {
        let high = T::high_word(x) & i32::MAX;
        let position = (high >> T::EXPONENT_SHIFT).max(1) - 1;
        // What this leaves of the exponent is the leading one, which a subnormal lacks.
        let high = i64::from(high - (position << T::EXPONENT_SHIFT));
        let low = i64::from(T::low_word(x) as u32);
        let magnitude = if T::IS_SINGLE { high } else { high << 32 | low };
        let sign = i64::from(T::high_word(x) >> 31);
        Self { whole: (magnitude ^ sign) - sign, position: position as u32 }
    }

    /// The position after that of the greatest `T`.
    pub const fn past_finite<T: Real>() -> u32 {
        2 * T::EXPONENT_BIAS as u32
    }

    /// The base-2 logarithm of the unit of `T`.
    pub const fn unit_exponent<T: Real>() -> i32 {
        1 - T::EXPONENT_BIAS - T::FRACTION_BITS
    }

    /// The same, but `other` where `condition` holds.
    #[inline(always)]
    pub(crate) fn unless(self, condition: bool, other: Self) -> Self {
        Self {
            whole: select(condition, other.whole, self.whole),
            position: select(condition, other.position, self.position),
        }
    }

    /// The lowest digit that this adds to.
    #[inline(always)]
    pub fn place(self) -> u32 {
        self.position / DIGIT_BITS
    }

    /// What this adds to each of `N` digits. `N` is 3, or 2 if `whole` fits 33 bits with its sign.
    #[inline(always)]
    pub fn amounts<const N: usize>(self) -> [i64; N] {
        let shift = self.position % DIGIT_BITS;
        let (shifted, mut amounts) = (self.whole << shift, [0; N]);
        amounts[0] = i64::from(shifted as u32);
        amounts[1] = i64::from((shifted >> DIGIT_BITS) as u32);
        amounts[N - 1] =
            if N == 2 { shifted } else { self.whole >> (DIGIT_BITS - shift) } >> DIGIT_BITS;
        amounts
    }

    /// Adds this to `N` of the digits of a number that starts at the place `first`.
    #[inline(always)]
    pub(crate) fn add_to<const N: usize>(self, digits: &mut (impl Digits + ?Sized), first: u32) {
        let amounts = self.amounts::<N>();
        unroll::<N>(
            #[inline(always)]
            |nth| digits.add_at(first + self.place() + nth as u32, amounts[nth]),
        );
    }
}
