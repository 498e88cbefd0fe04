//! The writer for each format. A PNG holds a picture of the values, not the values.

use std::fs::File;

use anyhow::{Result, ensure};

use crate::formats::table::GridWriter;
use crate::formats::{Format, Layer, NpyWriter, TiffWriter, Writer};
use crate::pictures::MapWriter;

pub fn create(format: Format, file: File, layer: &Layer) -> Result<Box<dyn Writer>> {
    ensure!(
        format == Format::Npy || !layer.dtype.is_complex(),
        "complex values are written only as .npy: write that, or a real part of them such as abs(z)"
    );
    Ok(match format {
        Format::Npy => Box::new(NpyWriter::new(file, layer)?),
        Format::Tiff => Box::new(TiffWriter::new(file, layer)?),
        Format::Png => Box::new(MapWriter::new(file, layer)?),
        Format::Csv => Box::new(GridWriter::new(file, layer, ",")?),
        Format::Tsv => Box::new(GridWriter::new(file, layer, "\t")?),
    })
}
