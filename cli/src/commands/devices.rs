//! `selp devices`.

use anyhow::Result;
use selp::Device;

use crate::device::{DeviceChoice, suggest_gpu_build};
use crate::report;

/// List the devices that --device can name
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  selp devices\n  selp devices --device gpu:1   # fails unless it opens"
)]
pub struct Arguments {}

pub fn run(choice: DeviceChoice) -> Result<()> {
    report::print(|stdout| writeln!(stdout, "{}", Device::cpu()))?;
    let gpus = Device::gpu_names()?;
    for (index, name) in gpus.iter().enumerate() {
        report::print(|stdout| writeln!(stdout, "gpu:{index} ({name})"))?;
    }
    if let DeviceChoice::Gpu(index) = choice {
        Device::gpu(index)?;
    }
    if !cfg!(feature = "cuda") {
        report::note("this build runs on the CPU only: GPUs need `--features cuda`");
    } else if gpus.is_empty()
        && let Err(why) = Device::gpu(0)
    {
        report::note(why);
    }
    suggest_gpu_build();
    Ok(())
}
