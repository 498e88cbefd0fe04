//! What GDAL knows about a TIFF beyond its pixels.

use std::path::Path;

use roxmltree::Document;
use tiff_core::{Compression, ExtraSample, PhotometricInterpretation, TAG_NEW_SUBFILE_TYPE};
use tiff_reader::Ifd;

use super::container::Container;
use super::samples::is_ycbcr;
use super::{TAG_GDAL_METADATA, TAG_GDAL_NODATA};
use crate::formats::mask::Mask;
use crate::formats::{Description, Georeference, auxiliary, nodata, sidecars};

const SUBFILE_MASK: u32 = 4;
const SUBFILE_OVERVIEW: u32 = 1;

/// Adds nodata, a mask, georeferencing and notices to a description that has its type and bands.
pub fn describe(container: &Container, path: &Path, description: &mut Description) {
    let image = &container.directories[0];
    let text = |code| image.tag(code).and_then(|tag| tag.value.as_str());
    description.georeference = Georeference::from_tags(image.tags());
    if let Some(declared) = text(TAG_GDAL_NODATA).filter(|text| !text.trim().is_empty()) {
        let nodata = nodata::parse(declared, description);
        description.nodata.fill(nodata);
    }
    if let Ok(Some(map)) = image.color_map() {
        let colours = map.red().iter().zip(map.green()).zip(map.blue());
        description.meaning_mut(0).palette =
            colours.map(|((&red, &green), &blue)| [red, green, blue]).collect();
    }
    let extra = image.extra_samples().unwrap_or_default();
    let alpha = [ExtraSample::AssociatedAlpha, ExtraSample::UnassociatedAlpha];
    if let Some(from_last) = extra.iter().rev().position(|sample| alpha.contains(sample))
        && let Some(band @ 1..) = description.bands().checked_sub(from_last + 1)
    {
        description.add_mask(Mask::Alpha(band));
    }
    if let Some(Ok(metadata)) = text(TAG_GDAL_METADATA).map(Document::parse) {
        auxiliary::read_metadata(metadata.root(), description);
    }
    if let Some(space) = space_that_gdal_converts(image) {
        description.notices.push(format!(
            "its colours are {space}, which is read as stored, where GDAL converts it to RGB"
        ));
    }
    description.notices.extend(jpeg_notice(image).map(Into::into));
    describe_other_directories(container, description);
    sidecars::read(path, description);
    if description.dtype.is_complex() && description.nodata.iter().any(Option::is_some) {
        let notice = "its nodata needs an imaginary part of 0, where GDAL tests only the real part";
        description.notices.push(notice.into());
    }
}

fn space_that_gdal_converts(image: &Ifd) -> Option<&'static str> {
    let has_bytes = image.bits_per_sample().is_ok_and(|bits| bits.first() == Some(&8));
    let is_jpeg = image.compression() == Compression::Jpeg.to_code();
    match image.photometric_interpretation_enum()? {
        PhotometricInterpretation::Separated if has_bytes => Some("CMYK"),
        PhotometricInterpretation::CieLab if has_bytes => Some("CIELab"),
        // Where JPEG has all three channels in one block, its decoder converts them.
        PhotometricInterpretation::YCbCr if !is_jpeg || image.planar_configuration() == 2 => {
            Some("YCbCr")
        }
        _ => None,
    }
}

fn jpeg_notice(image: &Ifd) -> Option<&'static str> {
    let is_subsampled = is_ycbcr(image) && !matches!(image.ycbcr_subsampling(), Ok(Some([1, 1])));
    (image.compression() == Compression::Jpeg.to_code()).then_some(match is_subsampled {
        true => {
            "it is JPEG with subsampled colour, which each decoder upsamples in its own way: \
             at sharp edges, values can differ from GDAL's by tens of levels"
        }
        false => "it is JPEG, so rounding can make values differ from GDAL's by a level or two",
    })
}

fn describe_other_directories(container: &Container, description: &mut Description) {
    let size = |image: &Ifd| (image.width(), image.height());
    let mut pages = 1;
    for (index, other) in container.directories.iter().enumerate().skip(1) {
        let kind = other.tag(TAG_NEW_SUBFILE_TYPE).and_then(|tag| tag.value.as_u32());
        match kind.unwrap_or(0) & (SUBFILE_MASK | SUBFILE_OVERVIEW) {
            0 => pages += 1,
            SUBFILE_MASK if pages == 1 && size(other) == size(&container.directories[0]) => {
                description.add_mask(Mask::Inside(index));
            }
            _ => {}
        }
    }
    if pages > 1 {
        description.notices.push(format!("it has {pages} pages, and only the first is read"));
    }
    if let Some(error) = &container.broken_chain {
        description.notices.push(format!(
            "whatever follows its first image, such as a mask or a page, cannot be read: {error}"
        ));
    }
}
