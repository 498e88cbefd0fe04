//! The `selp` command.

mod arguments;
mod commands;
mod device;
mod formats;
mod limits;
mod pictures;
mod report;
mod sidecars;
mod source;
mod staging;
mod writers;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use crate::commands::CommandLine;

fn run(line: CommandLine) -> Result<()> {
    #[cfg(unix)]
    staging::clean_up_on_signals()?;
    line.run()
}

fn main() -> ExitCode {
    let Err(error) = run(CommandLine::parse()) else { return ExitCode::SUCCESS };
    if error.is::<report::StdoutClosed>() {
        return ExitCode::SUCCESS;
    }
    report::line(format_args!("error: {error:#}"));
    ExitCode::FAILURE
}
