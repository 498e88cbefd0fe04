//! The files beside a raster that GDAL applies to it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::georeference::{Georeference, Transform};
use super::mask::Mask;
use super::{Description, auxiliary, ending};
use crate::limits;

pub const AUXILIARY: &str = ".aux.xml";

/// What follows a raster's stem in the names of the sidecars that selp cannot read, and what each
/// holds.
pub const UNREAD: [(&str, &str); 4] = [
    (".rpb", "the RPCs"),
    ("_rpc.txt", "the RPCs"),
    (".tab", "the georeferencing"),
    (".aux", "any georeferencing"),
];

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
    for (suffix, what) in UNREAD {
        if let Some(sidecar) = find(&path.with_extension(""), suffix) {
            description.georeference.get_or_insert_default().leave_out(what, &sidecar);
        }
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

/// The first six words as numbers, which may have decimal commas.
pub fn six_numbers<'a>(words: impl Iterator<Item = &'a str>) -> Result<Transform> {
    let number = |word: &str| word.trim().replace(',', ".").parse().ok();
    let numbers: Vec<f64> = words.take(6).map_while(number).collect();
    let transform = Transform::try_from(numbers).ok();
    transform
        .filter(|all| all.iter().all(|x| x.is_finite()))
        .context("a transform needs six numbers")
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
