//! The files beside an output raster: the `.aux.xml` that it needs, and those of an earlier file,
//! which GDAL would apply to the new one.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::formats::sidecars::{AUXILIARY, beside, find, unread, world_files};
use crate::formats::{Format, Georeference, ending};
use crate::report;
use crate::staging::{self, StagedFile};

/// What follows a raster's whole name in those of its statistics, overviews and masks.
const OWN_SUFFIXES: [&str; 8] =
    [AUXILIARY, ".aux", ".ovr", ".ovr.aux.xml", ".ovr.msk", ".msk", ".msk.aux.xml", ".msk.ovr"];

/// Puts outputs in place with their sidecars, and only then removes those that are out of date.
pub fn commit(outputs: Vec<(StagedFile, Option<&Georeference>)>) -> Result<()> {
    let (mut stale, mut fresh) = (Vec::new(), Vec::new());
    let (mut files, places): (Vec<_>, Vec<_>) = outputs.into_iter().unzip();
    let names = files.iter().zip(places);
    let names =
        names.flat_map(|(file, place)| file.names().into_iter().map(move |name| (name, place)));
    for (path, georeference) in names {
        let kept = match Format::of(&path) {
            Ok(Format::Tiff) => georeference,
            Ok(Format::Png) => None,
            _ => continue,
        };
        let mut own = OWN_SUFFIXES.to_vec();
        if let Some(xml) = kept.and_then(Georeference::auxiliary_xml) {
            let name = beside(&path, AUXILIARY);
            let file = StagedFile::create(&name)?;
            let written = file.handle()?.write_all(xml.as_bytes());
            written.with_context(|| format!("cannot write {}", name.display()))?;
            fresh.push(file);
            own.retain(|&suffix| suffix != AUXILIARY);
        }
        stale.extend(own.into_iter().filter_map(|suffix| find(&path, suffix)));
        stale.extend(stale_by_stem(&path, kept));
    }
    files.append(&mut fresh);
    staging::commit(files)?;
    for path in stale {
        let name = path.display();
        match fs::remove_file(&path) {
            Ok(()) => report::note(format_args!("removed {name}, which was of an earlier file")),
            Err(error) => report::warning(format_args!(
                "{name} is of an earlier file, and cannot be removed ({error}): GDAL will apply it"
            )),
        }
    }
    Ok(())
}

/// The sidecars that share only a stem with `path`, and surely belong to the file that it replaces.
/// The others stay, with a warning. This also tells of what the output cannot keep.
fn stale_by_stem(path: &Path, georeference: Option<&Georeference>) -> Vec<PathBuf> {
    let name = path.display();
    let mut sidecars =
        applied_by_stem(path, georeference.and_then(Georeference::transform).is_some());
    for (what, source) in georeference.map_or(&[][..], |place| &place.left_out) {
        // Where an output replaces its input, the input's sidecar still holds.
        let is_source =
            |sidecar: &PathBuf| sidecar.canonicalize().ok() == source.canonicalize().ok();
        match sidecars.iter().position(is_source) {
            Some(index) => drop(sidecars.remove(index)),
            None => report::note(format_args!("{name} cannot keep {what} in {}", source.display())),
        }
    }
    sidecars.retain(|sidecar| {
        let names_the_format = ["tfw", "tifw", "tiffw", "pgw", "pngw"].contains(&&*ending(sidecar));
        let is_stale = path.exists() && (names_the_format || !has_namesake(path));
        if !is_stale {
            let sidecar = sidecar.display();
            report::warning(format_args!(
                "GDAL may apply {sidecar} to {name}: move it, unless it fits"
            ));
        }
        is_stale
    });
    sidecars
}

fn applied_by_stem(path: &Path, has_transform: bool) -> Vec<PathBuf> {
    // A transform in the file itself wins over a world file.
    let world_files = world_files(path).into_iter().filter(|_| !has_transform);
    unread(path, has_transform).into_iter().map(|(_, sidecar)| sidecar).chain(world_files).collect()
}

/// Whether another file that is no sidecar has the same stem, and so may own the sidecars.
fn has_namesake(path: &Path) -> bool {
    let mut known = applied_by_stem(path, false);
    known.push(path.into());
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let Ok(entries) = fs::read_dir(folder.unwrap_or(Path::new("."))) else { return true };
    let mut others = entries.flatten().map(|entry| path.with_file_name(entry.file_name()));
    others.any(|other| other.file_stem() == path.file_stem() && !known.contains(&other))
}
