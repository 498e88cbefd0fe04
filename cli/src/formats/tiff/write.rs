//! Tiled, Deflate-compressed GeoTIFF, which becomes BigTIFF past 4 GiB.

use std::fs::File;

use anyhow::{Result, bail, ensure};
use rayon::prelude::*;
use selp::DType;
use tiff_core::{ByteOrder, Compression, PlanarConfiguration, Predictor, SampleFormat};
use tiff_core::{Tag, TagValue};
use tiff_writer::{ImageBuilder, ImageHandle, TiffVariant, WriteOptions};

use super::{TAG_GDAL_NODATA, deflate, to_bits};
use crate::formats::{Georeference, Layer, Writer};
use crate::limits;

/// The side of a tile, as GDAL has it.
const TILE: usize = 256;

/// Bytes of tiles that are encoded at once. A piece of a narrow image has far more, in padding.
const BATCH_BYTES: usize = 64 << 20;

pub struct TiffWriter {
    tiff: tiff_writer::TiffWriter<File>,
    image: ImageHandle,
    dtype: DType,
    height: usize,
    row_bytes: usize,
    bands: Vec<Band>,
    /// Compressed tiles. Their memory is kept, as fresh pages cost as much as predicting.
    encoded: Vec<Vec<u8>>,
}

/// How far one band has come.
#[derive(Clone, Default)]
struct Band {
    rows_written: usize,
    /// The start of a row of tiles whose end has yet to come.
    pending: Vec<u8>,
}

impl TiffWriter {
    pub fn new(file: File, layer: &Layer) -> Result<Self> {
        let (bands, height, width) = match *layer.shape {
            [] => (1, 1, 1),
            [width] => (1, 1, width),
            [height, width] => (1, height, width),
            [bands, height, width] => (bands, height, width),
            _ => bail!("a GeoTIFF has at most three axes, not {}: write .npy", layer.shape.len()),
        };
        let (Ok(bands @ 1..), Ok(rows @ 1..), Ok(columns @ 1..)) =
            (u16::try_from(bands), u32::try_from(height), u32::try_from(width))
        else {
            bail!("a GeoTIFF cannot have the shape {:?}: write .npy", layer.shape);
        };
        let row_bytes = width * layer.dtype.size();
        ensure!(
            width.max(height) <= limits::SIDE
                && row_bytes.next_multiple_of(TILE * layer.dtype.size()) * TILE
                    <= limits::DECODED_BYTES,
            "{width} × {height} pixels of {} are past the limits of a GeoTIFF: write .npy",
            layer.dtype
        );
        let (format, predictor) = match layer.dtype.integer_range() {
            None => (SampleFormat::Float, Predictor::FloatingPoint),
            Some((..0, _)) => (SampleFormat::Int, Predictor::Horizontal),
            _ => (SampleFormat::Uint, Predictor::Horizontal),
        };
        let mut image = ImageBuilder::new(columns, rows)
            .bits_per_sample(8 * layer.dtype.size() as u16)
            .sample_format(format)
            .tiles(TILE as u32, TILE as u32)
            .compression(Compression::Deflate)
            .predictor(predictor);
        if bands > 1 {
            image =
                image.samples_per_pixel(bands).planar_configuration(PlanarConfiguration::Planar);
        }
        for tag in layer.georeference.map(Georeference::tags).unwrap_or_default() {
            image = image.tag(tag);
        }
        if let Some(nodata) = layer.nodata {
            image = image.tag(Tag::new(TAG_GDAL_NODATA, TagValue::Ascii(nodata.to_string())));
        }
        let options =
            WriteOptions { byte_order: ByteOrder::LittleEndian, variant: TiffVariant::Auto };
        let mut tiff = tiff_writer::TiffWriter::new(file, options).map_err(explain)?;
        Ok(Self {
            image: tiff.add_image(image)?,
            tiff,
            dtype: layer.dtype,
            height,
            row_bytes,
            bands: vec![Band::default(); bands.into()],
            encoded: Vec::new(),
        })
    }

    fn write_band(&mut self, band: usize, elements: &[u8]) -> Result<()> {
        let mut pending = std::mem::take(&mut self.bands[band].pending);
        if pending.is_empty() {
            pending.extend_from_slice(&elements[self.write_tiles(band, elements)?..]);
        } else {
            pending.extend_from_slice(elements);
            pending.drain(..self.write_tiles(band, &pending)?);
        }
        if self.bands[band].rows_written < self.height {
            self.bands[band].pending = pending;
        }
        Ok(())
    }

    /// Writes every whole row of tiles at the start of `elements`, and gives the bytes it took.
    fn write_tiles(&mut self, band: usize, elements: &[u8]) -> Result<usize> {
        let (dtype, row_bytes) = (self.dtype, self.row_bytes);
        let (tile_row_bytes, done) = (TILE * dtype.size(), &mut self.bands[band].rows_written);
        let mut index =
            (band * self.height.div_ceil(TILE) + *done / TILE) * row_bytes.div_ceil(tile_row_bytes);
        let (mut tiles, mut taken) = (Vec::new(), 0);
        while let rows @ 1.. = TILE.min(self.height - *done)
            && let Some(stripe) = elements[taken..].get(..rows * row_bytes)
        {
            tiles.extend((0..row_bytes).step_by(tile_row_bytes).map(|left| (stripe, left)));
            *done += rows;
            taken += stripe.len();
        }
        // With room for a tile of noise, no buffer grows as the image goes by.
        let buffer = || Vec::with_capacity((TILE + 8) * tile_row_bytes);
        for tiles in tiles.chunks(BATCH_BYTES / (TILE * tile_row_bytes)) {
            self.encoded.resize_with(tiles.len().max(self.encoded.len()), buffer);
            let work = tiles.par_iter().zip(&mut self.encoded);
            work.for_each_init(Vec::new, |tile, (&(stripe, left), encoded)| {
                let right = row_bytes.min(left + tile_row_bytes);
                let rows = stripe.chunks_exact(row_bytes).map(|row| &row[left..right]);
                predict_tile(rows, dtype, tile);
                deflate::compress(tile, encoded);
            });
            for tile in &self.encoded[..tiles.len()] {
                self.tiff.write_block_raw(&self.image, index, tile).map_err(explain)?;
                index += 1;
            }
        }
        Ok(taken)
    }
}

impl Writer for TiffWriter {
    fn write(&mut self, start: usize, mut elements: &[u8]) -> Result<()> {
        let (band_bytes, mut at) = (self.height * self.row_bytes, start * self.dtype.size());
        while let Some(part @ [_, ..]) =
            elements.split_off(..elements.len().min(band_bytes - at % band_bytes))
        {
            self.write_band(at / band_bytes, part)?;
            at += part.len();
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.tiff.finish().map(drop).map_err(explain)
    }

    fn block_rows(&self) -> Option<usize> {
        Some(TILE)
    }
}

fn explain(error: tiff_writer::Error) -> anyhow::Error {
    match error {
        tiff_writer::Error::Io(error) => error.into(),
        other => other.into(),
    }
}

/// Replaces `tile` by these rows, predicted. What lies past the image's edge is padding.
fn predict_tile<'a>(rows: impl Iterator<Item = &'a [u8]>, dtype: DType, tile: &mut Vec<u8>) {
    let predict = match (dtype.is_real() || dtype.is_half(), dtype.size()) {
        (true, 2) => predict_reals::<2>,
        (true, 4) => predict_reals::<4>,
        (true, _) => predict_reals::<8>,
        (false, 1) => predict_integers::<1>,
        (false, 2) => predict_integers::<2>,
        (false, 4) => predict_integers::<4>,
        (false, _) => predict_integers::<8>,
    };
    tile.resize(TILE * TILE * dtype.size(), 0);
    tile.fill(0);
    for (row, output) in rows.zip(tile.chunks_exact_mut(TILE * dtype.size())) {
        predict(row, output);
    }
}

/// TIFF's predictor 2: each value less the one to its left.
fn predict_integers<const SIZE: usize>(row: &[u8], output: &mut [u8]) {
    let mut left = 0;
    for (&element, output) in row.as_chunks::<SIZE>().0.iter().zip(output.chunks_exact_mut(SIZE)) {
        let value = to_bits(element);
        output.copy_from_slice(&value.wrapping_sub(left).to_le_bytes()[..SIZE]);
        left = value;
    }
}

/// TIFF's predictor 3: the values' bytes in planes, the most significant first, and then each
/// byte less the one before it.
fn predict_reals<const SIZE: usize>(row: &[u8], output: &mut [u8]) {
    // One byte of zero in front stands to the left of the first.
    let mut planes = [0u8; 1 + 8 * TILE];
    for (plane, bytes) in planes[1..].chunks_exact_mut(TILE).take(SIZE).enumerate() {
        for (byte, &element) in bytes.iter_mut().zip(row.as_chunks::<SIZE>().0) {
            *byte = (to_bits(element) >> (8 * (SIZE - 1 - plane))) as u8;
        }
    }
    for ((output, byte), before) in output.iter_mut().zip(&planes[1..]).zip(&planes) {
        *output = byte.wrapping_sub(*before);
    }
}
