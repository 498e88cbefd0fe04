//! A TIFF's header and its directories of tags, one for each page, overview and mask.

use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use tiff_core::ByteOrder;
use tiff_reader::header::TiffHeader;
use tiff_reader::ifd::{parse_ifd_at_with_budgets, parse_ifd_chain_with_budgets};
use tiff_reader::source::{FileSource, TiffSource};
use tiff_reader::{Ifd, ParseBudgets, TiffError};

use crate::limits;

pub struct Container {
    pub source: FileSource,
    pub byte_order: ByteOrder,
    /// There is at least one.
    pub directories: Vec<Ifd>,
    /// Why only the first directory could be read. GDAL needs no more than that one.
    pub broken_chain: Option<TiffError>,
}

impl Container {
    pub fn open(path: &Path) -> Result<Self> {
        let budgets = ParseBudgets {
            max_tag_value_bytes: limits::METADATA_BYTES,
            max_metadata_value_bytes: limits::METADATA_BYTES,
            ..ParseBudgets::default()
        };
        let source = FileSource::open(path).map_err(explain)?;
        let start = source.read_exact_at(0, source.len().min(16) as usize).map_err(explain)?;
        let header = TiffHeader::parse(&start).map_err(explain)?;
        let (directories, broken_chain) =
            match parse_ifd_chain_with_budgets(&source, &header, budgets) {
                Ok(all) => (all, None),
                Err(error) => {
                    let offset = header.first_ifd_offset;
                    let first = parse_ifd_at_with_budgets(&source, &header, offset, budgets);
                    (vec![first.map_err(explain)?], Some(error))
                }
            };
        ensure!(!directories.is_empty(), "it holds no image");
        Ok(Self { source, byte_order: header.byte_order, directories, broken_chain })
    }
}

pub fn explain(error: TiffError) -> anyhow::Error {
    match error {
        TiffError::Truncated { .. } | TiffError::OffsetOutOfBounds { .. } => {
            anyhow!("it is cut off or damaged: {error}")
        }
        other => anyhow!("{other}"),
    }
}
