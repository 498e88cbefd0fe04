//! PNG as an input. Samples are read as stored, so a palette image gives its indices.

use std::fs::File;
use std::io::{BufReader, Seek};
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use png::{ColorType, DecodingError};
use selp::DType;

use super::mask::Mask;
use super::{BandBuffer, Description, Number, Reader, sidecars};
use super::{check_decoded_size, check_image_size, extract_band, swap_bytes};

type Decoder = png::Reader<BufReader<File>>;

struct PngReader {
    file: File,
    decoder: Decoder,
    next_row: usize,
    /// All of an interlaced image, which cannot be decoded row by row.
    whole: Option<Vec<u8>>,
}

fn explain(error: DecodingError) -> anyhow::Error {
    match error {
        DecodingError::IoError(error) if error.kind() == std::io::ErrorKind::UnexpectedEof => {
            anyhow!("it is cut off")
        }
        other => anyhow!("it is not a sound PNG: {other}"),
    }
}

fn start(mut file: &File) -> Result<Decoder> {
    file.rewind()?;
    let mut decoder = png::Decoder::new(BufReader::new(file.try_clone()?));
    let header = decoder.read_header_info().map_err(explain)?;
    check_image_size(header.width as usize, header.height as usize)?;
    decoder.read_info().map_err(explain)
}

pub fn open(file: File, path: &Path) -> Result<(Description, Box<dyn Reader>)> {
    let mut decoder = start(&file)?;
    let info = decoder.info();
    let (width, height) = (info.width as usize, info.height as usize);
    let dtype = if info.bit_depth as u8 == 16 { DType::U16 } else { DType::U8 };
    let mut description = Description::plain(dtype, vec![height, width]);
    description.block_rows = Some(1);
    description.nodata = vec![None; info.color_type.samples()];

    let clear = info.trns.as_deref().unwrap_or_default();
    let clear_entries: Vec<usize> = (0..clear.len()).filter(|&entry| clear[entry] == 0).collect();
    let level = |bytes: &[u8]| {
        Number::Integer(bytes.iter().fold(0, |level, &byte| level << 8 | i128::from(byte)))
    };
    match (info.color_type, &clear_entries[..]) {
        (ColorType::Indexed, &[entry]) => description.nodata[0] = Some(Number::Integer(entry as _)),
        (ColorType::Grayscale, _) if !clear.is_empty() => {
            description.nodata[0] = level(clear).fit(dtype);
        }
        (ColorType::Rgb, _) if !clear.is_empty() && clear.len().is_multiple_of(3) => {
            let colour = clear.chunks(clear.len() / 3).map(level).collect();
            description.add_mask(Mask::NodataValues(colour));
        }
        (kind, _) if kind.samples().is_multiple_of(2) => {
            description.add_mask(Mask::Alpha(kind.samples() - 1));
        }
        _ if !clear.is_empty() => {
            description.notices.push("the transparency of its palette is not applied".into());
        }
        _ => {}
    }
    if info.color_type == ColorType::Indexed {
        description.notices.push("it has a palette: the values are its indices".into());
        let colours = info.palette.as_deref().unwrap_or_default().as_chunks().0;
        description.meaning_mut(0).palette =
            colours.iter().copied().map(super::meaning::widened).collect();
    }
    sidecars::read(path, &mut description);

    let mut whole = None;
    if info.interlaced {
        let bytes = (info.raw_row_length() as u128 - 1) * height as u128;
        check_decoded_size("its interlaced image", bytes)?;
        decoder.next_frame(whole.insert(vec![0; bytes as usize])).map_err(explain)?;
    }
    Ok((description, Box::new(PngReader { file, decoder, next_row: 0, whole })))
}

impl PngReader {
    fn packed_row(&mut self, row: usize) -> Result<&[u8]> {
        if let Some(whole) = &self.whole {
            let length = self.decoder.info().raw_row_length() - 1;
            return Ok(&whole[row * length..][..length]);
        }
        if row < self.next_row {
            (self.decoder, self.next_row) = (start(&self.file)?, 0);
        }
        for _ in self.next_row..row {
            self.decoder.next_row().map_err(explain)?;
        }
        self.next_row = row + 1;
        Ok(self.decoder.next_row().map_err(explain)?.context("it is cut off")?.data())
    }
}

impl Reader for PngReader {
    fn read(&mut self, elements: Range<usize>, bands: &mut [BandBuffer]) -> Result<()> {
        let info = self.decoder.info();
        let (width, channels) = (info.width as usize, info.color_type.samples());
        let bits = info.bit_depth as usize;
        let size = bits.div_ceil(8);
        for (index, row) in (elements.start / width..elements.end / width).enumerate() {
            let packed = self.packed_row(row)?;
            for (band, output) in bands.iter_mut() {
                let output = &mut output[index * width * size..][..width * size];
                if bits < 8 {
                    for (column, sample) in output.iter_mut().enumerate() {
                        *sample = packed[column * bits / 8] << (column * bits % 8) >> (8 - bits);
                    }
                } else {
                    extract_band(packed, size, channels, *band, output);
                    swap_bytes(output, size);
                }
            }
        }
        // The last checksum comes after the last row.
        if self.next_row == self.decoder.info().height as usize {
            self.decoder.finish().map_err(explain)?;
        }
        Ok(())
    }
}
