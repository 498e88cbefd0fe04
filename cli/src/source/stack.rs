//! Many bands, of any number of files, read as one array with a first axis.
//!
//! A piece has a few rows of every band, and a file is decoded in blocks of many rows. So each band
//! has a slot for a block, and its file is open only while that is filled.

use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use selp::DType;
use tempfile::SpooledTempFile;

use super::files::{Files, Input, Plane};
use super::window::{self, Window};
use crate::formats::{self, BandBuffer, Format, ReadOptions, Reader, nodata};

/// Slots that take more go to a temporary file.
const MOST_IN_MEMORY: usize = 256 << 20;
/// A slot has at least so many rows, which repay opening the file.
const LEAST_ROWS: usize = 256;
/// A file that is decoded from its start each time that it is opened has a slot of this size.
const SEQUENTIAL_BYTES: usize = 64 << 20;
/// Its bands: the values, and their mask.
pub const MASK_BAND: usize = 1;

/// The files that match, in the order of their names.
pub fn matching(pattern: &Path) -> Result<Vec<PathBuf>> {
    let options =
        glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let text = pattern
        .to_str()
        .with_context(|| format!("the pattern {} is not Unicode", pattern.display()))?;
    let paths =
        glob::glob_with(text, options).with_context(|| format!("{text} is not a pattern"))?;
    let paths = paths.collect::<Result<Vec<_>, _>>()?;
    ensure!(!paths.is_empty(), "--stack: no file matches {text}");
    Ok(paths)
}

/// One file's bands, which are decoded together.
struct Member {
    path: PathBuf,
    options: ReadOptions,
    window: Option<Window>,
    /// As it was when the command began.
    stored_shape: Vec<usize>,
    /// Each band, with its mask if it has one.
    planes: Vec<(Plane, Option<usize>)>,
    /// The rows of a slot, and how far the first slot starts before the first row.
    slot_rows: usize,
    lead: usize,
    /// Where its slots start. Each has the values, and then any mask.
    offset: u64,
    held: Range<usize>,
}

pub struct Stack {
    dtype: DType,
    shape: [usize; 2],
    has_masks: bool,
    members: Vec<Member>,
    /// For each band of the stack: its member, and its place there.
    places: Vec<(usize, usize)>,
    slots: SpooledTempFile,
    decoded: Vec<u8>,
}

impl Stack {
    pub fn new(input: &Input, files: &Files) -> Result<Self> {
        let shape = *input.shape(files).last_chunk().expect("its bands have rows and columns");
        let has_masks = input.planes.iter().any(|plane| plane.mask_band(files).is_some());
        let mut stack = Self {
            dtype: input.dtype,
            shape,
            has_masks,
            members: Vec::new(),
            places: Vec::new(),
            slots: SpooledTempFile::new(MOST_IN_MEMORY),
            decoded: Vec::new(),
        };
        let mut offset = 0;
        for planes in input.planes.chunk_by(|a, b| a.file == b.file) {
            let file = &files.open[planes[0].file];
            let rows = file.window.map(|[rows, _]| rows).filter(|rows| rows.step == rows.file_step);
            let least_rows = match Format::of_input(&file.path)? {
                Format::Tiff | Format::Npy => LEAST_ROWS,
                _ => LEAST_ROWS.max(SEQUENTIAL_BYTES / (planes.len() * stack.row_bytes()).max(1)),
            };
            let slot_rows = least_rows.next_multiple_of(file.description.block_rows.unwrap_or(1));
            stack.places.extend((0..planes.len()).map(|nth| (stack.members.len(), nth)));
            stack.members.push(Member {
                path: file.path.clone(),
                options: file.options.clone(),
                window: file.window,
                stored_shape: file.stored_shape.clone(),
                planes: planes
                    .iter()
                    .map(|plane| (plane.clone(), plane.mask_band(files)))
                    .collect(),
                slot_rows,
                lead: rows.map_or(0, |rows| rows.start.rem_euclid(slot_rows as i64) as usize),
                offset,
                held: 0..0,
            });
            offset += (planes.len() * slot_rows.min(shape[0]) * stack.row_bytes()) as u64;
        }
        stack
            .slots
            .set_len(offset)
            .context("cannot make a temporary file for a stack: TMPDIR names its folder")?;
        Ok(stack)
    }

    pub fn has_masks(&self) -> bool {
        self.has_masks
    }

    fn row_bytes(&self) -> usize {
        self.shape[1] * (self.dtype.size() + usize::from(self.has_masks))
    }

    /// Fills a member's slots with the block that has this row.
    fn load(&mut self, member: usize, row: usize) -> Result<()> {
        let (row_bytes, own) = (self.row_bytes(), &mut self.members[member]);
        let start = (row + own.lead) / own.slot_rows * own.slot_rows;
        let rows =
            start.saturating_sub(own.lead)..(start + own.slot_rows - own.lead).min(self.shape[0]);
        let elements = rows.start * self.shape[1]..rows.end * self.shape[1];
        let (description, reader) = formats::open_quietly(&own.path, &own.options)?;
        ensure!(
            (description.dtype, &description.shape) == (self.dtype, &own.stored_shape),
            "{} changed while being read",
            own.path.display()
        );

        self.decoded.resize(own.planes.len() * rows.len() * row_bytes, 0);
        let mut requests = Vec::new();
        for ((plane, mask_band), slot) in
            own.planes.iter().zip(self.decoded.chunks_mut(rows.len() * row_bytes))
        {
            let (values, mask) = slot.split_at_mut(elements.len() * self.dtype.size());
            mask.fill(1);
            requests.extend(
                [(plane.band, values)].into_iter().chain(mask_band.map(|band| (band, mask))),
            );
        }
        let read = window::through(own.window, reader).read(elements.clone(), &mut requests);
        read.with_context(|| format!("cannot read {}", own.path.display()))?;
        for ((plane, _), slot) in
            own.planes.iter().zip(self.decoded.chunks_mut(rows.len() * row_bytes))
        {
            plane.declared_nodata().into_iter().for_each(|own| {
                nodata::make_exact(own, self.dtype, &mut slot[..elements.len() * self.dtype.size()])
            });
        }
        own.held = rows;
        self.slots.seek(SeekFrom::Start(own.offset))?;
        self.slots
            .write_all(&self.decoded)
            .context("cannot write a temporary file for a stack: TMPDIR names its folder")
    }
}

impl Reader for Stack {
    fn read(&mut self, elements: Range<usize>, bands: &mut [BandBuffer]) -> Result<()> {
        let ([height, width], mut at) = (self.shape, elements.start);
        while at < elements.end {
            let ((member, nth), within) =
                (self.places[at / (height * width)], at % (height * width));
            if !self.members[member].held.contains(&(within / width)) {
                self.load(member, within / width)?;
            }
            let Member { offset, held, .. } = &self.members[member];
            let (skipped, len) =
                (within - held.start * width, (held.end * width - within).min(elements.end - at));
            for (band, buffer) in bands.iter_mut() {
                let (before, size) = if *band == MASK_BAND {
                    (held.len() * width * self.dtype.size(), 1)
                } else {
                    (0, self.dtype.size())
                };
                self.slots.seek(SeekFrom::Start(
                    offset + (nth * held.len() * self.row_bytes() + before + skipped * size) as u64,
                ))?;
                self.slots.read_exact(&mut buffer[(at - elements.start) * size..][..len * size])?;
            }
            at += len;
        }
        Ok(())
    }
}
