//! Where each strip or tile lies in the file, with the slack that libtiff allows in byte counts.

use std::ops::Range;

use anyhow::{Result, ensure};
use tiff_reader::Ifd;

use super::block::BlockDecoder;

/// The bytes of each block, by plane, row and column, or `None` for a sparse one.
pub fn locate(
    image: &Ifd,
    decoder: &BlockDecoder,
    file_length: u64,
) -> Result<Vec<Option<Range<u64>>>> {
    let (width, height) = (decoder.layout.width, decoder.layout.height);
    let (across, down) = (width.div_ceil(decoder.width), height.div_ceil(decoder.height));
    let needed = across * down * decoder.planes();
    // Early writers listed tiles under the tags of strips.
    let offsets = image.tile_offsets().or_else(|| image.strip_offsets()).unwrap_or_default();
    let counts = image.tile_byte_counts().or_else(|| image.strip_byte_counts());
    let listed = offsets.len().min(counts.as_ref().map_or(usize::MAX, Vec::len));
    ensure!(
        listed >= needed,
        "it is damaged: it lists {listed} strips or tiles, where {width} × {height} pixels need \
         {needed}"
    );
    // A count of 0 marks a sparse block, but that of a lone strip was only never filled in.
    let counts = counts.filter(|counts| needed > 1 || image.is_tiled() || counts[0] != 0);

    let extent = |index: usize| {
        let (offset, count) = (offsets[index], counts.as_ref().map(|counts| counts[index]));
        if offset == 0 || count == Some(0) {
            return Ok(None);
        }
        let rows = decoder.height.min(height - index / across % down * decoder.height);
        let length = decoder.uncompressed_bytes(rows).map(|bytes| bytes as u64).or(count);
        let end = length.map_or(file_length.max(offset), |length| offset.saturating_add(length));
        ensure!(
            end <= file_length,
            "it is cut off: it ends at byte {file_length}, and its pixels go on to byte {end}"
        );
        Ok(Some(offset..end))
    };
    (0..needed).map(extent).collect()
}
