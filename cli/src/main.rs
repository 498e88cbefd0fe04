//! The `selp` command.

mod arguments;
mod commands;
mod device;
mod formats;
mod limits;
mod pictures;
mod report;
mod source;
mod staging;

use std::io::ErrorKind;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use crate::commands::Command;
use crate::device::DeviceChoice;

/// Array formulas with conditions in them, run as one branchless kernel on the GPU or the CPU.
#[derive(Parser)]
#[command(name = "selp", version, after_help = "Try `selp demo`, or `selp help eval`.")]
struct Arguments {
    #[command(subcommand)]
    command: Command,

    /// Where to compute; `auto` takes the CPU for a job too small to repay starting the GPU
    #[arg(long, global = true, default_value = "auto", value_name = "auto|cpu|gpu[:N]")]
    #[arg(display_order = 100)]
    device: DeviceChoice,
}

fn run(arguments: Arguments) -> Result<()> {
    #[cfg(unix)]
    staging::clean_up_on_signals()?;
    arguments.command.run(arguments.device)
}

fn main() -> ExitCode {
    let Err(error) = run(Arguments::parse()) else { return ExitCode::SUCCESS };
    let cause = error.root_cause().downcast_ref::<std::io::Error>();
    // Whoever was reading, such as `head`, has all that it wants.
    if cause.is_some_and(|cause| cause.kind() == ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    report::line(format_args!("error: {error:#}"));
    ExitCode::FAILURE
}
