//! All the statistics of integers, from one pass and exactly.

use super::{Extremes, Key, Reduction, Sample};
use crate::device::words::mul_high;
use crate::device::{unroll, unrolled};
use crate::scalar::select;

const DIGIT: u64 = u32::MAX as u64;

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

    const EMPTY: Self = Self { extremes: Extremes::EMPTY, sum: [0; 3], squares: [0; 5] };

    #[inline(always)]
    fn of<const N: usize, const WAYS: usize>(
        samples: [Sample<K>; N],
        index: impl Fn(u32) -> u64,
    ) -> Self {
        let mut powers = Self { extremes: Extremes::of::<N, WAYS>(samples, index), ..Self::EMPTY };
        unroll::<N>(
            #[inline(always)]
            |lane| {
                let x: u64 = select(samples[lane].1, samples[lane].0, K::LEAST).into();
                add_word(&mut powers.sum, 0, x);
                add_word(&mut powers.squares, 0, x.wrapping_mul(x));
                if size_of::<K>() > 4 {
                    add_word(&mut powers.squares, 2, mul_high(x, x));
                }
            },
        );
        powers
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

#[inline(always)]
fn add_word<const N: usize>(digits: &mut [u64; N], place: usize, word: u64) {
    digits[place] += word & DIGIT;
    digits[place + 1] += word >> 32;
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
