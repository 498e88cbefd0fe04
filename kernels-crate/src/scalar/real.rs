//! The two real types, behind one trait.

use nalgebra::Complex;
use num_traits::NumAssign;

use super::layout::Layout;
use super::{Field, Integer, Ordered, isnan, select};

/// `f32` or `f64`. Its operators are IEEE 754's, and are never fused or reassociated.
///
/// The types that go with a real type follow from it at compile time:
///
/// ```
/// use selp_kernels::nalgebra::Vector3;
/// use selp_kernels::scalar::{Real, complex, exp};
///
/// fn plane_wave<T: Real>(wave: Vector3<T>, place: Vector3<T>) -> T::Complex {
///     exp(complex(T::ZERO, wave.dot(&place)))
/// }
///
/// assert_eq!(size_of_val(&plane_wave::<f32>(Vector3::x(), Vector3::y())), 8);
/// assert_eq!(size_of_val(&plane_wave::<f64>(Vector3::x(), Vector3::y())), 16);
/// ```
///
/// Precisions do not mix:
///
/// ```compile_fail,E0308
/// use selp_kernels::scalar::{complex, mul};
///
/// mul(complex(1f32, 2f32), complex(1f64, 2f64));
/// ```
///
/// And complex numbers have no order:
///
/// ```compile_fail,E0277
/// use selp_kernels::scalar::{complex, lt};
///
/// lt(complex(1f32, 2f32), complex(3f32, 4f32));
/// ```
pub trait Real: Field<Part = Self> + Ordered + NumAssign + Layout {
    /// [`Complex<Self>`], which has the size and layout of `cuFloatComplex` or `cuDoubleComplex`.
    ///
    /// CUDA aligns those to their size, 8 or 16 bytes, and Rust aligns this one to its parts, 4
    /// or 8. Where the address allows, [`load`](crate::device::load) still reads it as one vector.
    type Complex: Field<Part = Self> + From<Complex<Self>> + Into<Complex<Self>>;
    /// The unsigned integer of the same size.
    type Bits: Integer;
    /// The type that sums are kept in: `f64` for both.
    type Accumulator: Real + From<Self>;

    /// +0.
    const ZERO: Self;
    /// 1.
    const ONE: Self;
    /// The least positive normal value.
    const MIN_POSITIVE: Self;
    /// The greatest finite value.
    const MAX: Self;
    /// +∞.
    const INFINITY: Self;
    /// Not a number.
    const NAN: Self;

    /// The nearest value to `x`.
    fn from_f64(x: f64) -> Self;
    /// The value that has these bits.
    fn from_bits(bits: Self::Bits) -> Self;
    /// The value's bits.
    fn to_bits(self) -> Self::Bits;
}

macro_rules! real {
    ($type:ident, $bits:ident) => {
        impl Real for $type {
            type Complex = Complex<Self>;
            type Bits = $bits;
            type Accumulator = f64;

            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const MIN_POSITIVE: Self = $type::MIN_POSITIVE;
            const MAX: Self = $type::MAX;
            const INFINITY: Self = $type::INFINITY;
            const NAN: Self = $type::NAN;

            #[inline(always)]
            fn from_f64(x: f64) -> Self {
                x as Self
            }
            #[inline(always)]
            fn from_bits(bits: $bits) -> Self {
                $type::from_bits(bits)
            }
            #[inline(always)]
            fn to_bits(self) -> $bits {
                $type::to_bits(self)
            }
        }
    };
}
real!(f32, u32);
real!(f64, u64);

/// `re + im i`.
#[inline(always)]
pub fn complex<T: Real>(re: T, im: T) -> T::Complex {
    Complex::new(re, im).into()
}

/// `a * b + c`, rounded once.
#[inline(always)]
pub fn fma<T: Real>(a: T, b: T, c: T) -> T {
    T::fused(a, b, c)
}

/// `a * b - c`, rounded once.
#[inline(always)]
pub fn product_minus<T: Real>(a: T, b: T, c: T) -> T {
    T::fused(a, b, T::negated(c))
}

/// `c - a * b`, rounded once.
#[inline(always)]
pub fn minus_product<T: Real>(a: T, b: T, c: T) -> T {
    T::fused(T::negated(a), b, c)
}

/// The greatest whole number that is not above `x`.
#[inline(always)]
pub fn floor<T: Real>(x: T) -> T {
    T::whole_below(x)
}

/// The least whole number that is not below `x`.
#[inline(always)]
pub fn ceil<T: Real>(x: T) -> T {
    T::whole_above(x)
}

/// The nearest whole number. A tie goes to the even one, as in NumPy and unlike `f32::round`.
#[inline(always)]
pub fn round<T: Real>(x: T) -> T {
    T::whole_nearest(x)
}

/// `x` without its fraction.
#[inline(always)]
pub fn trunc<T: Real>(x: T) -> T {
    T::whole_part(x)
}

/// -1 or 1 by the sign of `x`, +0 for either zero, and NaN for NaN.
#[inline(always)]
pub fn sign<T: Real>(x: T) -> T {
    select(T::magnitude(x) > T::ZERO, T::with_sign(T::ONE, x), T::magnitude(x))
}

/// The magnitude of `x` with the sign of `sign`. A NaN's sign counts as positive.
#[inline(always)]
pub fn copysign<T: Real>(x: T, sign: T) -> T {
    T::with_sign(x, select(isnan(sign), T::ZERO, sign))
}
