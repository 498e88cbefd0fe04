//! Which line of a table has its headings, and which column a heading names.

use std::str::FromStr;

use anyhow::{Result, bail, ensure};

use super::cell::Cell;
use super::lines::{Row, Rows};

/// `--header`: what the user says about a table's headings.
#[derive(Clone, Copy, PartialEq)]
pub enum Header {
    Absent,
    /// Counted from 1.
    Line(usize),
}

impl FromStr for Header {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse() {
            Ok(line @ 1..) => Ok(Self::Line(line)),
            _ if text.eq_ignore_ascii_case("none") => Ok(Self::Absent),
            _ => Err("give the number of a line, counted from 1, or `none`".into()),
        }
    }
}

/// Whether a row is 0, 1, 2 and so on from this column, as pandas heads columns without names.
fn counts_from(row: &Row, first: usize) -> bool {
    let mut cells = row.cells().skip(first).enumerate();
    row.len() > first && cells.all(|(index, cell)| cell == index.to_string())
}

/// Whether the numbers in a row are two or more years, in order.
pub fn names_years(row: &Row) -> bool {
    let year = |cell: &str| cell.parse().ok().filter(|year| (1800..=2200).contains(year));
    let numbers = row.cells().filter(|cell| !cell.is_empty() && !Cell::is_word(cell));
    numbers.map(year).collect::<Option<Vec<u16>>>().is_some_and(|years| {
        years.len() > 1 && (years.is_sorted_by(|a, b| a < b) || years.is_sorted_by(|a, b| a > b))
    })
}

/// Whether a row is what pandas writes above an index and columns without names: `,0,1,2`.
pub fn numbers_the_columns(row: &Row) -> bool {
    counts_from(row, 1) && row.cell(0).is_empty()
}

/// Whether a row is such as `country,2019,2020`.
pub fn heads_labels_and_years(row: &Row) -> bool {
    names_years(row) && (row.cell(0).is_empty() || row.cells().any(Cell::is_word))
}

/// The notice for a first row of numbers that is read as values, and could well be headings.
pub fn doubt_about(row: &Row) -> Option<String> {
    let is_whole = |cell: &str| cell.parse::<u64>().is_ok();
    let has_corner = row.len() > 2 && row.cell(0).is_empty() && row.cells().skip(1).all(is_whole);
    let line = row.line;
    (counts_from(row, 0) || names_years(row) || has_corner).then(|| {
        format!(
            "line {line} is read as values, but may be a header: \
             say which with --header {line} or --header none"
        )
    })
}

/// Whether a row is such as `,km,km,km,kg`. A label alone is a row whose values are missing.
pub fn names_units(row: &Row) -> bool {
    let filled = || row.cells().filter(|cell| !cell.is_empty());
    filled().count() > 1 && filled().all(Cell::is_word)
}

/// Whether `row` starts with a name that has no heading, as R writes a table: all text in quotes.
pub fn has_quoted_row_name(header: &Row, row: &Row) -> bool {
    let is_under = header.line + 1 == row.line && header.len() + 1 == row.len();
    let is_title = header.len() == 1 && row.ends_quoted;
    is_under && header.starts_quoted && row.starts_quoted && !is_title
}

/// The line and the column that have `heading`. Letter case counts only where it decides.
pub fn find(mut rows: Rows, heading: &str, header: Option<Header>) -> Result<(usize, usize)> {
    const MOST_SHOWN: usize = 20;
    ensure!(header != Some(Header::Absent), "--header none leaves no heading {heading:?} to pick");
    let mut widest = Row::default();
    while let Some(row) = rows.next_row()? {
        if matches!(header, Some(Header::Line(line)) if row.line < line) {
            continue;
        }
        let matching = |is_same: fn(&str, &str) -> bool| -> Vec<usize> {
            (0..row.len()).filter(|&column| is_same(row.cell(column), heading)).collect()
        };
        let exact = matching(|a, b| a == b);
        match (if exact.is_empty() { matching(str::eq_ignore_ascii_case) } else { exact })[..] {
            [] => {}
            [column] => return Ok((row.line, column)),
            _ => bail!("line {} has more than one column called {heading:?}", row.line),
        }
        if row.len() > widest.len() {
            widest = row.clone();
        }
        // Values are no headings, though the first row that has numbers may hold both.
        let is_under_headings = row.line > widest.line && row.len() == widest.len();
        if header.is_some() || row.looks_like_data() || is_under_headings && row.has_numbers() {
            break;
        }
    }
    let shown = widest.cells().take(MOST_SHOWN).collect::<Vec<_>>().join(", ");
    let more = if widest.len() > MOST_SHOWN { ", …" } else { "" };
    bail!("it has no column called {heading:?}: line {} has {shown}{more}", widest.line)
}
