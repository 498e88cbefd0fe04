//! Times selp beside its peers, and prints the figures as Markdown.

mod algorithms;
mod arrays;
mod formula;
mod harness;
mod heavy;
mod histogram;
mod inputs;
mod math;
mod nbody;
mod pairs;
mod peers;
mod reducers;
mod stream;
mod sums;
mod text;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use harness::Bench;
use selp::Device;

type Suite = fn(&Bench) -> Result<()>;

const SUITES: &[(&str, Suite)] = &[
    ("formula", formula::run),
    ("arrays", arrays::run),
    ("heavy", heavy::run),
    ("histogram", histogram::run),
    ("math", math::run),
    ("sums", sums::run),
    ("reducers", reducers::run),
    ("algorithms", algorithms::run),
    ("pairs", pairs::run),
    ("nbody", nbody::run),
    ("text", text::run),
    ("stream", stream::run),
];

/// Times selp beside its peers. Every result that is timed is also checked.
#[derive(Parser)]
struct Options {
    /// The suites to run. Without any, all run.
    #[arg(value_parser = SUITES.iter().map(|suite| suite.0).collect::<Vec<_>>())]
    suites: Vec<String>,
    /// Time only this back end.
    #[arg(long, value_parser = ["cpu", "gpu"])]
    device: Option<String>,
    /// Leave out the peers that are written in this language.
    #[arg(long, value_parser = ["cuda", "python"])]
    without: Vec<String>,
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    // A kernel that an earlier run left in the driver's cache would not count as new.
    // SAFETY: there is no other thread yet.
    unsafe { std::env::set_var("CUDA_CACHE_DISABLE", "1") };

    let wanted = options.device.as_deref();
    let uses_gpu = wanted.map_or(cfg!(feature = "cuda"), |device| device == "gpu");
    let is_chosen =
        |name: &str| options.suites.is_empty() || options.suites.iter().any(|suite| suite == name);
    let suites: Vec<_> = SUITES.iter().filter(|suite| is_chosen(suite.0)).collect();

    let peers = peers::Peers::new(&options.without);
    if uses_gpu {
        peers.compile(suites.iter().map(|suite| suite.0).chain(["ceilings"]));
    }
    let gpu = uses_gpu.then(|| Device::gpu(0)).transpose()?;
    let bench = Bench::new(gpu, (wanted != Some("gpu")).then(Device::cpu), peers);

    let mut outcome = ExitCode::SUCCESS;
    for (name, suite) in suites {
        bench.heading(name);
        if let Err(error) = suite(&bench) {
            eprintln!("error: the suite `{name}` failed: {error:#}");
            outcome = ExitCode::FAILURE;
        }
    }
    Ok(outcome)
}
