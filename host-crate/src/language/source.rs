//! A program's text, and errors that point into it.

use std::ops::Range;

use crate::{Error, ErrorKind};

/// Bytes of [`Sources::text`].
pub(super) type Span = Range<usize>;

/// What is wrong with a program, and where.
#[derive(Debug, PartialEq)]
pub(super) struct Fault {
    pub span: Span,
    pub message: String,
}

pub(super) type Outcome<T> = Result<T, Fault>;

pub(super) fn fault<T>(span: &Span, message: impl Into<String>) -> Outcome<T> {
    Err(Fault { span: span.clone(), message: message.into() })
}

/// Characters of a long line that an error shows on each side of its place.
const CONTEXT: usize = 60;

/// The parts of a program, joined.
#[derive(Clone, Debug, Default)]
pub(super) struct Sources {
    pub text: String,
    /// Where each part starts, and its origin.
    parts: Vec<(usize, String)>,
}

impl Sources {
    pub fn push(&mut self, origin: &str, text: &str) {
        if !self.parts.is_empty() {
            self.text.push('\n');
        }
        self.parts.push((self.text.len(), origin.to_owned()));
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        self.text += &text.replace("\r\n", "\n").replace('\r', "\n");
    }

    /// The start and the origin of the part that has this byte.
    pub fn part_of(&self, position: usize) -> (usize, &str) {
        let part = self.parts.iter().rfind(|(start, _)| *start <= position);
        part.map_or((0, ""), |(start, origin)| (*start, origin))
    }

    /// The message, the place, and the line with a caret under it.
    pub fn explain(&self, Fault { span, message }: &Fault) -> Error {
        let (start, origin) = self.part_of(span.start);
        let before = &self.text[start..span.start];
        let line_number = before.matches('\n').count() + 1;
        let left: Vec<char> = before.rsplit('\n').next().unwrap_or("").chars().collect();
        let right = self.text[span.start..].split('\n').next().unwrap_or("");

        let column = left.len() + 1;
        let left = &left[left.len().saturating_sub(CONTEXT)..];
        let right: Vec<char> = right.chars().take(CONTEXT).collect();
        let shown = left.iter().chain(&right).map(|&c| if c.is_control() { ' ' } else { c });
        let width = self.text[span.clone()].chars().count().min(right.len()).max(1);
        let origin = if origin.is_empty() { String::new() } else { format!("{origin}, ") };
        let text = format!(
            "{message}\n  at {origin}line {line_number}, column {column}:\n    {}\n    {}{}",
            shown.collect::<String>(),
            " ".repeat(left.len()),
            "^".repeat(width),
        );
        Error::new(ErrorKind::Program, text)
    }
}

/// Words that point to the nearest of the `known` names, to follow a message.
pub(super) fn suggestion<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    // A name of any length may be compared with thousands, so only its start is.
    let folded =
        |name: &str| name.chars().take(32).flat_map(char::to_lowercase).collect::<String>();
    let name = folded(name);
    let distance = |known: &&str| strsim::damerau_levenshtein(&name, &folded(known));
    match known.into_iter().min_by_key(distance) {
        Some(nearest) if distance(&nearest) <= name.len().div_ceil(3) => {
            format!("; did you mean `{nearest}`?")
        }
        Some(nearest) => format!("; the nearest known name is `{nearest}`"),
        None => String::new(),
    }
}
