//! The ways other than nodata in which a raster marks its gaps.

use std::fmt;
use std::path::PathBuf;

use super::Number;

/// Where a mask comes from.
pub enum Mask {
    /// This directory of the same TIFF.
    Inside(usize),
    Beside(PathBuf),
    /// A pixel is a gap where every band has its value from this list.
    NodataValues(Vec<Number>),
    /// This band, counted from 0.
    Alpha(usize),
}

impl Mask {
    /// Of several masks, GDAL takes the one for which this is least.
    pub fn precedence(&self) -> u8 {
        match self {
            Self::Inside(_) => 0,
            Self::Beside(_) => 1,
            Self::NodataValues(_) => 2,
            Self::Alpha(_) => 3,
        }
    }
}

impl fmt::Display for Mask {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Inside(_) => write!(formatter, "a mask"),
            Self::Beside(path) => write!(formatter, "a mask in {}", path.display()),
            Self::NodataValues(_) => write!(formatter, "a mask by NODATA_VALUES"),
            Self::Alpha(_) => write!(formatter, "an alpha band"),
        }
    }
}
