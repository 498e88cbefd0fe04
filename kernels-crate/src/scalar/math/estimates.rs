//! A model, for tests, of every estimate that a GPU may give, and operands to try them on.

use std::vec::Vec;

use crate::scalar::layout::power_of_two;
use crate::scalar::{Real, cast};

/// The estimates of `function(x)` that are less than `ulps` of their own last places from it.
///
/// As on a GPU, subnormals count as zeros, and an `f64` has only its high word.
pub fn estimates<T: Real>(x: T, function: fn(f64) -> f64, ulps: f64) -> impl Iterator<Item = T> {
    let from_word = |word| T::with_high_word(T::ZERO, word);
    let flush = |x: T| if T::magnitude(x) < T::MIN_POSITIVE { T::with_sign(T::ZERO, x) } else { x };
    let truth = function(cast(flush(from_word(T::high_word(x)))));
    let word = T::high_word(cast(truth));
    let is_exact = truth == 0.0 || !truth.is_finite();
    let gap = cast::<T, f64>(from_word(word.wrapping_add(1)) - from_word(word)).abs();
    let reach = if is_exact { 0 } else { ulps as i32 + 1 };
    (word - reach..=word + reach)
        .map(from_word)
        .filter(move |&near| is_exact || (cast::<T, f64>(near) - truth).abs() < ulps * gap)
        .map(flush)
}

/// Zeros, infinities and NaNs, with one whose payload is all in its last bit.
pub fn specials<T: Real>() -> Vec<T> {
    let faint_nan = T::from_bits(cast(cast::<T::Bits, u64>(T::INFINITY.to_bits()) + 1));
    std::vec![T::ZERO, -T::ZERO, T::INFINITY, -T::INFINITY, T::NAN, faint_nan]
}

/// `x * 2^exponent`, which may underflow or overflow.
pub fn scaled<T: Real>(x: f64, exponent: i32) -> T {
    cast(x * power_of_two::<f64>(exponent / 2) * power_of_two::<f64>(exponent - exponent / 2))
}

/// Whether the bits are equal, or both are NaN.
pub fn is_same<T: Real>(a: T, b: T) -> bool {
    let (a, b): (f64, f64) = (cast(a), cast(b));
    a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan()
}
