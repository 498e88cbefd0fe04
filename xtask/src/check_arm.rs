//! `check-arm`: the libraries' types, checked for a processor that the machine need not have.

use anyhow::Result;

use crate::process;
use crate::toolchain::Rust;

pub fn run() -> Result<()> {
    let mut cargo = Rust::find()?.unstable_cargo()?;
    // The standard library is checked from its source, so none has to be installed for the target.
    cargo.args(["check", "--package=selp-c", "--features=cuda", "-Zbuild-std=std,panic_unwind"]);
    // Only build scripts and macros run here, so optimising would only cost time.
    cargo.arg(r#"--config=profile.dev.package."*".opt-level=0"#);
    process::run(cargo.args(["--target=aarch64-unknown-linux-gnu", "--target-dir=target/arm"]))
}
