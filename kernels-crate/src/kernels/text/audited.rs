//! The scalar text functions as bodies, so that the audit proves them free of branches.

use crate::scalar::Integer;
use crate::scalar::text::{self, Characters, Decimal, Text};

#[inline(always)]
fn parts<C: Characters>(text: Text<C>) -> (C, u32) {
    (text.to_array(), text.len() as u32)
}

#[inline(always)]
fn decimal<T: Decimal>(x: T) -> (T::Characters, u32) {
    parts(text::decimal(x))
}

/// The other forms, at a width that some values of each audited type exceed.
#[inline(always)]
fn other_forms<T: Decimal + Integer>(x: T) -> ((T::Characters, u32), [[u8; 2]; 3], u32) {
    let padded = [text::zero_padded(x), text::space_padded(x), text::zero_padded_hex(x)];
    let padded = crate::device::unrolled(|form| padded[form].map_or([0; 2], Text::to_array));
    (parts(text::hex(x)), padded, text::decimal_len(x) as u32)
}

macro_rules! audit {
    ($function:ident -> $result:ty, for $($type:ident)*) => {$(
        const _: () = {
            type T = $type;
            type Array = <T as Decimal>::Characters;
            body!(concat!("text_", stringify!($function), "_", stringify!($type)), (x: T) -> $result = $function);
        };
    )*};
}
audit!(decimal -> (Array, u32), for u8 i8 u16 i16 u32 i32 u64 i64 f32 f64);
audit!(other_forms -> ((Array, u32), [[u8; 2]; 3], u32), for u8 i32 i64);
