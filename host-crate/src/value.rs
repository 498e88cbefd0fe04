//! Single values, and types that are known only at run time.

use std::fmt;

use selp_kernels::scalar::cast;

use crate::{Complex, DType, Element, bf16, f16};

/// In place of an element type: one that is known only at run time, as a [`DType`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Any;

/// What an array or an expression holds: an [`Element`], or [`Any`].
pub trait Kind: sealed::Kind + Send + Sync + 'static {
    /// One element on the host: the type itself, or a [`Value`] for [`Any`].
    type Value: sealed::FromRaw + Copy + fmt::Debug;
}

impl<T: Element> Kind for T {
    type Value = T;
}

impl Kind for Any {
    type Value = Value;
}

/// One value of any element type, held exactly.
///
/// ```
/// let array = selp::Device::auto()?.upload(&[-3i16])?.into_any();
/// assert_eq!(array.get(&[0])?, selp::Value::Integer(-3));
/// # Ok::<(), selp::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// A condition.
    Bool(bool),
    /// An integer, signed or not.
    Integer(i128),
    /// A real of any precision.
    Real(f64),
    /// A complex number of either precision.
    Complex(Complex<f64>),
}

impl<T: Element> From<T> for Value {
    fn from(element: T) -> Self {
        Raw::of(element).value()
    }
}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(condition) => condition.fmt(formatter),
            Self::Integer(integer) => integer.fmt(formatter),
            Self::Real(real) => fmt::Debug::fmt(real, formatter),
            Self::Complex(complex) => complex.fmt(formatter),
        }
    }
}

impl Value {
    /// The nearest complex number.
    pub(crate) fn to_complex(self) -> Complex<f64> {
        match self {
            Self::Bool(condition) => f64::from(condition).into(),
            Self::Integer(integer) => (integer as f64).into(),
            Self::Real(real) => real.into(),
            Self::Complex(complex) => complex,
        }
    }

    /// The value as an integer, if it is a whole number.
    pub(crate) fn whole(self) -> Option<i128> {
        match self {
            Self::Bool(condition) => Some(condition.into()),
            Self::Integer(integer) => Some(integer),
            Self::Real(real) => (real.fract() == 0.0 && real.abs() < 1e38).then_some(real as i128),
            Self::Complex(complex) => Self::Real(complex.re).whole().filter(|_| complex.im == 0.0),
        }
    }
}

/// An element's type, and its bytes padded with zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Raw {
    pub(crate) dtype: DType,
    pub(crate) bits: u128,
}

const _: () = assert!(cfg!(target_endian = "little"), "`Raw` and the GPU are little-endian");

impl Raw {
    pub(crate) fn of<T: Element>(element: T) -> Self {
        let mut bits = 0u128;
        // SAFETY: no element is larger or more aligned than a `u128`, and none has padding.
        unsafe { (&raw mut bits).cast::<T>().write(element) };
        Self { dtype: T::DTYPE, bits }
    }

    pub(crate) fn zero(dtype: DType) -> Self {
        Self { dtype, bits: 0 }
    }

    /// `value` as a `dtype`. A real type rounds; any other must hold it exactly.
    pub(crate) fn from_value(value: Value, dtype: DType) -> Option<Self> {
        // Each precision rounds once, straight from the value.
        let (narrow, wide) = match value {
            Value::Bool(condition) => {
                return Self::from_value(Value::Integer(condition.into()), dtype);
            }
            Value::Integer(integer) => ((integer as f32).into(), (integer as f64).into()),
            Value::Real(real) => ((real as f32).into(), real.into()),
            Value::Complex(z) => (Complex::new(z.re as f32, z.im as f32), z),
        };
        match dtype {
            DType::ComplexF32 => Some(Self::of(narrow)),
            DType::ComplexF64 => Some(Self::of(wide)),
            DType::F32 => (wide.im == 0.0).then(|| Self::of(narrow.re)),
            DType::F64 => (wide.im == 0.0).then(|| Self::of(wide.re)),
            DType::F16 => (wide.im == 0.0).then(|| Self::of::<f16>(cast(wide.re))),
            DType::BF16 => (wide.im == 0.0).then(|| Self::of::<bf16>(cast(wide.re))),
            _ => {
                let (lo, hi) = dtype.integer_range().unwrap_or((0, 1));
                let whole = value.whole().filter(|whole| (lo..=hi).contains(whole))?;
                Some(Self { dtype, bits: whole as u128 & (u128::MAX >> (128 - 8 * dtype.size())) })
            }
        }
    }

    pub(crate) fn get<T: Element>(self) -> T {
        assert_eq!(self.dtype, T::DTYPE);
        // SAFETY: the bits came from a `T`.
        unsafe { (&raw const self.bits).cast::<T>().read() }
    }

    pub(crate) fn value(self) -> Value {
        match self.dtype {
            DType::Bool => Value::Bool(self.get()),
            DType::F32 => Value::Real(self.get::<f32>().into()),
            DType::F64 => Value::Real(self.get()),
            DType::F16 => Value::Real(self.get::<f16>().into()),
            DType::BF16 => Value::Real(self.get::<bf16>().into()),
            DType::ComplexF32 => {
                let z = self.get::<Complex<f32>>();
                Value::Complex(Complex::new(z.re.into(), z.im.into()))
            }
            DType::ComplexF64 => Value::Complex(self.get()),
            integer => {
                let (lo, hi) = integer.integer_range().expect("the other types are matched");
                let unsigned = self.bits as i128;
                Value::Integer(if unsigned > hi { unsigned + 2 * lo } else { unsigned })
            }
        }
    }

    /// The element as `T` shows it to the caller.
    pub(crate) fn typed<T: Kind>(self) -> T::Value {
        sealed::FromRaw::from_raw(self)
    }
}

mod sealed {
    use super::{Any, Element, Raw, Value};

    pub trait Kind {}
    impl<T: Element> Kind for T {}
    impl Kind for Any {}

    pub trait FromRaw {
        fn from_raw(raw: Raw) -> Self;
    }

    impl<T: Element> FromRaw for T {
        fn from_raw(raw: Raw) -> Self {
            // A statistic of a 16-bit real is found in `f32`.
            let narrowed = T::DTYPE.is_half().then(|| Raw::from_value(raw.value(), T::DTYPE));
            narrowed.flatten().unwrap_or(raw).get()
        }
    }

    impl FromRaw for Value {
        fn from_raw(raw: Raw) -> Self {
            raw.value()
        }
    }
}
