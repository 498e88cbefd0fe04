//! From digits to the nearest real: of a sum, a mean, a variance and a standard deviation.
//!
//! Each takes digits of base 2³², the lowest first, whose unit is `2^exponent`. They are read one
//! at a time from where they lie, so that a GPU thread needs no memory of its own.

use core::ops::Range;

use super::digits::{AllDigits, DIGIT_BITS};
use crate::device::unroll;
use crate::device::words::{leading_zeros_64, mul_high};
use crate::scalar::layout::Layout;
use crate::scalar::{Real, cast, sqrt};

/// The real that is nearest to the digits.
#[inline]
pub fn nearest<R: Real>(digits: &[i64], exponent: i32) -> R {
    Leading::<3>::of(Number::of_slice(digits), exponent).nearest()
}

/// The real that is nearest to the digits over `count`, or NaN if that is 0.
#[inline]
pub fn mean<R: Real>(digits: &[i64], exponent: i32, count: u64) -> R {
    let sum = Leading::<5>::of(Number::of_slice(digits), exponent);
    if count == 0 { R::NAN } else { sum.over(count).nearest() }
}

/// The reals that are nearest to `(n Σx² - (Σx)²) / n²` and to its root, or NaN if `count` is 0.
/// The unit of `squares` is the square of that of `sum`, which is no longer than it is for `f64`.
#[inline]
pub fn variance<R: Real>(sum: &[i64], squares: &[i64], exponent: i32, count: u64) -> [R; 2] {
    if count == 0 {
        return [R::NAN; 2];
    }
    let mut magnitude = [0; <f64 as Layout>::SquareDigits::LEN as usize];
    let sum = Number::of_slice(sum);
    sum.for_each_carried(|place, digit| magnitude[place as usize] = digit.into());
    let (sum, squares) = (Number::of_slice(&magnitude), Number::of_slice(squares));
    let variance = Leading::variance(sum, squares, exponent, count);
    [variance.nearest(), variance.root().nearest()]
}

/// Digits, and the places between the first and the last that are not zero.
pub(in crate::scalar) struct Number<F> {
    digit: F,
    places: Range<u32>,
}

impl Number<()> {
    #[inline(always)]
    fn of_slice(digits: &[i64]) -> Number<impl Fn(u32) -> i64> {
        let digit = |place| digits.get(place as usize).copied().unwrap_or(0);
        Number::new(digits.len() as u32, digit)
    }
}

/// A digit with its carry, and the carry to the next. The digit may be any `i64`, so its halves are
/// taken apart before anything is added to them.
#[inline(always)]
fn carried(carry: i64, digit: i64, sign: i64) -> (u32, i64) {
    let low = carry + sign * i64::from(digit as u32);
    (low as u32, (low >> DIGIT_BITS) + sign * (digit >> DIGIT_BITS))
}

impl<F: Fn(u32) -> i64> Number<F> {
    #[inline(always)]
    pub fn new(len: u32, digit: F) -> Self {
        let mut places = Range { start: len, end: 0 };
        for place in 0..len {
            if digit(place) != 0 {
                places = places.start.min(place)..place + 1;
            }
        }
        Self { digit, places }
    }

    #[inline(always)]
    fn at(&self, place: u32) -> i64 {
        if self.places.contains(&place) { (self.digit)(place) } else { 0 }
    }

    #[inline(always)]
    fn is_negative(&self) -> bool {
        self.places.clone().fold(0, |carry, place| carried(carry, (self.digit)(place), 1).1) < 0
    }

    /// Visits the digits of the magnitude, from the lowest that is not zero, with all carries
    /// passed on. Each is read before it is visited. Gives whether the number is negative.
    #[inline(always)]
    pub fn for_each_carried(&self, mut visit: impl FnMut(u32, u32)) -> bool {
        let sign = if self.is_negative() { -1 } else { 1 };
        let (mut place, mut carry) = (self.places.start, 0);
        while place < self.places.end || carry > 0 {
            let digit;
            (digit, carry) = carried(carry, self.at(place), sign);
            visit(place, digit);
            place += 1;
        }
        sign < 0
    }
}

/// The first `N` digits of a number's magnitude: all that a rounding needs to know of it.
#[derive(Clone, Copy)]
pub(in crate::scalar) struct Leading<const N: usize> {
    is_negative: bool,
    /// The lowest first.
    digits: [u32; N],
    /// Of the unit of the lowest.
    exponent: i32,
    /// Whether a part of that unit was left out.
    is_inexact: bool,
}

/// Takes digits from the lowest up, and keeps the last `N` up to the last that is not zero.
struct Window<const N: usize> {
    latest: Leading<N>,
    leading: Leading<N>,
}

impl<const N: usize> Window<N> {
    #[inline(always)]
    fn new(first_place: u32, exponent: i32) -> Self {
        let exponent = exponent + (first_place as i32 - N as i32) * DIGIT_BITS as i32;
        let zero = Leading { is_negative: false, digits: [0; N], exponent, is_inexact: false };
        Self { latest: zero, leading: zero }
    }

    #[inline(always)]
    fn push(&mut self, digit: u32) {
        let Leading { digits, exponent, is_inexact, .. } = &mut self.latest;
        *is_inexact |= digits[0] != 0;
        unroll::<N>(|nth| digits[nth] = if nth + 1 < N { digits[nth + 1] } else { digit });
        *exponent += DIGIT_BITS as i32;
        if digit != 0 {
            self.leading = self.latest;
        }
    }
}

impl Leading<9> {
    /// `(n Σx² - (Σx)²) / n²`, worked out a column at a time. The digits of `sum` have 32 bits.
    #[inline(always)]
    pub fn variance(
        sum: Number<impl Fn(u32) -> i64>,
        squares: Number<impl Fn(u32) -> i64>,
        exponent: i32,
        count: u64,
    ) -> Self {
        let Range { start, end } = sum.places;
        let first = squares.places.start.min(2 * start);
        let (mut window, mut carry, mut column) = (Window::new(first, 2 * exponent), 0, 0i128);
        // The last square's digit may carry into two more, and the count adds two.
        for place in first..squares.places.end + 4 {
            let square;
            (square, carry) = carried(carry, squares.at(place), 1);
            column += product(count, square.into()) as i128;
            for own in start.max((place + 1).saturating_sub(end))
                ..end.min((place + 1).saturating_sub(start))
            {
                column -= i128::from((sum.digit)(own) as u64 * (sum.digit)(place - own) as u64);
            }
            window.push(column as u32);
            column >>= DIGIT_BITS;
        }
        window.leading.over(count).over(count)
    }
}

#[inline(always)]
fn product(a: u64, b: u64) -> u128 {
    u128::from(mul_high(a, b)) << 64 | u128::from(a.wrapping_mul(b))
}

/// 2³² as an `f64`.
const BASE: f64 = (1u64 << DIGIT_BITS) as f64;

impl<const N: usize> Leading<N> {
    /// Three digits have the bits for a rounding, and each division may cost two more.
    #[inline(always)]
    pub fn of(number: Number<impl Fn(u32) -> i64>, exponent: i32) -> Self {
        let mut window = Window::new(number.places.start, exponent);
        let is_negative = number.for_each_carried(
            #[inline(always)]
            |_, digit| window.push(digit),
        );
        Self { is_negative, ..window.leading }
    }

    /// A GPU has no wide division, so each digit is estimated in `f64` and then put right.
    #[inline(always)]
    pub fn over(mut self, divisor: u64) -> Self {
        let (reciprocal, mut remainder) = (1.0 / divisor as f64, 0u64);
        unroll::<N>(
            #[inline(always)]
            |nth| {
                let digit = &mut self.digits[N - 1 - nth];
                let estimate = ((remainder as f64 * BASE + f64::from(*digit)) * reciprocal) as u64;
                let dividend = u128::from(remainder) << DIGIT_BITS | u128::from(*digit);
                let rest = dividend.wrapping_sub(product(estimate, divisor)) as i128;
                let error = i64::from(rest >= divisor.into()) - i64::from(rest < 0);
                *digit = estimate.wrapping_add_signed(error) as u32;
                remainder = (rest as u64).wrapping_sub(divisor.wrapping_mul(error as u64));
            },
        );
        Self { is_inexact: self.is_inexact | (remainder != 0), ..self }
    }

    /// The exponent of the first power of two above the magnitude, unless that is zero.
    #[inline(always)]
    fn top(&self) -> Option<i32> {
        let mut bits = 0;
        unroll::<N>(|nth| {
            let own = nth as u32 * DIGIT_BITS + 64 - leading_zeros_64(self.digits[nth].into());
            bits = if self.digits[nth] != 0 { own } else { bits };
        });
        (bits > 0).then_some(self.exponent + bits as i32)
    }

    /// The 64 bits from `2^exponent` up, and whether there is any below them.
    #[inline(always)]
    fn bits_from(&self, exponent: i32) -> (u64, bool) {
        let (mut bits, mut is_inexact) = (0, self.is_inexact);
        unroll::<N>(
            #[inline(always)]
            |nth| {
                let shift = self.exponent + nth as i32 * DIGIT_BITS as i32 - exponent;
                let (digit, lost) =
                    (u64::from(self.digits[nth]), (-shift).clamp(0, DIGIT_BITS as i32));
                bits |= if shift < 64 { digit >> lost << shift.max(0) } else { 0 };
                is_inexact |= digit >> lost << lost != digit;
            },
        );
        (bits, is_inexact)
    }

    /// The square root of a number of which 128 bits are known.
    #[inline(always)]
    pub fn root(&self) -> Leading<2> {
        let exponent = self.top().map_or(0, |top| (top - 127) >> 1);
        let ((low, is_inexact), (high, _)) =
            (self.bits_from(2 * exponent), self.bits_from(2 * exponent + 64));
        let square = u128::from(high) << 64 | u128::from(low);
        // One step of Newton's from just below ends at the root, or a little above it.
        let below = cast::<f64, u64>(sqrt(high as f64) * BASE).saturating_sub(1 << 13);
        let lacking = ((square - product(below, below)) >> DIGIT_BITS) as u64 as f64 * BASE;
        // For a square of 0 this is NaN, which rust-cuda's `as` would not make 0.
        let step: u64 = cast(lacking / (2.0 * below as f64));
        let mut root = below.saturating_add(step + 1);
        while product(root, root) > square {
            root -= 1;
        }
        Leading {
            is_negative: false,
            digits: [root as u32, (root >> DIGIT_BITS) as u32],
            exponent,
            is_inexact: is_inexact | (product(root, root) != square),
        }
    }

    #[inline(always)]
    fn nearest<R: Real>(&self) -> R {
        R::from_bits(cast(self.nearest_bits(R::IS_SINGLE)))
    }

    /// The bits of the nearest `f32` or `f64`.
    #[inline(always)]
    pub fn nearest_bits(&self, is_single: bool) -> u64 {
        let Some(top) = self.top() else { return 0 };
        let (fraction_bits, bias, sign) = match is_single {
            true => (f32::FRACTION_BITS, f32::EXPONENT_BIAS, 1 << 31),
            false => (f64::FRACTION_BITS, f64::EXPONENT_BIAS, 1 << 63),
        };
        let least_bit = 1 - bias - fraction_bits;
        let last_bit = (top - 1 - fraction_bits).max(least_bit);
        let (halves, is_inexact) = self.bits_from(last_bit - 1);
        let rounded = (halves + (u64::from(is_inexact) | halves >> 1 & 1)) >> 1;
        // The leading one, and any carry out of the rounding, add to the exponent's field.
        let infinity = (2 * bias as u64 + 1) << fraction_bits;
        let field = (last_bit - least_bit).min(2 * bias) as u64;
        ((field << fraction_bits) + rounded).min(infinity) | if self.is_negative { sign } else { 0 }
    }
}
