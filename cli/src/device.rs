//! `--device`.

use std::path::Path;
use std::str::FromStr;

use anyhow::Result;
use clap::builder::TypedValueParser;
use selp::Device;

use crate::arguments::WithWords;
use crate::report;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceChoice {
    Auto,
    Cpu,
    Gpu(usize),
}

impl DeviceChoice {
    pub fn parser() -> impl TypedValueParser<Value = Self> {
        WithWords(Self::from_str, ["auto", "cpu", "gpu"].map(Into::into).into())
    }

    /// Opens the device, and names it on stderr. `auto` takes a GPU only if `repays_gpu`.
    pub fn open(self, repays_gpu: bool) -> Result<Device> {
        let device = match self {
            Self::Gpu(index) => Device::gpu(index)?,
            Self::Auto if repays_gpu => Device::auto()?,
            Self::Auto | Self::Cpu => Device::cpu(),
        };
        if !report::is_quiet() {
            report::line(format_args!("device: {device}"));
        }
        if self == Self::Auto {
            suggest_gpu_build();
        }
        Ok(device)
    }
}

/// Tells a machine with an NVIDIA driver that this build cannot use it.
pub fn suggest_gpu_build() {
    let signs = [
        "/proc/driver/nvidia/version",
        "/dev/nvidiactl",
        "/usr/lib/wsl/lib/libcuda.so",
        r"C:\Windows\System32\nvcuda.dll",
    ];
    if !cfg!(feature = "cuda") && signs.iter().any(|sign| Path::new(sign).exists()) {
        report::note(
            "this machine has an NVIDIA driver, but this build of selp has no GPU back end: \
             get one with `cargo install --path cli --features cuda`",
        );
    }
}

impl FromStr for DeviceChoice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "gpu" => Ok(Self::Gpu(0)),
            other => (other.strip_prefix("gpu:").and_then(|index| index.parse().ok()))
                .map(Self::Gpu)
                .ok_or("use auto, cpu, gpu or gpu:N"),
        }
    }
}
