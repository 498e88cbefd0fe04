//! What differs between `f32` and `f64`, so that each algorithm is written once.
//!
//! Integer work is done on the 32-bit word that holds the sign and the exponent: a GPU has no
//! wider integer unit, and AVX2 can neither convert wider lanes nor shift them with their sign.

use super::sums::AllDigits;
use super::{Real, select};
use crate::device::arithmetic;

/// The format of a real type, and its single instructions. Nothing outside the crate can name it.
pub trait Layout: Copy {
    /// The digits for the exact sum of 2⁶⁴ squares.
    type SquareDigits: AllDigits;

    const IS_SINGLE: bool;
    const FRACTION_BITS: i32;
    const EXPONENT_BIAS: i32;
    /// Where the exponent starts in the high word.
    const EXPONENT_SHIFT: i32;

    fn high_word(x: Self) -> i32;
    /// In an `f32` this is the high word too.
    fn low_word(x: Self) -> i32;
    fn with_high_word(x: Self, word: i32) -> Self;
    fn with_sign(x: Self, sign: Self) -> Self;
    fn own_list(single: &'static [f32], double: &'static [f64]) -> &'static [Self];

    fn fused(a: Self, b: Self, c: Self) -> Self;
    /// `-x`, for an operand of `fused`.
    fn negated(x: Self) -> Self;
    fn magnitude(x: Self) -> Self;
    fn square_root(x: Self) -> Self;
    fn whole_below(x: Self) -> Self;
    fn whole_above(x: Self) -> Self;
    fn whole_nearest(x: Self) -> Self;
    fn whole_part(x: Self) -> Self;
    /// About `1 / x`, with bits that differ between CPU and GPU.
    fn recip_estimate(x: Self) -> Self;
    /// About `1 / sqrt(x)`, with bits that differ between CPU and GPU.
    fn rsqrt_estimate(x: Self) -> Self;
    /// `logarithm`, or what any logarithm is at an `x` that is zero, negative or not finite.
    /// `x` is not subnormal, and `logarithm` is finite and not tiny unless `x` is 1.
    fn with_log_limits(logarithm: Self, x: Self) -> Self;
}

macro_rules! layout {
    ($type:ident, $bits:ident, $own_list:tt, $square_digits:literal, $($name:ident($($operand:ident),*) = $instruction:ident),*) => {
        impl Layout for $type {
            type SquareDigits = [i64; $square_digits];

            const IS_SINGLE: bool = $bits::BITS == 32;
            const FRACTION_BITS: i32 = $type::MANTISSA_DIGITS as i32 - 1;
            const EXPONENT_BIAS: i32 = $type::MAX_EXP - 1;
            const EXPONENT_SHIFT: i32 = Self::FRACTION_BITS % 32;

            #[inline(always)]
            fn high_word(x: Self) -> i32 {
                (x.to_bits() >> ($bits::BITS - 32)) as i32
            }
            #[inline(always)]
            fn low_word(x: Self) -> i32 {
                x.to_bits() as i32
            }
            #[inline(always)]
            fn with_high_word(x: Self, word: i32) -> Self {
                let below = $bits::BITS - 32;
                Self::from_bits((word as $bits) << below | x.to_bits() & !($bits::MAX << below))
            }
            #[inline(always)]
            fn with_sign(x: Self, sign: Self) -> Self {
                x.copysign(sign)
            }
            #[inline(always)]
            fn own_list(single: &'static [f32], double: &'static [f64]) -> &'static [Self] {
                (single, double).$own_list
            }
            $(#[inline(always)]
            fn $name($($operand: Self),*) -> Self {
                arithmetic::$instruction($($operand),*)
            })*
        }
    };
}
layout! {
    f32, u32, 0, 20,
    fused(a, b, c) = fma_f32, negated(x) = negated_f32,
    magnitude(x) = abs_f32, square_root(x) = sqrt_f32,
    whole_below(x) = floor_f32, whole_above(x) = ceil_f32,
    whole_nearest(x) = round_f32, whole_part(x) = trunc_f32,
    recip_estimate(x) = recip_estimate_f32, rsqrt_estimate(x) = rsqrt_estimate_f32,
    with_log_limits(logarithm, x) = with_log_limits_f32
}
layout! {
    f64, u64, 1, 133,
    fused(a, b, c) = fma_f64, negated(x) = negated_f64,
    magnitude(x) = abs_f64, square_root(x) = sqrt_f64,
    whole_below(x) = floor_f64, whole_above(x) = ceil_f64,
    whole_nearest(x) = round_f64, whole_part(x) = trunc_f64,
    recip_estimate(x) = recip_estimate_f64, rsqrt_estimate(x) = rsqrt_estimate_f64,
    with_log_limits(logarithm, x) = with_log_limits_f64
}

/// The nearest `T` to a constant.
#[inline(always)]
pub(super) fn number<T: Real>(value: f64) -> T {
    T::from_f64(value)
}

/// `single` where `T` is `f32`, else `double`.
#[inline(always)]
pub(super) fn by_precision<T: Real>(single: f64, double: f64) -> T {
    number(if T::IS_SINGLE { single } else { double })
}

/// `2^exponent`, for the exponent of a normal number. Any other gives junk.
#[inline(always)]
pub(crate) fn power_of_two<T: Real>(exponent: i32) -> T {
    T::with_high_word(T::ZERO, (exponent + T::EXPONENT_BIAS) << T::EXPONENT_SHIFT)
}

/// The exponent as stored, less its bias: zeros and subnormals have one below the least normal's.
#[inline(always)]
pub(super) fn stored_exponent<T: Real>(x: T) -> i32 {
    ((T::high_word(x) & i32::MAX) >> T::EXPONENT_SHIFT) - T::EXPONENT_BIAS
}

/// `x`, negated where the top bit of `word` is set.
#[inline(always)]
pub(super) fn flip_sign<T: Real>(x: T, word: i32) -> T {
    T::with_high_word(x, T::high_word(x) ^ (word & i32::MIN))
}

/// `x * 2^exponent` in two steps, each of which must be a normal power of two.
#[inline(always)]
pub(super) fn scale<T: Real>(x: T, exponent: i32) -> T {
    let half = exponent >> 1;
    x * power_of_two(half) * power_of_two(exponent - half)
}

/// `significand * 2^exponent`: a number that neither overflows nor underflows.
#[derive(Clone, Copy)]
pub(super) struct Unpacked<T> {
    pub(super) significand: T,
    pub(super) exponent: i32,
}

impl<T: Real> Unpacked<T> {
    /// Far below the exponent of any product of numbers that are not zero.
    const EXPONENT_OF_ZERO: i32 = -16 * T::EXPONENT_BIAS;

    /// A finite `x` that is not zero, with a significand from 1 to 2 in magnitude.
    #[inline(always)]
    pub(super) fn nonzero(x: T) -> Self {
        let is_tiny = T::magnitude(x) < T::MIN_POSITIVE;
        let normal = select(is_tiny, x * power_of_two(T::FRACTION_BITS), x);
        let exponent = stored_exponent(normal);
        let word = T::high_word(normal).wrapping_sub(exponent << T::EXPONENT_SHIFT);
        Self {
            significand: T::with_high_word(normal, word),
            exponent: exponent - select(is_tiny, T::FRACTION_BITS, 0),
        }
    }

    /// Any finite `x`. A zero is its own significand.
    #[inline(always)]
    pub(super) fn new(x: T) -> Self {
        let Self { significand, exponent } = Self::nonzero(x);
        Self {
            significand: select(x == T::ZERO, x, significand),
            exponent: select(x == T::ZERO, Self::EXPONENT_OF_ZERO, exponent),
        }
    }

    /// The nearest `T`. The significand is zero, or within `2^±100` of 1.
    #[inline(always)]
    pub(super) fn pack(self) -> T {
        let reach = 2 * (T::EXPONENT_BIAS - 1);
        scale(self.significand, self.exponent.max(-reach).min(reach))
    }
}
