//! A TIFF's pixels. Strips and tiles are decoded in parallel, and each only once, however the
//! pieces and bands fall.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use tiff_core::ByteOrder;

use super::block::BlockDecoder;
use super::container::Container;
use super::samples::Layout;
use super::{extents, metadata};
use crate::formats::{BandBuffer, Description, Reader};
use crate::formats::{extract_band, open_file, swap_bytes, widen_halves};
use crate::limits;

/// Keeps one band of a file with hundreds from costing the memory of them all.
const STRIPE_BYTES: usize = 16 << 20;
/// The same for all the planes that are read together.
const ALL_STRIPES_BYTES: usize = 256 << 20;
/// What it takes to hold a block at all, which counts where blocks are tiny.
const BLOCK_OVERHEAD_BYTES: usize = 64;

/// Decoded rows of one plane: of one band in a planar file, else of all bands interleaved.
#[derive(Clone, Default)]
struct Stripe {
    rows: Range<usize>,
    /// Equal parts of those rows, from left to right and then downwards. A sparse one is empty.
    parts: Vec<Vec<u8>>,
    part_height: usize,
}

struct TiffReader {
    file: File,
    container: Container,
    layout: Layout,
    decoder: BlockDecoder,
    /// Where each block lies, by plane, row and column, or `None` for a sparse one.
    blocks: Vec<Option<Range<u64>>>,
    /// For each band, the element that its sparse blocks are full of.
    sparse_fill: Vec<[u8; 16]>,
    stripes: Vec<Stripe>,
    /// The blocks of each row that are decoded.
    wanted: Range<usize>,
}

pub fn open(file: File, path: &Path) -> Result<(Description, Box<dyn Reader>)> {
    let mut reader = TiffReader::new(file, path, 0)?;
    let mut description = reader.description();
    metadata::describe(&reader.container, path, &mut description);
    for (fill, nodata) in reader.sparse_fill.iter_mut().zip(&description.nodata) {
        if let Some(nodata) = nodata {
            nodata.store(description.dtype, &mut fill[..description.dtype.size()]);
        }
    }
    Ok((description, Box::new(reader)))
}

/// Opens the image in one directory of a file, for its pixels alone.
pub fn open_mask(path: &Path, directory: usize) -> Result<(Description, Box<dyn Reader>)> {
    let reader = TiffReader::new(open_file(path)?, path, directory)?;
    Ok((reader.description(), Box::new(reader)))
}

impl TiffReader {
    fn new(file: File, path: &Path, directory: usize) -> Result<Self> {
        let container = Container::open(path)?;
        let image = container.directories.get(directory).context("it changed while being read")?;
        let decoder = BlockDecoder::new(image)?;
        Ok(Self {
            blocks: extents::locate(image, &decoder, file.metadata()?.len())?,
            layout: decoder.layout,
            sparse_fill: vec![[0; 16]; decoder.layout.bands],
            stripes: vec![Stripe::default(); decoder.planes()],
            wanted: 0..usize::MAX,
            file,
            container,
            decoder,
        })
    }

    fn description(&self) -> Description {
        let Layout { dtype, height, width, bands, .. } = self.layout;
        let (nodata, block_rows) = (vec![None; bands], Some(self.rows_decoded_together()));
        Description { nodata, block_rows, ..Description::plain(dtype, vec![height, width]) }
    }

    fn rows_decoded_together(&self) -> usize {
        if self.decoder.has_raw_strips { 1 } else { self.decoder.height }
    }

    fn blocks_across(&self) -> usize {
        self.layout.width.div_ceil(self.decoder.width)
    }

    /// The indices of the blocks that a row of a plane crosses.
    fn blocks_at(&self, plane: usize, row: usize) -> Range<usize> {
        let down = self.layout.height.div_ceil(self.decoder.height);
        let first = (plane * down + row / self.decoder.height) * self.blocks_across();
        first..first + self.blocks_across()
    }

    /// Each plane keeps its decoded blocks from one piece to the next.
    fn check_held_size(&self, planes: &[usize], row: usize) -> Result<()> {
        let stored = |&plane: &usize| self.blocks[self.blocks_at(plane, row)].iter().flatten();
        let rows = self.rows_decoded_together().min(self.layout.height);
        let bytes = planes.iter().flat_map(stored).count() * rows * self.decoder.row_bytes();
        ensure!(
            bytes <= limits::HELD_BYTES,
            "one strip of each of {} bands takes {} MiB, and the limit is {} MiB: read fewer \
             bands, or convert the file with `gdal_translate -co TILED=YES`",
            planes.len(),
            bytes >> 20,
            limits::HELD_BYTES >> 20
        );
        Ok(())
    }

    /// Decodes the first of `wanted`, and as many more as fit in `budget` bytes.
    fn decode(&mut self, plane: usize, wanted: Range<usize>, budget: usize) -> Result<()> {
        // The last stripe's memory is used again, as fresh pages are slow.
        let mut parts = std::mem::take(&mut self.stripes[plane]).parts;
        let (unit, across) = (self.rows_decoded_together(), self.blocks_across());
        // The padding of tiles counts: in a narrow image it is nearly all of them.
        let unit_bytes = across * (unit * self.decoder.row_bytes() + BLOCK_OVERHEAD_BYTES);
        let start = wanted.start / unit * unit;
        let end = wanted.end.min(start + (budget / unit_bytes).max(1) * unit);
        let rows = start..end.next_multiple_of(unit).min(self.layout.height);
        let part_height = if self.decoder.has_raw_strips {
            parts.resize_with(1, Vec::new);
            self.read_raw(plane, rows.clone(), &mut parts[0])?;
            rows.len()
        } else {
            let first = self.blocks_at(plane, start).start;
            parts.resize_with(self.blocks_at(plane, rows.end - 1).end - first, Vec::new);
            parts.par_iter_mut().enumerate().try_for_each(|(nth, part)| {
                let Some(extent) = self.blocks[first + nth]
                    .clone()
                    .filter(|_| self.wanted.contains(&(nth % across)))
                else {
                    part.clear();
                    return Ok(());
                };
                let height = unit.min(rows.len() - nth / across * unit);
                self.decoder.decode(&self.container, first + nth, extent, height, part)
            })?;
            unit
        };
        self.stripes[plane] = Stripe { rows, parts, part_height };
        Ok(())
    }

    fn read_raw(&self, plane: usize, rows: Range<usize>, bytes: &mut Vec<u8>) -> Result<()> {
        let (mut file, row_bytes) = (&self.file, self.decoder.row_bytes());
        bytes.resize(rows.len() * row_bytes, 0);
        let mut row = rows.start;
        while row < rows.end {
            let end = (row + 1).next_multiple_of(self.decoder.height).min(rows.end);
            if let Some(Range { start: offset, .. }) = self.blocks[self.blocks_at(plane, row).start]
            {
                file.seek(SeekFrom::Start(
                    offset + (row % self.decoder.height * row_bytes) as u64,
                ))?;
                file.read_exact(
                    &mut bytes[(row - rows.start) * row_bytes..(end - rows.start) * row_bytes],
                )?;
            }
            row = end;
        }
        if self.container.byte_order == ByteOrder::BigEndian {
            swap_bytes(bytes, self.layout.bytes_per_sample);
        }
        Ok(())
    }

    /// Copies decoded rows of one band, with nodata where the file leaves a block out.
    fn copy_rows(&self, band: usize, rows: Range<usize>, output: &mut [u8]) {
        let (bands, width) = (self.layout.samples_in_block(), self.layout.width);
        let (size, stored_size) = (self.layout.dtype.size(), self.layout.bytes_per_sample);
        let plane = band / bands;
        let Stripe { rows: held, parts, part_height } = &self.stripes[plane];
        let outputs = output.par_chunks_exact_mut(width * size);
        rows.into_par_iter().zip(outputs).with_min_len(64).for_each(|(row, output)| {
            let (down, inside) =
                ((row - held.start) / part_height, (row - held.start) % part_height);
            let spans = output.chunks_mut(self.decoder.width * size);
            let parts = &parts[down * self.blocks_across()..];
            let extents = &self.blocks[self.blocks_at(plane, row)];
            for ((span, part), extent) in
                spans.zip(parts).zip(extents).take(self.wanted.end).skip(self.wanted.start)
            {
                if extent.is_none() {
                    let fill = &self.sparse_fill[band][..size];
                    span.chunks_exact_mut(size).for_each(|element| element.copy_from_slice(fill));
                    continue;
                }
                let len = span.len() / size * stored_size;
                let pixels = &part[inside * self.decoder.row_bytes()..][..len * bands];
                extract_band(pixels, stored_size, bands, band % bands, &mut span[..len]);
                if stored_size < size {
                    widen_halves(span);
                }
            }
        });
    }
}

impl Reader for TiffReader {
    fn narrow(&mut self, columns: Range<usize>) {
        self.wanted = columns.start / self.decoder.width..columns.end.div_ceil(self.decoder.width);
    }
    fn read(&mut self, elements: Range<usize>, bands: &mut [BandBuffer]) -> Result<()> {
        let (width, bands_per_plane) = (self.layout.width, self.layout.samples_in_block());
        let rows = elements.start / width..elements.end / width;
        let mut planes: Vec<usize> = bands.iter().map(|(band, _)| band / bands_per_plane).collect();
        planes.sort_unstable();
        planes.dedup();
        let budget = STRIPE_BYTES.min(ALL_STRIPES_BYTES / planes.len().max(1));
        for &plane in &planes {
            let mut row = rows.start;
            while row < rows.end {
                if !self.stripes[plane].rows.contains(&row) {
                    self.check_held_size(&planes, row)?;
                    self.decode(plane, row..rows.end, budget)?;
                }
                let end = self.stripes[plane].rows.end.min(rows.end);
                let skipped = (row - rows.start) * width * self.layout.dtype.size();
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
