//! The decompressors. Each fills its output and, like libtiff, ignores whatever more a block holds.

use std::io::{Cursor, Read};

use anyhow::{Result, anyhow, bail, ensure};
use jpeg_decoder::ColorTransform;
use lerc_core::PixelData;
use tiff_core::{Compression, TAG_JPEG_TABLES};
use tiff_reader::ifd::LercAdditionalCompression;
use tiff_reader::{Ifd, filters};
use weezl::{BitOrder, LzwStatus};
use zlib_rs::{Inflate, InflateFlush, Status};

use super::samples::{Layout, is_ycbcr};
use super::unsupported;

const TOO_FEW: &str = "it has too few pixels";

pub enum Codec {
    None,
    PackBits,
    Lzw,
    Deflate,
    Zstd,
    Lerc(LercAdditionalCompression),
    WebP,
    Jpeg { tables: Vec<u8>, is_ycbcr: bool },
}

/// The size of a block, which the codecs of pictures repeat in their own headers.
#[derive(Clone, Copy)]
pub struct BlockSize {
    pub width: usize,
    /// Samples in a pixel.
    pub samples: usize,
    /// The most that a sound block takes at any stage of its decoding.
    pub most_bytes: usize,
}

impl Codec {
    pub fn of(image: &Ifd, layout: &Layout) -> Result<Self> {
        let code = image.compression();
        let is_eight_bit = |samples: &[usize]| {
            layout.bits_per_sample == 8 && samples.contains(&layout.samples_in_block())
        };
        Ok(match Compression::from_code(code) {
            Some(Compression::None) => Self::None,
            Some(Compression::PackBits) => Self::PackBits,
            Some(Compression::Lzw) => Self::Lzw,
            Some(Compression::Deflate | Compression::DeflateOld) => Self::Deflate,
            Some(Compression::Zstd) => Self::Zstd,
            Some(Compression::Lerc) => {
                let outer = image.lerc_parameters()?.map(|given| given.additional_compression);
                Self::Lerc(outer.unwrap_or(LercAdditionalCompression::None))
            }
            Some(Compression::WebP) if is_eight_bit(&[3, 4]) => Self::WebP,
            Some(Compression::Jpeg) if is_eight_bit(&[1, 3, 4]) => {
                let tables = image.tag(TAG_JPEG_TABLES).and_then(|tag| tag.value.as_bytes());
                Self::Jpeg { tables: tables.unwrap_or_default().into(), is_ycbcr: is_ycbcr(image) }
            }
            Some(codec @ (Compression::Jpeg | Compression::WebP)) => {
                let (samples, bits) = (layout.samples_in_block(), layout.bits_per_sample);
                bail!(unsupported(format!("{} of {samples} × {bits} bits a pixel", codec.name())))
            }
            _ => {
                let name = match code {
                    2..=4 | 32771 => "CCITT, ",
                    6 => "old-style JPEG, ",
                    34676 | 34677 => "SGI Log, ",
                    34925 => "LZMA, ",
                    50002 | 52546 => "JPEG XL, ",
                    _ => "",
                };
                bail!(unsupported(format!("its compression ({name}code {code})")))
            }
        })
    }

    /// Whether the predictor tag counts. Under the other codecs libtiff ignores it.
    pub fn has_predictor(&self) -> bool {
        matches!(self, Self::Lzw | Self::Deflate | Self::Zstd)
    }

    pub fn decode(&self, stored: &[u8], size: BlockSize, output: &mut [u8]) -> Result<()> {
        match self {
            Self::None => Ok((&mut &*stored).read_exact(output)?),
            Self::PackBits => unpack_runs(stored, output),
            Self::Lzw => lzw(stored, output),
            Self::Deflate => inflate(stored, output),
            Self::Zstd => Ok(ruzstd::decoding::StreamingDecoder::new(stored)?.read_exact(output)?),
            Self::Lerc(outer) => lerc(stored, *outer, size, output),
            Self::WebP => without_panic(|| webp(stored, size, output)),
            Self::Jpeg { tables, is_ycbcr } => {
                without_panic(|| jpeg(stored, tables, *is_ycbcr, size, output))
            }
        }
    }
}

/// The decoders of pictures are known to panic on some corrupt data.
fn without_panic(decode: impl FnOnce() -> Result<()>) -> Result<()> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(decode))
        .unwrap_or_else(|_| Err(anyhow!("its data is corrupt")))
}

fn unpack_runs(mut stored: &[u8], mut output: &mut [u8]) -> Result<()> {
    while !output.is_empty() {
        let &[header, first, ..] = stored else { bail!(TOO_FEW) };
        stored = &stored[1..];
        let header = header as i8;
        if header == i8::MIN {
            continue;
        }
        let run;
        (run, output) = output.split_at_mut(output.len().min(header.unsigned_abs() as usize + 1));
        if header < 0 {
            run.fill(first);
            stored = &stored[1..];
        } else {
            stored.read_exact(run).map_err(|_| anyhow!(TOO_FEW))?;
        }
    }
    Ok(())
}

/// It stops once the output is full, so the code that ends a stream may be absent.
fn lzw(mut stored: &[u8], mut output: &mut [u8]) -> Result<()> {
    use weezl::decode::Configuration;
    // Before TIFF 5.0 the bits ran the other way, which shows in the code that opens the stream.
    let configuration = match stored {
        [0, second, ..] if second & 1 == 1 => Configuration::new(BitOrder::Lsb, 8),
        _ => Configuration::with_tiff_size_switch(BitOrder::Msb, 8),
    };
    let mut decoder = configuration.with_yield_on_full_buffer(true).build();
    loop {
        let step = decoder.decode_bytes(stored, output);
        (stored, output) = (&stored[step.consumed_in..], &mut output[step.consumed_out..]);
        if output.is_empty() {
            return Ok(());
        }
        let has_ended = matches!(step.status?, LzwStatus::Done);
        ensure!(!has_ended && step.consumed_in + step.consumed_out > 0, TOO_FEW);
    }
}

fn inflate(stored: &[u8], output: &mut [u8]) -> Result<()> {
    let (mut stream, needed) = (Inflate::new(true, 15), output.len() as u64);
    let mut step = |output: &mut [u8]| {
        let (rest, before) = (&stored[stream.total_in() as usize..], stream.total_out());
        let status = stream.decompress(rest, output, InflateFlush::NoFlush);
        let status = status.map_err(|_| anyhow!("its Deflate data is corrupt"))?;
        anyhow::Ok((status, stream.total_out() - before))
    };
    let (mut status, mut written) = step(output)?;
    ensure!(written == needed, TOO_FEW);
    // The checksum comes after any rows of padding.
    while status != Status::StreamEnd && written > 0 {
        (status, written) = step(&mut [0; 1 << 15])?;
    }
    Ok(())
}

fn lerc(
    stored: &[u8],
    outer: LercAdditionalCompression,
    size: BlockSize,
    output: &mut [u8],
) -> Result<()> {
    let outer = match outer {
        LercAdditionalCompression::None => Compression::None,
        LercAdditionalCompression::Deflate => Compression::Deflate,
        LercAdditionalCompression::Zstd => Compression::Zstd,
    };
    let blob = filters::decompress(outer.to_code(), stored, 0, None, size.most_bytes)?;
    let info = lerc_reader::inspect_first(&blob)?;
    let (width, height, depth) = (info.width as usize, info.height as usize, info.depth as usize);
    let blobs = lerc_reader::get_band_count(&blob)?;
    // An alpha band of only 0 and 255 is stored as the mask of the others.
    let has_alpha = blobs == 1 && depth + 1 == size.samples && info.data_type.byte_len() == 1;
    let pixel_bytes = size.samples * info.data_type.byte_len();
    ensure!(
        width == size.width
            && (has_alpha || blobs * depth == size.samples)
            && (output.len()..=size.most_bytes)
                .contains(&(width * pixel_bytes).saturating_mul(height)),
        "its LERC data has another size than the tags give"
    );

    let decoded = lerc_reader::decode_band_set(&blob)?;
    let (nan32, nan64) = (f32::NAN.to_le_bytes(), f64::NAN.to_le_bytes());
    for (index, (values, mask)) in decoded.bands().iter().zip(decoded.band_masks()).enumerate() {
        use bytemuck::cast_slice;
        let (values, masked): (&[u8], &[u8]) = match values {
            PixelData::U8(values) => (values, &[0]),
            PixelData::I8(values) => (cast_slice(values), &[0]),
            PixelData::U16(values) => (cast_slice(values), &[0; 2]),
            PixelData::I16(values) => (cast_slice(values), &[0; 2]),
            PixelData::U32(values) => (cast_slice(values), &[0; 4]),
            PixelData::I32(values) => (cast_slice(values), &[0; 4]),
            PixelData::F32(values) => (cast_slice(values), &nan32),
            PixelData::F64(values) => (cast_slice(values), &nan64),
        };
        let span = depth * info.data_type.byte_len();
        if span == pixel_bytes && mask.is_none() {
            return Ok((&mut &*values).read_exact(output)?);
        }
        let masked: Vec<u8> = masked.iter().copied().cycle().take(span).collect();
        let pixels = output.chunks_exact_mut(pixel_bytes).zip(values.chunks_exact(span));
        for (nth, (pixel, values)) in pixels.enumerate() {
            let is_valid = mask.as_ref().is_none_or(|mask| mask.get(nth) != Some(&0));
            pixel[index * span..][..span].copy_from_slice(if is_valid { values } else { &masked });
            if has_alpha {
                pixel[depth] = if is_valid { u8::MAX } else { 0 };
            }
        }
    }
    Ok(())
}

fn webp(stored: &[u8], size: BlockSize, output: &mut [u8]) -> Result<()> {
    let mut decoder = image_webp::WebPDecoder::new(Cursor::new(stored))?;
    let (width, channels) = (decoder.dimensions().0 as usize, 3 + usize::from(decoder.has_alpha()));
    let bytes = decoder.output_buffer_size().unwrap_or(usize::MAX);
    ensure!(bytes <= size.most_bytes, "its WebP picture is larger than the tags give");
    let mut picture = vec![0; bytes];
    decoder.read_image(&mut picture)?;
    copy_picture(&picture, width, channels, size, output)
}

fn jpeg(
    stored: &[u8],
    tables: &[u8],
    is_ycbcr: bool,
    size: BlockSize,
    output: &mut [u8],
) -> Result<()> {
    const START: &[u8] = b"\xff\xd8";
    const END: &[u8] = b"\xff\xd9";
    let tables = tables.strip_prefix(START).unwrap_or(tables);
    let tables = tables.strip_suffix(END).unwrap_or(tables);
    let stream = [START, tables, stored.strip_prefix(START).unwrap_or(stored), END].concat();
    let mut decoder = jpeg_decoder::Decoder::new(&stream[..]);
    decoder.set_max_decoding_buffer_size(size.most_bytes);
    // The tags name the colour space, whatever the stream says. Four channels come only inverted.
    match size.samples {
        3 if is_ycbcr => decoder.set_color_transform(ColorTransform::YCbCr),
        3 => decoder.set_color_transform(ColorTransform::RGB),
        4 => decoder.set_color_transform(ColorTransform::CMYK),
        _ => {}
    }
    decoder.read_info()?;
    let Some(info) = decoder.info() else { bail!(TOO_FEW) };
    let (width, channels) = (usize::from(info.width), info.pixel_format.pixel_bytes());
    ensure!(
        channels == size.samples && width * usize::from(info.height) * channels <= size.most_bytes,
        "its JPEG picture has another size than the tags give"
    );
    let mut picture = decoder.decode()?;
    if channels == 4 {
        picture.iter_mut().for_each(|sample| *sample = !*sample);
    }
    copy_picture(&picture, width, channels, size, output)
}

/// Copies the top of a picture. WebP leaves out an alpha channel that is opaque everywhere.
fn copy_picture(
    picture: &[u8],
    width: usize,
    channels: usize,
    size: BlockSize,
    output: &mut [u8],
) -> Result<()> {
    ensure!(width == size.width, "it is {width} pixels wide, and the tags give {}", size.width);
    ensure!(picture.len() / channels >= output.len() / size.samples, TOO_FEW);
    if channels == size.samples {
        output.copy_from_slice(&picture[..output.len()]);
        return Ok(());
    }
    output.fill(u8::MAX);
    for (pixel, colour) in output.chunks_exact_mut(size.samples).zip(picture.chunks(channels)) {
        pixel[..3].copy_from_slice(&colour[..3]);
    }
    Ok(())
}
