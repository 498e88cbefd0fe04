//! An angle as quarter turns and a rest.
//!
//! An ordinary angle loses a multiple of π/2 in three parts, by Cody and Waite's method.
//!
//! A larger one goes by Payne and Hanek's. It is a whole number times a power of 256. In its
//! product with 2/π, the early bytes of 2/π give whole turns only and the late ones are too small
//! to matter, so a short window of it is enough.

use core::f64::consts::FRAC_2_PI;

use super::coefficients::{HALF_PI, HALF_PI_IN_THREE, TWO_OVER_PI};
use super::{exact_sum, shifter};
use crate::scalar::layout::{number, power_of_two};
use crate::scalar::{Real, cast, fma, not, select};

/// The windows before this one end before the first byte of 2/π.
const FIRST_WINDOW: usize = 132;
const WINDOW_COUNT: usize = FIRST_WINDOW + TWO_OVER_PI.len();

/// Window `i` is `2^(8i - 1078) * 2/π` modulo 4, with 30 bits after the point. Window `i + 4`
/// carries on from it.
static WINDOWS: [u32; WINDOW_COUNT] = {
    let mut windows = [0; WINDOW_COUNT];
    let mut index = FIRST_WINDOW;
    while index < WINDOW_COUNT {
        windows[index] = windows[index - 1] << 8 | TWO_OVER_PI[index - FIRST_WINDOW] as u32;
        index += 1;
    }
    windows
};

/// Holds unless `|x|` is above 2¹⁷, or 2⁴⁰ in `f64`.
#[inline(always)]
pub fn angle_is_ordinary<T: Real>(x: T) -> bool {
    not(T::magnitude(x) > power_of_two(if T::IS_SINGLE { 17 } else { 40 }))
}

/// `quadrant * π/2 + high - excess`, less whole turns. The rest is at most about π/4 in magnitude.
#[derive(Clone, Copy)]
pub(super) struct Angle<T> {
    /// Only the two low bits count.
    pub(super) quadrant: i32,
    pub(super) high: T,
    pub(super) excess: T,
}

impl<T: Real> Angle<T> {
    /// Reduces an `x` for which [`angle_is_ordinary`] holds. That of `-x` is its mirror image.
    #[inline(always)]
    pub(super) fn of_ordinary(x: T) -> Self {
        let parts = T::own_list(HALF_PI_IN_THREE.single, HALF_PI_IN_THREE.double);
        let shifted = fma(x, number(FRAC_2_PI), shifter());
        let turns = shifted - shifter();
        // The first difference is exact. `high - rough` is then exactly what the second took off,
        // and the excess is what it left. As the parts are positive, -0 keeps its sign.
        let rough = fma(turns, -parts[0], x);
        let high = rough - turns * parts[1];
        let excess = fma(turns, parts[2], fma(turns, parts[1], high - rough));
        Self { quadrant: T::low_word(shifted), high, excess }
    }

    /// Reduces `|x|`. The rest is NaN where `x` is not finite.
    #[inline(always)]
    pub(super) fn of_magnitude(x: T) -> Self {
        let (top, turns, turns_low) =
            if const { T::IS_SINGLE } { single_turns(x) } else { double_turns(x) };
        let (half_pi, half_pi_low) = HALF_PI.parts();
        let small_terms = fma(turns, half_pi_low, turns_low * half_pi);
        let high = fma(turns, half_pi, small_terms);
        let excess = fma(turns, -half_pi, high) - small_terms;

        let (is_ordinary, near) = (angle_is_ordinary(x), Self::of_ordinary(T::magnitude(x)));
        Self {
            quadrant: select(is_ordinary, near.quadrant, (top.wrapping_add(1 << 29) >> 30) as i32),
            high: select(is_ordinary, near.high, fma(x, T::ZERO, high)),
            excess: select(is_ordinary, near.excess, excess),
        }
    }
}

#[inline(always)]
fn wide_product(a: u32, b: u32) -> u64 {
    u64::from(a) * u64::from(b)
}

/// `digits * 2^exponent`, which is exact.
#[inline(always)]
fn piece<T: Real>(digits: u32, exponent: i32) -> T {
    cast::<i32, T>(digits as i32) * power_of_two(exponent)
}

/// The top word of `|x| * 2/π`, and its distance from a whole number as a sum of two parts.
/// No `f32` comes nearer to one than 2⁻³⁰, so 62 bits after the point are enough.
#[inline(always)]
fn single_turns<T: Real>(x: T) -> (u32, T, T) {
    let bits = T::high_word(x) as u32;
    let whole = (bits & 0x7F_FFFF | 0x80_0000) << (bits >> 23 & 7);
    // `|x|` is `whole * 2^(8i - 150)`, where `i` is the top five bits of its exponent.
    // The constant stays out of the index, so that both code generators drop the bounds checks.
    let (windows, first) = (&WINDOWS[(1078 - 150) / 8..], (bits >> 26 & 31) as usize);
    let lower =
        wide_product(whole, windows[first + 4]) + (wide_product(whole, windows[first + 8]) >> 32);
    let top = whole.wrapping_mul(windows[first]).wrapping_add((lower >> 32) as u32);
    let bottom = lower as u32;

    let middle = (top & 0x3F) << 18 | bottom >> 14;
    let (sum, loss) = exact_sum::<T>(piece(top << 2 & !0xFF, -32), piece(middle, -48));
    (top, sum, loss + piece(bottom & 0x3FFF, -62))
}

/// As [`single_turns`]. No `f64` comes nearer than 2⁻⁶², and this keeps 124 bits after the point.
#[inline(always)]
fn double_turns<T: Real>(x: T) -> (u32, T, T) {
    let bits = cast::<T, f64>(x).to_bits();
    let whole = (bits << 11 | 1 << 63) >> (8 - (bits >> 52 & 7));
    let (upper, lower) = ((whole >> 32) as u32, whole as u32);
    // `|x|` is `whole * 2^(8i - 1078)`, where `i` is the top eight bits of its exponent.
    let first = (bits >> 55 & 255) as usize;

    // Long multiplication from the least word up, with a carry for each half of `whole`.
    let mut words = [0; 5];
    let (mut lower_carry, mut upper_carry) = (0, 0);
    for place in (0..5).rev() {
        let by_lower = wide_product(lower, WINDOWS[first + 4 * place]) + lower_carry;
        let by_upper = wide_product(upper, WINDOWS[first + 4 * place + 4]) + upper_carry;
        let sum = by_upper + (by_lower & 0xFFFF_FFFF);
        (words[place], lower_carry, upper_carry) = (sum as u32, by_lower >> 32, sum >> 32);
    }

    let [top, second, third, fourth, _] = words;
    let unsigned = |word: u32, exponent| cast::<u32, T>(word) * power_of_two(exponent);
    let (sum, first_loss) = exact_sum(piece(top << 2, -32), unsigned(second, -62));
    let (sum, second_loss) = exact_sum(sum, unsigned(third, -94));
    (top, sum, first_loss + second_loss + unsigned(fourth, -126))
}
