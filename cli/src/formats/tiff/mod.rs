//! GeoTIFF, read as GDAL reads it.

mod georeference;
mod metadata;
mod read;
mod write;

pub use georeference::Georeference;
pub use read::open;
pub use write::TiffWriter;

/// GDAL's tag for the nodata value, as text.
const TAG_GDAL_NODATA: u16 = 42113;
