//! `selp completions`.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use super::CommandLine;
use crate::report;

/// Print a script that lets a shell complete selp's commands and flags
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  source <(selp completions bash)
  selp completions fish > ~/.config/fish/completions/selp.fish")]
pub struct Arguments {
    /// The shell to write it for
    shell: Shell,
}

pub fn run(arguments: Arguments) -> Result<()> {
    // The generator panics where it cannot write, so it is not given stdout.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut CommandLine::command(), "selp", &mut script);
    report::print(|stdout| stdout.write_all(&script))
}
