//! The reducers, and the types of their results.

use super::keys::Keys;
use crate::DType;

/// What a quantile is where it falls between two ranks. The names and results are NumPy's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum QuantileMethod {
    /// The point between their values, in `f64`.
    #[default]
    Linear,
    /// The value of the lower rank.
    Lower,
    /// The value of the higher rank.
    Higher,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Reducer {
    Sum,
    Mean,
    Var,
    Std,
    Min,
    Max,
    ArgMin,
    ArgMax,
    /// With a method, its result is an `f64`. Without, it is linear.
    Quantile(f64, Option<QuantileMethod>),
    Count,
    Any,
    All,
}

impl Reducer {
    /// The type of its result, where that of integers is `real` unless it is whole.
    pub fn dtype(self, operand: DType, real: DType) -> DType {
        let own = if operand.is_half() { DType::F32 } else { operand };
        let is_whole = !own.is_real() && !own.is_complex();
        match self {
            Self::Min | Self::Max => operand,
            Self::ArgMin | Self::ArgMax | Self::Count => DType::I64,
            Self::Any | Self::All => DType::Bool,
            Self::Quantile(_, Some(_)) => DType::F64,
            Self::Sum if is_whole && Keys::is_signed(own) => DType::I64,
            Self::Sum if is_whole => DType::U64,
            _ if is_whole => real,
            _ => own,
        }
    }
}

/// A reducer for one type. `reduce/merger.rs` defines its states.
#[derive(Clone, Copy)]
pub(crate) struct Merger {
    pub reducer: Reducer,
    pub keys: Keys,
    /// That of the result.
    pub dtype: DType,
    /// The most values that one result takes.
    pub most: usize,
    pub may_be_empty: bool,
}
