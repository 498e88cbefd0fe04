//! `selp-nvvm-builder CRATE OUTPUT [CARGO_ARGUMENT]...`: compiles a crate of kernels to PTX.

use std::process::ExitCode;

use cuda_builder::{CudaBuilder, NvvmArch};

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [kernels, output, for_cargo @ ..] = arguments.as_slice() else {
        eprintln!("usage: selp-nvvm-builder CRATE OUTPUT [CARGO_ARGUMENT]...");
        return ExitCode::FAILURE;
    };
    // Each of the five switches would let the GPU round differently from the CPU.
    let builder = CudaBuilder::new(kernels)
        .arch(NvvmArch::Compute75)
        .fma_contraction(false)
        .ftz(false)
        .fast_div(false)
        .fast_sqrt(false)
        .override_libm(false)
        .build_args(for_cargo)
        .copy_to(output);
    match builder.build() {
        Ok(_) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("cuda_builder: {error}");
            ExitCode::FAILURE
        }
    }
}
