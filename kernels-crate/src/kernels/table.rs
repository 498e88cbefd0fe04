//! The one table of operations. The PTX bodies, the CPU loops, the typed API, the language and the
//! reference page all follow from it.

/// What the table's rows name. Whoever expands the table imports all of this.
#[allow(non_camel_case_types, reason = "named as `DType::name` names them")]
pub mod names {
    pub use super::super::{access, position};
    pub use crate::scalar::bins::steps;
    pub use crate::scalar::{self, Bitwise, Element, Field, Integer, Number, Ordered, Real};
    pub use half::{bf16, f16};
    pub use nalgebra::Complex;

    pub type cf32 = Complex<f32>;
    pub type cf64 = Complex<f64>;
    pub type Part<T> = <T as Field>::Part;
}

/// Calls the macro `$callback` with every row of the table.
///
/// A row is `ROLE name<T: CLASS>(operands) -> result = function;`. It stands for one operation
/// for each type of the class. The role says who can name it:
///
/// | role | the language | the typed API |
/// |---|---|---|
/// | `function` | by name | a method, called on the first operand |
/// | `comparison` | by its symbol | a method |
/// | `operator` | by its symbol | a Rust operator, or `select` |
/// | `cast` | by name | `cast` |
/// | `internal` | no | no |
#[doc(hidden)]
#[macro_export]
macro_rules! operations {
    ($callback:ident) => {
        $callback! {
            /// `a` where the condition holds, else `b`.
            operator select<T: Element>(condition: bool, a: T, b: T) -> T = scalar::select;
            /// `a + b`.
            operator add<T: Field>(a: T, b: T) -> T = scalar::add;
            /// `a - b`.
            operator sub<T: Field>(a: T, b: T) -> T = scalar::sub;
            /// `a * b`.
            operator mul<T: Field>(a: T, b: T) -> T = scalar::mul;
            /// `a / b`.
            operator div<T: Field>(a: T, b: T) -> T = scalar::div;
            /// `a % b`: the exact remainder, with the sign of `a` as in Rust and C, unlike Python.
            operator rem<T: Real>(a: T, b: T) -> T = scalar::rem;
            /// `-x`.
            operator neg<T: Field>(x: T) -> T = scalar::neg;
            /// `a / b` of integers, rounded towards zero as in Rust, or 0 where `b` is 0.
            operator wrapping_div<T: Integer>(a: T, b: T) -> T = scalar::wrapping_div;
            /// `a % b` of integers, with the sign of `a` as in Rust, or 0 where `b` is 0.
            operator wrapping_rem<T: Integer>(a: T, b: T) -> T = scalar::wrapping_rem;
            /// `-x` of an integer, wrapping.
            operator wrapping_neg<T: Integer>(x: T) -> T = scalar::wrapping_neg;
            /// `a & b`.
            operator and<T: Bitwise>(a: T, b: T) -> T = scalar::and;
            /// `a | b`.
            operator or<T: Bitwise>(a: T, b: T) -> T = scalar::or;
            /// `!x`.
            operator not<T: Bitwise>(x: T) -> T = scalar::not;
            /// `x << count`.
            operator shl<T: Integer>(x: T, count: u32) -> T = scalar::shl;
            /// `x >> count`, which keeps the sign.
            operator shr<T: Integer>(x: T, count: u32) -> T = scalar::shr;

            /// `a == b`.
            comparison eq<T: Element>(a: T, b: T) -> bool = scalar::eq;
            /// `a != b`, which holds for NaN.
            comparison ne<T: Element>(a: T, b: T) -> bool = scalar::ne;
            /// `a < b`.
            comparison lt<T: Ordered>(a: T, b: T) -> bool = scalar::lt;
            /// `a <= b`.
            comparison le<T: Ordered>(a: T, b: T) -> bool = scalar::le;
            /// `a > b`.
            comparison gt<T: Ordered>(a: T, b: T) -> bool = scalar::gt;
            /// `a >= b`.
            comparison ge<T: Ordered>(a: T, b: T) -> bool = scalar::ge;

            /// Exclusive or, of conditions or of the bits of integers.
            function xor<T: Bitwise>(a: T, b: T) -> T = scalar::xor;
            /// The lesser, or NaN where either is. -0 is below +0.
            function min<T: Ordered>(a: T, b: T) -> T = scalar::min;
            /// The greater, or NaN where either is. -0 is below +0.
            function max<T: Ordered>(a: T, b: T) -> T = scalar::max;
            /// The lesser, or the other where one is NaN.
            function nanmin<T: Ordered>(a: T, b: T) -> T = scalar::nanmin;
            /// The greater, or the other where one is NaN.
            function nanmax<T: Ordered>(a: T, b: T) -> T = scalar::nanmax;
            /// `min(max(x, lo), hi)`.
            function clamp<T: Ordered>(x: T, lo: T, hi: T) -> T = scalar::clamp;
            /// `a * b + c`, rounded once.
            function fma<T: Real>(a: T, b: T, c: T) -> T = scalar::fma;
            /// The magnitude.
            function abs<T: Field>(x: T) -> Part<T> = scalar::abs;
            /// -1 or 1 by the sign of `x`, +0 for either zero, and NaN for NaN.
            function sign<T: Real>(x: T) -> T = scalar::sign;
            /// The magnitude of `a` with the sign of `b`. A NaN's sign counts as positive.
            function copysign<T: Real>(a: T, b: T) -> T = scalar::copysign;
            /// Whether the sign of `x` is negative, as that of -0 is. A NaN's sign counts as positive.
            function signbit<T: Real>(x: T) -> bool = scalar::signbit;
            /// The next value after `a` in the direction of `b`, or `b` where they are equal.
            function nextafter<T: Real>(a: T, b: T) -> T = scalar::nextafter;
            /// The greatest whole number that is not above `x`.
            function floor<T: Real>(x: T) -> T = scalar::floor;
            /// The least whole number that is not below `x`.
            function ceil<T: Real>(x: T) -> T = scalar::ceil;
            /// The nearest whole number, ties going to the even one.
            function round<T: Real>(x: T) -> T = scalar::round;
            /// `x` without its fraction.
            function trunc<T: Real>(x: T) -> T = scalar::trunc;
            /// Whether `x`, or either part of it, is NaN.
            function isnan<T: Field>(x: T) -> bool = scalar::isnan;
            /// Whether `x`, or either part of it, is infinite.
            function isinf<T: Field>(x: T) -> bool = scalar::isinf;
            /// Whether no part of `x` is infinite or NaN.
            function isfinite<T: Field>(x: T) -> bool = scalar::isfinite;

            /// `a + b` of integers, wrapping.
            function wrapping_add<T: Integer>(a: T, b: T) -> T = scalar::wrapping_add;
            /// `a - b` of integers, wrapping.
            function wrapping_sub<T: Integer>(a: T, b: T) -> T = scalar::wrapping_sub;
            /// `a * b` of integers, wrapping.
            function wrapping_mul<T: Integer>(a: T, b: T) -> T = scalar::wrapping_mul;
            /// `a / b` rounded down, as Python's `//`. An integer divisor of 0 gives 0.
            function floor_div<T: Ordered>(a: T, b: T) -> T = scalar::floor_div;
            /// The remainder with the sign of `b`, as Python's `%`. An integer divisor of 0 gives 0.
            function modulo<T: Ordered>(a: T, b: T) -> T = scalar::modulo;

            /// +0 where `b` is +0 or -0, whatever `a` is, else `a / b`.
            function div_or_zero<T: Field>(a: T, b: T) -> T = scalar::div_or_zero;
            /// +0 where `b` is zero or `abs(b) <= eps`, else `a / b`.
            function div_or_zero_within<T: Field>(a: T, b: T, eps: Part<T>) -> T = scalar::div_or_zero_within;
            /// +0 where `x` is +0 or -0, else `1 / x`.
            function recip_or_zero<T: Field>(x: T) -> T = scalar::recip_or_zero;
            /// +0 where `x` is zero or `abs(x) <= eps`, else `1 / x`.
            function recip_or_zero_within<T: Field>(x: T, eps: Part<T>) -> T = scalar::recip_or_zero_within;
            /// +0 where the product is NaN, as with a NaN factor or 0 × ∞, else `a * b`.
            function mul_or_zero<T: Field>(a: T, b: T) -> T = scalar::mul_or_zero;
            /// +0 where `x` is +0 or -0, else `1 / sqrt(x)`.
            function rsqrt_or_zero<T: Real>(x: T) -> T = scalar::rsqrt_or_zero;
            /// +0 where `x` is zero and `y` is not NaN, else `x * ln(y)`.
            function xlogy<T: Real>(x: T, y: T) -> T = scalar::xlogy;
            /// +0 for NaN, the nearest finite value for an infinity, else `x`.
            function nan_to_num<T: Real>(x: T) -> T = scalar::nan_to_num;

            /// `re + im·i`.
            function complex<T: Real>(re: T, im: T) -> Complex<T> = scalar::complex;
            /// The real part.
            function real<T: Field>(x: T) -> Part<T> = scalar::real;
            /// The imaginary part.
            function imag<T: Field>(x: T) -> Part<T> = scalar::imag;
            /// The complex conjugate.
            function conj<T: Field>(x: T) -> T = scalar::conj;
            /// The angle from the positive real axis, from -π to π.
            function arg<T: Field>(x: T) -> Part<T> = scalar::arg;

            /// The square root.
            function sqrt<T: Field>(x: T) -> T = scalar::sqrt;
            /// The cube root.
            function cbrt<T: Real>(x: T) -> T = scalar::cbrt;
            /// `sqrt(a² + b²)`, with no overflow or underflow on the way.
            function hypot<T: Real>(a: T, b: T) -> T = scalar::hypot;
            /// `x` to the power `y`.
            function pow<T: Real>(x: T, y: T) -> T = scalar::pow;
            /// e to the power `x`.
            function exp<T: Field>(x: T) -> T = scalar::exp;
            /// 2 to the power `x`.
            function exp2<T: Real>(x: T) -> T = scalar::exp2;
            /// `exp(x) - 1`, accurate near zero too.
            function expm1<T: Real>(x: T) -> T = scalar::expm1;
            /// The natural logarithm.
            function ln<T: Field>(x: T) -> T = scalar::ln;
            /// The logarithm to base 2.
            function log2<T: Real>(x: T) -> T = scalar::log2;
            /// The logarithm to base 10.
            function log10<T: Real>(x: T) -> T = scalar::log10;
            /// `ln(1 + x)`, accurate near zero too.
            function log1p<T: Real>(x: T) -> T = scalar::log1p;
            /// The sine of an angle in radians.
            function sin<T: Real>(x: T) -> T = scalar::sin;
            /// The cosine of an angle in radians.
            function cos<T: Real>(x: T) -> T = scalar::cos;
            /// The tangent of an angle in radians.
            function tan<T: Real>(x: T) -> T = scalar::tan;
            /// The angle, from -π/2 to π/2, whose sine is `x`.
            function asin<T: Real>(x: T) -> T = scalar::asin;
            /// The angle, from 0 to π, whose cosine is `x`.
            function acos<T: Real>(x: T) -> T = scalar::acos;
            /// The angle, from -π/2 to π/2, whose tangent is `x`.
            function atan<T: Real>(x: T) -> T = scalar::atan;
            /// The angle of the point (`x`, `y`), from -π to π.
            function atan2<T: Real>(y: T, x: T) -> T = scalar::atan2;
            /// The hyperbolic sine.
            function sinh<T: Real>(x: T) -> T = scalar::sinh;
            /// The hyperbolic cosine.
            function cosh<T: Real>(x: T) -> T = scalar::cosh;
            /// The hyperbolic tangent.
            function tanh<T: Real>(x: T) -> T = scalar::tanh;
            /// The number whose hyperbolic sine is `x`.
            function asinh<T: Real>(x: T) -> T = scalar::asinh;
            /// The number, not below zero, whose hyperbolic cosine is `x`.
            function acosh<T: Real>(x: T) -> T = scalar::acosh;
            /// The number whose hyperbolic tangent is `x`.
            function atanh<T: Real>(x: T) -> T = scalar::atanh;
            /// The error function.
            function erf<T: Real>(x: T) -> T = scalar::erf;
            /// `1 - erf(x)`, accurate for a large `x` too.
            function erfc<T: Real>(x: T) -> T = scalar::erfc;

            /// Rust's `x as u8`.
            cast u8<T: Number>(x: T) -> u8 = scalar::cast;
            /// Rust's `x as i8`.
            cast i8<T: Number>(x: T) -> i8 = scalar::cast;
            /// Rust's `x as u16`.
            cast u16<T: Number>(x: T) -> u16 = scalar::cast;
            /// Rust's `x as i16`.
            cast i16<T: Number>(x: T) -> i16 = scalar::cast;
            /// Rust's `x as u32`.
            cast u32<T: Number>(x: T) -> u32 = scalar::cast;
            /// Rust's `x as i32`.
            cast i32<T: Number>(x: T) -> i32 = scalar::cast;
            /// Rust's `x as u64`.
            cast u64<T: Number>(x: T) -> u64 = scalar::cast;
            /// Rust's `x as i64`.
            cast i64<T: Number>(x: T) -> i64 = scalar::cast;
            /// The nearest `f16`, which is a type to store in.
            cast f16<T: Number>(x: T) -> f16 = scalar::cast;
            /// The nearest `bf16`, which is a type to store in.
            cast bf16<T: Number>(x: T) -> bf16 = scalar::cast;
            /// Rust's `x as f32`.
            cast f32<T: Number>(x: T) -> f32 = scalar::cast;
            /// Rust's `x as f64`.
            cast f64<T: Number>(x: T) -> f64 = scalar::cast;

            /// `pow` for a finite exponent that is not whole, which has a shorter body.
            internal pow_fraction<T: Real>(x: T, y: T) -> T = scalar::pow;
            /// `1 / x`, which has a shorter body than `div`.
            internal recip<T: Real>(x: T) -> T = scalar::short::recip;
            /// `a * b - c`, rounded once.
            internal product_minus<T: Real>(a: T, b: T, c: T) -> T = scalar::product_minus;
            /// `c - a * b`, rounded once.
            internal minus_product<T: Real>(a: T, b: T, c: T) -> T = scalar::minus_product;
            /// The magnitude of an integer, wrapping.
            internal wrapping_abs<T: Integer>(x: T) -> T = scalar::wrapping_abs;
            /// The bits of a real.
            internal to_bits<T: Real>(x: T) -> <T as Real>::Bits = Real::to_bits;
            /// The real that has these bits.
            internal from_bits<T: Real>(bits: <T as Real>::Bits) -> T = Real::from_bits;

            // Indexing.
            internal advance<T: [u32 u64]>(base: T, count: T, stride: T) -> T = position::advance;
            internal quotient<T: [u32 u64]>(index: T, multiplier: T, shift: u32) -> T = position::quotient;
            internal nearest_position<T: [u64]>(position: T, len: T) -> T = position::nearest;
            internal reflected_position<T: [u64]>(position: T, len: T) -> T = position::reflected;
            internal wrapped_position<T: [u64]>(position: T, len: T) -> T = position::wrapped;
            internal gather<T: Element>(address: u64, index: u64) -> T = access::gather;

            // Statistics.
            internal order_key<T: Real>(x: T) -> <T as Real>::Bits = scalar::sums::order_key;
            internal digit<T: [u32 u64]>(key: T, shift: u32, mask: u32) -> u32 = scalar::sums::digit;
            internal from_order_key<T: Real>(key: <T as Real>::Bits) -> T = scalar::sums::from_order_key;
            internal sum_error<T: [f64]>(a: T, b: T) -> T = scalar::sums::sum_error;
            internal adds_exactly<T: [f64]>(a: T, b: T) -> bool = scalar::sums::adds_exactly;
            internal add_to_odd<T: [f64]>(a: T, b: T) -> T = scalar::sums::add_to_odd;
            internal quantile_position<T: [f64]>(count: u64, probability: T) -> T =
                scalar::sums::quantile_position;
            internal between<T: [f64]>(low: T, high: T, fraction: T) -> T = scalar::sums::between;
            internal likely<T: [f64]>(holds: bool, short: T, general: T) -> T = scalar::sums::likely;

            // Reducers of a row, here of one element. The sink for rows has those of whole warps.
            internal row_greatest<T: [u32 u64]>(key: T) -> T = core::convert::identity;
            internal row_total<T: [u64]>(word: T) -> T = core::convert::identity;
            internal row_sum<T: [f32]>(term: T) -> f64 = f64::from;

            // The rules of bins.
            internal scaled_slot<T: [u32 i32 u64 i64]>(
                x: T, first: T, last: T, slope: u64, intercept: u64, bins: u32
            ) -> u32 = steps::scaled_slot;
            internal even_slot<T: Real>(
                x: T, origin: T, scale: T, end: T, start: T, width: T, reciprocal: T, bins: u32
            ) -> u32 = steps::even_slot;
            internal wide_even_slot<T: [f32]>(
                x: T, origin: T, scale: T, end: T, start: f64, width: f64, reciprocal: f64, bins: u32
            ) -> u32 = steps::even_slot;
            internal upper_bound<T: [f32]>(x: T) -> f64 = steps::upper_bound;
            internal nearest_edge<T: Real>(x: T, origin: T, scale: T, last: T) -> u32 = steps::nearest_edge;
            internal guided_slot<T: Real>(
                x: T, origin: T, bias: f32, shift: u32, last: u32, guide: u64
            ) -> u32 = steps::guided_slot;
            internal search_step<T: [u32 i32 u64 i64 f32 f64]>(
                x: T, edges: u64, slot: u32, step: u32
            ) -> u32 = steps::search_step;
            internal searched_slot<T: [u32 i32 u64 i64 f32 f64]>(
                x: T, slot: u32, edges: u32, bins: u32
            ) -> u32 = steps::searched_slot;
            internal channel_of<T: [u64]>(index: T, channels: u32) -> u32 = steps::channel_of;

            internal place_slot<T: [u32]>(slot: T, stride: T, offset: T) -> T = steps::place;

            // Short bodies, and the conditions under which they have the bits of their operations.
            internal div_short<T: Real>(a: T, b: T) -> T = scalar::short::div_short;
            internal div_is_ordinary<T: Real>(a: T, b: T) -> bool = scalar::short::div_is_ordinary;
            internal recip_short<T: Real>(x: T) -> T = scalar::short::recip_short;
            internal recip_is_ordinary<T: Real>(x: T) -> bool = scalar::short::recip_is_ordinary;
            internal div_or_zero_short<T: Real>(a: T, b: T) -> T = scalar::short::div_or_zero_short;
            internal div_or_zero_within_short<T: Real>(a: T, b: T, eps: T) -> T = scalar::short::div_or_zero_within_short;
            internal div_or_zero_within_is_ordinary<T: Real>(a: T, b: T, eps: T) -> bool = scalar::short::div_or_zero_within_is_ordinary;
            internal recip_or_zero_short<T: Real>(x: T) -> T = scalar::short::recip_or_zero_short;
            internal recip_or_zero_within_short<T: Real>(x: T, eps: T) -> T = scalar::short::recip_or_zero_within_short;
            internal recip_or_zero_within_is_ordinary<T: Real>(x: T, eps: T) -> bool = scalar::short::recip_or_zero_within_is_ordinary;
            internal sqrt_short<T: Real>(x: T) -> T = scalar::short::sqrt_short;
            internal sqrt_is_ordinary<T: Real>(x: T) -> bool = scalar::short::sqrt_is_ordinary;
            internal rsqrt_or_zero_short<T: Real>(x: T) -> T = scalar::short::rsqrt_or_zero_short;
            internal hypot_short<T: Real>(a: T, b: T) -> T = scalar::short::hypot_short;
            internal hypot_is_ordinary<T: Real>(a: T, b: T) -> bool = scalar::short::hypot_is_ordinary;
            internal rem_short<T: Real>(a: T, b: T) -> T = scalar::short::rem_short;
            internal rem_is_ordinary<T: Real>(a: T, b: T) -> bool = scalar::short::rem_is_ordinary;
            internal pow_short<T: Real>(x: T, y: T) -> T = scalar::short::pow_short;
            internal pow_fraction_short<T: Real>(x: T, y: T) -> T = scalar::short::pow_fraction_short;
            internal pow_is_ordinary<T: Real>(x: T, y: T) -> bool = scalar::short::pow_is_ordinary;
            internal exp_short<T: Real>(x: T) -> T = scalar::short::exp_short;
            internal exp_is_ordinary<T: Real>(x: T) -> bool = scalar::short::exp_is_ordinary;
            internal exp2_short<T: Real>(x: T) -> T = scalar::short::exp2_short;
            internal exp2_is_ordinary<T: Real>(x: T) -> bool = scalar::short::exp2_is_ordinary;
            internal ln_short<T: Real>(x: T) -> T = scalar::ln_unscaled;
            internal ln_is_ordinary<T: Real>(x: T) -> bool = scalar::short::ln_is_ordinary;
            internal log2_short<T: Real>(x: T) -> T = scalar::short::log2_short;
            internal log10_short<T: Real>(x: T) -> T = scalar::short::log10_short;
            internal sin_short<T: Real>(x: T) -> T = scalar::short::sin_short;
            internal angle_is_ordinary<T: Real>(x: T) -> bool = scalar::short::angle_is_ordinary;
            internal cos_short<T: Real>(x: T) -> T = scalar::short::cos_short;
            internal tan_short<T: Real>(x: T) -> T = scalar::short::tan_short;
            internal atan2_short<T: Real>(y: T, x: T) -> T = scalar::short::atan2_short;
            internal atan2_is_ordinary<T: Real>(y: T, x: T) -> bool = scalar::short::atan2_is_ordinary;
        }
    };
}

/// Calls `$callback!(ARGUMENTS [TYPES])` with the types of a class, or with a given list.
#[doc(hidden)]
#[macro_export]
macro_rules! with_types {
    ([$($type:ident)*], $callback:ident!($($argument:tt)*)) => {
        $callback! { $($argument)* [$($type)*] }
    };
    (Element, $($call:tt)*) => {
        $crate::with_types! { [bool u8 i8 u16 i16 u32 i32 u64 i64 f16 bf16 f32 f64 cf32 cf64], $($call)* }
    };
    (Number, $($call:tt)*) => {
        $crate::with_types! { [bool u8 i8 u16 i16 u32 i32 u64 i64 f16 bf16 f32 f64], $($call)* }
    };
    (Ordered, $($call:tt)*) => {
        $crate::with_types! { [u8 i8 u16 i16 u32 i32 u64 i64 f32 f64], $($call)* }
    };
    (Bitwise, $($call:tt)*) => {
        $crate::with_types! { [bool u8 i8 u16 i16 u32 i32 u64 i64], $($call)* }
    };
    (Integer, $($call:tt)*) => {
        $crate::with_types! { [u8 i8 u16 i16 u32 i32 u64 i64], $($call)* }
    };
    (Field, $($call:tt)*) => {
        $crate::with_types! { [f32 f64 cf32 cf64], $($call)* }
    };
    (Real, $($call:tt)*) => {
        $crate::with_types! { [f32 f64], $($call)* }
    };
}
