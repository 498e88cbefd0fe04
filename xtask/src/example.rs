//! `example`: the crate of kernels in `examples/own-kernels`, built as a user's would be.

use std::fs;

use anyhow::Result;

use crate::audit::Assembler;
use crate::build_ptx::{self, Backend};
use crate::{nvvm, process, root, toolchain};

#[derive(clap::Args)]
pub struct Options {
    /// The code generator.
    #[arg(long, value_enum, default_value_t)]
    backend: Backend,
}

pub fn compile(backend: Backend) -> Result<String> {
    let manifest = root().join("examples/own-kernels/kernels/Cargo.toml");
    match backend {
        Backend::Nvptx => {
            let arguments = ["--manifest-path", &manifest.to_string_lossy(), "--release"];
            build_ptx::compile_with_nvptx(&arguments, "release/slope_kernels.ptx")
        }
        Backend::Nvvm => nvvm::compile(&manifest, &["--features=nvvm"]),
    }
}

pub fn run(options: &Options) -> Result<()> {
    let (ptx, path) = (compile(options.backend)?, root().join("target/slopes.ptx"));
    fs::create_dir_all(root().join("target"))?;
    fs::write(&path, &ptx)?;
    Assembler::new("sm_75")?.assemble(&ptx)?;
    if !toolchain::has_driver() {
        println!("{} assembles. It did not run: there is no NVIDIA driver.", path.display());
        return Ok(());
    }
    process::run(process::cargo().args(["run", "--package=slopes", "--features=cuda"]).arg(path))
}
