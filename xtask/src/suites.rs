//! `test` and `bench`: the suites that this machine can run.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::{build_ptx, process, python, toolchain};

#[derive(clap::Args)]
pub struct Options {
    /// Use the GPU, and fail if there is none.
    #[arg(long, conflicts_with = "cpu")]
    gpu: bool,
    /// Leave the GPU out, even if there is one.
    #[arg(long)]
    cpu: bool,
    /// Build against this folder of PTX, in place of the committed one.
    #[arg(long, value_name = "FOLDER", env = "SELP_PTX_DIR")]
    ptx: Option<PathBuf>,
    /// Passed on to the tests or the benchmarks.
    #[arg(last = true)]
    arguments: Vec<String>,
}

impl Options {
    fn uses_gpu(&self) -> bool {
        self.gpu || (!self.cpu && toolchain::has_driver())
    }

    fn cargo(&self, arguments: &[&str]) -> Result<Command> {
        let mut cargo = process::cargo();
        cargo.args(arguments);
        if let Some(folder) = &self.ptx {
            cargo.env("SELP_PTX_DIR", build_ptx::given_folder(folder)?);
        }
        if self.uses_gpu() {
            cargo.arg("--features=cuda");
        }
        Ok(cargo)
    }

    /// Runs cargo with `arguments`, and says which back ends took part.
    fn run(&self, suite: &str, arguments: &[&str]) -> Result<()> {
        process::run(self.cargo(arguments)?.arg("--").args(&self.arguments))?;
        match (self.uses_gpu(), self.cpu) {
            (true, _) => println!("The CPU and GPU {suite} ran."),
            (false, true) => println!("The CPU {suite} ran. The GPU {suite} were left out."),
            (false, false) => {
                println!(
                    "The CPU {suite} ran. The GPU {suite} did not: there is no NVIDIA driver."
                );
            }
        }
        Ok(())
    }
}

pub fn test(options: &Options) -> Result<()> {
    // The GPU suite's references walk billions of elements, which needs optimised code.
    let profile = if options.uses_gpu() { "--profile=release" } else { "--profile=test" };
    let packages = ["--workspace", "--features=selp-tests/arrow", profile];
    options.run("tests", &[&["test"][..], &packages].concat())?;
    if !options.arguments.is_empty() {
        return Ok(());
    }
    // With the tests, so that all that they have built serves again.
    python::test(&mut options.cargo(&[&["build", "--lib", "--tests"][..], &packages].concat())?)
}

pub fn bench(options: &Options) -> Result<()> {
    options.run("benchmarks", &["run", "--release", "--package=selp-bench"])
}
