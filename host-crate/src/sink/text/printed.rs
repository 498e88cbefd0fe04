//! The types that have a text.

use crate::DType;
use crate::scalar::text::Decimal;

/// Evaluates `$body` with `$T` as the type that prints a `$dtype`, which is not complex.
macro_rules! with_printed_type {
    ($dtype:expr, $T:ident => $body:expr) => {
        with_printed_type!($dtype, $T => $body; Bool u8, U8 u8, I8 i8, U16 u16, I16 i16, U32 u32,
            I32 i32, U64 u64, I64 i64, F16 f32, BF16 f32, F32 f32, F64 f64)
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
pub(super) use with_printed_type;

/// The length of the longest text of a value of this type, or `None` for a complex type, which has
/// no text. Slots of this width hold any value.
pub fn max_len(dtype: DType) -> Option<usize> {
    match dtype {
        DType::Bool => Some(1),
        _ if dtype.is_complex() => None,
        _ => Some(with_printed_type!(dtype, T => T::MAX_LEN)),
    }
}
