//! A table of numbers as an array: of two axes, or of one if it has a single column.

use std::fs::File;
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use selp::DType;

use super::cell::{Cell, Evidence};
use super::lines::{Row, Rows, find_separator};
use crate::formats::{BandBuffer, Description, Format, Number, Reader};

/// What the first pass has learned so far.
#[derive(Default)]
struct Survey {
    /// The last line with text above the values.
    header: Option<Row>,
    first_line: usize,
    cells_per_row: usize,
    rows: usize,
    /// From the first column that holds anything to the last.
    used: Option<Range<usize>>,
    /// The first line since the last row that might be blank or might be missing values.
    gap: Option<usize>,
    trailing_separators: Option<usize>,
    first_column_counts_rows: bool,
    /// Whether each column has an empty cell.
    empty_columns: Vec<bool>,
    has_missing: bool,
    has_reals: bool,
    extremes: (i128, i128),
    evidence: Evidence,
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

impl Survey {
    fn visit(&mut self, row: &Row) -> Result<()> {
        let line = row.line;
        if self.rows == 0 {
            let pandas = self.header.is_none() && numbers_the_columns(row);
            if pandas || !row.looks_like_data() && !is_quoted_gap(row) {
                if !row.is_blank() {
                    self.header = Some(row.clone());
                }
                return Ok(());
            }
            (self.first_line, self.cells_per_row) = (line, row.len());
            self.first_column_counts_rows = true;
        }
        if row.comment {
            return Ok(());
        }
        if row.is_blank() && !(is_quoted_gap(row) && self.cells_per_row == 1) {
            if row.len() > 1 {
                self.trailing_separators.get_or_insert(line);
            }
            if row.len() > 1 || self.cells_per_row == 1 {
                self.gap.get_or_insert(line);
            }
            return Ok(());
        }
        if let Some(gap) = self.gap {
            bail!(
                "line {gap} has no values, and may be a blank row or a row of missing ones: \
                 delete it, or write NA in its cells"
            );
        }
        ensure!(
            row.len() == self.cells_per_row,
            "line {line} has {} cells, but line {} has {}",
            row.len(),
            self.first_line,
            self.cells_per_row
        );
        self.first_column_counts_rows &= row.cell(0).parse() == Ok(self.rows);
        self.rows += 1;
        row.cells().enumerate().try_for_each(|(column, text)| self.visit_cell(text, line, column))
    }

    fn visit_cell(&mut self, text: &str, line: usize, column: usize) -> Result<()> {
        match self.evidence.examine(text, line, column)? {
            Cell::Empty => {
                // Whether it is missing depends on whether its column turns out to be used.
                self.empty_columns.resize(self.cells_per_row, false);
                self.empty_columns[column] = true;
                return Ok(());
            }
            Cell::Missing => self.has_missing = true,
            Cell::Plain(Number::Integer(value)) => {
                self.extremes = (self.extremes.0.min(value), self.extremes.1.max(value));
            }
            _ => self.has_reals = true,
        }
        let used = self.used.get_or_insert(column..column + 1);
        *used = used.start.min(column)..used.end.max(column + 1);
        Ok(())
    }

    /// The columns of the array: all but a row index, and margins that have no name or value.
    fn columns(&self, notices: &mut Vec<String>) -> Result<Range<usize>> {
        let mut columns = self.used.clone().context("it holds no numbers")?;
        let header = self.header.as_ref().filter(|header| header.len() == self.cells_per_row);
        if let Some(header) = header {
            for column in (0..header.len()).filter(|&column| !header.cell(column).is_empty()) {
                columns = columns.start.min(column)..columns.end.max(column + 1);
            }
        }
        if columns.len() < self.cells_per_row {
            notices.push("the empty columns at its sides are left out".into());
        }
        let unnamed_first = header.is_some_and(|header| header.cell(0).is_empty());
        if unnamed_first && self.first_column_counts_rows && columns.len() > 1 {
            notices.push("its first column numbers the rows, and is left out".into());
            columns.start = 1;
        }
        Ok(columns)
    }

    fn element_type(&self) -> DType {
        let holds = |&dtype: &DType| {
            let extremes = [self.extremes.0, self.extremes.1];
            extremes.iter().all(|&value| Number::Integer(value).fit(dtype).is_some())
        };
        let integer = [DType::I32, DType::I64, DType::U64].into_iter().find(holds);
        integer.filter(|_| !self.has_reals && !self.has_missing).unwrap_or(DType::F64)
    }
}

struct GridReader {
    file: File,
    separator: u8,
    mark: char,
    dtype: DType,
    first_line: usize,
    cells_per_row: usize,
    columns: Range<usize>,
    rows: Rows,
    next_row: usize,
}

pub fn open_grid(file: File, format: Format) -> Result<(Description, Box<dyn Reader>)> {
    let separator = find_separator(&file, format)?;
    let (mut rows, mut survey) = (Rows::new(&file, separator)?, Survey::default());
    while let Some(row) = rows.next_row()? {
        survey.visit(row)?;
    }

    let mut notices = Vec::new();
    let columns = survey.columns(&mut notices)?;
    if let Some(line) = survey.trailing_separators {
        notices.push(format!("the empty rows from line {line} on are left out"));
    }
    let pairs_of_integers = separator == b',' && survey.cells_per_row == 2 && !survey.has_reals;
    if let Some(header) = survey.header.as_ref().filter(|row| !row.comment && row.len() == 1) {
        ensure!(
            !pairs_of_integers || header.line + 1 < survey.first_line,
            "line {} names one column, so the commas below it may be decimal commas: \
             name both columns, or use decimal points",
            header.line
        );
    }
    survey.has_missing |=
        survey.empty_columns.get(columns.clone()).is_some_and(|c| c.contains(&true));

    let shape =
        if columns.len() == 1 { vec![survey.rows] } else { vec![survey.rows, columns.len()] };
    let dtype = survey.element_type();
    let description = Description {
        nodata: vec![survey.has_missing.then_some(Number::Real(f64::NAN))],
        block_rows: Some(1),
        notices,
        ..Description::plain(dtype, shape)
    };
    let reader = GridReader {
        mark: survey.evidence.decimal_mark(separator)?,
        rows: Rows::new(&file, separator)?,
        first_line: survey.first_line,
        cells_per_row: survey.cells_per_row,
        next_row: 0,
        file,
        separator,
        dtype,
        columns,
    };
    Ok((description, Box::new(reader)))
}

impl Reader for GridReader {
    fn read(&mut self, elements: Range<usize>, bands: &mut [BandBuffer]) -> Result<()> {
        const CHANGED: &str = "it changed while it was being read";
        let (width, size) = (self.columns.len(), self.dtype.size());
        let wanted = elements.start / width..elements.end / width;
        if wanted.start < self.next_row {
            (self.rows, self.next_row) = (Rows::new(&self.file, self.separator)?, 0);
        }
        while self.next_row < wanted.end {
            let row = self.rows.next_row()?.context(CHANGED)?;
            let blank = row.is_blank() && !(is_quoted_gap(row) && self.cells_per_row == 1);
            if row.line < self.first_line || row.comment || blank {
                continue;
            }
            ensure!(row.len() == self.cells_per_row, CHANGED);
            self.next_row += 1;
            let Some(index) = self.next_row.checked_sub(wanted.start + 1) else { continue };
            for (offset, column) in self.columns.clone().enumerate() {
                let value = Cell::classify(row.cell(column)).value(self.mark);
                let value = value.unwrap_or(Number::Real(f64::NAN)).fit(self.dtype);
                for (_, output) in bands.iter_mut() {
                    let element = &mut output[(index * width + offset) * size..][..size];
                    value.context(CHANGED)?.store(self.dtype, element);
                }
            }
        }
        Ok(())
    }
}
