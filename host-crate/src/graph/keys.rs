//! Values as unsigned integers of the same order, so that one kernel ranks every type.

use selp_kernels::scalar::sums::from_order_key;

use crate::error::fail;
use crate::value::Raw;
use crate::{DType, Result};

/// The keys of one type. An integer's key is its distance from the least of its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Keys(DType);

impl Keys {
    pub fn of(dtype: DType) -> Result<Self> {
        if dtype.is_complex() {
            fail!(
                Type,
                "complex numbers have no order: take `abs`, `real` or `imag` of them first"
            );
        }
        Ok(Self(if dtype.is_half() { DType::F32 } else { dtype }))
    }

    pub fn dtype(self) -> DType {
        self.0
    }

    /// Every key is below 2 to this power.
    pub fn bits(self) -> u32 {
        8 * self.0.size() as u32
    }

    /// The type of a key: `u32` or `u64`.
    pub fn word(self) -> DType {
        if self.bits() > 32 { DType::U64 } else { DType::U32 }
    }

    /// The integer whose key is 0.
    pub fn origin(self) -> i128 {
        self.0.integer_range().map_or(0, |(least, _)| least)
    }

    pub fn is_signed(dtype: DType) -> bool {
        Self(dtype).origin() < 0
    }

    /// The value that has this key.
    pub fn value(self, key: u64) -> Raw {
        match self.0 {
            DType::F32 => Raw::of(from_order_key::<f32>(key as u32)),
            DType::F64 => Raw::of(from_order_key::<f64>(key)),
            dtype => Raw { dtype, bits: u128::from(key) ^ self.origin().unsigned_abs() },
        }
    }
}
