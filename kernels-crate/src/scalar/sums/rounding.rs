//! From digits to the nearest real: of a sum, a mean, a variance and a standard deviation.
//!
//! Each takes digits of base 2³², the lowest first, whose unit is `2^exponent`.

use super::digits::{AllDigits, DIGIT_BITS};
use crate::scalar::Real;
use crate::scalar::layout::Layout;

/// The real that is nearest to the digits.
#[inline]
pub fn nearest<R: Real>(digits: &[i64], exponent: i32) -> R {
    Leading::<3>::of(digits, exponent).nearest()
}

/// The real that is nearest to the digits over `count`, or NaN if that is 0.
#[inline]
pub fn mean<R: Real>(digits: &[i64], exponent: i32, count: u64) -> R {
    if count == 0 { R::NAN } else { Leading::<5>::of(digits, exponent).over(count).nearest() }
}

/// The reals that are nearest to `(n Σx² - (Σx)²) / n²` and to its root, or NaN if `count` is 0.
/// The unit of `squares` is the square of that of `sum`. Neither is longer than it is for `f64`.
#[inline]
pub fn variance<R: Real>(sum: &[i64], squares: &[i64], exponent: i32, count: u64) -> [R; 2] {
    /// Room for the squares of `f64`s, times a count.
    const LEN: usize = <f64 as Layout>::SquareDigits::LEN as usize + 4;
    if count == 0 {
        return [R::NAN; 2];
    }
    let mut columns = [0i128; LEN];
    for (column, digit) in columns.iter_mut().zip(magnitude(squares).1) {
        *column = i128::from(count) * i128::from(digit);
    }
    let mut factor = [0u32; LEN / 2];
    factor.iter_mut().zip(magnitude(sum).1).for_each(|(place, digit)| *place = digit);
    for (place, &a) in factor.iter().enumerate().filter(|(_, digit)| **digit != 0) {
        for (column, &b) in columns.iter_mut().skip(place).zip(&factor) {
            *column -= i128::from(u64::from(a) * u64::from(b));
        }
    }
    let mut carry = 0;
    let spread = columns.map(|column| {
        let digit = (column + carry) as u32;
        carry = (column + carry) >> DIGIT_BITS;
        i64::from(digit)
    });
    let variance = Leading::<9>::of(&spread, 2 * exponent).over(count).over(count);
    [variance.nearest(), variance.root().nearest()]
}

/// Whether a number is negative, and the digits of its magnitude with all carries passed on.
#[inline]
fn magnitude(digits: &[i64]) -> (bool, impl Iterator<Item = u32>) {
    // A digit may be any `i64`, so its halves are taken apart before anything is added to them.
    let step = |carry: i64, digit: i64, sign: i64| {
        let low = carry + sign * i64::from(digit as u32);
        (low as u32, (low >> DIGIT_BITS) + sign * (digit >> DIGIT_BITS))
    };
    let is_negative = digits.iter().fold(0, |carry, &digit| step(carry, digit, 1).1) < 0;
    let (sign, mut carry) = (if is_negative { -1 } else { 1 }, 0);
    let carried = digits.iter().chain(&[0; 2]).map(move |&digit| {
        let low;
        (low, carry) = step(carry, digit, sign);
        low
    });
    (is_negative, carried)
}

/// The first `N` digits of a number's magnitude: all that a rounding needs to know of it.
#[derive(Clone, Copy)]
struct Leading<const N: usize> {
    is_negative: bool,
    /// The lowest first.
    digits: [u32; N],
    /// Of the unit of the lowest.
    exponent: i32,
    /// Whether a part of that unit was left out.
    is_inexact: bool,
}

impl<const N: usize> Leading<N> {
    /// Three digits have the bits for a rounding, and each division may cost two more.
    #[inline]
    fn of(digits: &[i64], exponent: i32) -> Self {
        let (is_negative, digits) = magnitude(digits);
        let exponent = exponent - N as i32 * DIGIT_BITS as i32;
        let mut window = Self { is_negative, digits: [0; N], exponent, is_inexact: false };
        let mut leading = window;
        for digit in digits {
            window.is_inexact |= window.digits[0] != 0;
            window.digits =
                core::array::from_fn(|nth| *window.digits.get(nth + 1).unwrap_or(&digit));
            window.exponent += DIGIT_BITS as i32;
            if digit != 0 {
                leading = window;
            }
        }
        leading
    }

    #[inline]
    fn over(mut self, divisor: u64) -> Self {
        let mut remainder = 0;
        for digit in self.digits.iter_mut().rev() {
            let dividend = remainder << DIGIT_BITS | u128::from(*digit);
            (*digit, remainder) =
                ((dividend / u128::from(divisor)) as u32, dividend % u128::from(divisor));
        }
        Self { is_inexact: self.is_inexact | (remainder != 0), ..self }
    }

    /// The exponent of the first power of two above the magnitude, unless that is zero.
    #[inline]
    fn top(&self) -> Option<i32> {
        let (place, digit) =
            (1..=N as i32).rev().zip(self.digits.iter().rev()).find(|(_, digit)| **digit != 0)?;
        Some(self.exponent + place * DIGIT_BITS as i32 - digit.leading_zeros() as i32)
    }

    /// The 64 bits from `2^exponent` up, and whether there is any below them.
    #[inline]
    fn bits_from(&self, exponent: i32) -> (u64, bool) {
        let (mut bits, mut is_inexact) = (0, self.is_inexact);
        for (place, &digit) in (0..).zip(&self.digits) {
            let (digit, shift) =
                (u64::from(digit), self.exponent + place * DIGIT_BITS as i32 - exponent);
            let lost = shift.unsigned_abs().min(DIGIT_BITS);
            match shift {
                64.. => {}
                0.. => bits |= digit << shift,
                _ => {
                    bits |= digit >> lost;
                    is_inexact |= digit >> lost << lost != digit;
                }
            }
        }
        (bits, is_inexact)
    }

    /// The square root of a number of which 128 bits are known.
    #[inline]
    fn root(&self) -> Leading<2> {
        let exponent = self.top().map_or(0, |top| (top - 127) >> 1);
        let (low, is_inexact) = self.bits_from(2 * exponent);
        let square = u128::from(self.bits_from(2 * exponent + 64).0) << 64 | u128::from(low);
        let root = square.isqrt();
        Leading {
            is_negative: false,
            digits: [root as u32, (root >> DIGIT_BITS) as u32],
            exponent,
            is_inexact: is_inexact | (root * root != square),
        }
    }

    #[inline]
    fn nearest<R: Real>(&self) -> R {
        let Some(top) = self.top() else { return R::ZERO };
        let least_bit = 1 - R::EXPONENT_BIAS - R::FRACTION_BITS;
        let last_bit = (top - 1 - R::FRACTION_BITS).max(least_bit);
        let (halves, is_inexact) = self.bits_from(last_bit - 1);
        let rounded = (halves + (u64::from(is_inexact) | halves >> 1 & 1)) >> 1;
        // The leading one, and any carry out of the rounding, add to the exponent's field.
        let infinity = (2 * R::EXPONENT_BIAS as u64 + 1) << R::FRACTION_BITS;
        let field = (last_bit - least_bit).min(2 * R::EXPONENT_BIAS) as u64;
        let bits = ((field << R::FRACTION_BITS) + rounded).min(infinity);
        let magnitude = R::from_bits(crate::scalar::cast(bits));
        if self.is_negative { -magnitude } else { magnitude }
    }
}
