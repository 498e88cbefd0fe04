//! A table of numbers as an array: of two axes, or of one if it has a single column.

use std::fs::File;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use selp::DType;

use super::cell::Cell;
use super::lines::{Dialect, Rows, find_separator};
use super::survey::{Survey, holds_values};
use crate::formats::{BandBuffer, Description, Format, Number, ReadOptions, Reader};

struct GridReader {
    file: File,
    dialect: Dialect,
    mark: char,
    dtype: DType,
    first_line: usize,
    cells_per_row: usize,
    columns: Vec<usize>,
    rows: Rows,
    next_row: usize,
}

pub fn open_grid(
    file: File,
    format: Format,
    options: &ReadOptions,
) -> Result<(Description, Box<dyn Reader>)> {
    let separator = find_separator(&file, format)?;
    let examine = |has_truths| {
        let (dialect, mut notices) = (Dialect { separator, has_truths }, Vec::new());
        let survey = Survey::of(|| Rows::new(&file, dialect), options)?;
        let columns = survey.conclude(separator, &mut notices)?;
        let whole =
            survey.whole_types(&columns).find(|&dtype| (dtype == DType::Bool) == has_truths);
        ensure!(whole.is_some() || !has_truths, "it holds more than conditions");
        anyhow::Ok((dialect, survey, columns, whole, notices))
    };
    // Beside columns of numbers, those of `True` and `False` are text.
    let (dialect, survey, columns, whole, mut notices) =
        examine(false).or_else(|error| examine(true).map_err(|_| error))?;
    let shape =
        if columns.len() == 1 { vec![survey.rows] } else { vec![survey.rows, columns.len()] };
    let dtype = whole.filter(|_| !survey.has_gaps(&columns)).unwrap_or(DType::F64);
    let nodata = vec![survey.has_gaps(&columns).then_some(Number::Real(f64::NAN))];
    let reader = GridReader {
        rows: Rows::new(&file, dialect)?,
        first_line: survey.first.line,
        cells_per_row: survey.width(),
        mark: survey.evidence.decimal_mark(separator, &mut notices)?,
        next_row: 0,
        file,
        dialect,
        dtype,
        columns,
    };
    let description =
        Description { nodata, block_rows: Some(1), notices, ..Description::plain(dtype, shape) };
    Ok((description, Box::new(reader)))
}

impl Reader for GridReader {
    fn read(&mut self, elements: Range<usize>, bands: &mut [BandBuffer]) -> Result<()> {
        const CHANGED: &str = "it changed while it was being read";
        let (width, size) = (self.columns.len(), self.dtype.size());
        let wanted = elements.start / width..elements.end / width;
        if wanted.start < self.next_row {
            (self.rows, self.next_row) = (Rows::new(&self.file, self.dialect)?, 0);
        }
        while self.next_row < wanted.end {
            let row = self.rows.next_row()?.context(CHANGED)?;
            if row.line < self.first_line || !holds_values(row, self.cells_per_row) {
                continue;
            }
            ensure!(row.len() == self.cells_per_row, CHANGED);
            self.next_row += 1;
            let Some(index) = self.next_row.checked_sub(wanted.start + 1) else { continue };
            for (offset, &column) in self.columns.iter().enumerate() {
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
