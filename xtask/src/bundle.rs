//! `bundle`: everything that runs on a GPU, for a machine that has no Rust.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::build_ptx::{self, Backend};
use crate::files::copy_folder;
use crate::{example, nvvm, process, root, test_c};

const SCRIPT: &str = include_str!("run-bundle.sh");

#[derive(clap::Args)]
pub struct Options {
    /// The folder to write, in place of `bundle`. An earlier bundle there is replaced.
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
    /// A folder of test data to take along, under its own name. The tests read `data` and `programs`.
    #[arg(long, value_name = "FOLDER")]
    data: Vec<PathBuf>,
    /// Build against this folder of PTX, in place of the committed one.
    #[arg(long, value_name = "FOLDER", env = "SELP_PTX_DIR")]
    ptx: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    let out = options.out.clone().unwrap_or_else(|| root().join("bundle"));
    let is_free = fs::read_dir(&out).map_or(true, |mut entries| entries.next().is_none());
    let is_bundle = out.join("run.sh").is_file() && out.join("tests").is_dir();
    ensure!(is_free || is_bundle, "{} holds something other than a bundle", out.display());
    for folder in &options.data {
        ensure!(folder.is_dir(), "{} is not a folder", folder.display());
        let is_inside = is_bundle && folder.canonicalize()?.starts_with(out.canonicalize()?);
        ensure!(!is_inside, "{} is inside the bundle that would be replaced", folder.display());
    }
    let ptx = options.ptx.as_deref().map(build_ptx::given_folder).transpose()?;
    let is_nvvm = ptx.is_some() && ptx == nvvm::ptx_folder().canonicalize().ok();
    let example = example::compile(if is_nvvm { Backend::Nvvm } else { Backend::Nvptx })?;
    let programs = build(ptx.as_deref())?;

    if is_bundle {
        fs::remove_dir_all(&out)?;
    }
    fs::create_dir_all(out.join("tests"))?;
    fs::write(out.join("run.sh"), SCRIPT)?;
    fs::write(out.join("slopes.ptx"), example)?;
    for (name, program) in programs {
        fs::copy(program, out.join(name))?;
    }
    test_c::gather(&out.join("c"))?;
    copy_folder(&root().join("bench/peers"), &out.join("peers"))?;
    for folder in &options.data {
        let folder = folder.canonicalize()?;
        let name = folder.file_name().context("a data folder needs a name")?;
        copy_folder(&folder, &out.join("shared").join(name))?;
    }
    println!("Copy {} to the GPU machine, and run `bash run.sh` in it.", out.display());
    Ok(())
}

/// The programs, which the release profile strips, each with its path in the bundle.
fn build(ptx: Option<&Path>) -> Result<Vec<(String, PathBuf)>> {
    let mut cargo = process::cargo();
    cargo
        .args(["build", "--release", "--features=cuda"])
        .args(["--package=selp-tests", "--package=selp-cli", "--package=selp-bench"])
        .arg("--features=selp-tests/arrow")
        .args(["--package=selp-sharing", "--package=slopes", "--bins", "--test=*"]);
    if let Some(folder) = ptx {
        cargo.env("SELP_PTX_DIR", folder);
    }
    let program = |message: &serde_json::Value| {
        let (name, path) = (message["target"]["name"].as_str()?, message["executable"].as_str()?);
        let package = Path::new(message["manifest_path"].as_str()?).parent()?.file_name()?;
        let is_test = message["profile"]["test"] == true;
        let name =
            if is_test { format!("tests/{}-{name}", package.display()) } else { name.into() };
        Some((name, path.into()))
    };
    Ok(process::cargo_messages(&mut cargo)?.iter().filter_map(program).collect())
}
