//! GeoTIFF, read as GDAL reads it.

mod block;
mod deflate;
mod georeference;
mod metadata;
mod read;
mod samples;
mod write;

pub use georeference::Georeference;
pub use read::open;
pub use write::TiffWriter;

/// GDAL's tag for the nodata value, as text.
const TAG_GDAL_NODATA: u16 = 42113;

#[inline(always)]
fn to_bits<const SIZE: usize>(element: [u8; SIZE]) -> u64 {
    let mut bytes = [0; 8];
    bytes[..SIZE].copy_from_slice(&element);
    u64::from_le_bytes(bytes)
}
