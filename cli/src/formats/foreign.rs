//! Rasters that GDAL reads and selp does not.

use std::path::Path;

use anyhow::{Result, bail};

use super::ending;

/// Formats that may hold several rasters, which `gdal_translate` then wants to be told about.
const COLLECTIONS: [&str; 8] = ["nc", "nc4", "hdf", "hdf4", "hdf5", "h5", "he5", "zarr"];
const SINGLE: [&str; 17] = [
    "jp2", "j2k", "vrt", "img", "jpg", "jpeg", "grib", "grib2", "grb", "grb2", "gpkg", "ecw",
    "sid", "hgt", "bil", "adf", "ntf",
];

/// What GDAL calls the file at a URL.
fn virtual_path(text: &str) -> Option<String> {
    let (scheme, rest) = text.split_once("://")?;
    Some(match scheme.to_lowercase().as_str() {
        "http" | "https" | "ftp" => format!("/vsicurl/{text}"),
        store @ ("s3" | "gs" | "az") => format!("/vsi{store}/{rest}"),
        _ => return None,
    })
}

/// Refuses such a file, or a URL, with the command that makes a GeoTIFF of it.
pub fn refuse(path: &Path) -> Result<()> {
    let (text, ending) = (path.to_string_lossy(), ending(path));
    let remote = virtual_path(&text).or_else(|| text.starts_with("/vsi").then(|| text.to_string()));
    let (what, source, target) = match remote.filter(|_| !path.exists()) {
        Some(source) => ("selp reads only local files".into(), source, "local.tif".into()),
        None if COLLECTIONS.contains(&&*ending) || SINGLE.contains(&&*ending) => {
            let target = path.with_extension("tif").display().to_string();
            (format!("selp does not read .{ending}"), text.to_string(), target)
        }
        None => return Ok(()),
    };
    let advice = match COLLECTIONS.contains(&&*ending) {
        true => ", adding -sds if it holds several variables",
        false => "",
    };
    let (source, target) = (quoted(&source), quoted(&target));
    bail!("cannot read {text}: {what}. Convert it with `gdal_translate {source} {target}`{advice}")
}

/// `word` as a shell needs it.
pub fn quoted(word: &str) -> String {
    let is_plain = word.chars().all(|letter| letter.is_alphanumeric() || "/._-:".contains(letter));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
