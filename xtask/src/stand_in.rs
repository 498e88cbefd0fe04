//! `stand-in`: the tests of the GPU back end that need no GPU.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::{process, root, toolchain};

#[derive(clap::Args)]
pub struct Options {
    /// Passed on to the tests.
    #[arg(last = true)]
    arguments: Vec<String>,
}

/// With the packages and features of `test`, so that the two share their dependencies' builds.
fn cargo_test() -> Command {
    let mut cargo = process::cargo();
    cargo.args(["test", "--workspace", "--features=selp-tests/arrow,selp-stand-in/cuda"]);
    cargo.args(["--test=driver", "--test=faults"]);
    cargo
}

pub fn run(options: &Options) -> Result<()> {
    toolchain::driver_stub()?;
    let built = process::stdout(
        cargo_test().args(["--no-run", "--message-format=json-render-diagnostics"]),
    )?;
    let library = built.lines().find_map(library).context("cargo built no stand-in library")?;
    let folder = root().join("target/stand-in");
    fs::create_dir_all(&folder)?;
    fs::copy(library, folder.join("libcuda.so.1"))?;

    let mut tests = cargo_test();
    process::prepend_folder(&mut tests, "LD_LIBRARY_PATH", &folder)?;
    process::run(tests.arg("--").args(&options.arguments))?;
    println!("The tests of faults and limits ran against the stand-in driver. No kernel ran.");
    Ok(())
}

/// The stand-in's shared library, if this message of cargo's names it.
fn library(message: &str) -> Option<String> {
    let message: Value = serde_json::from_str(message).ok()?;
    let files = message["filenames"].as_array()?.iter().filter_map(Value::as_str);
    let mut own = files.filter(|_| message["target"]["name"] == "selp_stand_in");
    own.find(|file| file.ends_with(".so")).map(str::to_owned)
}
