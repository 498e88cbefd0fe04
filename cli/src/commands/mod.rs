//! The commands, a file each.

mod completions;
mod demo;
mod devices;
mod eval;
mod hist;
#[cfg(test)]
mod listing;
mod nbody;
mod pairs;
mod stats;
mod text;

use anyhow::Result;

use crate::device::DeviceChoice;
use crate::source::PIECE_BYTES_VARIABLE;

/// The environment variables, which clap does not know of.
const VARIABLES: [(&str, &str); 2] = [
    ("RAYON_NUM_THREADS", "How many threads compute, decode and encode [default: one a core]"),
    (PIECE_BYTES_VARIABLE, "The size of the pieces that files are worked in [default: 64 MiB]"),
];

fn epilogue() -> String {
    let variables = VARIABLES.map(|(name, meaning)| format!("  {name:17}  {meaning}\n"));
    format!("Environment:\n{}\nTry `selp demo`, or `selp help eval`.", variables.concat())
}

/// Array formulas with conditions in them, run as one branchless kernel on the GPU or the CPU.
#[derive(clap::Parser)]
#[command(name = "selp", version, after_help = epilogue())]
pub struct CommandLine {
    #[command(subcommand)]
    command: Command,

    /// Where to compute; `auto` takes the CPU for a job too small to repay starting the GPU
    #[arg(long, global = true, default_value = "auto", value_name = "auto|cpu|gpu[:N]")]
    #[arg(value_parser = DeviceChoice::parser(), hide_possible_values = true, display_order = 100)]
    device: DeviceChoice,
    /// Print no notes, device or progress; warnings and errors remain
    #[arg(short, long, global = true, display_order = 101)]
    quiet: bool,
}

#[derive(clap::Subcommand)]
#[allow(clippy::large_enum_variant, reason = "there is one, once")]
enum Command {
    Eval(eval::Arguments),
    Hist(hist::Arguments),
    Stats(stats::Arguments),
    Text(text::Arguments),
    Pairs(pairs::Arguments),
    Nbody(nbody::Arguments),
    Demo(demo::Arguments),
    Devices(devices::Arguments),
    Completions(completions::Arguments),
}

impl CommandLine {
    pub fn run(self) -> Result<()> {
        let Self { command, device, quiet } = self;
        crate::report::set_quiet(quiet);
        match command {
            Command::Eval(arguments) => eval::run(arguments, device),
            Command::Hist(arguments) => hist::run(arguments, device),
            Command::Stats(arguments) => stats::run(arguments, device),
            Command::Text(arguments) => text::run(arguments, device),
            Command::Pairs(arguments) => pairs::run(arguments, device),
            Command::Nbody(arguments) => nbody::run(arguments, device),
            Command::Demo(arguments) => demo::run(arguments, device),
            Command::Devices(_) => devices::run(device),
            Command::Completions(arguments) => completions::run(arguments),
        }
    }
}
