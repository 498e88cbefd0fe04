//! The Python package's tests, against a build of it in `target`.

use std::ffi::OsString;
use std::process::Command;

use anyhow::Result;

use crate::{files, process, root};

const NEEDED: [&str; 3] = ["numpy", "pytest", "hypothesis"];

/// An interpreter that has what the tests need: the machine's own, or else one in `target`.
fn interpreter() -> Option<OsString> {
    let succeeds = |python: &OsString, arguments: &[&str]| {
        Command::new(python)
            .args(arguments)
            .current_dir(root())
            .output()
            .is_ok_and(|output| output.status.success())
    };
    let (own, made) =
        (OsString::from("python3"), root().join("target/python/bin/python").into_os_string());
    let check = format!("import sys, {}; sys.exit(sys.version_info < (3, 11))", NEEDED.join(", "));
    let is_ready = |python: &OsString| succeeds(python, &["-c", &check]);
    let install = || {
        succeeds(&own, &["-m", "venv", "target/python"])
            && succeeds(&made, &[&["-m", "pip", "install"][..], &NEEDED].concat())
    };
    if is_ready(&own) {
        Some(own)
    } else {
        (is_ready(&made) || install() && is_ready(&made)).then_some(made)
    }
}

/// `build` is a `cargo build` that makes the compiled part.
pub fn test(build: &mut Command) -> Result<()> {
    let Some(python) = interpreter() else {
        println!("The Python tests did not run: they need Python 3.11 with {}.", NEEDED.join(", "));
        return Ok(());
    };
    let folder = root().join("target/python-package");
    let library = process::built_file(&process::cargo_messages(build)?, "selp_python")?;
    files::copy_folder(&root().join("python-crate/selp"), &folder.join("selp"))?;
    files::copy(library, folder.join("selp/_native.abi3.so"))?;
    let mut pytest = Command::new(python);
    process::prepend_folder(&mut pytest, "PYTHONPATH", &folder)?;
    process::run(pytest.args(["-m", "pytest", "--quiet"]).current_dir(root()))
}
