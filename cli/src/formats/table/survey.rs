//! The first pass over a grid: where its values are, and what type holds them.

use std::fs::File;

use anyhow::{Result, bail, ensure};
use selp::DType;

use super::cell::{Cell, Evidence};
use super::lines::{Row, Rows};
use crate::formats::Number;
use crate::report::counted;

/// What a column has held so far.
#[derive(Clone, Default)]
struct Column {
    has_values: bool,
    has_gaps: bool,
    /// The first row's cell, while the column has a heading and nothing but text under it.
    label: Option<String>,
}

#[derive(Default)]
pub struct Survey {
    pub first_line: usize,
    pub rows: usize,
    pub evidence: Evidence,
    /// The last line with text above the values, and how many there were.
    header: Option<Row>,
    headings: usize,
    /// The cells in the last such line that had more text than a title has.
    headed_width: Option<usize>,
    columns: Vec<Column>,
    /// The first line since the last row that might be blank or might be missing values.
    gap: Option<usize>,
    /// Whether there are such lines between the header and the first row.
    has_gap_above: bool,
    /// What the first column counts the rows from, if it does.
    index_from: Option<usize>,
    has_reals: bool,
    extremes: (i128, i128),
}

/// Whether a row is what pandas writes above columns without names: `,0,1,2`.
fn numbers_the_columns(row: &Row) -> bool {
    let counts = row.cells().skip(1).enumerate().all(|(index, cell)| cell.parse() == Ok(index));
    row.len() > 2 && row.cell(0).is_empty() && counts
}

/// Whether a row is `""`, as pandas writes a missing value in a single column.
fn is_quoted_gap(row: &Row) -> bool {
    !row.comment && row.len() == 1 && row.is_blank()
}

/// Whether a line below the header is a row of a grid whose lines have `width` cells.
pub fn holds_values(row: &Row, width: usize) -> bool {
    !row.comment && (!row.is_blank() || is_quoted_gap(row) && width == 1)
}

impl Survey {
    pub fn of(file: &File, separator: u8) -> Result<Self> {
        let take = |trusts_header| {
            let (mut rows, mut survey) = (Rows::new(file, separator)?, Self::default());
            while let Some(row) = rows.next_row()? {
                survey.visit(row, trusts_header)?;
            }
            anyhow::Ok(survey)
        };
        // What seemed a header over labelled rows may be a preamble, such as `year,2020`.
        take(true).or_else(|error| {
            let skips_no_row = |survey: &Self| {
                let could_be_row = |row: &Row| row.len() == survey.width() && row.has_numbers();
                survey.has_values() && !survey.header.as_ref().is_some_and(could_be_row)
            };
            take(false).ok().filter(skips_no_row).ok_or(error)
        })
    }

    fn has_values(&self) -> bool {
        self.columns.iter().any(|column| column.has_values)
    }

    /// Cells in a row of the file.
    pub fn width(&self) -> usize {
        self.columns.len()
    }

    fn heading(&self, column: usize) -> Option<&str> {
        self.header.as_ref().filter(|row| row.len() == self.width()).map(|row| row.cell(column))
    }

    /// Whether a row under a header has a number, or has a label and then a gap or a mistake.
    fn fits_header(&self, row: &Row) -> bool {
        let lacks_word = |column| {
            self.header
                .as_ref()
                .is_some_and(|header| header.len() == row.len() && !header.cell(column).is_empty())
                && !Cell::is_word(row.cell(column))
        };
        self.headed_width == Some(row.len())
            && !row.comment
            && (row.has_numbers() || Cell::is_word(row.cell(0)) && (1..row.len()).any(lacks_word))
    }

    /// With `trusts_header`, a row that fits the header is one of values, however much is text.
    fn visit(&mut self, row: &Row, trusts_header: bool) -> Result<()> {
        if !self.has_values() && !row.is_blank() {
            let pandas = self.header.is_none() && numbers_the_columns(row);
            if pandas || !(row.looks_like_data() || trusts_header && self.fits_header(row)) {
                let (header, headings) =
                    (Some(row.clone()), self.headings + usize::from(!row.comment));
                let is_title = row.cells().filter(|cell| !cell.is_empty()).count() < 2;
                let headed_width = if is_title { self.headed_width } else { Some(row.len()) };
                *self = Self { header, headings, headed_width, ..Self::default() };
                return Ok(());
            }
        }
        if self.rows == 0 {
            if !holds_values(row, 1) {
                self.has_gap_above |= !row.comment && row.len() > 1;
                return Ok(());
            }
            self.begin(row);
        }
        if holds_values(row, self.width()) {
            return self.visit_values(row);
        }
        if !row.comment && (row.len() > 1 || self.width() == 1) {
            self.gap.get_or_insert(row.line);
        }
        Ok(())
    }

    fn begin(&mut self, first: &Row) {
        (self.first_line, self.columns) = (first.line, vec![Column::default(); first.len()]);
        self.index_from = first.cell(0).parse().ok().filter(|&start| start <= 1);
        for (column, text) in first.cells().enumerate() {
            if self.heading(column).is_some() && Cell::classify(text) == Cell::Text {
                self.columns[column].label = Some(text.into());
            }
        }
    }

    fn visit_values(&mut self, row: &Row) -> Result<()> {
        let (line, first_line, width) = (row.line, self.first_line, self.width());
        if let Some(gap) = self.gap {
            bail!(
                "line {gap} has no values, and may be a blank row or a row of missing ones: \
                 delete it, or write NA in its cells"
            );
        }
        ensure!(
            row.len() == width,
            "line {line} has {}, but line {first_line} has {width}",
            counted(row.len() as u64, "cell")
        );
        self.index_from =
            self.index_from.filter(|from| row.cell(0).parse() == Ok(from + self.rows));
        self.rows += 1;
        for (index, (text, column)) in row.cells().zip(&mut self.columns).enumerate() {
            if let Some(label) = &column.label {
                row.refuse_summary()?;
                // Above a number, the first row's text was a mistake and no label.
                if Cell::classify(text).value('.').is_some() {
                    self.evidence.examine(label, first_line, index)?;
                }
                continue;
            }
            let cell = self.evidence.examine(text, line, index)?;
            column.has_values |= cell != Cell::Empty;
            match cell {
                Cell::Empty | Cell::Missing => column.has_gaps = true,
                Cell::Plain(Number::Integer(value)) => {
                    self.extremes = (self.extremes.0.min(value), self.extremes.1.max(value));
                }
                _ => self.has_reals = true,
            }
        }
        Ok(())
    }

    /// The columns of the array, once every row is visited. What is left out goes in `notices`.
    pub fn conclude(&self, separator: u8, notices: &mut Vec<String>) -> Result<Vec<usize>> {
        let Self { first_line, columns, .. } = self;
        if let Some(header) = self.header.as_ref().filter(|row| !row.comment && row.len() == 1) {
            let pairs_of_integers = separator == b',' && self.width() == 2 && !self.has_reals;
            ensure!(
                !pairs_of_integers || header.line + 1 < *first_line,
                "line {} names one column, so the commas below it may be decimal commas: \
                 name both columns, or use decimal points",
                header.line
            );
        }
        if let Some(header) = self.header.as_ref().filter(|_| self.headings > 1) {
            let heading = header.cells().take(8).collect::<Vec<_>>().join(" ");
            let heading: String = heading.trim().chars().take(40).collect();
            notices.push(format!("its values start on line {first_line}, under {heading:?}"));
        }
        if self.has_gap_above {
            notices.push(format!("the empty rows above line {first_line} are left out"));
        }
        if let Some(line) = self.gap.filter(|_| self.width() > 1) {
            notices.push(format!("the empty rows from line {line} on are left out"));
        }

        let is_used = |&column: &usize| {
            columns[column].has_values || self.heading(column).is_some_and(|text| !text.is_empty())
        };
        let all = 0..self.width();
        let (first, last) = (all.clone().find(is_used), all.clone().rfind(is_used));
        let has_index = self.index_from.is_some() && self.heading(0) == Some("") && last > Some(0);
        let kept = all.filter(|&column| {
            let reason = match column {
                _ if columns[column].label.is_some() => "holds text",
                0 if has_index => "numbers the rows",
                _ if !(first..=last).contains(&Some(column)) => "is empty",
                _ => return true,
            };
            notices.push(format!("column {} {reason}, and is left out", column + 1));
            false
        });
        let kept: Vec<usize> = kept.collect();
        ensure!(kept.iter().any(|&column| columns[column].has_values), "it holds no numbers");
        Ok(kept)
    }

    pub fn has_gaps(&self, columns: &[usize]) -> bool {
        columns.iter().any(|&column| self.columns[column].has_gaps)
    }

    pub fn element_type(&self, columns: &[usize]) -> DType {
        let holds = |&dtype: &DType| {
            let extremes = [self.extremes.0, self.extremes.1];
            extremes.iter().all(|&value| Number::Integer(value).fit(dtype).is_some())
        };
        let integer = [DType::I32, DType::I64, DType::U64].into_iter().find(holds);
        integer.filter(|_| !self.has_reals && !self.has_gaps(columns)).unwrap_or(DType::F64)
    }
}
