//! Finding, and installing, the tools that make and check PTX.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

use crate::process::{self, find_program};

/// The compiler that makes the committed PTX. Another would make other text.
const RUST_VERSION: &str = "1.95.0";
const CUDA_VERSION: &str = "13.0";
const RUN_SETUP: &str = "run `cargo xtask setup`";

fn installed() -> PathBuf {
    crate::root().join(".toolchain")
}

/// A Rust toolchain that can compile to PTX.
pub struct Rust {
    pub sysroot: PathBuf,
}

impl Rust {
    /// Its cargo, in the workspace's folder, with unstable options such as `-Zbuild-std` allowed.
    pub fn unstable_cargo(&self) -> Result<Command> {
        let tools = self.sysroot.join("bin");
        let mut cargo = Command::new(tools.join("cargo"));
        process::prepend_folder(&mut cargo, "PATH", &tools)?;
        // rustc takes its sysroot from the library that it loads, and rustup has put its own first.
        process::prepend_folder(&mut cargo, "LD_LIBRARY_PATH", &self.sysroot.join("lib"))?;
        cargo.current_dir(crate::root()).env("RUSTC", tools.join("rustc"));
        cargo.env("RUSTC_BOOTSTRAP", "1").env("CARGO_INCREMENTAL", "0");
        Ok(cargo)
    }

    /// The machine's own toolchain if it has all that is needed, else the one from `setup`.
    pub fn find() -> Result<Self> {
        let own = process::stdout(Command::new("rustc").args(["--print", "sysroot"]))?;
        let own = Self { sysroot: own.trim().into() };
        let missing = own.missing();
        if missing.is_empty() {
            return Ok(own);
        }
        let ours = Self { sysroot: installed() };
        if ours.missing().is_empty() {
            return Ok(ours);
        }
        bail!("compiling to PTX needs {}: add that with rustup, or {RUN_SETUP}", missing.join(", "))
    }

    fn missing(&self) -> Vec<String> {
        let version = Command::new(self.sysroot.join("bin/rustc")).arg("-V").output();
        let version = version.map(|output| output.stdout).unwrap_or_default();
        if !version.starts_with(format!("rustc {RUST_VERSION} ").as_bytes()) {
            return vec![format!(
                "Rust {RUST_VERSION} with rust-src, llvm-bitcode-linker and llvm-tools"
            )];
        }
        let libraries = self.sysroot.join("lib/rustlib");
        let targets: Vec<_> = fs::read_dir(&libraries).into_iter().flatten().flatten().collect();
        let has = |file: &str| targets.iter().any(|target| target.path().join(file).exists());
        [
            ("rust-src", "rust/library/core"),
            ("llvm-bitcode-linker", "bin/self-contained/llvm-bitcode-linker"),
            ("llvm-tools", "bin/llvm-link"),
        ]
        .into_iter()
        .filter(|(_, file)| !has(file))
        .map(|(component, _)| component.to_owned())
        .collect()
    }
}

/// Where a CUDA toolkit may be.
pub fn cuda_folders() -> impl Iterator<Item = PathBuf> {
    let named = ["CUDA_PATH", "CUDA_HOME"].into_iter().filter_map(std::env::var_os);
    named.map(PathBuf::from).chain(["/usr/local/cuda".into(), "/opt/cuda".into()])
}

/// One of the CUDA toolkit's programs. `setup` installs it only where the machine's own will not do.
pub fn cuda_program(name: &str) -> Result<PathBuf> {
    let ours = Some(installed().join("bin").join(name)).filter(|program| program.is_file());
    ours.or_else(|| find_program(name, cuda_folders().map(|folder| folder.join("bin"))))
        .with_context(|| format!("{name} is missing: install a CUDA toolkit, or {RUN_SETUP}"))
}

/// The toolkit that `setup` has installed, if it had to. conda-forge names its folder by processor.
pub fn installed_toolkit() -> Option<PathBuf> {
    let mut targets = fs::read_dir(installed().join("targets")).ok()?.flatten();
    targets.find_map(|target| Some(target.path()).filter(|it| it.join("nvvm").exists()))
}

/// conda-forge's packages for compiling and linking with nvcc and NVRTC, and DLPack's own header.
fn compiler_packages() -> Vec<String> {
    let platform = if std::env::consts::ARCH == "x86_64" { "64" } else { std::env::consts::ARCH };
    let tools = [
        "nvcc-tools",
        "nvcc-impl",
        "nvvm-tools",
        "nvvm-impl",
        "crt-tools",
        "cudart",
        "nvrtc",
        "nvrtc-dev",
    ];
    let for_platform =
        ["nvcc-dev", "crt-dev", "nvvm-dev", "cccl", "cudart", "cudart-dev", "cudart-static"];
    let for_platform = for_platform.map(|name| format!("{name}_linux-{platform}"));
    let names = tools.map(str::to_owned).into_iter().chain(for_platform);
    names.map(|name| format!("cuda-{name}={CUDA_VERSION}")).chain(["dlpack".into()]).collect()
}

/// Whether the machine has an NVIDIA driver.
pub fn has_driver() -> bool {
    ["/proc/driver/nvidia/version", "/dev/nvidiactl", "/dev/dxg"]
        .iter()
        .any(|path| Path::new(path).exists())
}

/// Installs whatever the machine lacks.
pub fn setup() -> Result<()> {
    let mut packages = Vec::new();
    if Rust::find().is_err() {
        let std = format!("rust-std-{}-unknown-linux-gnu", std::env::consts::ARCH);
        packages.extend(["rust", "rust-src", &std].map(|name| format!("{name}={RUST_VERSION}")));
    }
    let help =
        cuda_program("ptxas").and_then(|ptxas| process::stdout(Command::new(ptxas).arg("--help")));
    let knows_every_gpu = help.is_ok_and(|help| help.contains("sm_120"));
    for (program, package) in [("ptxas", "cuda-nvcc-tools"), ("nvdisasm", "cuda-nvdisasm")] {
        if !knows_every_gpu || cuda_program(program).is_err() {
            packages.push(format!("{package}={CUDA_VERSION}"));
        }
    }
    // `ptxas` comes with an nvcc that lacks the rest of its toolkit, and would hide the machine's.
    let hides_toolkit =
        installed().join("bin/nvcc").exists() || packages.iter().any(|it| it.contains("nvcc"));
    if installed_toolkit().is_none() && (hides_toolkit || cuda_program("nvcc").is_err()) {
        packages.extend(compiler_packages());
    }
    packages.sort();
    packages.dedup();
    if packages.is_empty() {
        println!("nothing to install: the machine has every tool");
        return Ok(());
    }

    let client = ["micromamba", "mamba", "conda"].iter().find_map(|name| find_program(name, None));
    let client = client.with_context(|| {
        format!(
            "installing {} from conda-forge needs micromamba, mamba or conda",
            packages.join(", ")
        )
    })?;
    let prefix = installed();
    process::run(
        Command::new(client)
            .arg(if prefix.join("conda-meta").is_dir() { "install" } else { "create" })
            .args([
                "--yes",
                "--quiet",
                "--no-deps",
                "--override-channels",
                "--channel",
                "conda-forge",
            ])
            .arg("--prefix")
            .arg(&prefix)
            .args(&packages),
    )?;
    println!("installed {} in {}", packages.join(", "), prefix.display());
    Ok(())
}
