//! The size of a TIFF's image and the type of its samples, with those that have to be unpacked:
//! complex ones, as radar scenes have, and integers that fill no whole type.

use anyhow::{Result, bail, ensure};
use selp::DType;
use tiff_core::{ByteOrder, PhotometricInterpretation};
use tiff_reader::Ifd;

use super::unsupported;
use crate::formats::swap_bytes;

const UNSIGNED: u16 = 1;
const SIGNED: u16 = 2;
const REAL: u16 = 3;
const UNDEFINED: u16 = 4;
const COMPLEX_INTEGER: u16 = 5;
const COMPLEX_REAL: u16 = 6;

#[derive(Clone, Copy)]
pub struct Layout {
    pub width: usize,
    pub height: usize,
    pub bands: usize,
    pub dtype: DType,
    pub bits_per_sample: u16,
    /// The size of a sample after [`Layout::unpack`]. That of f16 differs from its `dtype`'s.
    pub bytes_per_sample: usize,
    sample_format: u16,
    /// Whether each band has blocks of its own.
    is_planar: bool,
}

pub fn is_ycbcr(image: &Ifd) -> bool {
    image.photometric_interpretation_enum() == Some(PhotometricInterpretation::YCbCr)
}

impl Layout {
    /// Like GDAL, this does not ask whether the bands suit the colour space.
    pub fn of(image: &Ifd) -> Result<Self> {
        let (width, height) = (image.width() as usize, image.height() as usize);
        let bands = usize::from(image.samples_per_pixel());
        ensure!(width.min(height).min(bands) > 0, "it is damaged: its image has no size");
        let shared = |values: Vec<u16>| {
            let first = values.first().copied().unwrap_or(1);
            let are_alike = values.iter().take(bands).all(|&value| value == first);
            ensure!(are_alike, "its bands have different types, which is not supported");
            Ok(first)
        };
        let (format, bits) = (shared(image.sample_format()?)?, shared(image.bits_per_sample()?)?);
        let sample_format = if format == UNDEFINED { UNSIGNED } else { format };
        let dtype = match (sample_format, bits) {
            (UNSIGNED, 1..=8) => DType::U8,
            (UNSIGNED, 9..=16) => DType::U16,
            (UNSIGNED, 17..=32) => DType::U32,
            (UNSIGNED, 64) => DType::U64,
            (SIGNED, 8) => DType::I8,
            (SIGNED, 16) => DType::I16,
            (SIGNED, 32) => DType::I32,
            (SIGNED, 64) => DType::I64,
            (REAL, 16 | 32) => DType::F32,
            (REAL, 64) => DType::F64,
            (COMPLEX_INTEGER, 32) | (COMPLEX_REAL, 64) => DType::ComplexF32,
            (COMPLEX_INTEGER, 64) | (COMPLEX_REAL, 128) => DType::ComplexF64,
            _ => bail!(unsupported(format!("its type of sample (format {format}, {bits} bits)"))),
        };
        let is_planar = match image.planar_configuration() {
            known @ (1 | 2) => known == 2,
            other => bail!("it is damaged: its planar configuration is {other}"),
        };
        Ok(Self {
            bytes_per_sample: if (format, bits) == (REAL, 16) { 2 } else { dtype.size() },
            bits_per_sample: bits,
            width,
            height,
            bands,
            dtype,
            sample_format,
            is_planar,
        })
    }

    /// The samples in a pixel of a strip or tile.
    pub fn samples_in_block(&self) -> usize {
        if self.is_planar { 1 } else { self.bands }
    }

    /// A decoded pixel of a strip or tile.
    pub fn pixel_bytes(&self) -> usize {
        self.samples_in_block() * self.bytes_per_sample
    }

    pub fn needs_unpacking(&self) -> bool {
        self.dtype.is_complex() || usize::from(self.bits_per_sample) != 8 * self.bytes_per_sample
    }

    /// Fills `row` from a row as it is stored, which this spoils.
    pub fn unpack(&self, order: ByteOrder, stored: &mut [u8], row: &mut [u8]) {
        let bits = usize::from(self.bits_per_sample);
        if order == ByteOrder::BigEndian && self.dtype.is_complex() {
            swap_bytes(stored, bits / 16);
        } else if order == ByteOrder::BigEndian && bits == 24 {
            // GDAL reads these as a stream of bits, but only after libtiff has swapped them.
            stored.as_chunks_mut::<3>().0.iter_mut().for_each(|sample| sample.reverse());
        }
        match (self.sample_format, self.bytes_per_sample) {
            (COMPLEX_REAL, _) => row.copy_from_slice(stored),
            (COMPLEX_INTEGER, 8) => {
                for (part, &stored) in row.as_chunks_mut().0.iter_mut().zip(stored.as_chunks().0) {
                    *part = f32::from(i16::from_le_bytes(stored)).to_le_bytes();
                }
            }
            (COMPLEX_INTEGER, _) => {
                for (part, &stored) in row.as_chunks_mut().0.iter_mut().zip(stored.as_chunks().0) {
                    *part = f64::from(i32::from_le_bytes(stored)).to_le_bytes();
                }
            }
            (_, 1) => unpack_bits::<1>(stored, bits, row),
            (_, 2) => unpack_bits::<2>(stored, bits, row),
            _ => unpack_bits::<4>(stored, bits, row),
        }
    }
}

/// Cuts a stream of bits, the highest first, into integers of `SIZE` bytes.
fn unpack_bits<const SIZE: usize>(stored: &[u8], bits: usize, row: &mut [u8]) {
    let (mut bytes, mut word, mut unread) = (stored.iter(), 0u64, 0);
    for sample in row.as_chunks_mut::<SIZE>().0 {
        while unread < bits {
            word = word << 8 | u64::from(*bytes.next().unwrap_or(&0));
            unread += 8;
        }
        unread -= bits;
        sample.copy_from_slice(&(word >> unread & ((1 << bits) - 1)).to_le_bytes()[..SIZE]);
    }
}
