//! `selp completions`.

use anyhow::Result;
use clap::{Arg, Command, CommandFactory};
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
    let mut command = without_colons(CommandLine::command());
    // The generator panics where it cannot write, so it is not given stdout.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut command, "selp", &mut script);
    report::print(|stdout| stdout.write_all(&script))
}

/// The generator does not escape a colon in a value's name, and zsh runs what follows as a command.
fn without_colons(command: Command) -> Command {
    let rename = |flag: Arg| match flag.get_value_names() {
        Some([name]) if name.contains(':') => flag.value_name("VALUE"),
        _ => flag,
    };
    command.mut_args(rename).mut_subcommands(without_colons)
}
