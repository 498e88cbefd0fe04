//! Arrays and expressions as decimal text, on the device that holds them.
//!
//! | layout | made by |
//! |---|---|
//! | packed, with a separator and a row ending | [`Csv`] |
//! | packed, with 64-bit offsets, as an Arrow large-string array | [`strings`], [`strings_into`] |
//! | slots of one width, with lengths | [`slots`], [`slots_into`] |
//!
//! Numbers print as [`scalar::text::decimal`](crate::scalar::text::decimal) prints them, and a
//! condition as 0 or 1. Nodata has an empty text. The CPU and the GPU give the same bytes.
//!
//! ```
//! use selp::{prelude::*, text::Csv};
//!
//! let x = Device::auto()?.upload(&[1.0f32, -9999.0, 0.2, 4e30])?.reshape(&[2, 2])?;
//! let text = Csv::new().format(x.with_nodata(-9999.0) / 2.0)?;
//! assert_eq!(text.download()?, b"0.5,\n0.1,2e30\n");
//! # Ok::<(), selp::Error>(())
//! ```

mod column;
mod cpu;
mod csv;
#[cfg(feature = "cuda")]
mod gpu;
mod slots;
mod strings;

pub use csv::Csv;
pub use slots::{Slots, slots, slots_into};
pub use strings::{Strings, strings, strings_into};

use crate::DType;
use crate::scalar::text::Decimal;

/// Evaluates `$body` with `$T` as the type that prints a `$dtype`, which is not complex.
macro_rules! with_printed_type {
    ($dtype:expr, $T:ident => $body:expr) => {
        with_printed_type!($dtype, $T => $body; Bool u8, U8 u8, I8 i8, U16 u16, I16 i16, U32 u32,
            I32 i32, U64 u64, I64 i64, F32 f32, F64 f64)
    };
    ($dtype:expr, $T:ident => $body:expr; $($variant:ident $type:ty),*) => {
        match $dtype {
            $($crate::DType::$variant => {
                type $T = $type;
                $body
            })*
            dtype => unreachable!("{dtype} has no text"),
        }
    };
}
use with_printed_type;

/// The length of the longest text of a value of this type, or `None` for a complex type, which has
/// no text. Slots of this width hold any value.
pub fn max_len(dtype: DType) -> Option<usize> {
    match dtype {
        DType::Bool => Some(1),
        _ if dtype.is_complex() => None,
        _ => Some(with_printed_type!(dtype, T => T::MAX_LEN)),
    }
}
