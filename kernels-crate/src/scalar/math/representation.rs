//! Functions of how a real is stored: its sign bit, and its neighbours.

use crate::scalar::{Real, and, cast, isnan, select};

/// Whether the sign of `x` is negative, as that of -0 is. A NaN's sign counts as positive.
#[inline(always)]
pub fn signbit<T: Real>(x: T) -> bool {
    and(T::high_word(x) < 0, !isnan(x))
}

/// The next value after `a` in the direction of `b`, or `b` where they are equal.
#[inline(always)]
pub fn nextafter<T: Real>(a: T, b: T) -> T {
    // Values of one sign are in the order of their bits. A zero first takes the sign of its step.
    let start = select(a == T::ZERO, T::with_sign(T::ZERO, b), a);
    let is_outward = (a < b) ^ (T::high_word(start) < 0);
    let step = i64::from(select(is_outward, 1i32, -1));
    let next = T::from_bits(cast(cast::<T::Bits, u64>(start.to_bits()).wrapping_add_signed(step)));
    select(isnan(a) | isnan(b), T::NAN, select(a == b, b, next))
}
