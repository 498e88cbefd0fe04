//! What GDAL knows about a TIFF beyond its pixels, from its own tags and from files beside it.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use roxmltree::{Document, Node};
use tiff_core::{ExtraSample, TAG_NEW_SUBFILE_TYPE};
use tiff_reader::{Ifd, TiffFile};

use super::georeference::Transform;
use super::{Georeference, TAG_GDAL_NODATA};
use crate::formats::{Description, Number, beside};
use crate::limits;

const TAG_GDAL_METADATA: u16 = 42112;
const SUBFILE_MASK: u32 = 4;
const SUBFILE_OVERVIEW: u32 = 1;

/// Adds nodata, georeferencing and notices to a description that has its type and bands.
pub fn describe(tiff: &TiffFile, path: &Path, description: &mut Description) -> Result<()> {
    let image = tiff.ifd(0)?;
    let text = |code| image.tag(code).and_then(|tag| tag.value.as_str());
    description.georeference = Georeference::from_tags(image.tags());
    if let Some(nodata) = text(TAG_GDAL_NODATA).filter(|text| !text.trim().is_empty()) {
        let nodata = parse_nodata(nodata, description);
        description.nodata.fill(nodata);
    }
    if let Some(Ok(metadata)) = text(TAG_GDAL_METADATA).map(Document::parse) {
        note_scaling(metadata.root(), description);
    }

    let kind = |ifd: &Ifd| ifd.tag(TAG_NEW_SUBFILE_TYPE).and_then(|tag| tag.value.as_u32());
    let kinds = || tiff.ifds().iter().map(|ifd| kind(ifd).unwrap_or(0));
    let alpha = [ExtraSample::AssociatedAlpha, ExtraSample::UnassociatedAlpha];
    let notices = &mut description.notices;
    if kinds().any(|kind| kind & SUBFILE_MASK != 0) || beside(path, ".msk").exists() {
        notices.push("it has a mask, which is not applied".into());
    }
    if image.extra_samples()?.iter().any(|sample| alpha.contains(sample)) {
        notices.push("it has an alpha band, which is not applied as a mask".into());
    }
    let pages = kinds().filter(|kind| kind & (SUBFILE_MASK | SUBFILE_OVERVIEW) == 0).count();
    if pages > 1 {
        notices.push(format!("it has {pages} pages, and only the first is read"));
    }

    if description.georeference.as_ref().and_then(Georeference::transform).is_none() {
        let endings = ["tfw", "TFW", "tifw", "tiffw", "wld"];
        let world_file = endings.map(|ending| path.with_extension(ending));
        if let Some(path) = world_file.iter().find(|path| path.is_file()) {
            read_world_file(path, description).with_context(|| path.display().to_string())?;
        }
    }
    let auxiliary = beside(path, ".aux.xml");
    if auxiliary.is_file()
        && let Err(error) = read_auxiliary(&auxiliary, description)
    {
        description.notices.push(format!("{} is ignored: {error}", auxiliary.display()));
    }
    Ok(())
}

fn read_text(path: &Path) -> Result<String> {
    let length = path.metadata()?.len();
    ensure!(length <= limits::METADATA_BYTES as u64, "it is too large, at {length} bytes");
    Ok(String::from_utf8_lossy(&fs::read(path)?).into_owned())
}

fn parse_nodata(text: &str, description: &mut Description) -> Option<Number> {
    let spelled = text.trim().to_lowercase().replace(',', ".");
    // Microsoft's C library wrote these.
    let number = match spelled.trim_start_matches('-') {
        "1.#qnan" | "1.#snan" | "1.#ind" | "nan(ind)" => Ok(Number::Real(f64::NAN)),
        _ => spelled.replace("1.#inf", "inf").parse::<Number>(),
    };
    let nodata = number.ok().and_then(|number| number.fit(description.dtype));
    if nodata.is_none() {
        let dtype = description.dtype;
        description.notices.push(format!("its nodata {text:?} is no {dtype}, so no pixel has it"));
    }
    nodata
}

fn note_scaling(root: Node, description: &mut Description) {
    let find = |name: &str, neutral: f64| {
        let named = |node: &Node| {
            node.attribute("role").unwrap_or(node.tag_name().name()).eq_ignore_ascii_case(name)
        };
        let values = root.descendants().filter(named).filter_map(|node| node.text());
        values.filter_map(|text| text.trim().parse().ok()).find(|&value: &f64| value != neutral)
    };
    let (scale, offset) = (find("scale", 1.0), find("offset", 0.0));
    if scale.is_some() || offset.is_some() {
        let (scale, offset) = (scale.unwrap_or(1.0), offset.unwrap_or(0.0));
        description.notices.push(format!(
            "it has scale {scale} and offset {offset}, which are not applied: \
             values are read as stored"
        ));
    }
}

fn six_numbers(text: &str, separator: fn(char) -> bool) -> Result<Transform> {
    let words = text.split(separator).map(str::trim).filter(|word| !word.is_empty());
    let numbers: Option<Vec<f64>> = words
        .map(|word| word.replace(',', ".").parse().ok().filter(|x: &f64| x.is_finite()))
        .collect();
    numbers.and_then(|numbers| numbers.try_into().ok()).context("a transform needs six numbers")
}

fn read_world_file(path: &Path, description: &mut Description) -> Result<()> {
    let [a, c, b, d, x, y] = six_numbers(&read_text(path)?, char::is_whitespace)?;
    // A world file gives the centre of the first pixel.
    let transform = [x - (a + b) / 2.0, a, b, y - (c + d) / 2.0, c, d];
    description.georeference.get_or_insert_default().set_transform(transform);
    Ok(())
}

/// Reads GDAL's `.aux.xml`, which overrides the tags and can give each band its own nodata.
fn read_auxiliary(path: &Path, description: &mut Description) -> Result<()> {
    let text = read_text(path)?;
    let document = Document::parse(&text)?;
    note_scaling(document.root(), description);
    for node in document.root_element().children() {
        match (node.tag_name().name(), node.text()) {
            ("GeoTransform", Some(text)) => {
                let transform = six_numbers(text, |letter| letter == ',')?;
                description.georeference.get_or_insert_default().set_transform(transform);
            }
            ("SRS", Some(_)) => {
                description.notices.push(format!("the CRS in {} is not kept", path.display()));
            }
            ("PAMRasterBand", _) => {
                let band = node.attribute("band").and_then(|band| band.parse::<usize>().ok());
                let nodata = node.children().find(|child| child.has_tag_name("NoDataValue"));
                if let Some(band) = band.filter(|band| (1..=description.bands()).contains(band))
                    && let Some(text) = nodata.and_then(|node| node.text())
                {
                    description.nodata[band - 1] = parse_nodata(text, description);
                }
            }
            _ => {}
        }
    }
    Ok(())
}
