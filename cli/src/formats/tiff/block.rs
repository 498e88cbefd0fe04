//! One strip or tile, from its stored bytes to little-endian samples.

use std::ops::Range;

use anyhow::{Context, Result, anyhow, bail, ensure};
use tiff_core::ByteOrder;
use tiff_reader::source::TiffSource;
use tiff_reader::{Ifd, filters};

use super::codecs::{BlockSize, Codec};
use super::container::{Container, explain};
use super::samples::{Layout, is_ycbcr};
use super::unsupported;
use crate::formats::{check_decoded_size, check_image_size};

const NO_PREDICTOR: u16 = 1;

pub struct BlockDecoder {
    pub layout: Layout,
    /// The size of a block, in pixels.
    pub width: usize,
    pub height: usize,
    /// Whether rows lie in the file as they are, so that even a huge strip can be read in part.
    pub has_raw_strips: bool,
    codec: Codec,
    predictor: u16,
    /// Whether each stored byte has its lowest bit first.
    has_reversed_bits: bool,
    /// How many pixels across and down share one pair of chroma samples, if several do.
    subsampling: Option<[usize; 2]>,
}

impl BlockDecoder {
    /// Checks everything that the tags claim, before any of it is allocated.
    pub fn new(image: &Ifd) -> Result<Self> {
        let layout = Layout::of(image)?;
        check_image_size(layout.width, layout.height)?;
        let codec = Codec::of(image, &layout)?;
        let strip = (image.width(), image.rows_per_strip().min(image.height()));
        let (width, height) = image.tile_width().zip(image.tile_height()).unwrap_or(strip);
        let (width, height) = (width as usize, height as usize);
        ensure!(width > 0 && height > 0, "it is damaged: its blocks have no size");

        let is_jpeg = matches!(codec, Codec::Jpeg { .. });
        let subsampling = match is_ycbcr(image) && !is_jpeg {
            true => Some(image.ycbcr_subsampling()?.unwrap_or([2, 2]).map(usize::from)),
            false => None,
        };
        let subsampling = subsampling.filter(|&factors| factors != [1, 1]);
        let predictor = if codec.has_predictor() { image.predictor() } else { NO_PREDICTOR };
        if let Some(factors) = subsampling
            && ((layout.samples_in_block(), predictor) != (3, NO_PREDICTOR)
                || layout.needs_unpacking()
                || factors.iter().any(|factor| ![1, 2, 4].contains(factor)))
        {
            bail!(unsupported("its kind of subsampled YCbCr"));
        }
        let bits = layout.bits_per_sample;
        match predictor {
            NO_PREDICTOR => {}
            2 if !layout.needs_unpacking() => {}
            3 if !layout.needs_unpacking() && bits > 8 => {}
            _ => bail!(unsupported(format!("predictor {predictor} on its {bits}-bit samples"))),
        }

        let has_reversed_bits = image.fill_order() == 2 && !is_jpeg;
        let has_raw_strips = matches!(codec, Codec::None)
            && !(image.is_tiled() || layout.needs_unpacking() || has_reversed_bits)
            && subsampling.is_none();
        let row_bytes = layout.width.next_multiple_of(width) as u128 * layout.pixel_bytes() as u128;
        let rows = if has_raw_strips { 1 } else { height as u128 };
        check_decoded_size("one strip or row of tiles", row_bytes * rows)?;
        Ok(Self {
            layout,
            width,
            height,
            has_raw_strips,
            codec,
            predictor,
            has_reversed_bits,
            subsampling,
        })
    }

    pub fn planes(&self) -> usize {
        self.layout.bands / self.layout.samples_in_block()
    }

    /// A decoded row of one block.
    pub fn row_bytes(&self) -> usize {
        self.width * self.layout.pixel_bytes()
    }

    /// What the first `rows` rows of a block take in the file, if it is not compressed.
    pub fn uncompressed_bytes(&self, rows: usize) -> Option<usize> {
        matches!(self.codec, Codec::None).then(|| self.packed_bytes(rows))
    }

    /// What the codec gives for the first `rows` rows of a block.
    fn packed_bytes(&self, rows: usize) -> usize {
        let bits = usize::from(self.layout.bits_per_sample);
        match self.subsampling {
            Some([across, down]) => {
                self.width.div_ceil(across) * rows.div_ceil(down) * (across * down + 2) * bits / 8
            }
            None => rows * (self.width * self.layout.samples_in_block() * bits).div_ceil(8),
        }
    }

    /// Replaces `bytes` by the first `rows` rows of the block at `extent`. Errors name its `index`.
    pub fn decode(
        &self,
        container: &Container,
        index: usize,
        extent: Range<u64>,
        rows: usize,
        bytes: &mut Vec<u8>,
    ) -> Result<()> {
        // No codec makes a block this much larger, so a longer claim is not worth reading.
        let most_bytes = 4 * self.height * self.row_bytes() + (1 << 20);
        let length = (extent.end - extent.start).min(most_bytes as u64) as usize;
        let mut stored = container.source.read_exact_at(extent.start, length).map_err(explain)?;
        if self.has_reversed_bits {
            stored.iter_mut().for_each(|byte| *byte = byte.reverse_bits());
        }
        let size =
            BlockSize { width: self.width, samples: self.layout.samples_in_block(), most_bytes };
        resize(bytes, self.packed_bytes(rows))?;
        self.codec
            .decode(&stored, size, bytes)
            .map_err(|error| anyhow!("it is damaged: in strip or tile {index}, {error}"))?;

        let order = container.byte_order;
        if self.layout.needs_unpacking() {
            let mut packed = std::mem::take(bytes);
            resize(bytes, rows * self.row_bytes())?;
            let packed_rows = packed.chunks_exact_mut(self.packed_bytes(1));
            for (packed, row) in packed_rows.zip(bytes.chunks_exact_mut(self.row_bytes())) {
                self.layout.unpack(order, packed, row);
            }
            return Ok(());
        }
        if let Some(factors) = self.subsampling {
            let units = std::mem::take(bytes);
            resize(bytes, rows * self.row_bytes())?;
            self.repeat_chroma(&units, factors, bytes);
        }
        bytes.chunks_exact_mut(self.row_bytes()).try_for_each(|row| self.undo_predictor(row, order))
    }

    /// Each unit holds the luma of `across` × `down` pixels, and then the chroma that they share.
    fn repeat_chroma(&self, units: &[u8], [across, down]: [usize; 2], pixels: &mut [u8]) {
        let size = self.layout.bytes_per_sample;
        let (luma_bytes, units_across) = (across * down * size, self.width.div_ceil(across));
        for (index, pixel) in pixels.chunks_exact_mut(3 * size).enumerate() {
            let (row, column) = (index / self.width, index % self.width);
            let unit = row / down * units_across + column / across;
            let (luma, chroma) = units[unit * (luma_bytes + 2 * size)..].split_at(luma_bytes);
            let inside = row % down * across + column % across;
            pixel[..size].copy_from_slice(&luma[inside * size..][..size]);
            pixel[size..].copy_from_slice(&chroma[..2 * size]);
        }
    }

    /// The commonest predictor has a loop of its own, which keeps the sum in a register.
    fn undo_predictor(&self, row: &mut [u8], order: ByteOrder) -> Result<()> {
        let (bits, samples) = (self.layout.bits_per_sample, self.layout.samples_in_block() as u16);
        match (self.predictor, samples, order, bits) {
            (2, 1, _, 8) => running_sum::<1>(row),
            (2, 1, ByteOrder::LittleEndian, 16) => running_sum::<2>(row),
            (2, 1, ByteOrder::LittleEndian, 32) => running_sum::<4>(row),
            _ => filters::fix_endianness_and_predict(row, bits, samples, order, self.predictor)?,
        }
        Ok(())
    }
}

/// A strip may take a GiB, so a lack of memory is an error and not an abort.
fn resize(bytes: &mut Vec<u8>, len: usize) -> Result<()> {
    bytes
        .try_reserve_exact(len.saturating_sub(bytes.len()))
        .with_context(|| format!("there is no memory for a strip or tile of {} MiB", len >> 20))?;
    bytes.resize(len, 0);
    Ok(())
}

fn running_sum<const SIZE: usize>(row: &mut [u8]) {
    let mut sum = 0u64;
    for element in row.as_chunks_mut::<SIZE>().0 {
        sum = sum.wrapping_add(super::to_bits(*element));
        element.copy_from_slice(&sum.to_le_bytes()[..SIZE]);
    }
}
