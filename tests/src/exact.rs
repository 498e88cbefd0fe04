//! Sums, means and deviations in big integers, and terms that make them hard.

use std::cmp::Ordering;
use std::ops::RangeInclusive;

use num_bigint::{BigInt, Sign};
use rand::rngs::SmallRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};

/// Every finite `f64` is a whole number of 2 to the minus this power.
const UNIT_BITS: u64 = 1074;

/// Each is the nearest `f64` to the true value.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the names are all there is to say")]
pub struct Exact {
    pub sum: f64,
    pub mean: f64,
    pub variance: f64,
    pub std: f64,
}

impl Exact {
    /// Of finite values, at least one.
    pub fn of_reals(values: impl IntoIterator<Item: Into<f64>>) -> Self {
        Self::of(values.into_iter().map(|value| split(value.into())), false)
    }

    /// The same, but each is the nearest `f32`.
    pub fn of_singles(values: impl IntoIterator<Item: Into<f64>>) -> Self {
        Self::of(values.into_iter().map(|value| split(value.into())), true)
    }

    /// Of at least one value.
    pub fn of_integers(values: impl IntoIterator<Item = i128>) -> Self {
        Self::of(values.into_iter().map(|value| (value.into(), UNIT_BITS)), false)
    }

    fn of(values: impl Iterator<Item = (BigInt, u64)>, is_single: bool) -> Self {
        let (mut count, mut sum, mut squares) = (0u64, BigInt::ZERO, BigInt::ZERO);
        for (whole, shift) in values {
            count += 1;
            squares += (&whole * &whole) << (2 * shift);
            sum += whole << shift;
        }
        let (spread, count_squared) = (squares * count - &sum * &sum, BigInt::from(count).pow(2));
        Self {
            sum: quotient(&sum, &1.into(), is_single),
            mean: quotient(&sum, &count.into(), is_single),
            variance: quotient(&spread, &(&count_squared << UNIT_BITS), is_single),
            std: nearest(is_single, |halves| {
                (halves * halves * &count_squared).cmp(&(&spread * 4))
            }),
        }
    }
}

/// The nearest `f64` to the sum of finite values.
pub fn exact_sum(values: impl IntoIterator<Item = f64>) -> f64 {
    quotient(&values.into_iter().map(units).sum(), &1.into(), false)
}

/// A real in units, as a whole number and how far that is shifted up.
fn split(x: f64) -> (BigInt, u64) {
    let (field, fraction) = (x.to_bits() >> 52 & 0x7ff, x.to_bits() & ((1 << 52) - 1));
    let (whole, shift) = if field == 0 { (fraction, 0) } else { (fraction | 1 << 52, field - 1) };
    (if x < 0.0 { -BigInt::from(whole) } else { whole.into() }, shift)
}

/// Infinity counts as 2¹⁰²⁴, which is how IEEE 754 rounds.
fn units(x: f64) -> BigInt {
    let (whole, shift) = split(x);
    whole << shift
}

fn quotient(units: &BigInt, divisor: &BigInt, is_single: bool) -> f64 {
    let halves_of_all = BigInt::from(units.magnitude() * 2u8);
    let magnitude = nearest(is_single, |halves| (halves * divisor).cmp(&halves_of_all));
    if units.sign() == Sign::Minus { -magnitude } else { magnitude }
}

/// Bisects for the first real whose midpoint with the next is past a number that is not negative.
/// `compare` says how so many half units stand to that number.
fn nearest(is_single: bool, compare: impl Fn(&BigInt) -> Ordering) -> f64 {
    let real = |bits: u64| {
        if is_single { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
    };
    let units = |bits| units(if is_single { real(bits).min(2f64.powi(128)) } else { real(bits) });
    let (mut low, mut high) =
        (0, if is_single { f32::INFINITY.to_bits().into() } else { f64::INFINITY.to_bits() });
    while low < high {
        let bits = low.midpoint(high);
        match compare(&(units(bits) + units(bits + 1))) {
            Ordering::Less => low = bits + 1,
            Ordering::Equal => return real(bits + bits % 2),
            Ordering::Greater => high = bits,
        }
    }
    real(low)
}

/// Shuffled terms whose exponents' fields are anywhere in `fields`. All but those of the lowest
/// eighth come with their negation, so the sum is far below most terms.
pub fn cancelling(len: usize, fields: RangeInclusive<u64>, seed: u64) -> Vec<f64> {
    let (mut random, mut terms) = (SmallRng::seed_from_u64(seed), Vec::new());
    let last_alone = fields.start() + (fields.end() - fields.start()) / 8;
    while terms.len() < len {
        let last = if terms.len() + 1 < len { *fields.end() } else { last_alone };
        let field = random.random_range(*fields.start()..=last);
        let term = f64::from_bits(random.random::<u64>() & !(0x7ff << 52) | field << 52);
        terms.push(term);
        terms.extend((field > last_alone).then_some(-term));
    }
    shuffled(&terms, seed)
}

/// The same values in another order.
pub fn shuffled<T: Clone>(values: &[T], seed: u64) -> Vec<T> {
    let mut values = values.to_vec();
    values.shuffle(&mut SmallRng::seed_from_u64(seed));
    values
}

/// The fields of an `f64`'s exponent for all finite `f64`s.
pub const ALL_F64: RangeInclusive<u64> = 0..=2046;
/// The same for the `f32`s, but for the last binade, which could round to infinity.
pub const ALL_F32: RangeInclusive<u64> = 1023 - 149..=1023 + 126;
