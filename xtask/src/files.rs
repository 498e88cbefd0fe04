//! Reading, writing and copying, with errors that name the file.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

pub fn read(path: impl AsRef<Path>) -> Result<String> {
    fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.as_ref().display()))
}

/// Has `make` write a new file. One that is there is unlinked first, as a program may be running it.
pub fn replace<R>(path: &Path, make: impl FnOnce(&Path) -> std::io::Result<R>) -> Result<()> {
    let _ = fs::remove_file(path);
    let made = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| make(path));
    made.map(drop).with_context(|| format!("cannot write {}", path.display()))
}

/// Leaves a file that has this text alone, so that nothing is rebuilt for it.
pub fn write(path: impl AsRef<Path>, text: String) -> Result<()> {
    if fs::read_to_string(&path).is_ok_and(|old| old == text) {
        return Ok(());
    }
    replace(path.as_ref(), |path| fs::write(path, text))
}

pub fn copy(from: impl AsRef<Path>, to: impl AsRef<Path>) -> Result<()> {
    replace(to.as_ref(), |to| fs::copy(from, to))
}

pub fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    for entry in fs::read_dir(from).with_context(|| format!("cannot read {}", from.display()))? {
        let entry = entry?;
        match entry.path().is_dir() {
            true => copy_folder(&entry.path(), &to.join(entry.file_name()))?,
            false => copy(entry.path(), to.join(entry.file_name()))?,
        }
    }
    Ok(())
}
