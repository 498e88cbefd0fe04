//! The commands, a file each.

mod demo;
mod devices;
mod eval;
mod hist;
mod nbody;
mod stats;
mod text;

use anyhow::Result;

use crate::device::DeviceChoice;

#[derive(clap::Subcommand)]
#[allow(clippy::large_enum_variant, reason = "there is one, once")]
pub enum Command {
    Eval(eval::Arguments),
    Hist(hist::Arguments),
    Text(text::Arguments),
    Stats(stats::Arguments),
    Nbody(nbody::Arguments),
    Demo(demo::Arguments),
    Devices(devices::Arguments),
}

impl Command {
    pub fn run(self, device: DeviceChoice) -> Result<()> {
        match self {
            Self::Eval(arguments) => eval::run(arguments, device),
            Self::Hist(arguments) => hist::run(arguments, device),
            Self::Text(arguments) => text::run(arguments, device),
            Self::Stats(arguments) => stats::run(arguments, device),
            Self::Nbody(arguments) => nbody::run(arguments, device),
            Self::Demo(arguments) => demo::run(arguments, device),
            Self::Devices(_) => devices::run(device),
        }
    }
}
