//! The types that an array can hold, and what all of them can do.

use core::fmt::{self, Debug};

use half::{bf16, f16};
use nalgebra::Complex;

use super::Real;
use super::half::Half;
use crate::device::arithmetic;

/// The type of an array's elements, as a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the rest are named after their Rust types")]
pub enum DType {
    /// A condition. In memory it is a byte, 0 or 1.
    Bool,
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    U64,
    I64,
    F32,
    F64,
    /// `Complex<f32>`, which NumPy calls `complex64`.
    ComplexF32,
    /// `Complex<f64>`, which NumPy calls `complex128`.
    ComplexF64,
    /// IEEE 754's 16-bit real. It is only stored: arithmetic on it runs in `f32`.
    F16,
    /// The upper half of an `f32`. It is only stored, as `F16` is.
    BF16,
}

impl DType {
    /// Every type that formulas compute in, the integers from narrowest to widest. The others are
    /// the [`HALVES`](Self::HALVES).
    pub const ALL: &[Self] = {
        use DType::*;
        &[Bool, U8, I8, U16, I16, U32, I32, U64, I64, F32, F64, ComplexF32, ComplexF64]
    };

    /// The 16-bit real types, which are only stored.
    pub const HALVES: &[Self] = &[Self::F16, Self::BF16];

    /// The size of an element, in bytes.
    pub const fn size(self) -> usize {
        match self {
            Self::Bool | Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 | Self::BF16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 | Self::ComplexF32 => 8,
            Self::ComplexF64 => 16,
        }
    }

    /// The name in programs and on the command line, such as `u16` or `cf32`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::U8 => "u8",
            Self::I8 => "i8",
            Self::U16 => "u16",
            Self::I16 => "i16",
            Self::U32 => "u32",
            Self::I32 => "i32",
            Self::U64 => "u64",
            Self::I64 => "i64",
            Self::F16 => "f16",
            Self::BF16 => "bf16",
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::ComplexF32 => "cf32",
            Self::ComplexF64 => "cf64",
        }
    }

    /// The least and greatest value of an integer type, and `None` for any other.
    pub const fn integer_range(self) -> Option<(i128, i128)> {
        let values = 1i128 << (8 * self.size() % 128);
        match self {
            Self::U8 | Self::U16 | Self::U32 | Self::U64 => Some((0, values - 1)),
            Self::I8 | Self::I16 | Self::I32 | Self::I64 => Some((-values / 2, values / 2 - 1)),
            _ => None,
        }
    }

    /// Whether this is one of the eight integer types.
    pub const fn is_integer(self) -> bool {
        self.integer_range().is_some()
    }

    /// Whether this is `f32` or `f64`.
    pub const fn is_real(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// Whether this is `f16` or `bf16`.
    pub const fn is_half(self) -> bool {
        matches!(self, Self::F16 | Self::BF16)
    }

    /// Whether this is one of the two complex types.
    pub const fn is_complex(self) -> bool {
        matches!(self, Self::ComplexF32 | Self::ComplexF64)
    }
}

impl fmt::Display for DType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

/// A type that an array can hold: `bool`, an integer of up to 64 bits, a [`Real`], a
/// [`Complex`] of one, an `f16` or a `bf16`.
pub trait Element:
    sealed::Element + Copy + Debug + Default + PartialEq + Send + Sync + 'static
{
    /// This type, as a value.
    const DTYPE: DType;
}

mod sealed {
    pub trait Element: Copy + PartialEq {
        fn choose(condition: bool, a: Self, b: Self) -> Self;

        #[inline(always)]
        fn equals(a: Self, b: Self) -> bool {
            a == b
        }
    }
}

macro_rules! elements {
    ($($type:ty = $dtype:ident $(as $widened:path)?),*) => {$(
        impl Element for $type {
            const DTYPE: DType = DType::$dtype;
        }

        impl sealed::Element for $type {
            #[inline(always)]
            fn choose(condition: bool, a: Self, b: Self) -> Self {
                arithmetic::select(condition, a, b)
            }
            $(#[inline(always)]
            fn equals(a: Self, b: Self) -> bool {
                $widened(a) == $widened(b)
            })?
        }
    )*};
}
elements!(u8 = U8, i8 = I8, u16 = U16, i16 = I16, u32 = U32, i32 = I32, u64 = U64, i64 = I64);
elements!(bool = Bool, f32 = F32, f64 = F64);
elements!(f16 = F16 as Half::widened, bf16 = BF16 as Half::widened);

impl<T: Real> Element for Complex<T> {
    const DTYPE: DType = match T::DTYPE {
        DType::F32 => DType::ComplexF32,
        _ => DType::ComplexF64,
    };
}

impl<T: Real> sealed::Element for Complex<T> {
    #[inline(always)]
    fn choose(condition: bool, a: Self, b: Self) -> Self {
        Self::new(select(condition, a.re, b.re), select(condition, a.im, b.im))
    }

    #[inline(always)]
    fn equals(a: Self, b: Self) -> bool {
        (a.re == b.re) & (a.im == b.im)
    }
}

/// `a` where `condition` holds, else `b`. A NaN or an infinity in the other arm never shows.
#[inline(always)]
pub fn select<T: Element>(condition: bool, a: T, b: T) -> T {
    T::choose(condition, a, b)
}

/// `a == b`.
#[inline(always)]
pub fn eq<T: Element>(a: T, b: T) -> bool {
    T::equals(a, b)
}

/// `a != b`, which holds for NaN.
#[inline(always)]
pub fn ne<T: Element>(a: T, b: T) -> bool {
    !T::equals(a, b)
}
