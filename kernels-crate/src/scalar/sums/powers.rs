//! The sum, or all the statistics, of integers, from one pass and exactly.

use core::marker::PhantomData;

use super::{Digits, Extremes, Key, Reduction, Samples};
use crate::device::unrolled;
use crate::device::words::mul_high;
use crate::scalar::select;

const DIGIT: u64 = u32::MAX as u64;

/// A count and Σx, in the digits of [`Powers`].
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct KeyTotal<K> {
    pub count: u64,
    pub sum: [u64; 3],
    key: PhantomData<K>,
}

impl<K: Key> Reduction for KeyTotal<K> {
    type Value = K;
    type Sums = [i64; 0];

    const EMPTY: Self = Self { count: 0, sum: [0; 3], key: PhantomData };

    #[inline(always)]
    fn of(samples: &impl Samples<K>, _: &mut (impl Digits + ?Sized)) -> Self {
        let [first, second] = digit_sums(samples, |x| x);
        Self { count: samples.count(), sum: [first, second, 0], key: PhantomData }
    }

    #[inline(always)]
    fn merge(self, other: Self) -> Self {
        Self { count: self.count + other.count, sum: add_digits(self.sum, other.sum), ..self }
    }
}

/// Σx and Σx², each as digits of base 2³², the lowest first. A digit has room for carries, which
/// are passed on only when two states merge. The last takes whatever is left.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Powers<K> {
    pub extremes: Extremes<K>,
    pub sum: [u64; 3],
    pub squares: [u64; 5],
}

impl<K: Key> Powers<K> {
    pub fn widened(self) -> Powers<u64> {
        Powers { extremes: self.extremes.widened(), sum: self.sum, squares: self.squares }
    }
}

impl<K: Key> Reduction for Powers<K> {
    type Value = K;
    type Sums = [i64; 0];

    const EMPTY: Self = Self { extremes: Extremes::EMPTY, sum: [0; 3], squares: [0; 5] };

    #[inline(always)]
    fn of(samples: &impl Samples<K>, sums: &mut (impl Digits + ?Sized)) -> Self {
        let [first, second] = digit_sums(samples, |x| x);
        let [lowest, low] = digit_sums(samples, |x| x.wrapping_mul(x));
        let is_wide = size_of::<K>() > 4;
        let [high, highest] =
            if is_wide { digit_sums(samples, |x| mul_high(x, x)) } else { [0; 2] };
        Self {
            extremes: Extremes::of(samples, sums),
            sum: [first, second, 0],
            squares: [lowest, low, high, highest, 0],
        }
    }

    #[inline(always)]
    fn merge(self, other: Self) -> Self {
        Self {
            extremes: self.extremes.merge(other.extremes),
            sum: add_digits(self.sum, other.sum),
            squares: add_digits(self.squares, other.squares),
        }
    }
}

/// The [`Powers`] of keys of 8 or 16 `BITS`, in fewer registers and for less work.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ShortPowers<const BITS: u32> {
    extremes: Extremes<u32>,
    /// It has room for 2⁴⁸ keys.
    sum: u64,
    /// The low word, and the high one.
    squares: [u64; 2],
}

impl<const BITS: u32> ShortPowers<BITS> {
    pub fn widened(self) -> Powers<u64> {
        let Self { extremes, sum, squares: [low, high] } = self;
        Powers {
            extremes: extremes.widened(),
            sum: [sum & DIGIT, sum >> 32, 0],
            squares: [low & DIGIT, low >> 32, high, 0, 0],
        }
    }
}

impl<const BITS: u32> Reduction for ShortPowers<BITS> {
    type Value = u32;
    type Sums = [i64; 0];

    const EMPTY: Self = Self { extremes: Extremes::EMPTY, sum: 0, squares: [0; 2] };

    #[inline(always)]
    fn of(samples: &impl Samples<u32>, _: &mut (impl Digits + ?Sized)) -> Self {
        let key = |(x, is_present)| select(is_present, x, 0u32);
        let squares = match BITS {
            8 => samples.short_total(|x| key(x) * key(x)).into(),
            _ => samples.total(|x| u64::from(key(x) * key(x))),
        };
        Self {
            extremes: Extremes::new(samples.count(), samples.short_ends()),
            sum: samples.short_total(key).into(),
            squares: [squares, 0],
        }
    }

    #[inline(always)]
    fn merge(self, other: Self) -> Self {
        let low = self.squares[0].wrapping_add(other.squares[0]);
        // The squares of 2⁴⁸ bytes fit one word.
        let carry = u64::from(BITS > 8 && low < other.squares[0]);
        Self {
            extremes: self.extremes.merge(other.extremes),
            sum: self.sum + other.sum,
            squares: [low, if BITS > 8 { self.squares[1] + other.squares[1] + carry } else { 0 }],
        }
    }
}

/// The sums of the low and the high digit of `word` of each sample.
#[inline(always)]
fn digit_sums<K: Key>(samples: &impl Samples<K>, word: impl Fn(u64) -> u64) -> [u64; 2] {
    let word = |(x, is_present)| word(select(is_present, x, K::LEAST).into());
    // The low digits' sum is what the high ones leave of the wrapped whole, which spares a mask.
    let (whole, high) = (samples.total(word), samples.total(|sample| word(sample) >> 32));
    [whole.wrapping_sub(high << 32), high]
}

#[inline(always)]
fn add_digits<const N: usize>(a: [u64; N], b: [u64; N]) -> [u64; N] {
    let mut carry = 0;
    unrolled(
        #[inline(always)]
        |place| {
            let sum = a[place] + b[place] + carry;
            carry = sum >> 32;
            if place + 1 < N { sum & DIGIT } else { sum }
        },
    )
}
