//! Arrays as text, on every back end, against `itoa`, `ryu` and the `arrow` crates.

mod csv;
#[cfg(feature = "cuda")]
mod exhaustive;
mod slots;
mod strings;

use selp::{Error, ErrorKind};
use selp_tests::Sample;

/// A type whose text the `itoa` or the `ryu` crate knows.
trait Printed: Sample {
    fn print(self, text: &mut Vec<u8>);

    fn text(self) -> String {
        let mut text = Vec::new();
        self.print(&mut text);
        String::from_utf8(text).unwrap()
    }
}

macro_rules! printed_by {
    ($oracle:ident: $($type:ty)*) => {$(
        impl Printed for $type {
            fn print(self, text: &mut Vec<u8>) {
                text.extend_from_slice($oracle::Buffer::new().format(self).as_bytes());
            }
        }
    )*};
}
printed_by!(itoa: u8 i8 u16 i16 u32 i32 u64 i64);
printed_by!(ryu: f32 f64);

impl Printed for bool {
    fn print(self, text: &mut Vec<u8>) {
        text.push(if self { b'1' } else { b'0' });
    }
}

/// Calls the generic function `$check` with each type that has a text.
macro_rules! for_each_type {
    ($check:ident) => {
        for_each_type!($check: bool u8 i8 u16 i16 u32 i32 u64 i64 f32 f64)
    };
    ($check:ident: $($type:ty)*) => {{
        $($check::<$type>();)*
    }};
}
use for_each_type;

/// Like `assert_eq!`, but it shows only the place where two long texts part.
#[track_caller]
fn assert_text(found: &[u8], expected: &[u8], what: impl std::fmt::Display) {
    if found != expected {
        let at = found.iter().zip(expected).take_while(|(a, b)| a == b).count();
        let near = |text: &[u8]| {
            text[at.saturating_sub(30)..text.len().min(at + 30)].escape_ascii().to_string()
        };
        panic!("{what}: around byte {at} is \"{}\", not \"{}\"", near(found), near(expected));
    }
}

#[track_caller]
fn needed(error: Error) -> usize {
    match error.kind() {
        ErrorKind::BufferTooSmall { needed, .. }
            if error.to_string().contains(&needed.to_string()) =>
        {
            needed as usize
        }
        _ => panic!("not an error that gives the size needed: {error:?}"),
    }
}
