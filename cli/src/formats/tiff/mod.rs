//! GeoTIFF, read as GDAL reads it.

mod block;
mod codecs;
mod cog;
mod container;
mod deflate;
mod extents;
mod metadata;
mod overviews;
mod read;
mod samples;
mod tiles;
mod write;

pub use read::{open, open_mask};
pub use write::TiffWriter;

/// GDAL's tag for the nodata value, as text.
const TAG_GDAL_NODATA: u16 = 42113;
/// GDAL's tag for its XML.
const TAG_GDAL_METADATA: u16 = 42112;

/// The error for a sound file that selp has no code for.
fn unsupported(what: impl std::fmt::Display) -> anyhow::Error {
    anyhow::anyhow!(
        "{what} is not supported: convert the file with `gdal_translate -co COMPRESS=DEFLATE`"
    )
}

#[inline(always)]
fn to_bits<const SIZE: usize>(element: [u8; SIZE]) -> u64 {
    let mut bytes = [0; 8];
    bytes[..SIZE].copy_from_slice(&element);
    u64::from_le_bytes(bytes)
}
