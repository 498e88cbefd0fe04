//! One strip or tile, under a general-purpose codec.
//!
//! `tiff-reader` can do this too, but it then gathers the blocks under a lock, and undoes the
//! commonest predictor through memory. Together those cost as much as half of the inflating.

use std::ops::Range;

use tiff_core::{ByteOrder, Compression, RasterLayout};
use tiff_reader::{TiffError, TiffFile, filters};

use super::samples::{needs_unpacking, unpack};

#[derive(Clone, Copy)]
pub struct BlockDecoder {
    compression: Compression,
    layout: RasterLayout,
    /// Samples in a pixel of a block.
    samples: usize,
    /// A row's size as it is stored, and as it is given.
    stored_row_bytes: usize,
    row_bytes: usize,
    height: usize,
}

impl BlockDecoder {
    /// None for a codec that needs more than the block's bytes.
    pub fn new(
        compression: Compression,
        layout: RasterLayout,
        samples: usize,
        (width, height): (usize, usize),
    ) -> Option<Self> {
        use Compression::{Deflate, DeflateOld, Lzw, PackBits, Zstd};
        let row_bytes = width * samples * layout.bytes_per_sample;
        let stored_row_bytes = (width * samples * usize::from(layout.bits_per_sample)).div_ceil(8);
        matches!(compression, Compression::None | Deflate | DeflateOld | Lzw | PackBits | Zstd)
            .then_some(Self { compression, layout, samples, stored_row_bytes, row_bytes, height })
    }

    /// Puts the first `rows` rows of a block at the start of `bytes`. The block lies at `stored`
    /// unless it is sparse, and errors name its `index`.
    pub fn decode(
        &self,
        tiff: &TiffFile,
        index: usize,
        stored: Option<Range<u64>>,
        rows: usize,
        bytes: &mut Vec<u8>,
    ) -> Result<(), TiffError> {
        let (needed, whole) = (rows * self.stored_row_bytes, self.height * self.stored_row_bytes);
        let Some(stored) = stored else {
            *bytes = vec![0; rows * self.row_bytes];
            return Ok(());
        };
        let damaged =
            |reason: &str| TiffError::DecompressionFailed { index, reason: reason.into() };
        // No codec makes a block this much larger, so a longer claim is not worth reading.
        let most = if self.compression == Compression::None { whole } else { 4 * whole + 4096 };
        let length = (stored.end - stored.start).min(most as u64);
        let stored = tiff.source().read_exact_at(stored.start, length as usize)?;

        match self.compression {
            Compression::None => *bytes = stored,
            Compression::Deflate | Compression::DeflateOld => {
                if bytes.len() != whole {
                    *bytes = vec![0; whole];
                }
                let (written, code) = zlib_rs::decompress_slice(bytes, &stored, Default::default());
                let written = written.len();
                if code != zlib_rs::ReturnCode::Ok {
                    return Err(damaged("its Deflate data is corrupt"));
                }
                bytes.truncate(written);
            }
            other => *bytes = filters::decompress(other.to_code(), &stored, index, None, whole)?,
        }
        let stored = bytes.get_mut(..needed).ok_or_else(|| damaged("it has too few pixels"))?;
        let mut stored_rows = stored.chunks_exact_mut(self.stored_row_bytes);
        if !needs_unpacking(&self.layout) {
            return stored_rows.try_for_each(|row| self.undo_predictor(row, tiff.byte_order()));
        }
        let mut unpacked = vec![0; rows * self.row_bytes];
        for (stored, row) in stored_rows.zip(unpacked.chunks_exact_mut(self.row_bytes)) {
            unpack(&self.layout, tiff.byte_order(), stored, row);
        }
        *bytes = unpacked;
        Ok(())
    }

    fn undo_predictor(&self, row: &mut [u8], order: ByteOrder) -> Result<(), TiffError> {
        let RasterLayout { bits_per_sample: bits, predictor, .. } = self.layout;
        match (predictor, self.samples, order, bits) {
            (2, 1, _, 8) => running_sum::<1>(row),
            (2, 1, ByteOrder::LittleEndian, 16) => running_sum::<2>(row),
            (2, 1, ByteOrder::LittleEndian, 32) => running_sum::<4>(row),
            _ => filters::fix_endianness_and_predict(
                row,
                bits,
                self.samples as u16,
                order,
                predictor,
            )?,
        }
        Ok(())
    }
}

fn running_sum<const SIZE: usize>(row: &mut [u8]) {
    let mut sum = 0u64;
    for element in row.as_chunks_mut::<SIZE>().0 {
        sum = sum.wrapping_add(super::to_bits(*element));
        element.copy_from_slice(&sum.to_le_bytes()[..SIZE]);
    }
}
