//! The lines of a table that hold no values: titles, headings, units and comments.

use std::collections::BTreeMap;

use super::cell::Cell;
use super::header::{self, Header};
use super::lines::Row;

/// Lines that begin with `#` and could be rows, by their number of cells: the first and a count.
#[derive(Default)]
pub struct Comments(BTreeMap<usize, (usize, usize)>);

impl Comments {
    pub fn visit(&mut self, row: &Row, is_among_values: bool) {
        if row.comment && (row.has_numbers() || is_among_values && row.len() == 1) {
            self.0.entry(row.len()).or_insert((row.line, 0)).1 += 1;
        }
    }

    /// The notice for those that have as many cells as a row.
    pub fn notice(&self, width: usize) -> Option<String> {
        self.0.get(&width).map(|&(line, count)| match count {
            1 => format!("line {line} begins with #, and is left out"),
            _ => format!("{count} lines begin with #, and are left out: the first is line {line}"),
        })
    }
}

/// What has stood above the values so far.
#[derive(Default)]
pub struct Preamble {
    /// The line of headings, or else the last line with text.
    pub header: Option<Row>,
    /// How many lines there were, but for comments.
    lines: usize,
    /// The cells in the last line that had more text than a title has.
    headed_width: Option<usize>,
    /// The same for the last such line that had text in its first cell.
    width_with_first_heading: Option<usize>,
    units_line: Option<usize>,
}

fn is_title(row: &Row) -> bool {
    let heads_index_and_column = row.len() == 2 && row.cell(0).is_empty();
    row.cells().filter(|cell| !cell.is_empty()).count() < 2 && !heads_index_and_column
}

impl Preamble {
    /// Takes a row in, if it belongs above the values. Unless a header is given, that goes by its
    /// looks: with `trusts_header`, a row that fits the header has values, however much is text.
    pub fn takes(&mut self, row: &Row, given: Option<Header>, trusts_header: bool) -> bool {
        let belongs = match given {
            Some(Header::Absent) => false,
            Some(Header::Line(line)) if row.line <= line => true,
            Some(Header::Line(_)) => {
                let is_wide = self.header.as_ref().is_some_and(|header| header.len() == row.len());
                let has_units = is_wide && !row.comment && header::names_units(row);
                return has_units && *self.units_line.get_or_insert(row.line) == row.line;
            }
            None if self.fits_header(row) => !trusts_header && !row.looks_like_data(),
            None => {
                !row.looks_like_data()
                    || header::numbers_the_columns(row)
                    || header::heads_labels_and_years(row)
            }
        };
        let is_headed = self.header.as_ref().is_some_and(|it| !it.comment && !is_title(it));
        let is_remark = row.comment && is_headed && given.is_none();
        if belongs && !is_remark {
            self.header = Some(row.clone());
            self.lines += usize::from(!row.comment);
            if !is_title(row) {
                self.headed_width = Some(row.len());
                if !row.comment && !row.cell(0).is_empty() {
                    self.width_with_first_heading = Some(row.len());
                }
            }
        }
        belongs
    }

    /// Whether a row under a header has a number, or has a label and then a gap or a mistake.
    fn fits_header(&self, row: &Row) -> bool {
        let Some(header) = self.header.as_ref().filter(|_| !row.comment) else { return false };
        let lacks_word = |column| {
            header.len() == row.len()
                && !header.cell(column).is_empty()
                && !Cell::is_word(row.cell(column))
        };
        (self.headed_width == Some(row.len()) || header::has_quoted_row_name(header, row))
            && (row.has_numbers() || Cell::is_word(row.cell(0)) && (1..row.len()).any(lacks_word))
    }

    /// Whether a line of headings, above the line of units, named the first of `width` columns.
    pub fn heads_first_column(&self, width: usize) -> bool {
        self.width_with_first_heading == Some(width)
    }

    /// Tells of lines that were left out and could have been meant as values.
    pub fn add_notices(&self, first: &Row, is_given: bool, notices: &mut Vec<String>) {
        notices.extend(self.units_line.map(|line| format!("line {line} is taken as units")));
        let Some(header) = self.header.as_ref().filter(|_| !is_given) else { return };
        if self.lines > 1 {
            let heading = header.cells().take(8).collect::<Vec<_>>().join(" ");
            let heading: String = heading.trim().chars().take(40).collect();
            notices.push(format!("its values start on line {}, under {heading:?}", first.line));
        } else if !header.comment && header.len() == first.len() && header.has_numbers() {
            let line = header.line;
            notices.push(format!(
                "line {line} has numbers, and is taken as a header: \
                 say which it is with --header {line} or --header none"
            ));
        }
    }
}
