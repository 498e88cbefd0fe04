//! Chooses the folder of PTX to embed: the committed one, unless `SELP_PTX_DIR` names another.

use std::env;
use std::path::PathBuf;

fn main() {
    println!("cargo::rerun-if-env-changed=SELP_PTX_DIR");
    let package = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").expect("cargo sets this"));
    let folder = package.join(env::var_os("SELP_PTX_DIR").unwrap_or_else(|| "ptx".into()));
    // A target folder can outlive the sources' place, as when pip builds from a temporary copy.
    println!("cargo::rerun-if-changed={}", folder.display());
    println!("cargo::rustc-env=SELP_PTX_FOLDER={}", folder.display());
}
