//! selp's development tasks: `cargo xtask --help`.

mod api;
mod audit;
mod build_ptx;
mod bundle;
mod c_listing;
mod check_arm;
mod cuda_header;
mod example;
mod files;
mod install_c;
mod nvvm;
mod process;
mod ptx;
mod python;
mod stand_in;
mod suites;
mod test_c;
mod toolchain;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;

/// Builds, audits, tests, benchmarks and bundles selp.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Install what build-ptx, audit and test-c need into .toolchain, from conda-forge.
    Setup,
    /// Compile the kernel crate to the committed PTX, or with rust-cuda to target/ptx-nvvm.
    BuildPtx(build_ptx::Options),
    /// Assemble all PTX, and fail on a branch in an operation, on spills, or on local memory.
    Audit(audit::Options),
    /// Write selp.h, and the listings of the public API in the folder api.
    Api(api::Options),
    /// Compile the example of a user's kernels, and run it where there is a driver.
    Example(example::Options),
    /// Run the tests, with the GPU suite where there is a driver.
    Test(suites::Options),
    /// Test the GPU back end's faults and limits against a stand-in for the driver.
    StandIn(stand_in::Options),
    /// Install libselp, its headers, and files for pkg-config and CMake.
    InstallC(install_c::Options),
    /// Build the C and C++ tests and examples, and run those that this machine can.
    TestC,
    /// Check that the libraries compile for 64-bit Arm Linux.
    CheckArm,
    /// Run the benchmarks with their peers, on the GPU too where there is a driver.
    Bench(suites::Options),
    /// Gather tests, benchmarks and the command line for a GPU machine that has no Rust.
    Bundle(bundle::Options),
}

/// The workspace's folder.
fn root() -> PathBuf {
    // Cargo sets this when it runs us, which stays right if the checkout was moved after the build.
    let manifest = std::env::var_os("CARGO_MANIFEST_DIR");
    let manifest = manifest.map_or_else(|| env!("CARGO_MANIFEST_DIR").into(), PathBuf::from);
    manifest.parent().map_or_else(|| "..".into(), Path::to_path_buf)
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Setup => toolchain::setup(),
        Task::BuildPtx(options) => build_ptx::run(&options),
        Task::Audit(options) => audit::run(&options),
        Task::Api(options) => api::run(&options),
        Task::Example(options) => example::run(&options),
        Task::Test(options) => suites::test(&options),
        Task::StandIn(options) => stand_in::run(&options),
        Task::InstallC(options) => install_c::run(&options),
        Task::TestC => test_c::run(),
        Task::CheckArm => check_arm::run(),
        Task::Bench(options) => suites::bench(&options),
        Task::Bundle(options) => bundle::run(&options),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
