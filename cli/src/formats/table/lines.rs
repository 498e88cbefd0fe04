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

/// The lines of a file, in UTF-8 wherever it matters. A quoted line break does not end one.
struct Lines {
    input: BufReader<DecodeReaderBytes<File, Vec<u8>>>,
    bytes: Vec<u8>,
    next_number: usize,
    /// Whether a second CR, taken in the hope of an LF, ended a line of its own.
    owes_blank_line: bool,
}

impl Lines {
    fn new(mut file: &File) -> Result<Self> {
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
    fn advance(&mut self) -> Result<Option<usize>> {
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
    text: String,
    ends: Vec<usize>,
}

impl Row {
    /// How many cells there are. A blank line has none.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|column| self.cell(column))
    }

    pub fn cell(&self, column: usize) -> &str {
        let start = column.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.text[start..self.ends[column]]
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

/// Cuts lines at one separator. A space stands for any run of spaces and tabs.
struct Splitter {
    separator: u8,
    parser: csv_core::Reader,
    unquoted: Vec<u8>,
}

impl Splitter {
    fn new(separator: u8) -> Self {
        let parser = csv_core::ReaderBuilder::new().delimiter(separator).build();
        Self { separator, parser, unquoted: Vec::new() }
    }

    fn split(&mut self, line: &[u8], row: &mut Row) {
        row.text.clear();
        row.ends.clear();
        // Excel's error values begin with `#` too.
        let errors: [&[u8]; 5] = [b"#N/A", b"#DIV/", b"#VALUE!", b"#REF!", b"#NUM!"];
        let trimmed = line.trim_ascii_start();
        row.comment =
            trimmed.starts_with(b"#") && !errors.iter().any(|error| trimmed.starts_with(error));
        let mut rest = if row.comment { &trimmed[1..] } else { line };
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
                row.text.push_str(cell.trim().trim_matches('"'));
                row.ends.push(row.text.len());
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
    pub fn new(file: &File, separator: u8) -> Result<Self> {
        let (lines, splitter) = (Lines::new(file)?, Splitter::new(separator));
        Ok(Self { lines, splitter, row: Row::default() })
    }

    pub fn next_row(&mut self) -> Result<Option<&Row>> {
        let Some(line) = self.lines.advance()? else { return Ok(None) };
        self.row.line = line;
        self.splitter.split(&self.lines.bytes, &mut self.row);
        Ok(Some(&self.row))
    }
}

/// The separator that makes the most lines into clean rows of numbers.
pub fn find_separator(file: &File, format: Format) -> Result<u8> {
    let (mut lines, mut sample, mut bytes) = (Lines::new(file)?, Vec::new(), 0);
    while sample.len() < SAMPLE_LINES && bytes < SAMPLE_BYTES && lines.advance()?.is_some() {
        if lines.bytes.iter().any(u8::is_ascii_digit) && !lines.bytes.starts_with(b"#") {
            bytes += lines.bytes.len();
            sample.push(lines.bytes.clone());
        }
    }
    let score = |&separator: &u8| {
        let (mut splitter, mut row) = (Splitter::new(separator), Row::default());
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
    Ok(b" |\t;,".iter().copied().max_by_key(score).unwrap_or(b','))
}
