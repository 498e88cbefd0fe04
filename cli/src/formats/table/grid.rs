//! A table of numbers as an array: of two axes, or of one if it has a single column.

use std::fs::File;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use selp::DType;

use super::cell::Cell;
use super::lines::{Rows, find_separator};
use super::survey::{Survey, holds_values};
use crate::formats::{BandBuffer, Description, Format, Number, Reader};

struct GridReader {
    file: File,
    separator: u8,
    mark: char,
    dtype: DType,
    first_line: usize,
    cells_per_row: usize,
    columns: Vec<usize>,
    rows: Rows,
    next_row: usize,
}

pub fn open_grid(file: File, format: Format) -> Result<(Description, Box<dyn Reader>)> {
    let separator = find_separator(&file, format)?;
    let (survey, mut notices) = (Survey::of(&file, separator)?, Vec::new());
    let columns = survey.conclude(separator, &mut notices)?;
    let shape =
        if columns.len() == 1 { vec![survey.rows] } else { vec![survey.rows, columns.len()] };
    let dtype = survey.element_type(&columns);
    let nodata = vec![survey.has_gaps(&columns).then_some(Number::Real(f64::NAN))];
    let reader = GridReader {
        rows: Rows::new(&file, separator)?,
        first_line: survey.first_line,
        cells_per_row: survey.width(),
        mark: survey.evidence.decimal_mark(separator, &mut notices)?,
        next_row: 0,
        file,
        separator,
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
            (self.rows, self.next_row) = (Rows::new(&self.file, self.separator)?, 0);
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
