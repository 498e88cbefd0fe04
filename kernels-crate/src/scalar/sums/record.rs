//! What a table keeps for each of its slots, and the statistics that follow from it.
//!
//! A record is words that merge in any order. The first is its *head*: a count, or any other word.
//! One for exact sums goes on as an [`ExactSum`] does, with counts of +∞ and -∞ and the digits of
//! the sum, and then has any digits of the squares. It may have only the digits that the terms at
//! hand can reach.

use core::cell::Cell;
use core::ops::Range;

use super::{ExactSum, SumAndSquares};
use crate::device::store;
use crate::device::words::mul_high;
use crate::scalar::exact_sum::INFINITIES;
use crate::scalar::exact_sum::digits::{AllDigits, DIGIT_BITS, Term};
use crate::scalar::exact_sum::rounding::{Leading, Number};
use crate::scalar::{Real, select};

/// The word of a record at which the digits of the sum start.
const FIRST_DIGIT: u32 = 1 + INFINITIES;

/// How heads merge. Either way, that of no elements is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u32)]
pub enum Merge {
    /// They are added, wrapping.
    Add,
    /// The greatest is kept.
    Greatest,
}

impl Merge {
    #[inline(always)]
    pub fn of(self, a: u64, b: u64) -> u64 {
        // Most callers know `self` at compile time, which rust-cuda does not see through `select`.
        if self == Self::Add { a.wrapping_add(b) } else { a.max(b) }
    }
}

/// What the bits of a term stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u32)]
pub enum Form {
    /// An `f64`.
    Real,
    /// An `i64`.
    Signed,
    /// A `u64`.
    Unsigned,
    /// An `i64` of the record's own unit, which costs the least. Its ends stand for the infinities.
    /// The record has no squares.
    Whole,
}

impl Form {
    /// The [`Whole`](Self::Whole) that stands for NaN.
    pub const NAN: i64 = i64::MIN + 1;
}

/// Which words a record has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Record {
    pub merge: Merge,
    pub sum_len: u32,
    pub squares_len: u32,
    /// Of the unit of the sum. That of the squares is twice this.
    pub exponent: i32,
}

/// The words of one slot's record, wherever they lie.
pub trait Words {
    fn get(&self, word: u32) -> i64;
    fn set(&self, word: u32, value: i64);
}

impl Words for &[Cell<i64>] {
    #[inline(always)]
    fn get(&self, word: u32) -> i64 {
        self[word as usize].get()
    }

    #[inline(always)]
    fn set(&self, word: u32, value: i64) {
        self[word as usize].set(value);
    }
}

/// What a term adds to the word `top` of a record, and to the two before it. An amount of 0 may be
/// for a word outside the record.
#[derive(Clone, Copy)]
pub struct Amounts {
    pub top: u32,
    pub amounts: [i64; 3],
}

impl Amounts {
    /// Those of a [`Form::Whole`].
    #[inline(always)]
    pub fn of_whole(whole: i64) -> Self {
        if whole.wrapping_sub(i64::MAX) as u64 <= 2 {
            return Self::of_infinite(whole != i64::MIN, whole != i64::MAX);
        }
        Self { top: FIRST_DIGIT + 1, amounts: [whole >> DIGIT_BITS, (whole as u32).into(), 0] }
    }

    /// NaN counts as both infinities.
    #[inline(always)]
    fn of_infinite(plus: bool, minus: bool) -> Self {
        Self { top: INFINITIES, amounts: [minus.into(), plus.into(), 0] }
    }

    /// `magnitude * 2^position`, for digits that start at the word `first`. `sign` is 0 or -1.
    #[inline(always)]
    fn of(magnitude: u64, sign: i64, position: i32, first: u32) -> Self {
        let (place, shift) = ((position + 63) >> 5, (position + 63) & 31);
        let (top, rest) = (magnitude >> (63 - shift), magnitude << (shift + 1));
        let signed = |amount: u64| (amount as i64 ^ sign) - sign;
        let amounts = [signed(top), signed(rest >> DIGIT_BITS), signed((rest as u32).into())];
        Self { top: first.wrapping_add_signed(place), amounts }
    }
}

impl Record {
    /// A record has room for fewer terms than this.
    pub const TERM_LIMIT: u64 = 1 << 41;

    /// One that has only a head.
    pub const fn head(merge: Merge) -> Self {
        Self { merge, sum_len: 0, squares_len: 0, exponent: 0 }
    }

    /// One for any `T`s: a head, and an `ExactSum` or a `SumAndSquares`.
    pub const fn full<T: Real>(has_squares: bool) -> Self {
        let (sum, both) = (ExactSum::<T>::LEN, SumAndSquares::<T>::LEN);
        let squares_len = if has_squares { both - sum } else { 0 };
        let exponent = Term::unit_exponent::<T>();
        Self { merge: Merge::Add, sum_len: sum - INFINITIES, squares_len, exponent }
    }

    /// One for so many `terms`, whose bits all have these exponents. The greatest terms fill a
    /// digit, so that most terms add to few.
    #[inline]
    pub fn spanning(exponents: Range<i32>, terms: u64, has_squares: bool) -> Self {
        let len = exponents.end.abs_diff(exponents.start).div_ceil(DIGIT_BITS);
        let spare = if terms >> DIGIT_BITS == 0 { 1 } else { 2 };
        Self {
            merge: Merge::Add,
            sum_len: len + spare,
            squares_len: if has_squares { 2 * len + spare } else { 0 },
            exponent: exponents.end - (len * DIGIT_BITS) as i32,
        }
    }

    /// One with the digits of both, whose units are whole digits apart.
    #[inline]
    pub fn covering(&self, other: &Self) -> Self {
        let exponent = self.exponent.min(other.exponent);
        let below = |own: &Self| own.exponent.abs_diff(exponent) / DIGIT_BITS;
        let sum_len = (below(self) + self.sum_len).max(below(other) + other.sum_len);
        let squares_len =
            (2 * below(self) + self.squares_len).max(2 * below(other) + other.squares_len);
        Self { sum_len, squares_len, exponent, ..*self }
    }

    /// Adds the words of a record of the kind `other` to those of one of this kind, and passes on
    /// the carries. This kind has the other's lowest digits, and room for its value.
    #[inline]
    pub fn add(&self, words: &mut [i64], other: &Self, more: &[i64]) {
        let below = other.exponent.abs_diff(self.exponent) / DIGIT_BITS;
        let ([sum, squares], [its_sum, its_squares]) = (self.digits(), other.digits());
        for (own, its, below) in [
            (0..FIRST_DIGIT, 0..FIRST_DIGIT, 0),
            (sum, its_sum, below),
            (squares, its_squares, 2 * below),
        ] {
            // Digits past the last are only its high bits.
            let (mut high, last) = (0i64, own.end - 1);
            for word in its.clone().rev() {
                let place = own.start + below + word - its.start;
                high = (high << DIGIT_BITS).wrapping_add(more[word as usize]);
                if place <= last {
                    words[place as usize] += core::mem::take(&mut high);
                }
            }
        }
        self.carry(&Cell::from_mut(words).as_slice_of_cells());
    }

    /// The number of words.
    #[inline(always)]
    pub const fn words(&self) -> u32 {
        if self.sum_len == 0 { 1 } else { FIRST_DIGIT + self.sum_len + self.squares_len }
    }

    /// The words of the sum's digits, and of the squares'.
    #[inline(always)]
    pub fn digits(&self) -> [Range<u32>; 2] {
        let squares = FIRST_DIGIT + self.sum_len;
        [FIRST_DIGIT..squares, squares..squares + self.squares_len]
    }

    /// What a term adds to the sum, and what the two halves of its square add to the squares.
    #[inline(always)]
    pub fn amounts(&self, form: Form, bits: u64) -> [Amounts; 3] {
        const SPARE_BITS: u32 = 64 - f64::MANTISSA_DIGITS;
        let (real, is_real) = (f64::from_bits(bits), form == Form::Real);
        let sign = select(form == Form::Unsigned, 0, bits as i64 >> 63);
        let Term { whole, position } = Term::of(crate::scalar::abs(real));
        let is_finite = !is_real | (position != Term::past_finite::<f64>());
        let of_integer = (bits as i64 ^ sign).wrapping_sub(sign) as u64;
        let magnitude = select(is_real, (whole as u64) << SPARE_BITS, of_integer);
        let of_real = position as i32 + Term::unit_exponent::<f64>() - SPARE_BITS as i32;
        let position = select(is_real, of_real, 0) - self.exponent;

        let mut sum = Amounts::of(magnitude, sign, position, FIRST_DIGIT);
        if !is_finite {
            sum = Amounts::of_infinite(real != f64::NEG_INFINITY, real != f64::INFINITY);
        }
        let (magnitude, squares) = (select(is_finite, magnitude, 0), self.digits()[1].start);
        let high = Amounts::of(mul_high(magnitude, magnitude), 0, 2 * position + 64, squares);
        [sum, high, Amounts::of(magnitude.wrapping_mul(magnitude), 0, 2 * position, squares)]
    }

    /// Passes on all carries, after which each word has room for 2³⁰ more terms.
    #[inline(always)]
    pub fn carry(&self, words: &impl Words) {
        let [sum, squares] = self.digits();
        for word in sum.start..squares.end.saturating_sub(1) {
            let digit = words.get(word);
            if word + 1 != sum.end && digit >> DIGIT_BITS != 0 {
                words.set(word, i64::from(digit as u32));
                words.set(word + 1, words.get(word + 1) + (digit >> DIGIT_BITS));
            }
        }
    }

    /// Visits words whose sum is this record's: those that are not 0, the digits with 32 bits.
    #[inline(always)]
    pub fn for_each_word(&self, words: &impl Words, mut visit: impl FnMut(u32, i64)) {
        let ([sum, squares], mut carry) = (self.digits(), 0);
        for word in 0..self.words() {
            let whole = words.get(word).wrapping_add(carry);
            let is_cut = word >= sum.start && word + 1 != sum.end && word + 1 != squares.end;
            let own = if is_cut { i64::from(whole as i32) } else { whole };
            carry = (whole - own) >> DIGIT_BITS;
            if own != 0 {
                visit(word, own);
            }
        }
    }
}

/// What a record can give.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Statistic {
    Head,
    Sum,
    Mean,
    Variance,
    Deviation,
}

/// Where the statistics of records go.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Statistics {
    /// For each [`Statistic`], an array with an element for each slot, or 0. Heads are `u64`s.
    pub addresses: [u64; 5],
    /// Whether reals are `f32`s.
    pub is_single: bool,
}

impl Statistics {
    /// Writes those of one record, whose words it may spoil. Each is exact, and rounded once.
    ///
    /// # Safety
    /// The arrays have this slot, which no other thread writes.
    #[inline(always)]
    pub unsafe fn write(&self, slot: u64, record: &Record, words: &impl Words) {
        let [heads, sums, means, variances, deviations] = self.addresses;
        let put = |address: u64, is_single: bool, bits: u64| match is_single {
            _ if address == 0 => {}
            // SAFETY: the caller's contract.
            true => unsafe { store((address + 4 * slot) as *mut u32, bits as u32) },
            // SAFETY: the caller's contract.
            false => unsafe { store((address + 8 * slot) as *mut u64, bits) },
        };
        let count = words.get(0) as u64;
        put(heads, false, count);
        if record.sum_len == 0 {
            return;
        }

        let is_single = self.is_single;
        let (plus, minus) = (words.get(1) != 0, words.get(2) != 0);
        let bits = |x: f64| if is_single { (x as f32).to_bits().into() } else { x.to_bits() };
        let infinite =
            bits(select(plus & minus, f64::NAN, select(plus, f64::INFINITY, -f64::INFINITY)));
        let number = |digits: Range<u32>| {
            Number::new(digits.end - digits.start, move |place| words.get(digits.start + place))
        };
        let [digits, squares] = record.digits();
        let sum = Leading::<5>::of(number(digits.clone()), record.exponent);
        if sums != 0 {
            put(sums, is_single, select(plus | minus, infinite, sum.nearest_bits(is_single)));
        }
        let or_nan =
            |is_nan: bool, found: u64| select(is_nan | (count == 0), bits(f64::NAN), found);
        if means != 0 {
            let mean = sum.over(count.max(1)).nearest_bits(is_single);
            put(means, is_single, or_nan(false, select(plus | minus, infinite, mean)));
        }
        if record.squares_len > 0 && variances | deviations != 0 {
            number(digits.clone()).for_each_carried(|place, digit| {
                if place < record.sum_len {
                    words.set(digits.start + place, digit.into());
                }
            });
            let variance =
                Leading::variance(number(digits), number(squares), record.exponent, count.max(1));
            put(variances, is_single, or_nan(plus | minus, variance.nearest_bits(is_single)));
            put(
                deviations,
                is_single,
                or_nan(plus | minus, variance.root().nearest_bits(is_single)),
            );
        }
    }
}
