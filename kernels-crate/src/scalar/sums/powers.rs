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

/// The [`Powers`] of keys below 2¹⁶, for less work: their sums need no digits until the end.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct ShortPowers(pub Powers<u32>);

impl Reduction for ShortPowers {
    type Value = u32;
    type Sums = [i64; 0];

    const EMPTY: Self = Self(Powers::EMPTY);

    #[inline(always)]
    fn of(samples: &impl Samples<u32>, _: &mut (impl Digits + ?Sized)) -> Self {
        let word = |(x, is_present)| u64::from(select(is_present, x, 0u32));
        let (sum, squares) = (samples.total(word), samples.total(|x| word(x) * word(x)));
        Self(Powers {
            extremes: Extremes::new(samples.count(), samples.short_ends()),
            sum: [sum & DIGIT, sum >> 32, 0],
            squares: [squares & DIGIT, squares >> 32, 0, 0, 0],
        })
    }

    #[inline(always)]
    fn merge(self, other: Self) -> Self {
        Self(self.0.merge(other.0))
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
