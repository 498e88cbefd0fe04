//! The type of a TIFF's samples, with those that `tiff-reader` leaves out: complex ones, as radar
//! scenes have, and integers packed in 17 to 31 bits.

use selp::DType;
use tiff_core::{ByteOrder, RasterLayout};
use tiff_reader::{Ifd, TiffError};

use crate::formats::swap_bytes;

const UNSIGNED: u16 = 1;
const SIGNED: u16 = 2;
const REAL: u16 = 3;
const COMPLEX_INTEGER: u16 = 5;
const COMPLEX_REAL: u16 = 6;

/// The image's layout. Its `bytes_per_sample` is that of a sample after [`unpack`].
pub fn layout(image: &Ifd) -> Result<RasterLayout, TiffError> {
    let refusal = match image.raster_layout() {
        Err(
            error
            @ (TiffError::UnsupportedSampleFormat(_) | TiffError::UnsupportedBitsPerSample(_)),
        ) => error,
        other => return other,
    };
    // By now the size is not 0, and all bands are known to be alike.
    let first = |values: Vec<u16>| values.first().copied().unwrap_or(1);
    let (format, bits) = (first(image.sample_format()?), first(image.bits_per_sample()?));
    let bytes_per_sample = match (format, bits) {
        (UNSIGNED, 17..32) => 4,
        (COMPLEX_INTEGER, 32) | (COMPLEX_REAL, 64) => 8,
        (COMPLEX_INTEGER, 64) | (COMPLEX_REAL, 128) => 16,
        _ => return Err(refusal),
    };
    if image.predictor() != 1 {
        return Err(TiffError::UnsupportedPredictor(image.predictor()));
    }
    Ok(RasterLayout {
        width: image.width() as usize,
        height: image.height() as usize,
        samples_per_pixel: image.samples_per_pixel().into(),
        bits_per_sample: bits,
        bytes_per_sample,
        sample_format: format,
        planar_configuration: image.planar_configuration(),
        predictor: 1,
    })
}

pub fn element_type(layout: &RasterLayout) -> DType {
    let by_size = match (layout.sample_format, layout.bytes_per_sample) {
        (COMPLEX_INTEGER | COMPLEX_REAL, 8) => return DType::ComplexF32,
        (COMPLEX_INTEGER | COMPLEX_REAL, _) => return DType::ComplexF64,
        (SIGNED, _) => [DType::I8, DType::I16, DType::I32, DType::I64],
        (REAL, _) => [DType::F32, DType::F32, DType::F32, DType::F64],
        _ => [DType::U8, DType::U16, DType::U32, DType::U64],
    };
    by_size[layout.bytes_per_sample.ilog2() as usize]
}

/// Whether the samples are of a kind that only [`unpack`] knows.
pub fn needs_unpacking(layout: &RasterLayout) -> bool {
    layout.sample_format >= COMPLEX_INTEGER || (17..32).contains(&layout.bits_per_sample)
}

/// Fills `row` from a row as it is stored, which this spoils.
pub fn unpack(layout: &RasterLayout, order: ByteOrder, stored: &mut [u8], row: &mut [u8]) {
    let bits = usize::from(layout.bits_per_sample);
    if order == ByteOrder::BigEndian && layout.sample_format != UNSIGNED {
        swap_bytes(stored, bits / 16);
    } else if order == ByteOrder::BigEndian && bits == 24 {
        // GDAL reads these as a stream of bits, but only after libtiff has swapped them.
        stored.as_chunks_mut::<3>().0.iter_mut().for_each(|sample| sample.reverse());
    }
    match (layout.sample_format, bits) {
        (COMPLEX_REAL, _) => row.copy_from_slice(stored),
        (COMPLEX_INTEGER, 32) => {
            for (part, &stored) in row.as_chunks_mut().0.iter_mut().zip(stored.as_chunks().0) {
                *part = f32::from(i16::from_le_bytes(stored)).to_le_bytes();
            }
        }
        (COMPLEX_INTEGER, _) => {
            for (part, &stored) in row.as_chunks_mut().0.iter_mut().zip(stored.as_chunks().0) {
                *part = f64::from(i32::from_le_bytes(stored)).to_le_bytes();
            }
        }
        _ => {
            for (index, sample) in row.as_chunks_mut().0.iter_mut().enumerate() {
                let (start, end) = (index * bits, (index + 1) * bits);
                let bytes = &stored[start / 8..end.div_ceil(8)];
                let word = bytes.iter().fold(0u64, |word, &byte| word << 8 | u64::from(byte));
                let value = word >> (end.next_multiple_of(8) - end) & ((1 << bits) - 1);
                *sample = (value as u32).to_le_bytes();
            }
        }
    }
}
