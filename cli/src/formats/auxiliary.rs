//! GDAL's XML: the `.aux.xml` beside a raster, which overrides it, and the metadata in a TIFF.

use std::path::Path;

use anyhow::Result;
use roxmltree::{Document, Node};

use super::georeference::six_numbers;
use super::mask::Mask;
use super::{Description, Number, nodata};

pub fn read(path: &Path, text: &str, description: &mut Description) -> Result<()> {
    let document = Document::parse(text)?;
    read_metadata(document.root(), description);
    for node in document.root_element().children() {
        let (xml, content) = (&text[node.range()], node.text().unwrap_or_default().trim());
        let place = &mut description.georeference;
        match (node.tag_name().name(), node.attribute("domain")) {
            ("GeoTransform", _) => match six_numbers(content.split(',')) {
                Ok(transform) => place.get_or_insert_default().set_transform(transform),
                Err(_) => place.get_or_insert_default().leave_out("the unsound transform", path),
            },
            ("SRS", _) if !content.is_empty() => {
                place.get_or_insert_default().set_crs_text(content, Some(xml));
            }
            ("GCPList", _) => place.get_or_insert_default().set_control_points(xml, path),
            ("Metadata", Some("RPC")) => place.get_or_insert_default().set_rpcs(xml),
            ("Metadata", Some("GEOLOCATION")) => {
                place.get_or_insert_default().leave_out("the geolocation arrays", path);
            }
            ("Metadata", Some("xml:ESRI")) if xml.contains("<SourceGCPs") => {
                place.get_or_insert_default().leave_out("the control points of ArcGIS", path);
            }
            ("PAMRasterBand", _) => read_band(node, description),
            _ => {}
        }
    }
    Ok(())
}

fn read_band(node: Node, description: &mut Description) {
    let number = node.attribute("band").and_then(|band| band.parse::<usize>().ok());
    let Some(band) = number.filter(|band| (1..=description.bands()).contains(band)) else { return };
    for child in node.children() {
        description.meaning_mut(band - 1).read(child);
        match (child.tag_name().name(), child.text()) {
            ("NoDataValue", Some(text)) => {
                // Where 15 digits do not give the value, GDAL adds the bytes of its f64.
                let hex = child.attribute("le_hex_equiv").filter(|hex| hex.len() == 16);
                let bits = hex.and_then(|hex| u64::from_str_radix(hex, 16).ok());
                let exact = bits.map(|bits| format!("{:e}", f64::from_bits(bits.swap_bytes())));
                description.nodata[band - 1] =
                    nodata::parse(exact.as_deref().unwrap_or(text), description);
            }
            ("ColorInterp", Some("Alpha")) if band > 1 => {
                description.add_mask(Mask::Alpha(band - 1));
            }
            _ => {}
        }
    }
}

/// Reads the items that both kinds of XML may have.
pub fn read_metadata(root: Node, description: &mut Description) {
    for node in root.descendants() {
        let (name, text) = (node.attribute("name").or(node.attribute("key")), node.text());
        let sample = node.attribute("sample").and_then(|band| band.parse().ok());
        if let Some(band) = sample.filter(|&band| band < description.bands()) {
            description.meaning_mut(band).read(node);
        }
        match (name, text, sample) {
            (Some("NODATA_VALUES"), Some(text), _) => {
                let fit = |word| Number::parse(word)?.fit(description.dtype);
                match text.split_whitespace().map(fit).collect::<Option<Vec<_>>>() {
                    Some(values) if values.len() == description.bands() => {
                        description.add_mask(Mask::NodataValues(values));
                    }
                    _ => description.notices.push(format!(
                        "its NODATA_VALUES {text:?} are not one {} for each band, and are ignored",
                        description.dtype
                    )),
                }
            }
            (Some("COLORINTERP"), Some("Alpha"), Some(band @ 1..))
                if band < description.bands() =>
            {
                description.add_mask(Mask::Alpha(band));
            }
            _ => {}
        }
    }
}
