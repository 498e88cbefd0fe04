//! From bytes to rows of cells: the encoding, the line endings, the separator and quotes.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek};

use anyhow::{Result, ensure};
use encoding_rs::{UTF_16BE, UTF_16LE};
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

use super::cell::Cell;
use crate::formats::Format;
use crate::limits;

/// How many lines are looked at to choose the separator, unless they are very long.
const SAMPLE_LINES: usize = 200;
const SAMPLE_BYTES: usize = 1 << 20;
const SEPARATORS: &[u8] = b" |\t;,";

/// The lines of a file, in UTF-8 wherever it matters. A quoted line break does not end one.
pub struct Lines {
    input: BufReader<DecodeReaderBytes<File, Vec<u8>>>,
    pub bytes: Vec<u8>,
    next_number: usize,
    /// Whether a second CR, taken in the hope of an LF, ended a line of its own.
    owes_blank_line: bool,
}

impl Lines {
    pub fn new(mut file: &File) -> Result<Self> {
        let mut start = Vec::new();
        file.rewind()?;
        file.take(4).read_to_end(&mut start)?;
        file.rewind()?;
        ensure!(start != b"PK\x03\x04", "it is a workbook or an archive: export it as CSV");
        let unmarked = match start[..] {
            [1..0x80, 0, ..] => Some(UTF_16LE),
            [0, 1..0x80, ..] => Some(UTF_16BE),
            _ => None,
        };
        let mut decoder = DecodeReaderBytesBuilder::new();
        let input = BufReader::new(decoder.encoding(unmarked).build(file.try_clone()?));
        Ok(Self { input, bytes: Vec::new(), next_number: 1, owes_blank_line: false })
    }

    /// Reads a line into `bytes`, and gives its number.
    pub fn advance(&mut self) -> Result<Option<usize>> {
        let number = self.next_number;
        self.bytes.clear();
        if std::mem::take(&mut self.owes_blank_line) {
            self.next_number += 1;
            return Ok(Some(number));
        }
        let mut quoted = false;
        loop {
            let chunk = self.input.fill_buf()?;
            let stop = chunk.iter().position(|byte| matches!(byte, b'\n' | b'\r' | b'"' | 0));
            let (taken, stop) = (stop.unwrap_or(chunk.len()), stop.map(|index| chunk[index]));
            self.bytes.extend_from_slice(&chunk[..taken]);
            self.input.consume(taken + usize::from(stop.is_some()));
            ensure!(
                self.bytes.len() <= limits::LINE_BYTES,
                "line {number} is longer than the limit of {} MiB",
                limits::LINE_BYTES >> 20
            );
            match stop {
                None if taken == 0 => {
                    ensure!(!quoted, "line {number} opens a quote that is never closed");
                    return Ok((!self.bytes.is_empty()).then_some(number));
                }
                None => {}
                Some(b'"') => {
                    // An inch mark inside a title opens nothing.
                    let opens = self.bytes.last().is_none_or(|byte| b",;\t |\"".contains(byte));
                    quoted = !quoted && opens && !self.bytes.starts_with(b"#");
                    self.bytes.push(b'"');
                }
                Some(ending) => {
                    ensure!(ending != 0, "line {number} holds binary data, not text");
                    if ending == b'\r' {
                        // Python on Windows has long written CR CR LF.
                        let is_doubled = self.skip(b'\r')?;
                        self.owes_blank_line = !self.skip(b'\n')? && is_doubled && !quoted;
                    }
                    self.next_number += 1;
                    if !quoted {
                        return Ok(Some(number));
                    }
                    self.bytes.push(b' ');
                }
            }
        }
    }

    /// Refuses a line before the memory for its cells is taken.
    fn check_cells(&self, number: usize, separator: u8) -> Result<()> {
        let separators = || self.bytes.iter().filter(|&&byte| byte == separator).count();
        ensure!(
            self.bytes.len() < limits::LINE_CELLS
                || separator == b' '
                || separators() < limits::LINE_CELLS,
            "line {number} has more cells than the limit of {}",
            limits::LINE_CELLS
        );
        Ok(())
    }

    fn skip(&mut self, byte: u8) -> Result<bool> {
        let is_next = self.input.fill_buf()?.first() == Some(&byte);
        self.input.consume(usize::from(is_next));
        Ok(is_next)
    }
}

/// One line, cut into cells.
#[derive(Clone, Default)]
pub struct Row {
    /// Counted from 1.
    pub line: usize,
    /// Whether the line begins with `#`, which is not part of its first cell.
    pub comment: bool,
    pub starts_quoted: bool,
    pub ends_quoted: bool,
    text: String,
    ends: Vec<u32>,
}

impl Row {
    /// How many cells there are. A blank line has none.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// How many cells there are, without the empty ones at the end.
    pub fn filled_len(&self) -> usize {
        (0..self.len()).rfind(|&column| !self.cell(column).is_empty()).map_or(0, |last| last + 1)
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|column| self.cell(column))
    }

    pub fn cell(&self, column: usize) -> &str {
        let start = column.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.text[start as usize..self.ends[column] as usize]
    }

    pub fn is_blank(&self) -> bool {
        self.text.is_empty()
    }

    pub fn has_numbers(&self) -> bool {
        self.cells().any(|cell| Cell::classify(cell).value('.').is_some())
    }

    /// Refuses a row that sums up others, which would pass for one of them.
    pub fn refuse_summary(&self) -> Result<()> {
        const LABELS: [&str; 7] =
            ["total", "totals", "subtotal", "grand total", "sum", "mean", "average"];
        let label = self.cells().find(|cell| !cell.is_empty()).unwrap_or_default();
        ensure!(
            !LABELS.iter().any(|word| word.eq_ignore_ascii_case(label.trim_end_matches(':'))),
            "line {} is labelled {label:?}, and seems to sum up other rows: delete or rename it",
            self.line
        );
        Ok(())
    }

    /// Whether this is a row of values, sound or not, rather than a title or a header.
    pub fn looks_like_data(&self) -> bool {
        let words = self.cells().filter(|cell| Cell::is_word(cell)).count();
        let numbers = self.cells().filter(|cell| !cell.is_empty()).count() - words;
        let starts_as_data =
            || self.cells().next().is_some_and(|c| Cell::classify(c) != Cell::Text);
        !self.comment && numbers > 0 && (numbers > words || numbers == words && starts_as_data())
    }
}

/// The digit for `True` or `False`, in any letter case.
fn truth(word: &[u8]) -> Option<&'static str> {
    let digits = [("false", "0"), ("true", "1")];
    digits.into_iter().find(|(name, _)| word.eq_ignore_ascii_case(name.as_bytes())).map(|it| it.1)
}

/// Whether a line starts with a spreadsheet's error value, such as `#NAME?`, `#WERT!` or `#N/A`.
fn starts_with_error(line: &[u8]) -> bool {
    let cell = line.split(|byte| b",;\t |".contains(byte)).next().unwrap_or_default();
    let is_shouted = matches!(cell, [b'#', b'A'..=u8::MAX, .., b'!' | b'?']);
    (is_shouted || cell.starts_with(b"#N/") || cell.starts_with(b"#DIV/") || cell == b"#NV")
        && !cell.iter().any(u8::is_ascii_lowercase)
}

/// How a file spells its cells.
#[derive(Clone, Copy)]
pub struct Dialect {
    pub separator: u8,
    /// Whether `True` and `False` are 1 and 0, and not text.
    pub has_truths: bool,
}

/// Cuts lines at one separator. A space stands for any run of spaces and tabs.
struct Splitter {
    separator: u8,
    has_truths: bool,
    parser: csv_core::Reader,
    unquoted: Vec<u8>,
}

impl Splitter {
    fn new(Dialect { separator, has_truths }: Dialect) -> Self {
        let parser = csv_core::ReaderBuilder::new().delimiter(separator).build();
        Self { separator, has_truths, parser, unquoted: Vec::new() }
    }

    fn split(&mut self, line: &[u8], row: &mut Row) {
        row.text.clear();
        row.ends.clear();
        let trimmed = line.trim_ascii();
        row.comment = trimmed.starts_with(b"#") && !starts_with_error(trimmed);
        (row.starts_quoted, row.ends_quoted) =
            (trimmed.starts_with(b"\""), trimmed.ends_with(b"\""));
        let mut rest = if row.comment { &line.trim_ascii_start()[1..] } else { line };
        if rest.iter().all(|&byte| byte == b' ' || byte == b'\t' && self.separator != b'\t') {
            return;
        }
        self.unquoted.resize(rest.len() + 1, 0);
        self.parser.reset();
        loop {
            // After a space, a quote would not open.
            rest = &rest[rest.iter().take_while(|&&byte| byte == b' ').count()..];
            let (mut result, read, written) = self.parser.read_field(rest, &mut self.unquoted);
            rest = &rest[read..];
            if result == csv_core::ReadFieldResult::InputEmpty {
                result = self.parser.read_field(&[], &mut []).0;
            }
            let cell = String::from_utf8_lossy(&self.unquoted[..written]);
            let mut push = |cell: &str| {
                let cell = cell.trim().trim_matches('"');
                let digit = self.has_truths.then(|| truth(cell.as_bytes())).flatten();
                row.text.push_str(digit.unwrap_or(cell));
                row.ends.push(row.text.len() as u32);
            };
            match self.separator {
                b' ' => cell.split('\t').filter(|cell| !cell.is_empty()).for_each(push),
                _ => push(&cell),
            }
            if result != (csv_core::ReadFieldResult::Field { record_end: false }) {
                return;
            }
        }
    }
}

/// The rows of a file, in order.
pub struct Rows {
    lines: Lines,
    splitter: Splitter,
    row: Row,
}

impl Rows {
    pub fn new(file: &File, dialect: Dialect) -> Result<Self> {
        let (lines, splitter) = (Lines::new(file)?, Splitter::new(dialect));
        Ok(Self { lines, splitter, row: Row::default() })
    }

    pub fn next_row(&mut self) -> Result<Option<&Row>> {
        let Some(line) = self.lines.advance()? else { return Ok(None) };
        self.lines.check_cells(line, self.splitter.separator)?;
        self.row.line = line;
        self.splitter.split(&self.lines.bytes, &mut self.row);
        Ok(Some(&self.row))
    }
}

/// The separator that makes the most lines into clean rows of numbers.
pub fn find_separator(file: &File, format: Format) -> Result<u8> {
    let (mut lines, mut sample, mut bytes) = (Lines::new(file)?, Vec::new(), 0);
    while sample.len() < SAMPLE_LINES
        && bytes < SAMPLE_BYTES
        && let Some(number) = lines.advance()?
    {
        SEPARATORS.iter().try_for_each(|&separator| lines.check_cells(number, separator))?;
        let mut words = lines.bytes.split(|byte| !byte.is_ascii_alphabetic());
        let has_values =
            lines.bytes.iter().any(u8::is_ascii_digit) || words.any(|word| truth(word).is_some());
        if has_values && !lines.bytes.starts_with(b"#") {
            bytes += lines.bytes.len();
            sample.push(lines.bytes.clone());
        }
    }
    let score = |&separator: &u8| {
        let (mut splitter, mut row) =
            (Splitter::new(Dialect { separator, has_truths: true }), Row::default());
        let (mut clean, mut parted, mut numbers) = (0, 0, 0);
        for line in &sample {
            splitter.split(line, &mut row);
            let words = row.cells().filter(|cell| Cell::classify(cell) == Cell::Text).count();
            clean += usize::from(words == 0);
            parted += usize::from(row.len() > 1);
            numbers += row.len() - words;
        }
        // A comma is the only separator that can also be part of a number, so it yields to a
        // tab or a semicolon that most lines have, as it does in a .tsv file of one column.
        let common = 2 * parted > sample.len();
        let decisive = b"\t;".contains(&separator) && common && numbers > 0;
        (decisive, clean, separator == b'\t' && format == Format::Tsv, common, numbers)
    };
    // Of equals, the last wins.
    Ok(SEPARATORS.iter().copied().max_by_key(score).unwrap_or(b','))
}
