//! The order of a cloud-optimised GeoTIFF: all directories, and then the tiles from the smallest
//! overview's to the image's. Tiles are made the other way round, so they wait in a file.

use std::fs::File;
use std::io::{self, BufWriter, Cursor, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use tiff_core::{ByteOrder, TAG_TILE_BYTE_COUNTS, TAG_TILE_OFFSETS, Tag, TagValue};
use tiff_writer::{ImageBuilder, encoder};

const ORDER: ByteOrder = ByteOrder::LittleEndian;
/// What GDAL looks for after the header. Each tile then has its length before it, and its last four bytes again after it.
const LAYOUT: &str = "LAYOUT=IFDS_BEFORE_DATA\nBLOCK_ORDER=ROW_MAJOR\nBLOCK_LEADER=SIZE_AS_UINT4\nBLOCK_TRAILER=LAST_4_BYTES_REPEATED\nKNOWN_INCOMPATIBLE_EDITION=NO\n ";
const FRAME: u64 = 4;

pub struct Cog {
    file: File,
    waiting: File,
    waiting_bytes: u64,
    /// For each level, its tags and where its framed tiles wait.
    levels: Vec<(ImageBuilder, Vec<Range<u64>>)>,
}

impl Cog {
    pub fn new(file: File, folder: &Path, images: Vec<ImageBuilder>) -> Result<Self> {
        let level = |image: ImageBuilder| {
            image.validate()?;
            let tiles = vec![0..0; image.checked_block_count()?];
            Ok((image, tiles))
        };
        Ok(Self {
            file,
            waiting: tempfile::tempfile_in(folder)?,
            waiting_bytes: 0,
            levels: images.into_iter().map(level).collect::<Result<_>>()?,
        })
    }

    pub fn add(&mut self, level: usize, index: usize, tile: &[u8]) -> Result<()> {
        for part in [&(tile.len() as u32).to_le_bytes(), tile, &tile[tile.len() - FRAME as usize..]]
        {
            self.waiting.write_all(part)?;
        }
        let start = self.waiting_bytes;
        self.waiting_bytes += tile.len() as u64 + 2 * FRAME;
        self.levels[level].1[index] = start..self.waiting_bytes;
        Ok(())
    }

    /// All that comes before the tiles, if those start at `start`. Its length does not depend on that.
    fn directories(&self, is_big: bool, start: u64) -> Result<Vec<u8>> {
        let mut bytes = Cursor::new(Vec::new());
        encoder::write_header(&mut bytes, ORDER, is_big)?;
        write!(bytes, "GDAL_STRUCTURAL_METADATA_SIZE={:06} bytes\n{LAYOUT}", LAYOUT.len())?;
        let (mut pointer, mut level_start) =
            (if is_big { 8 } else { 4 }, start + self.waiting_bytes);
        for (image, tiles) in &self.levels {
            let lengths = || tiles.iter().map(|tile| tile.end - tile.start);
            level_start -= lengths().sum::<u64>();
            let offsets = lengths().scan(level_start + FRAME, |next, length| {
                Some(std::mem::replace(next, *next + length))
            });
            let mut tags = image.checked_build_tags(is_big)?;
            for (code, numbers) in [
                (TAG_TILE_OFFSETS, Vec::from_iter(offsets)),
                (TAG_TILE_BYTE_COUNTS, lengths().map(|length| length - 2 * FRAME).collect()),
            ] {
                let value = if is_big {
                    TagValue::Long8(numbers)
                } else {
                    TagValue::Long(numbers.into_iter().map(|own| own as u32).collect())
                };
                tags.iter_mut()
                    .filter(|tag| tag.code == code)
                    .for_each(|tag| *tag = Tag::new(code, value.clone()));
            }
            bytes.set_position((bytes.get_ref().len() as u64).next_multiple_of(2));
            let written = encoder::write_ifd(
                &mut bytes,
                ORDER,
                is_big,
                &tags,
                TAG_TILE_OFFSETS,
                TAG_TILE_BYTE_COUNTS,
                tiles.len(),
            )?;
            encoder::patch_next_ifd(&mut bytes, ORDER, is_big, pointer, written.ifd_offset)?;
            pointer = written.next_ifd_pointer_offset;
        }
        Ok(bytes.into_inner())
    }

    pub fn finish(self) -> Result<()> {
        let is_big =
            self.directories(false, 0)?.len() as u64 + self.waiting_bytes > u32::MAX.into();
        let mut output = BufWriter::new(&self.file);
        output.write_all(&self.directories(is_big, self.directories(is_big, 0)?.len() as u64)?)?;
        for run in
            self.levels.iter().rev().flat_map(|(_, tiles)| tiles.chunk_by(|a, b| a.end == b.start))
        {
            (&self.waiting).seek(SeekFrom::Start(run[0].start))?;
            io::copy(
                &mut (&self.waiting).take(run[run.len() - 1].end - run[0].start),
                &mut output,
            )?;
        }
        Ok(output.flush()?)
    }
}
