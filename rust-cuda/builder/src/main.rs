//! `selp-nvvm-builder MANIFEST OUTPUT [CARGO_ARGUMENT]...`: compiles a crate of kernels to PTX.

use std::process::ExitCode;

use cuda_builder::{CudaBuilder, NvvmArch};

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [manifest, output, for_cargo @ ..] = arguments.as_slice() else {
        eprintln!("usage: selp-nvvm-builder MANIFEST OUTPUT [CARGO_ARGUMENT]...");
        return ExitCode::FAILURE;
    };
    // Cargo stays in the current folder, so that its patch and toolchain hold for any crate.
    let builder = CudaBuilder::new(".")
        .build_args(&["--manifest-path", manifest])
        .build_args(for_cargo)
        .arch(NvvmArch::Compute75)
        // Each of these five would let the GPU round differently from the CPU.
        .fma_contraction(false)
        .ftz(false)
        .fast_div(false)
        .fast_sqrt(false)
        .override_libm(false)
        .copy_to(output);
    match builder.build() {
        Ok(_) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("cuda_builder: {error}");
            ExitCode::FAILURE
        }
    }
}
