//! `test-c`: the C and C++ tests and examples, built by CMake against an installed libselp.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde_json::Value;

use crate::{files, install_c, process, root, stand_in, toolchain};

/// Installs libselp in `folder/prefix`, with the Rust halves of the tests in its `bin`.
fn install(folder: &Path, library_profile: &str, profile: &str) -> Result<Vec<Value>> {
    let library = process::cargo_messages(&mut install_c::cargo_build(library_profile))?;
    install_c::install(&process::built_file(&library, "selp_c")?, &folder.join("prefix"))?;
    let mut cargo = install_c::cargo_build(profile);
    let messages = process::cargo_messages(cargo.args(["--package=selp-stand-in", "--examples"]))?;
    for program in ["header-bits", "rust-speed"] {
        files::copy(
            process::built_file(&messages, program)?,
            folder.join("prefix/bin").join(program),
        )?;
    }
    Ok(messages)
}

/// Fills `folder` with all that CMake needs in order to build and run the tests elsewhere.
pub fn gather(folder: &Path) -> Result<()> {
    install(folder, install_c::PROFILE, "release")?;
    ["c-crate/tests", "c-crate/bench", "examples/cpp"]
        .into_iter()
        .try_for_each(|sources| files::copy_folder(&root().join(sources), &folder.join(sources)))
}

pub fn run() -> Result<()> {
    let (folder, has_driver) = (root().join("target/c"), toolchain::has_driver());
    let (library, rest) = if has_driver { (install_c::PROFILE, "release") } else { ("dev", "dev") };
    let messages = install(&folder, library, rest)?;
    let (build, mut configure) = (folder.join("build"), Command::new("cmake"));
    let mut define = |name, path: &Path| _ = configure.arg(format!("-D{name}={}", path.display()));
    define("CMAKE_PREFIX_PATH", &folder.join("prefix"));
    define("CMAKE_CUDA_COMPILER", &toolchain::cuda_program("nvcc")?);
    if let Some(toolkit) = toolchain::installed_toolkit() {
        define("DLPACK_ROOT", &toolkit.join("../.."));
    }
    if !has_driver {
        define("STAND_IN_DRIVER", &stand_in::driver_folder(&messages)?);
    }
    configure.args(["-DCMAKE_BUILD_TYPE=Release", "--log-level=WARNING"]);
    process::run(configure.arg("-S").arg(root().join("c-crate/tests")).arg("-B").arg(&build))?;
    let jobs = std::thread::available_parallelism()?.to_string();
    process::run(Command::new("cmake").arg("--build").arg(&build).args(["--parallel", &jobs]))?;
    let chosen: &[&str] = if has_driver { &["--verbose"] } else { &["--label-exclude", "gpu"] };
    process::run(
        Command::new("ctest").arg("--output-on-failure").args(chosen).current_dir(&build),
    )?;
    if !has_driver {
        println!(
            "The CUDA examples and selp.cuh compile. They did not run: there is no NVIDIA driver."
        );
    }
    Ok(())
}
