//! Adding many samples to an exact sum, for a few floating-point operations each.
//!
//! The plain way is to add each sample to the digits. But the samples that one thread has at hand
//! mostly lie in a narrow *band* of exponents. They are then small whole numbers of the last bit of
//! the least of them, so `f64` additions sum them with no error, and only that sum goes to the
//! digits. Samples that are further apart, or not finite, take the plain way. Both give the same
//! number, so no result depends on which samples were together.

use super::samples::{CHAIN_LEN, Samples};
use crate::scalar::exact_sum::digits::{DIGIT_BITS, Digits, Term};
use crate::scalar::exact_sum::{INFINITIES, add_real, add_square};
use crate::scalar::layout::power_of_two;
use crate::scalar::math::exact_product;
use crate::scalar::{Real, cast};

/// A *level* is an `f64` that starts at a bias, in the middle of a binade, and must stay in that
/// binade. So its last bit is fixed, and a chain can add terms of up to this many bits to it.
const LEVEL_BITS: u32 = 51 - CHAIN_LEN.ilog2();

/// Adds `value` of each sample to the real sum that starts at the place `first`.
#[inline(always)]
pub(super) fn add_samples<S: Copy, T: Real>(
    samples: &impl Samples<S>,
    value: impl Fn(S) -> T + Copy,
    digits: &mut (impl Digits + ?Sized),
    first: u32,
) {
    match Band::of(samples, value, digits, Band::<T>::SUM_WIDTH, false) {
        Some(band) => band.add_sum(samples, value, digits, first),
        None => samples.for_each(
            value,
            #[inline(always)]
            |x| add_real(x, digits, first),
        ),
    }
}

/// As [`add_samples`] to the first digits, and their squares to those from the place `squares`.
#[inline(always)]
pub(super) fn add_samples_and_squares<T: Real>(
    samples: &impl Samples<T>,
    value: impl Fn(T) -> T + Copy,
    digits: &mut (impl Digits + ?Sized),
    squares: u32,
) {
    match Band::of(samples, value, digits, Band::<T>::SQUARES_WIDTH, !T::IS_SINGLE) {
        Some(band) => {
            band.add_sum(samples, value, digits, 0);
            band.add_squares(samples, value, digits, squares);
        }
        None => samples.for_each(
            value,
            #[inline(always)]
            |x| {
                add_real(x, digits, 0);
                add_square(x, digits, squares);
            },
        ),
    }
}

/// Samples that are all whole numbers of `2^position` units, and not much larger.
#[derive(Clone, Copy)]
struct Band<T> {
    position: u32,
    /// The power of two that brings that last bit to `2^LAST_BIT`, so that nothing leaves the range.
    scale: T,
}

impl<T: Real> Band<T> {
    const PRECISION: u32 = T::FRACTION_BITS as u32 + 1;
    const LAST_BIT: i32 = 1 - T::FRACTION_BITS;
    /// The lowest bit of the rounded square of a normal `f64`. That of an `f32` is not rounded.
    const SQUARE_SHIFT: u32 = if T::IS_SINGLE { 0 } else { T::FRACTION_BITS as u32 };

    /// How far apart exponents may be: 22 for `f32` in one level, and 39 for `f64` in two.
    const SUM_WIDTH: u32 = if T::IS_SINGLE { 1 } else { 2 } * LEVEL_BITS - Self::PRECISION;
    /// The same, if the squares must fit two levels: 22 and 19.
    const SQUARES_WIDTH: u32 = LEVEL_BITS + Self::SQUARE_SHIFT / 2 - Self::PRECISION;

    /// The band of the samples, if all threads that branch together find one of at most `width`.
    #[inline(always)]
    fn of<S: Copy>(
        samples: &impl Samples<S>,
        value: impl Fn(S) -> T,
        digits: &(impl Digits + ?Sized),
        width: u32,
        must_be_normal: bool,
    ) -> Option<Self> {
        if samples.are_few() {
            return None;
        }
        let exponent_shift = T::EXPONENT_SHIFT + 1;
        let [below_least, greatest] = samples.span(
            #[inline(always)]
            |sample| {
                let (x, has_low_word) = (value(sample), u32::from(!T::IS_SINGLE));
                let magnitude =
                    (T::high_word(x) as u32) << 1 | (T::low_word(x) as u32).min(has_low_word);
                // A zero wraps around, and so is not the least.
                [magnitude.wrapping_sub(1), magnitude]
            },
        );
        let least = (below_least.wrapping_add(1) >> exponent_shift).max(1);
        let greatest = greatest >> exponent_shift;
        let is_normal = below_least >= (1 << exponent_shift) - 1;
        let fits = (greatest <= (least + width).min(Term::past_finite::<T>()))
            & (is_normal | !must_be_normal);
        let band =
            Self { position: least - 1, scale: power_of_two(T::EXPONENT_BIAS + 1 - least as i32) };
        digits.all_agree(fits).then_some(band)
    }

    #[inline(always)]
    fn scaled(self, x: T) -> f64 {
        cast(x * self.scale)
    }

    #[inline(always)]
    fn add_sum<S: Copy>(
        self,
        samples: &impl Samples<S>,
        value: impl Fn(S) -> T,
        digits: &mut (impl Digits + ?Sized),
        first: u32,
    ) {
        let position = self.position + INFINITIES * DIGIT_BITS;
        let levels = Levels { last_bit: Self::LAST_BIT, position, are_two: !T::IS_SINGLE };
        levels.add(samples, |sample| self.scaled(value(sample)), digits, first);
    }

    #[inline(always)]
    fn add_squares(
        self,
        samples: &impl Samples<T>,
        value: impl Fn(T) -> T,
        digits: &mut (impl Digits + ?Sized),
        first: u32,
    ) {
        let square = |x| exact_product(self.scaled(value(x)), self.scaled(value(x)));
        let levels = |shift: u32| Levels {
            last_bit: 2 * Self::LAST_BIT + shift as i32,
            position: 2 * self.position + shift,
            are_two: true,
        };
        levels(Self::SQUARE_SHIFT).add(samples, |x| square(x).0, digits, first);
        if !T::IS_SINGLE {
            levels(0).add(samples, |x| square(x).1, digits, first);
        }
    }
}

/// One or two levels, for terms that are whole numbers of `2^last_bit`.
struct Levels {
    last_bit: i32,
    /// The position of that bit among the digits.
    position: u32,
    are_two: bool,
}

impl Levels {
    #[inline(always)]
    fn add<S: Copy>(
        self,
        samples: &impl Samples<S>,
        term: impl Fn(S) -> f64,
        digits: &mut (impl Digits + ?Sized),
        first: u32,
    ) {
        let bias = |shift: u32| 1.5 * power_of_two::<f64>(self.last_bit + 52 + shift as i32);
        let [low, high] = samples.sum_chains(
            [bias(0), bias(LEVEL_BITS)],
            #[inline(always)]
            |[low, high], sample| {
                let term = term(sample);
                if !self.are_two {
                    return [low + term, high];
                }
                // What the high level rounds away is found exactly, and goes to the low one.
                let rounded = high + term;
                [low + (term - (rounded - high)), rounded]
            },
        );
        Term { whole: low, position: self.position }.add_to::<3>(digits, first);
        if self.are_two {
            Term { whole: high, position: self.position + LEVEL_BITS }.add_to::<3>(digits, first);
        }
    }
}
