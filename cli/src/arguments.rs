//! The shapes that several flags share, such as `NAME=VALUE` and `PATH:BAND`.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use selp::Precision;

use crate::formats::{Format, Number};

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
    Some((name.to_str().filter(|name| is_name(name))?, rest))
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit())
        && text.chars().all(|letter| letter == '_' || letter.is_alphanumeric())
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

/// Counted from 1.
#[derive(Clone)]
pub enum Bands {
    One(usize),
    /// These are a first axis.
    Listed(Vec<usize>),
    All,
}

/// `PATH`, `PATH:BAND`, `PATH:3,2,1`, `PATH:all`, `PATH:HEADING`, or `PATH:=HEADING` for a heading that could be a band.
pub struct Selection {
    pub path: PathBuf,
    pub bands: Option<Bands>,
    pub heading: Option<String>,
}

impl Selection {
    /// Text that names an existing file is that file. A heading may hold colons too.
    pub fn parse(text: &OsStr) -> Result<Self> {
        let whole = Self { path: text.into(), bands: None, heading: None };
        let bytes = text.as_encoded_bytes();
        let colons = (0..bytes.len()).rev().filter(|&index| bytes[index] == b':');
        let cuts = colons.filter_map(|colon| {
            let (path, part) = cut(text, colon);
            Some((Path::new(path), part.to_str().filter(|part| !part.is_empty())?))
        });
        // Where no file exists, this decides which path the error names.
        let is_meant = |(path, part): &(&Path, &str)| {
            part.parse::<i64>().is_ok() || Format::of_input(path).is_ok()
        };
        let found = cuts.clone().find(|(path, _)| path.is_file());
        let found = found.or_else(|| cuts.clone().find(is_meant)).filter(|_| !whole.path.exists());
        let Some((path, part)) = found else { return Ok(whole) };
        let is_table = Format::of_input(path).is_ok_and(Format::is_text);
        let numbers = part
            .split(',')
            .map(list_item::<i64>)
            .collect::<Result<Vec<_>, _>>()
            .unwrap_or_default();
        let is_band = numbers.len() == 1 || !is_table;
        ensure!(
            !is_band || numbers.iter().all(|&band| band > 0),
            "{} names no band: bands count from 1",
            text.display()
        );
        let bands = match numbers[..] {
            [band] => {
                ensure!(
                    band == 1 || !is_table,
                    "{0} has no band {band}: for a column headed {band}, write {0}:={band}",
                    path.display()
                );
                Some(Bands::One(band as usize))
            }
            _ if is_table => None,
            [] => (part == "all").then_some(Bands::All),
            _ => Some(Bands::Listed(numbers.iter().map(|&band| band as usize).collect())),
        };
        let heading = bands.is_none().then(|| part.strip_prefix('=').unwrap_or(part).into());
        Ok(Self { path: path.into(), bands, heading })
    }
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

/// Four numbers with commas between them.
pub fn four<T: FromStr>(text: &str) -> Result<[T; 4], String> {
    let numbers = text.split(',').map(list_item).collect::<Result<Vec<T>, _>>().ok();
    numbers
        .and_then(|numbers| numbers.try_into().ok())
        .ok_or("give these four numbers, with commas between them".into())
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
