//! An image's rows, cut into tiles that are predicted and compressed in parallel.

use anyhow::Result;
use rayon::prelude::*;
use selp::DType;

use super::overviews::Halving;
use super::{deflate, to_bits};

/// The side of a tile, as GDAL has it.
pub const TILE: usize = 256;
/// Bytes of tiles that are encoded at once. A piece of a narrow image has far more, in padding.
const BATCH_BYTES: usize = 64 << 20;

/// Takes a compressed tile: the number of its level, its own number there, and its bytes.
pub type Sink<'a> = &'a mut dyn FnMut(usize, usize, &[u8]) -> Result<()>;

/// The image itself, or one of its overviews.
pub struct Level {
    number: usize,
    dtype: DType,
    pub height: usize,
    pub width: usize,
    bands: Vec<Band>,
    /// Compressed tiles. Their memory is kept, as fresh pages cost as much as predicting.
    encoded: Vec<Vec<u8>>,
    /// The next overview, and the rows that are on their way there.
    smaller: Option<(Box<Level>, Halving, Vec<u8>)>,
}

/// How far one band has come.
#[derive(Clone, Default)]
struct Band {
    rows_written: usize,
    /// The start of a row of tiles whose end has yet to come.
    pending: Vec<u8>,
}

impl Level {
    /// With a `halving`, it has overviews down to one that fits a tile.
    pub fn new(
        number: usize,
        dtype: DType,
        [bands, height, width]: [usize; 3],
        halving: Option<Halving>,
    ) -> Self {
        let smaller = halving.filter(|_| height.max(width) > TILE).map(|own| {
            (
                Box::new(Self::new(
                    number + 1,
                    dtype,
                    [bands, height.div_ceil(2), width.div_ceil(2)],
                    halving,
                )),
                own,
                Vec::new(),
            )
        });
        Self {
            number,
            dtype,
            height,
            width,
            bands: vec![Band::default(); bands],
            encoded: Vec::new(),
            smaller,
        }
    }

    /// This, and each of its overviews.
    pub fn levels(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |level| {
            level.smaller.as_ref().map(|(smaller, ..)| &**smaller)
        })
    }

    /// Takes the next elements of a band.
    pub fn write(&mut self, band: usize, elements: &[u8], sink: Sink) -> Result<()> {
        let mut pending = std::mem::take(&mut self.bands[band].pending);
        if pending.is_empty() {
            pending.extend_from_slice(&elements[self.write_tiles(band, elements, sink)?..]);
        } else {
            pending.extend_from_slice(elements);
            pending.drain(..self.write_tiles(band, &pending, sink)?);
        }
        if self.bands[band].rows_written < self.height {
            self.bands[band].pending = pending;
        }
        Ok(())
    }

    /// Writes every whole row of tiles at the start of `elements`, and gives the bytes it took.
    fn write_tiles(&mut self, band: usize, elements: &[u8], sink: Sink) -> Result<usize> {
        let (dtype, row_bytes) = (self.dtype, self.width * self.dtype.size());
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
                sink(self.number, index, tile)?;
                index += 1;
            }
        }
        if let Some((smaller, halving, halved)) = &mut self.smaller {
            halving.halve(&elements[..taken], self.width, halved);
            smaller.write(band, halved, sink)?;
        }
        Ok(taken)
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
