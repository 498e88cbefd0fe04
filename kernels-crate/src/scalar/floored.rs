//! Division that rounds down, as Python's and NumPy's does.

use super::{Integer, Ordered, Real};
use super::{copysign, div, floor, rem, select};
use super::{wrapping_add, wrapping_div, wrapping_rem, wrapping_sub};

/// Nothing outside the crate can name this.
pub trait Floored: Sized {
    /// The quotient and the remainder.
    fn floored(a: Self, b: Self) -> (Self, Self);
}

macro_rules! floored {
    ($($function:ident: $($type:ty)*;)*) => {$($(
        impl Floored for $type {
            #[inline(always)]
            fn floored(a: Self, b: Self) -> (Self, Self) {
                $function(a, b)
            }
        }
    )*)*};
}
floored! {
    of_integers: u8 i8 u16 i16 u32 i32 u64 i64;
    of_reals: f32 f64;
}

/// `a / b` rounded down, as Python's `//`. An integer divisor of 0 gives 0, and a real one `a / b`.
#[inline(always)]
pub fn floor_div<T: Ordered>(a: T, b: T) -> T {
    T::floored(a, b).0
}

/// The remainder with the sign of `b`, as Python's `%`. An integer divisor of 0 gives 0, and a real
/// one NaN.
#[inline(always)]
pub fn modulo<T: Ordered>(a: T, b: T) -> T {
    T::floored(a, b).1
}

#[inline(always)]
fn of_integers<T: Integer>(a: T, b: T) -> (T, T) {
    let (quotient, remainder) = (wrapping_div(a, b), wrapping_rem(a, b));
    let was_rounded_up = (remainder != T::zero()) & ((remainder < T::zero()) != (b < T::zero()));
    (
        select(was_rounded_up, wrapping_sub(quotient, T::one()), quotient),
        select(was_rounded_up, wrapping_add(remainder, b), remainder),
    )
}

/// The quotient comes from the exact remainder, because `floor(a / b)` is too high where the
/// division rounds up to a whole number.
#[inline(always)]
fn of_reals<T: Real>(a: T, b: T) -> (T, T) {
    let remainder = rem(a, b);
    let was_rounded_up = (remainder != T::ZERO) & ((remainder < T::ZERO) != (b < T::ZERO));
    let nearly_whole = div(a - remainder, b) - select(was_rounded_up, T::ONE, T::ZERO);
    let below = floor(nearly_whole);
    let whole = below + select(nearly_whole - below > T::from_f64(0.5), T::ONE, T::ZERO);
    let plain = div(a, b);
    (
        select(b == T::ZERO, plain, copysign(whole, plain)),
        copysign(select(was_rounded_up, remainder + b, remainder), b),
    )
}
