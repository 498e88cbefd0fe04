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

/// The other forms, at a width that some values of each audited type exceed. Matching on an
/// `Option` is the caller's branch, so `x` gives whether each fits, and `short` the characters.
#[inline(always)]
fn other_forms<T: Decimal + Integer>(x: T, short: T) -> ((T::Characters, u32), [(bool, [u8; 2]); 3], u32) {
    let forms = |x: T| [text::zero_padded(x), text::space_padded(x), text::zero_padded_hex(x)];
    let (of_x, of_short) = (forms(x), forms(short));
    // SAFETY: these bodies are audited, and never run.
    let characters = |form: usize| unsafe { of_short[form].unwrap_unchecked() }.to_array();
    let padded = crate::device::unrolled(|form| (of_x[form].is_some(), characters(form)));
    (parts(text::hex(x)), padded, text::decimal_len(x) as u32)
}

macro_rules! audit {
    ($function:ident $operands:tt -> $result:ty, for $($type:ident)*) => {$(
        const _: () = {
            type T = $type;
            type Array = <T as Decimal>::Characters;
            body!(concat!("text_", stringify!($function), "_", stringify!($type)), $operands -> $result = $function);
        };
    )*};
}
audit!(decimal(x: T) -> (Array, u32), for u8 i8 u16 i16 u32 i32 u64 i64 f32 f64);
audit!(other_forms(x: T, short: T) -> ((Array, u32), [(bool, [u8; 2]); 3], u32), for u8 i32 i64);
