//! `stand-in`: the tests of the GPU back end that need no GPU.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use serde_json::Value;

use crate::{files, process, root};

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

/// A folder in which the stand-in, which cargo has built, has the driver's name.
pub fn driver_folder(messages: &[Value]) -> Result<PathBuf> {
    let folder = root().join("target/stand-in");
    files::copy(process::built_file(messages, "selp_stand_in")?, folder.join("libcuda.so.1"))?;
    Ok(folder)
}

pub fn run(options: &Options) -> Result<()> {
    let folder = driver_folder(&process::cargo_messages(cargo_test().arg("--no-run"))?)?;
    let mut tests = cargo_test();
    process::prepend_folder(&mut tests, "LD_LIBRARY_PATH", &folder)?;
    process::run(tests.arg("--").args(&options.arguments))?;
    println!("The tests of faults and limits ran against the stand-in driver. No kernel ran.");
    Ok(())
}
