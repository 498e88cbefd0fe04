//! `install-c`: libselp, its headers, and the files by which build systems find them.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::{cuda_header, files, process, root};

#[derive(clap::Args)]
pub struct Options {
    /// The folder whose `include` and `lib` get the files. It can be moved afterwards.
    #[arg(long, value_name = "FOLDER")]
    prefix: PathBuf,
}

/// The cargo profile of the library that users get.
pub const PROFILE: &str = "libselp";

pub fn cargo_build(profile: &str) -> Command {
    let mut cargo = process::cargo();
    cargo.args([
        "build",
        "--package=selp-c",
        "--features=selp-c/cuda",
        "--lib",
        "--profile",
        profile,
    ]);
    cargo
}

pub fn run(options: &Options) -> Result<()> {
    ensure!(cfg!(target_os = "linux"), "libselp is installed on Linux only");
    let messages = process::cargo_messages(&mut cargo_build(PROFILE))?;
    install(&process::built_file(&messages, "selp_c")?, &options.prefix)?;
    println!("installed libselp in {}", options.prefix.display());
    Ok(())
}

pub fn install(library: &Path, prefix: &Path) -> Result<()> {
    // `c-crate/build.rs` writes this name into the library.
    const LOADED_AS: &str = "libselp.so.0";
    files::copy(library, prefix.join("lib").join(LOADED_AS))?;
    #[cfg(unix)]
    files::replace(&prefix.join("lib/libselp.so"), |link| {
        std::os::unix::fs::symlink(LOADED_AS, link)
    })?;
    files::write(prefix.join("include/selp.cuh"), cuda_header::generate()?)?;
    for (from, name, to) in [
        ("include", "selp.h", "include"),
        ("include", "selp.hpp", "include"),
        ("install", "selp.pc", "lib/pkgconfig"),
        ("install", "selp-config.cmake", "lib/cmake/selp"),
        ("install", "selp-config-version.cmake", "lib/cmake/selp"),
    ] {
        let text = files::read(root().join("c-crate").join(from).join(name))?;
        files::write(
            prefix.join(to).join(name),
            text.replace("@VERSION@", env!("CARGO_PKG_VERSION")),
        )?;
    }
    Ok(())
}
