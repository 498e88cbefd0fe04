//! A TIFF's pixels. Strips and tiles are decoded in parallel, and each only once, however the
//! pieces and bands fall.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use rayon::prelude::*;
use selp::DType;
use tiff_core::{ByteOrder, Compression, PhotometricInterpretation, RasterLayout};
use tiff_reader::{OpenOptions, ParseBudgets, TiffError, TiffFile};

use super::block::BlockDecoder;
use super::{metadata, samples};
use crate::formats::{BandBuffer, Description, Reader};
use crate::formats::{check_decoded_size, check_image_size};
use crate::formats::{extract_band, swap_bytes, widen_halves};
use crate::limits;

/// Decoded rows of one plane: of one band in a planar file, else of all bands interleaved.
#[derive(Clone, Default)]
struct Stripe {
    rows: Range<usize>,
    /// Equal parts of those rows, from left to right and then downwards.
    parts: Vec<Vec<u8>>,
    part_width: usize,
    part_height: usize,
}

struct TiffReader {
    file: File,
    tiff: TiffFile,
    layout: RasterLayout,
    dtype: DType,
    block_width: usize,
    block_height: usize,
    /// Where each block lies, by plane, row and column, or `None` for a sparse one.
    blocks: Vec<Option<Range<u64>>>,
    /// Without one, `tiff-reader` decodes whole rows of blocks.
    decoder: Option<BlockDecoder>,
    /// Whether rows lie in the file as they are, so that even a huge strip can be read in part.
    raw_strips: bool,
    /// For each band, the element that its sparse blocks are full of.
    sparse_fill: Vec<[u8; 16]>,
    stripes: Vec<Stripe>,
}

fn explain(error: TiffError) -> anyhow::Error {
    match error {
        TiffError::Truncated { .. } | TiffError::OffsetOutOfBounds { .. } => {
            anyhow!("it is cut off or damaged: {error}")
        }
        TiffError::DecompressionFailed { .. } => anyhow!("it is damaged: {error}"),
        other => anyhow!("{other}"),
    }
}

pub fn open(file: File, path: &Path) -> Result<(Description, Box<dyn Reader>)> {
    let options = OpenOptions {
        block_cache_bytes: 0,
        block_cache_slots: 0,
        parse_budgets: ParseBudgets {
            max_tag_value_bytes: limits::METADATA_BYTES,
            max_metadata_value_bytes: limits::METADATA_BYTES,
            ..ParseBudgets::default()
        },
        decode_output_bytes: usize::MAX,
    };
    let tiff = TiffFile::open_with_options(path, options).map_err(explain)?;
    let mut reader = TiffReader::new(file, tiff)?;
    let layout = reader.layout;

    let mut description = Description::plain(reader.dtype, vec![layout.height, layout.width]);
    description.nodata = vec![None; layout.samples_per_pixel];
    description.block_rows = Some(if reader.raw_strips { 1 } else { reader.block_height });
    metadata::describe(&reader.tiff, path, &mut description)?;
    for (fill, nodata) in reader.sparse_fill.iter_mut().zip(&description.nodata) {
        if let Some(nodata) = nodata {
            nodata.store(reader.dtype, &mut fill[..reader.dtype.size()]);
        }
    }
    Ok((description, Box::new(reader)))
}

impl TiffReader {
    /// Checks everything that the header claims, before any of it is allocated.
    fn new(file: File, tiff: TiffFile) -> Result<Self> {
        let image = tiff.ifd(0).ok().context("it holds no image")?;
        let layout = samples::layout(image).map_err(explain)?;
        check_image_size(layout.width, layout.height)?;
        let known = Compression::from_code(image.compression());
        let Some(compression) = known.filter(|&known| known != Compression::OldJpeg) else {
            bail!(
                "its compression (code {}) is not supported: \
                 convert it with `gdal_translate -co COMPRESS=DEFLATE`",
                image.compression()
            );
        };

        let (size, offsets, lengths) = match image.tile_width().zip(image.tile_height()) {
            Some(size) => (size, image.tile_offsets(), image.tile_byte_counts()),
            None => {
                let size = (image.width(), image.rows_per_strip().min(image.height()));
                (size, image.strip_offsets(), image.strip_byte_counts())
            }
        };
        let (block_width, block_height) = (size.0 as usize, size.1 as usize);
        ensure!(block_width > 0 && block_height > 0, "it is damaged: its blocks have no size");
        let planes = if layout.planar_configuration == 2 { layout.samples_per_pixel } else { 1 };
        let pixel_bytes = layout.samples_per_pixel / planes * layout.bytes_per_sample;
        let (across, down) =
            (layout.width.div_ceil(block_width), layout.height.div_ceil(block_height));
        let needs_unpacking = samples::needs_unpacking(&layout);
        let is_plain = (needs_unpacking || !layout.is_bit_packed())
            && image.fill_order() == 1
            && image.photometric_interpretation_enum() != Some(PhotometricInterpretation::YCbCr);
        let raw_strips = is_plain
            && !needs_unpacking
            && compression == Compression::None
            && layout.predictor == 1
            && !image.is_tiled();
        let row_bytes = (across * block_width) as u128 * pixel_bytes as u128;
        let decoded_rows = if raw_strips { 1 } else { block_height as u128 };
        check_decoded_size("one strip or row of tiles", row_bytes * decoded_rows)?;

        let (offsets, lengths) = (offsets.unwrap_or_default(), lengths.unwrap_or_default());
        let (listed, needed) = (offsets.len().min(lengths.len()), across * down * planes);
        ensure!(
            listed >= needed,
            "it is damaged: it lists {listed} strips or tiles, where {} × {} pixels need {needed}",
            layout.width,
            layout.height
        );
        let file_length = file.metadata()?.len();
        let mut blocks = Vec::with_capacity(needed);
        for (index, (&offset, &length)) in offsets.iter().zip(&lengths).take(needed).enumerate() {
            let stored = offset != 0 && length != 0;
            let rows = block_height.min(layout.height - index / across % down * block_height);
            let length = if raw_strips { row_bytes as u64 * rows as u64 } else { length };
            let end = offset.saturating_add(length);
            ensure!(
                !stored || end <= file_length,
                "it is cut off: it ends at byte {file_length}, and its pixels go on to byte {end}"
            );
            blocks.push(stored.then_some(offset..end));
        }
        let bands = layout.samples_per_pixel / planes;
        let decoder = BlockDecoder::new(compression, layout, bands, (block_width, block_height));
        Ok(Self {
            decoder: decoder.filter(|_| is_plain),
            dtype: samples::element_type(&layout),
            sparse_fill: vec![[0; 16]; layout.samples_per_pixel],
            stripes: vec![Stripe::default(); planes],
            file,
            tiff,
            layout,
            block_width,
            block_height,
            blocks,
            raw_strips,
        })
    }

    fn bands_per_plane(&self) -> usize {
        self.layout.samples_per_pixel / self.stripes.len()
    }

    fn row_bytes(&self) -> usize {
        self.layout.width * self.bands_per_plane() * self.layout.bytes_per_sample
    }

    /// The indices of the blocks that a row of a plane crosses.
    fn blocks_at(&self, plane: usize, row: usize) -> Range<usize> {
        let across = self.layout.width.div_ceil(self.block_width);
        let down = self.layout.height.div_ceil(self.block_height);
        let first = (plane * down + row / self.block_height) * across;
        first..first + across
    }

    /// Decodes the first of `wanted`, and as many more as are worth holding at once.
    fn decode(&mut self, plane: usize, wanted: Range<usize>) -> Result<()> {
        /// Keeps one band of a file with hundreds from costing the memory of them all.
        const STRIPE_BYTES: usize = 16 << 20;

        // The last stripe's memory is used again, as fresh pages are slow.
        let mut parts = std::mem::take(&mut self.stripes[plane]).parts;
        let unit = if self.raw_strips { 1 } else { self.block_height };
        let start = wanted.start / unit * unit;
        let end = wanted.end.min(start + (STRIPE_BYTES / self.row_bytes()).max(unit));
        let rows = start..end.next_multiple_of(unit).min(self.layout.height);
        let (tiff, width) = (&self.tiff, self.layout.width);
        let (mut part_width, mut part_height) = (width, rows.len());
        if self.raw_strips {
            parts.resize_with(1, Vec::new);
            self.read_raw(plane, rows.clone(), &mut parts[0])?;
        } else if let Some(decoder) = self.decoder {
            (part_width, part_height) = (self.block_width, self.block_height);
            let blocks =
                self.blocks_at(plane, start).start..self.blocks_at(plane, rows.end - 1).end;
            let across = width.div_ceil(part_width);
            parts.resize_with(blocks.len(), Vec::new);
            let decode = |(nth, part): (usize, &mut Vec<u8>)| {
                let (index, left) = (blocks.start + nth, rows.len() - nth / across * unit);
                decoder.decode(tiff, index, self.blocks[index].clone(), unit.min(left), part)
            };
            parts.par_iter_mut().enumerate().try_for_each(decode).map_err(explain)?;
        } else {
            parts.clear();
            let window = match self.stripes.len() {
                1 => tiff.read_window_bytes(0, start, 0, rows.len(), width),
                _ => tiff.read_band_window_bytes(0, plane, start, 0, rows.len(), width),
            };
            parts.push(window.map_err(explain)?);
        }
        self.stripes[plane] = Stripe { rows, parts, part_width, part_height };
        Ok(())
    }

    fn read_raw(&self, plane: usize, rows: Range<usize>, bytes: &mut Vec<u8>) -> Result<()> {
        let (mut file, row_bytes) = (&self.file, self.row_bytes());
        bytes.resize(rows.len() * row_bytes, 0);
        let mut row = rows.start;
        while row < rows.end {
            let end = (row + 1).next_multiple_of(self.block_height).min(rows.end);
            if let Some(Range { start: offset, .. }) = self.blocks[self.blocks_at(plane, row).start]
            {
                file.seek(SeekFrom::Start(offset + (row % self.block_height * row_bytes) as u64))?;
                file.read_exact(
                    &mut bytes[(row - rows.start) * row_bytes..(end - rows.start) * row_bytes],
                )?;
            }
            row = end;
        }
        if self.tiff.byte_order() == ByteOrder::BigEndian {
            swap_bytes(bytes, self.layout.bytes_per_sample);
        }
        Ok(())
    }

    /// Copies decoded rows of one band, with nodata where the file leaves a block out.
    fn copy_rows(&self, band: usize, rows: Range<usize>, output: &mut [u8]) {
        let (bands, width) = (self.bands_per_plane(), self.layout.width);
        let (size, stored_size) = (self.dtype.size(), self.layout.bytes_per_sample);
        let plane = band / bands;
        let Stripe { rows: held, parts, part_width, part_height } = &self.stripes[plane];
        let outputs = output.par_chunks_exact_mut(width * size);
        rows.into_par_iter().zip(outputs).with_min_len(64).for_each(|(row, output)| {
            let (down, inside) =
                ((row - held.start) / part_height, (row - held.start) % part_height);
            let spans = output[..width * stored_size].chunks_mut(part_width * stored_size);
            for (span, part) in spans.zip(&parts[down * width.div_ceil(*part_width)..]) {
                let pixels =
                    &part[inside * part_width * bands * stored_size..][..span.len() * bands];
                extract_band(pixels, stored_size, bands, band % bands, span);
            }
            if stored_size < size {
                widen_halves(output);
            }
            let spans = output.chunks_mut(self.block_width * size);
            for (span, _) in
                spans.zip(&self.blocks[self.blocks_at(plane, row)]).filter(|(_, at)| at.is_none())
            {
                for element in span.chunks_exact_mut(size) {
                    element.copy_from_slice(&self.sparse_fill[band][..size]);
                }
            }
        });
    }
}

impl Reader for TiffReader {
    fn read(&mut self, elements: Range<usize>, bands: &mut [BandBuffer]) -> Result<()> {
        let (width, bands_per_plane) = (self.layout.width, self.bands_per_plane());
        let rows = elements.start / width..elements.end / width;
        let mut planes: Vec<usize> = bands.iter().map(|(band, _)| band / bands_per_plane).collect();
        planes.sort_unstable();
        planes.dedup();
        for plane in planes {
            let mut row = rows.start;
            while row < rows.end {
                if !self.stripes[plane].rows.contains(&row) {
                    self.decode(plane, row..rows.end)?;
                }
                let end = self.stripes[plane].rows.end.min(rows.end);
                let skipped = (row - rows.start) * width * self.dtype.size();
                for (band, output) in bands.iter_mut() {
                    if *band / bands_per_plane == plane {
                        self.copy_rows(*band, row..end, &mut output[skipped..]);
                    }
                }
                row = end;
            }
        }
        Ok(())
    }
}
