//! The files beside a raster that GDAL applies to it.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::georeference::{Georeference, six_numbers};
use super::mask::Mask;
use super::{Description, Format, auxiliary, ending};
use crate::limits;

pub const AUXILIARY: &str = ".aux.xml";

/// `base` with `suffix` added.
pub fn beside(base: &Path, suffix: &str) -> PathBuf {
    let mut name = base.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// The file that is named `base` and then `suffix`, in lower or upper case.
pub fn find(base: &Path, suffix: &str) -> Option<PathBuf> {
    let names = [suffix.into(), suffix.to_uppercase()].map(|suffix| beside(base, &suffix));
    names.into_iter().find(|path| path.is_file())
}

/// A raster's world files, such as `.tfw`, `.tifw` and `.wld`. GDAL takes the first.
pub fn world_files(path: &Path) -> Vec<PathBuf> {
    let suffixes = match ending(path).as_str() {
        "png" => &[".pgw", ".pngw", ".wld"][..],
        "tif" | "tiff" => &[".tfw", ".tifw", ".tiffw", ".wld"],
        _ => &[],
    };
    suffixes.iter().filter_map(|suffix| find(&path.with_extension(""), suffix)).collect()
}

/// The sidecars that GDAL reads and selp cannot, each with what it holds. They share only a stem
/// with the raster, so those whose endings other programs use too are known by their first bytes.
pub fn unread(path: &Path, has_transform: bool) -> Vec<(&'static str, PathBuf)> {
    let is_tiff = matches!(Format::of(path), Ok(Format::Tiff));
    let kinds = [
        (".rpb", "", "the RPCs", is_tiff),
        ("_rpc.txt", "", "the RPCs", is_tiff),
        (".tab", "!table", "the georeferencing", is_tiff && !has_transform),
        (".aux", "EHFA_HEADER_TAG", "any georeferencing", true),
    ];
    let found = kinds.into_iter().filter_map(|(suffix, signature, what, applies)| {
        let sidecar = find(&path.with_extension(""), suffix).filter(|_| applies)?;
        let mut start = vec![0; signature.len()];
        File::open(&sidecar).and_then(|mut file| file.read_exact(&mut start)).ok()?;
        start.eq_ignore_ascii_case(signature.as_bytes()).then_some((what, sidecar))
    });
    found.collect()
}

/// Adds what the sidecars say. One that cannot be read is ignored, as in GDAL, but with a notice.
pub fn read(path: &Path, description: &mut Description) {
    let is_placed = |description: &Description| {
        description.georeference.as_ref().and_then(Georeference::transform).is_some()
    };
    for world_file in world_files(path) {
        if !is_placed(description) {
            read_or_ignore(&world_file, description, read_world_file);
        }
    }
    if let Some(auxiliary) = find(path, AUXILIARY) {
        read_or_ignore(&auxiliary, description, auxiliary::read);
    }
    if let Some(mask) = find(path, ".msk") {
        description.add_mask(Mask::Beside(mask));
    }
    for (what, sidecar) in unread(path, is_placed(description)) {
        description.georeference.get_or_insert_default().leave_out(what, &sidecar);
    }
}

/// Gives a sidecar's path and text to `read`.
pub fn read_or_ignore(
    path: &Path,
    description: &mut Description,
    read: fn(&Path, &str, &mut Description) -> Result<()>,
) {
    if let Err(error) = read_text(path).and_then(|text| read(path, &text, description)) {
        description.notices.push(format!("{} is ignored: {error}", path.display()));
    }
}

fn read_text(path: &Path) -> Result<String> {
    let length = path.metadata()?.len();
    ensure!(length <= limits::METADATA_BYTES as u64, "it is too large, at {length} bytes");
    Ok(encoding_rs::UTF_8.decode(&fs::read(path)?).0.into_owned())
}

/// A remark may follow each number, and more lines may follow the sixth.
fn read_world_file(_: &Path, text: &str, description: &mut Description) -> Result<()> {
    let [a, c, b, d, x, y] =
        six_numbers(text.lines().filter_map(|line| line.split_whitespace().next()))
            .or_else(|_| six_numbers(text.split_whitespace()))?;
    ensure!([a, b] != [0.0; 2] && [c, d] != [0.0; 2], "its pixels have no size");
    // A world file gives the centre of the first pixel.
    let transform = [x - (a + b) / 2.0, a, b, y - (c + d) / 2.0, c, d];
    description.georeference.get_or_insert_default().set_transform(transform);
    Ok(())
}
