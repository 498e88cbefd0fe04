//! Compiling with rust-cuda, through the packages in `rust-cuda/`. The user supplies rust-cuda.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow};

use crate::{root, toolchain};

const GUIDE: &str = "https://rust-gpu.github.io/rust-cuda/";
const BUILDER: &str = "builder/Cargo.toml";
const KERNELS: &str = "kernels/Cargo.toml";

/// The ignored folder that `build-ptx --backend nvvm` writes.
pub fn ptx_folder() -> PathBuf {
    root().join("target/ptx-nvvm")
}

/// All of selp's kernels as one module.
pub fn compile_kernels() -> Result<String> {
    compile(Path::new(KERNELS), &[])
}

/// The PTX of the crate with this manifest.
pub fn compile(manifest: &Path, for_cargo: &[&str]) -> Result<String> {
    let unpatched: Vec<String> = [("cuda_builder", BUILDER), ("cuda_std", KERNELS)]
        .into_iter()
        .filter_map(|(package, user)| lacks_patch(package, user))
        .collect();
    if !unpatched.is_empty() {
        return Err(failure("there is no working rust-cuda", unpatched));
    }

    let output = tempfile::NamedTempFile::new()?;
    let mut builder = in_folder("cargo");
    builder.args(["run", "--manifest-path", BUILDER, "--"]).arg(manifest).arg(output.path());
    // Its stdout is meant for a build script.
    builder.args(for_cargo).stdout(std::process::Stdio::null());
    if !builder.status().context("cannot start cargo")?.success() {
        return Err(failure("the build with rust-cuda failed", Vec::new()));
    }
    Ok(with_unsized_shared_memory(&fs::read_to_string(output.path())?))
}

/// `cuda_std` gives its dynamic shared memory a size, so `ptxas` adds 16 static bytes to a block.
fn with_unsized_shared_memory(ptx: &str) -> String {
    ptx.replace("_Zcuda_std_dyn_shared[16]", "_Zcuda_std_dyn_shared[]")
}

/// A program as rustup and cargo's configuration choose it for `rust-cuda/`.
fn in_folder(program: &str) -> Command {
    let mut command = Command::new(program);
    command.current_dir(root().join("rust-cuda"));
    // Whatever started us pinned its own toolchain.
    for variable in ["RUSTUP_TOOLCHAIN", "RUSTC", "CARGO"] {
        command.env_remove(variable);
    }
    command.env("CARGO_TARGET_DIR", root().join("target/nvvm"));
    command
}

/// What a command prints, or the reason that it gives for failing.
fn answer(command: &mut Command) -> Result<String, String> {
    let output = command.output().map_err(|error| error.to_string())?;
    let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

fn lacks_patch(package: &str, user: &str) -> Option<String> {
    let mut tree = in_folder("cargo");
    tree.args(["tree", "--quiet", "--depth=0", "--target=all", "--manifest-path", user]);
    explain_source(package, answer(tree.args(["--package", package])))
}

/// Reads `cargo tree`'s line for a package, which ends in a path or an address if it is patched.
fn explain_source(package: &str, line: Result<String, String>) -> Option<String> {
    match line {
        Ok(line) if line.ends_with(')') => None,
        // The release of cuda_builder does not even resolve: it lacks a feature that we ask for.
        Err(reason) if !reason.contains("does not have") => {
            Some(format!("{package} itself. Cargo says: {reason}"))
        }
        _ => Some(format!(
            "a [patch.crates-io] for {package} in rust-cuda/.cargo/config.toml: \
             its release on crates.io no longer builds"
        )),
    }
}

/// What else rust-cuda is likely to need. Only a hint, as that changes with its version.
fn missing_tools() -> Vec<String> {
    let sysroot = answer(in_folder("rustc").args(["--print", "sysroot"])).unwrap_or_default();
    let components = fs::read_to_string(Path::new(&sysroot).join("lib/rustlib/components"));
    let components = components.unwrap_or_default();
    let llvm_config = std::env::var_os("LLVM_CONFIG").unwrap_or_else(|| "llvm-config".into());
    let llvm = answer(Command::new(llvm_config).arg("--version")).unwrap_or_default();
    let has_nvvm = toolchain::cuda_folders().any(|folder| folder.join("nvvm/libdevice").is_dir());
    [
        (
            components.contains("rustc-dev") && components.contains("rust-src"),
            "rust-cuda's nightly with rustc-dev and rust-src: copy its rust-toolchain.toml to rust-cuda/",
        ),
        (llvm.starts_with("7."), "LLVM 7: set LLVM_CONFIG to its llvm-config"),
        (has_nvvm, "a CUDA toolkit with libNVVM: set CUDA_PATH"),
    ]
    .into_iter()
    .filter(|(is_there, _)| !is_there)
    .map(|(_, tool)| tool.to_owned())
    .collect()
}

fn failure(what: &str, mut missing: Vec<String>) -> anyhow::Error {
    missing.extend(missing_tools());
    let missing: String = missing.iter().map(|thing| format!("\n  not found: {thing}")).collect();
    anyhow!("{what}{missing}\nSee docs/rust-cuda.md, and rust-cuda's own guide at {GUIDE}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_patched_package_is_accepted() {
        let explain = |line: Result<&str, &str>| {
            explain_source("cuda_std", line.map(Into::into).map_err(Into::into))
        };
        assert_eq!(explain(Ok("cuda_std v0.2.2 (/src/rust-cuda/crates/cuda_std)")), None);
        assert!(explain(Ok("cuda_std v0.2.2")).unwrap().contains("[patch.crates-io]"));
        let old_release = explain(Err("`cuda_builder` does not have that feature."));
        assert!(old_release.unwrap().contains("[patch.crates-io]"));
        assert!(explain(Err("failed to read /typo")).unwrap().contains("/typo"));
    }
}
