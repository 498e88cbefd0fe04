//! The names that `--type` takes.

use std::str::FromStr;

use clap::builder::{PossibleValue, TypedValueParser};
use selp::DType;

use crate::arguments::{Setting, WithWords};

/// The types that an output can have, with NumPy's and GDAL's names for them.
const TYPES: [(DType, &[&str]); 13] = [
    (DType::U8, &["uint8", "byte"]),
    (DType::U16, &["uint16"]),
    (DType::U32, &["uint32"]),
    (DType::U64, &["uint64"]),
    (DType::I8, &["int8"]),
    (DType::I16, &["int16"]),
    (DType::I32, &["int32"]),
    (DType::I64, &["int64"]),
    (DType::F16, &["float16"]),
    (DType::F32, &["float32"]),
    (DType::F64, &["float64"]),
    (DType::ComplexF32, &["complex64", "cfloat32"]),
    (DType::ComplexF64, &["complex128", "cfloat64"]),
];

fn words() -> impl Iterator<Item = (DType, PossibleValue)> {
    let word = |(dtype, aliases): (DType, &'static [&str])| {
        (dtype, PossibleValue::new(dtype.name()).aliases(aliases))
    };
    TYPES.into_iter().map(word)
}

#[derive(Clone, Copy)]
pub struct Type(pub DType);

impl Type {
    pub fn parser() -> impl TypedValueParser<Value = Setting<Self>> {
        WithWords(Setting::from_str, words().map(|(_, word)| word).collect())
    }
}

impl FromStr for Type {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let found = words().find(|(_, word)| word.matches(text, true));
        found.map(|(dtype, _)| Self(dtype)).ok_or_else(|| {
            format!("use one of {}", TYPES.map(|(dtype, _)| dtype.name()).join(", "))
        })
    }
}
