//! Each operation, load and store as a kernel that is never launched: the host copies its body.

use super::table::names::*;

/// Defines `body_$name`, which takes the operands from the host and gives back the result.
macro_rules! body {
    ($name:expr, ($($operand:ident: $type:ty),*) -> $result:ty = $function:path) => {
        $crate::device::entry::entry_point!(concat!("body_", $name), | | {
            use $crate::kernels::pasted::Registers;
            $(let $operand = <$type as Registers>::take();)*
            <$result as Registers>::give($function($($operand),*));
        });
    };
}

/// Defines the bodies of a table of operations.
macro_rules! bodies {
    ($($(#[$doc:meta])* $role:ident $name:ident<T: $class:tt> $operands:tt -> $result:ty = $function:path;)*) => {$(
        $crate::with_types!($class, bodies!(@row $name $operands ($result) ($function)));
    )*};
    (@row $name:ident $operands:tt ($result:ty) ($function:path) [$($type:ident)*]) => {$(
        const _: () = {
            type T = $type;
            body!(concat!(stringify!($name), "_", stringify!($type)), $operands -> $result = $function);
        };
    )*};
}
crate::operations!(bodies);

/// Defines a load and a store of each type, for each packet of up to 16 bytes.
macro_rules! packets {
    ($($types:tt x $widths:tt;)*) => {$(packets!(@types $types $widths);)*};
    (@types [$($type:ident)*] $widths:tt) => {$(packets!(@widths $type $widths);)*};
    (@widths $type:ident [$($width:literal)*]) => {$(
        body!(
            concat!("load_", stringify!($type), "x", $width),
            (address: u64, offset: u64) -> [$type; $width] = access::load
        );
        body!(
            concat!("store_", stringify!($type), "x", $width),
            (address: u64, offset: u64, values: [$type; $width]) -> () = access::store
        );
    )*};
}
packets! {
    [bool u8 i8] x [1 2 4 8 16];
    [u16 i16 f16 bf16] x [1 2 4 8];
    [u32 i32 f32] x [1 2 4];
    [u64 i64 f64 cf32] x [1 2];
    [cf64] x [1];
}

body!("tally", (address: u64, condition: bool) -> () = access::tally);
body!("vote", (condition: bool) -> bool = crate::device::all_running);
