//! `build-ptx`: the kernel crate as a folder of PTX modules.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::toolchain::Rust;
use crate::{files, nvvm, process, ptx, root};

/// Every program embeds all of it. Compressed, this much is a tenth of what crates.io allows a package.
const MOST_BYTES: usize = 6_000_000;
const TARGET: &str = "nvptx64-nvidia-cuda";
const KERNELS: &[&str] = &["--package=selp-kernels", "--features=entry-points", "--profile=ptx"];
const RUST_FLAGS: &[&str] = &[
    "-Ctarget-cpu=sm_75",
    "-Ctarget-feature=+ptx78",
    "-Zunstable-options",
    "-Clinker-flavor=llbc",
    "-Clink-self-contained=+linker",
];

/// A code generator.
#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Backend {
    /// rustc's own NVPTX back end, which makes the committed PTX.
    #[default]
    Nvptx,
    /// rust-cuda's rustc_codegen_nvvm: see docs/rust-cuda.md.
    Nvvm,
}

#[derive(clap::Args)]
pub struct Options {
    /// Write nothing, and fail if the committed PTX is stale.
    #[arg(long)]
    check: bool,
    /// The code generator.
    #[arg(long, value_enum, default_value_t, conflicts_with = "check")]
    backend: Backend,
}

/// The folder of the committed PTX.
pub fn committed() -> PathBuf {
    root().join("host-crate/ptx")
}

/// The absolute path of a folder of PTX that the user named.
pub fn given_folder(folder: &Path) -> Result<PathBuf> {
    let has_bodies = folder.join(ptx::BODIES).with_extension("ptx").is_file();
    ensure!(has_bodies, "{} holds no PTX from `cargo xtask build-ptx`", folder.display());
    Ok(folder.canonicalize()?)
}

pub fn run(options: &Options) -> Result<()> {
    let (whole, folder) = match options.backend {
        Backend::Nvptx => (compile_with_nvptx(KERNELS, "ptx/selp_kernels.ptx")?, committed()),
        Backend::Nvvm => (nvvm::compile_kernels()?, nvvm::ptx_folder()),
    };
    let modules = ptx::split(&whole)?;
    let bytes: usize = modules.values().map(String::len).sum();
    let fits = bytes <= MOST_BYTES || folder != committed();
    ensure!(fits, "the PTX has {bytes} bytes, and may have {MOST_BYTES}");
    if options.check {
        let stale = differences(&read_folder(&folder)?, &modules).join(", ");
        ensure!(stale.is_empty(), "stale PTX ({stale}): run `cargo xtask build-ptx`");
        println!("the committed PTX is current");
    } else {
        write_folder(&folder, &modules)?;
        println!("{} modules, {bytes} bytes, in {}", modules.len(), folder.display());
    }
    Ok(())
}

/// The one module, which cargo writes to `artifact`, of the crate that `arguments` choose.
pub fn compile_with_nvptx(arguments: &[&str], artifact: &str) -> Result<String> {
    let target_folder = root().join("target/nvptx");
    let mut cargo = Rust::find()?.unstable_cargo()?;
    cargo
        .arg("rustc")
        .args(arguments)
        .args(["--crate-type=cdylib", "-Zbuild-std=core", "--target", TARGET, "--target-dir"])
        .arg(&target_folder)
        .env("CARGO_ENCODED_RUSTFLAGS", RUST_FLAGS.join("\x1f"));
    process::run(&mut cargo)?;
    files::read(target_folder.join(TARGET).join(artifact))
}

/// The modules in a folder, by name.
pub fn read_folder(folder: &Path) -> Result<BTreeMap<String, String>> {
    let mut modules = BTreeMap::new();
    for entry in
        fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?
    {
        let path = entry?.path();
        let name = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".ptx"));
        if let Some(name) = name {
            modules.insert(name.to_owned(), fs::read_to_string(&path)?);
        }
    }
    Ok(modules)
}

/// Touches only the files that change, so that the host crate is not rebuilt for nothing.
pub fn write_folder(folder: &Path, modules: &BTreeMap<String, String>) -> Result<()> {
    fs::create_dir_all(folder)?;
    for name in differences(&read_folder(folder)?, modules) {
        let path = folder.join(format!("{name}.ptx"));
        match modules.get(&name) {
            Some(text) => fs::write(path, text)?,
            None => fs::remove_file(path)?,
        }
    }
    Ok(())
}

/// The modules that were changed, added or removed.
fn differences(old: &BTreeMap<String, String>, new: &BTreeMap<String, String>) -> Vec<String> {
    let changed = new.iter().filter(|&(name, text)| old.get(name) != Some(text));
    let removed = old.iter().filter(|&(name, _)| !new.contains_key(name));
    changed.chain(removed).map(|(name, _)| name.clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changed_added_and_removed_modules_are_stale() {
        let modules = |pairs: [(&str, &str); 3]| pairs.map(|(a, b)| (a.into(), b.into())).into();
        let old = modules([("same", "1"), ("changed", "2"), ("removed", "3")]);
        let new = modules([("same", "1"), ("changed", "4"), ("added", "5")]);
        assert_eq!(differences(&old, &new), ["added", "changed", "removed"]);
    }
}
