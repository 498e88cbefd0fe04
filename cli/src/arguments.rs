//! The shapes that several flags share, such as `NAME=VALUE` and `PATH:BAND`.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use selp::Precision;

use crate::formats::Number;

/// Cuts `text` around its ASCII byte at `index`. A path need not be Unicode.
fn cut(text: &OsStr, index: usize) -> (&OsStr, &OsStr) {
    let bytes = text.as_encoded_bytes();
    assert!(bytes[index].is_ascii());
    // SAFETY: the bytes are an `OsStr`'s, cut on either side of a valid UTF-8 character.
    unsafe {
        let part = OsStr::from_encoded_bytes_unchecked;
        (part(&bytes[..index]), part(&bytes[index + 1..]))
    }
}

/// Cuts `NAME=REST`, if what stands before the first `=` is a word and not the start of a path.
pub fn split_name(text: &OsStr) -> Option<(&str, &OsStr)> {
    let (name, rest) = cut(text, text.as_encoded_bytes().iter().position(|&byte| byte == b'=')?);
    let is_word = |name: &&str| {
        name.starts_with(|first: char| !first.is_ascii_digit())
            && name.chars().all(|letter| letter == '_' || letter.is_alphanumeric())
    };
    Some((name.to_str().filter(is_word)?, rest))
}

/// Expands a leading `~`, which most shells leave alone after `NAME=`.
pub fn expand_home(path: &OsStr) -> PathBuf {
    match (Path::new(path).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}

/// The two sides of a flag's `NAME=PATH`.
pub fn named_path<'a>(flag: &str, text: &'a OsStr) -> Result<(&'a str, PathBuf)> {
    let named = split_name(text).filter(|(_, path)| !path.is_empty());
    named.map(|(name, path)| (name, expand_home(path))).with_context(|| {
        format!(
            "{flag} {} is not NAME=PATH: a name has letters, digits and `_`, and no digit first",
            text.display()
        )
    })
}

/// A path, and the band after its last colon, counted from 1.
pub fn split_band(text: &OsStr) -> Result<(PathBuf, Option<usize>)> {
    let colon = text.as_encoded_bytes().iter().rposition(|&byte| byte == b':');
    if let Some((path, band)) = colon.map(|colon| cut(text, colon))
        && let Some(band) = band.to_str().and_then(|band| band.parse::<i64>().ok())
        && !Path::new(text).exists()
    {
        ensure!(band > 0, "{} names no band: bands count from 1", text.display());
        return Ok((path.into(), Some(band as usize)));
    }
    Ok((text.into(), None))
}

/// `[NAME=]VALUE`: a setting for one input or output, or for all that have none of their own.
#[derive(Clone)]
pub struct Setting<T> {
    pub name: Option<String>,
    pub value: T,
}

impl<T: FromStr<Err = String>> FromStr for Setting<T> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, value) = text.split_once('=').map_or((None, text), |(n, v)| (Some(n.into()), v));
        Ok(Self { name, value: value.parse()? })
    }
}

impl<T> Setting<T> {
    /// The last setting with this name, or else the last without one.
    pub fn find<'a>(settings: &'a [Self], name: Option<&str>) -> Option<&'a Self> {
        let named = |name| settings.iter().rfind(|setting| setting.name.as_deref() == name);
        named(name).or_else(|| named(None))
    }

    /// Refuses a setting whose name is none of `names`, which are those of each `what`.
    pub fn check_names(settings: &[Self], flag: &str, what: &str, names: &[&str]) -> Result<()> {
        for name in settings.iter().filter_map(|setting| setting.name.as_deref()) {
            let known = if names.is_empty() { "none has a name".into() } else { names.join(", ") };
            ensure!(names.contains(&name), "{flag} names `{name}`, which is no {what} ({known})");
        }
        Ok(())
    }
}

/// A nodata value, or `none`.
#[derive(Clone, Copy)]
pub struct Nodata(pub Option<Number>);

impl FromStr for Nodata {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Ok(Self(if text.eq_ignore_ascii_case("none") { None } else { Some(text.parse()?) }))
    }
}

/// An item of a list, which may have spaces after its commas.
pub fn list_item<T: FromStr>(text: &str) -> Result<T, T::Err> {
    text.trim().parse()
}

pub fn precision_parser() -> impl TypedValueParser<Value = Precision> {
    let words = [("f32", "float32"), ("f64", "float64")];
    let precision =
        |word: String| if word.ends_with("32") { Precision::F32 } else { Precision::F64 };
    PossibleValuesParser::new(words.map(|(word, alias)| PossibleValue::new(word).alias(alias)))
        .map(precision)
}

/// A parser that takes more than a list of words, but has such a list for help and completion.
#[derive(Clone)]
pub struct WithWords<Parser>(pub Parser, pub Vec<PossibleValue>);

impl<Parser: TypedValueParser> TypedValueParser for WithWords<Parser> {
    type Value = Parser::Value;

    fn parse_ref(
        &self,
        command: &clap::Command,
        flag: Option<&clap::Arg>,
        text: &OsStr,
    ) -> Result<Self::Value, clap::Error> {
        self.0.parse_ref(command, flag, text)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(self.1.iter().cloned()))
    }
}
