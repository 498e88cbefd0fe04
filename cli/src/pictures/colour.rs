//! Three bands as a PNG: red, green and blue, a pixel for each pixel, and nodata clear.

use std::fs::File;
use std::io::Write;

use anyhow::{Result, ensure};
use png::{BitDepth, ColorType, Compression, Encoder, StreamWriter};

use crate::formats::{Layer, Writer, by_band};
use crate::limits;

/// Its elements are `u8`s, or wider integers that are negative for nodata.
pub struct ColourWriter {
    png: StreamWriter<'static, File>,
    size: usize,
    band_len: usize,
    /// What each band has given that the others have not yet.
    pending: [Vec<u8>; 3],
}

impl ColourWriter {
    pub fn takes(shape: &[usize]) -> bool {
        matches!(shape, [3, _, _])
    }

    pub fn new(file: File, layer: &Layer) -> Result<Self> {
        let (rows, columns, size) = (layer.shape[1], layer.shape[2], layer.dtype.size());
        ensure!(
            rows * columns > 0 && rows.max(columns) <= limits::SIDE,
            "a picture cannot have the shape {:?}",
            layer.shape
        );
        let mut encoder = Encoder::new(file, columns as u32, rows as u32);
        encoder.set_color(if size > 1 { ColorType::Rgba } else { ColorType::Rgb });
        encoder.set_depth(BitDepth::Eight);
        encoder.set_compression(Compression::Fast);
        let png = encoder.write_header()?.into_stream_writer_with_size(1 << 16)?;
        Ok(Self { png, size, band_len: rows * columns, pending: Default::default() })
    }
}

impl Writer for ColourWriter {
    fn write(&mut self, start: usize, elements: &[u8]) -> Result<()> {
        let size = self.size;
        by_band(start * size, elements, self.band_len * size)
            .for_each(|(band, part)| self.pending[band].extend(part));
        let ready = self.pending.iter().map(Vec::len).min().unwrap_or(0);
        let mut pixels = Vec::with_capacity(ready / size * 4);
        for at in (0..ready).step_by(size) {
            pixels.extend(self.pending.iter().map(|band| band[at]));
            if size > 1 {
                pixels.push(if self.pending.iter().any(|band| band[at + size - 1] > 0) {
                    0
                } else {
                    u8::MAX
                });
            }
        }
        self.pending.iter_mut().for_each(|band| drop(band.drain(..ready)));
        Ok(self.png.write_all(&pixels)?)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(self.png.finish()?)
    }
}
