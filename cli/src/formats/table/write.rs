//! An array as text, a row a line. The library prints the numbers.

use std::fs::File;
use std::io::Write;

use anyhow::Result;
use selp::text::Csv;
use selp::{Array, Device, Expr, Formula, Operand};

use crate::formats::{Layer, Number, Writer};

/// Prints an array a piece at a time, on the device that holds it. Nodata is an empty field.
pub struct Printer {
    csv: Csv,
    printed: usize,
    on_device: Array<u8>,
    on_host: Vec<u8>,
}

impl Printer {
    /// The longest text of any value, with the longest separator.
    pub const MOST_BYTES_A_VALUE: usize = 32;

    pub fn new(device: &Device, csv: Csv, shape: &[usize]) -> Result<Self> {
        let columns = if let [_, .., columns] = *shape { columns.max(1) } else { 1 };
        let (csv, on_device) = (csv.columns(columns)?, device.zeros(&[0])?);
        Ok(Self { csv, printed: 0, on_device, on_host: Vec::new() })
    }

    /// The text of the next `values`, which are `len` in all.
    pub fn print(&mut self, values: &Expr, len: usize) -> Result<&[u8]> {
        let room = len * Self::MOST_BYTES_A_VALUE;
        if self.on_device.len() < room {
            self.on_device = self.on_device.device().zeros(&[room])?;
        }
        let bytes = self.csv.after(self.printed).format_into(values, &mut self.on_device)?;
        self.printed += len;
        self.on_host.resize(bytes, 0);
        self.on_device.slice(..bytes)?.download_into(&mut self.on_host)?;
        Ok(&self.on_host)
    }
}

/// Elements that a [`GridWriter`] prints at once.
const BATCH: usize = 1 << 19;

/// A CSV or TSV file. Nodata is `NA`, since in a single column an empty field is a blank line.
pub struct GridWriter {
    file: File,
    printer: Printer,
    batch: Array,
    nodata: Option<Number>,
    marked: Vec<u8>,
}

impl GridWriter {
    pub fn new(file: File, layer: &Layer, separator: &str) -> Result<Self> {
        let device = Device::cpu();
        let printer = Printer::new(&device, Csv::new().separator(separator)?, layer.shape)?;
        let batch = device.zeros_of(layer.dtype, &[BATCH])?;
        Ok(Self { file, printer, batch, nodata: layer.nodata, marked: Vec::new() })
    }
}

impl Writer for GridWriter {
    fn write(&mut self, _: usize, elements: &[u8]) -> Result<()> {
        let size = self.batch.dtype().size();
        for bytes in elements.chunks(BATCH * size) {
            let len = bytes.len() / size;
            self.batch.slice_mut(..len)?.copy_from_bytes(bytes)?;
            let values = self.batch.slice(..len)?;
            let text = match self.nodata {
                Some(nodata) => mark_gaps(
                    self.printer.print(&values.with_nodata(nodata), len)?,
                    &mut self.marked,
                ),
                None => self.printer.print(&values.expr(), len)?,
            };
            self.file.write_all(text)?;
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}

/// `text` with `NA` in each empty field.
fn mark_gaps<'a>(text: &[u8], marked: &'a mut Vec<u8>) -> &'a [u8] {
    marked.clear();
    for field in text.split_inclusive(|byte| matches!(byte, b',' | b'\t' | b'\n')) {
        if field.len() == 1 {
            marked.extend(b"NA");
        }
        marked.extend(field);
    }
    marked
}
