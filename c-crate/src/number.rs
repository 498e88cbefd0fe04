//! One number, with no loss for integers of 64 bits.

use selp::Value;

use crate::status::{Outcome, refuse};

/// The `kind` of a `selp_number` that has no value.
pub const SELP_NONE: u32 = 0;
/// The `kind` of a `selp_number` whose value is in `f64`.
pub const SELP_F64: u32 = 1;
/// The `kind` of a `selp_number` whose value is in `i64`.
pub const SELP_I64: u32 = 2;
/// The `kind` of a `selp_number` whose value is in `u64`.
pub const SELP_U64: u32 = 3;

/// A number, or none. In a result, `f64` is always the nearest double, or NaN for none, and an
/// integer has the first of the kinds SELP_I64, SELP_U64 and SELP_F64 that holds it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct selp_number {
    pub kind: u32,
    pub f64: f64,
    pub i64: i64,
    pub u64: u64,
}

impl selp_number {
    pub fn value(&self) -> Outcome<Option<Value>> {
        Ok(match self.kind {
            SELP_NONE => None,
            SELP_F64 => Some(self.f64.into()),
            SELP_I64 => Some(self.i64.into()),
            SELP_U64 => Some(self.u64.into()),
            kind => refuse!(SELP_ERROR_ARGUMENT, "{kind} is not the `kind` of a selp_number"),
        })
    }

    pub fn of(value: Option<Value>) -> Self {
        let none = Self { kind: SELP_NONE, f64: f64::NAN, i64: 0, u64: 0 };
        let whole = match value {
            Some(Value::Real(f64)) => return Self { kind: SELP_F64, f64, ..none },
            Some(Value::Integer(whole)) => whole,
            Some(Value::Bool(condition)) => condition.into(),
            _ => return none,
        };
        let (signed, unsigned) = (i64::try_from(whole).ok(), u64::try_from(whole).ok());
        Self {
            kind: signed.map(|_| SELP_I64).or(unsigned.map(|_| SELP_U64)).unwrap_or(SELP_F64),
            f64: whole as f64,
            i64: signed.unwrap_or(0),
            u64: unsigned.unwrap_or(0),
        }
    }
}
