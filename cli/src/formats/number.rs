//! One number of any real type, as files and flags spell it.

use std::fmt;
use std::str::FromStr;

use bytemuck::pod_read_unaligned as read;
use half::f16;
use selp::DType;
use selp::scalar::text::decimal;

/// A number that keeps every digit of a 64-bit integer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(i128),
    Real(f64),
}

impl Number {
    pub fn parse(text: &str) -> Option<Self> {
        match text.parse() {
            // Only a real keeps the sign of -0.
            Ok(whole) if whole != 0 || !text.starts_with('-') => Some(Self::Integer(whole)),
            _ => text.parse().ok().map(Self::Real),
        }
    }

    /// The element that `bytes` holds. Of a complex one, this is the real part.
    pub fn from_bytes(dtype: DType, bytes: &[u8]) -> Self {
        match dtype {
            DType::I8 => Self::Integer(read::<i8>(bytes).into()),
            DType::U16 => Self::Integer(read::<u16>(bytes).into()),
            DType::I16 => Self::Integer(read::<i16>(bytes).into()),
            DType::U32 => Self::Integer(read::<u32>(bytes).into()),
            DType::I32 => Self::Integer(read::<i32>(bytes).into()),
            DType::U64 => Self::Integer(read::<u64>(bytes).into()),
            DType::I64 => Self::Integer(read::<i64>(bytes).into()),
            DType::F16 => Self::Real(f16::from_bits(read(bytes)).into()),
            DType::F32 | DType::ComplexF32 => Self::Real(read::<f32>(&bytes[..4]).into()),
            DType::F64 | DType::ComplexF64 => Self::Real(read(&bytes[..8])),
            _ => Self::Integer(bytes[0].into()),
        }
    }

    /// Stores a number that [fits](Self::fit) `dtype` as one element, or as its real part.
    pub fn store(self, dtype: DType, bytes: &mut [u8]) {
        match (dtype, self) {
            (DType::F16, _) => bytes.copy_from_slice(&f16::from_f64(self.to_f64()).to_ne_bytes()),
            (DType::F32 | DType::ComplexF32, _) => {
                bytes[..4].copy_from_slice(&(self.to_f64() as f32).to_ne_bytes())
            }
            (DType::F64 | DType::ComplexF64, _) | (_, Self::Real(_)) => {
                bytes[..8].copy_from_slice(&self.to_f64().to_ne_bytes());
            }
            (_, Self::Integer(value)) => {
                bytes.copy_from_slice(&value.to_le_bytes()[..dtype.size()]);
            }
        }
    }

    pub fn to_f64(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Real(value) => value,
        }
    }

    /// Whether `element` is nodata, where this is the nodata of its type.
    pub fn marks(self, element: Self) -> bool {
        self == element || self.to_f64().is_nan() && element.to_f64().is_nan()
    }

    /// The element of type `dtype` that this number names, if there is one.
    pub fn fit(self, dtype: DType) -> Option<Self> {
        let real = self.to_f64();
        let (least, greatest) = match dtype {
            DType::F64 | DType::ComplexF64 => return Some(Self::Real(real)),
            DType::F16 | DType::F32 | DType::ComplexF32 => {
                let narrow: f64 = match dtype {
                    DType::F16 => f16::from_f64(real).into(),
                    _ => (real as f32).into(),
                };
                let overflows = narrow.is_infinite() && real.is_finite();
                return (!overflows).then_some(Self::Real(narrow));
            }
            _ => dtype.integer_range().unwrap_or((0, 1)),
        };
        let whole = match self {
            Self::Integer(value) => value,
            Self::Real(value) => (value.fract() == 0.0).then_some(value as i128)?,
        };
        (least..=greatest).contains(&whole).then_some(Self::Integer(whole))
    }
}

/// The shortest digits that read back as `real`, in the precision of `dtype`.
pub fn digits(real: f64, dtype: DType) -> String {
    match dtype {
        DType::F32 | DType::ComplexF32 => decimal(real as f32).as_str().into(),
        _ => decimal(real).as_str().into(),
    }
}

impl FromStr for Number {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::parse(text.trim()).ok_or_else(|| format!("`{text}` is not a number"))
    }
}

impl fmt::Display for Number {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Integer(value) => value.fmt(formatter),
            Self::Real(value) if value.is_nan() => formatter.pad("nan"),
            Self::Real(value) => formatter.pad(decimal(value).as_str()),
        }
    }
}

impl From<Number> for selp::Value {
    fn from(number: Number) -> Self {
        match number {
            Number::Integer(value) => Self::Integer(value),
            Number::Real(value) => Self::Real(value),
        }
    }
}
