//! An array as CSV or TSV: a row a line, and `NA` for nodata.

use std::fs::File;
use std::io::Write;

use anyhow::Result;
use rayon::prelude::*;
use selp::DType;

use crate::formats::{Layer, Number, Writer};

/// Elements that one task prints.
const RUN: usize = 1 << 14;

pub struct GridWriter {
    file: File,
    dtype: DType,
    nodata: Option<Number>,
    columns: usize,
    separator: u8,
    written: usize,
}

impl GridWriter {
    pub fn new(file: File, layer: &Layer, separator: u8) -> Self {
        let columns = if let [_, .., columns] = *layer.shape { columns } else { 1 };
        Self { file, dtype: layer.dtype, nodata: layer.nodata, columns, separator, written: 0 }
    }

    fn print(&self, first: usize, elements: &[u8]) -> Vec<u8> {
        let (mut text, mut digits) = (Vec::new(), ryu::Buffer::new());
        let nan_is_nodata = self.nodata.is_some_and(|nodata| nodata.to_f64().is_nan());
        for (index, element) in (first..).zip(elements.chunks_exact(self.dtype.size())) {
            match Number::from_bytes(self.dtype, element) {
                number if Some(number) == self.nodata => text.extend(b"NA"),
                Number::Integer(value) => text.extend(itoa::Buffer::new().format(value).bytes()),
                Number::Real(value) if value.is_nan() && nan_is_nodata => text.extend(b"NA"),
                Number::Real(value) if self.dtype == DType::F32 => {
                    text.extend(digits.format(value as f32).bytes());
                }
                Number::Real(value) => text.extend(digits.format(value).bytes()),
            }
            text.push(if (index + 1).is_multiple_of(self.columns) {
                b'\n'
            } else {
                self.separator
            });
        }
        text
    }
}

impl Writer for GridWriter {
    fn write(&mut self, elements: &[u8]) -> Result<()> {
        let run_bytes = RUN * self.dtype.size();
        for batch in elements.chunks(64 * run_bytes) {
            let runs = batch.par_chunks(run_bytes).enumerate();
            let texts: Vec<_> =
                runs.map(|(i, run)| self.print(self.written + i * RUN, run)).collect();
            texts.iter().try_for_each(|text| self.file.write_all(text))?;
            self.written += batch.len() / self.dtype.size();
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}
