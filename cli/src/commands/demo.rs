//! `selp demo`: one rule on a made-up scene, checked and timed.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use selp::prelude::*;
use selp::{Bindings, Program};

use crate::device::DeviceChoice;
use crate::report;

const RULE: &str = "enb = ndvi < 0 || lai > 2.99 ? 0.98 : 0.97 + 0.0033 * lai";
const RUNS: usize = 9;

/// Run a rule on a made-up scene, check it against a plain loop, and print the speed
#[derive(clap::Args)]
#[command(after_help = "Example:\n  selp demo --device cpu")]
pub struct Arguments {
    /// The scene's width and height, in pixels
    #[arg(long, value_name = "N", default_value_t = 4096)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=16384))]
    side: u16,
}

/// Rolling vegetation with lakes in it, so that every arm of the rule is taken.
fn scene(side: usize) -> (Vec<f32>, Vec<f32>) {
    let wave: Vec<f32> = (0..side).map(|at| (at as f32 * 0.05).sin()).collect();
    let ndvi: Vec<f32> =
        wave.iter().flat_map(|y| wave.iter().map(move |x| 0.35 + 0.55 * x * y)).collect();
    let lai = ndvi.iter().map(|ndvi| 5.0 * ndvi * ndvi).collect();
    (ndvi, lai)
}

fn plain_loop(ndvi: &[f32], lai: &[f32]) -> Vec<f32> {
    let rule = |(&ndvi, &lai): (&f32, &f32)| {
        if ndvi < 0.0 || lai > 2.99 { 0.98 } else { 0.97 + 0.0033 * lai }
    };
    ndvi.iter().zip(lai).map(rule).collect()
}

pub fn run(arguments: Arguments, choice: DeviceChoice) -> Result<()> {
    let (side, device) = (usize::from(arguments.side), choice.open(true)?);
    let (ndvi, lai) = scene(side);
    let inputs = (device.upload(&ndvi)?, device.upload(&lai)?);
    let mut output = device.zeros::<f32>(&[ndvi.len()])?;

    let start = Instant::now();
    let bindings = Bindings::new().input("ndvi", &inputs.0).input("lai", &inputs.1);
    let enb = Program::parse(RULE)?.bind(&bindings)?.last().expr().into_typed::<f32>()?;
    enb.eval_into(&mut output)?;
    device.synchronize()?;
    let first = start.elapsed();

    let mut times = Vec::new();
    for _ in 0..RUNS {
        let (outcome, time) = device.time(|| enb.eval_into(&mut output))?;
        times.push(outcome.map(|()| time)?);
    }
    times.sort();
    let median = times[RUNS / 2].max(Duration::from_nanos(1)).as_secs_f64();

    let (ours, expected) = (output.download()?, plain_loop(&ndvi, &lai));
    let wrong = ours.iter().zip(&expected).filter(|(a, b)| a.to_bits() != b.to_bits()).count();
    ensure!(wrong == 0, "{wrong} of {} pixels differ from a plain loop's", ours.len());
    let bytes = (3 * size_of_val(&ours[..])) as f64;
    let text = format!(
        "rule    {RULE}\n\
         scene   {side} × {side} pixels of f32\n\
         device  {device}\n\
         check   all {} pixels match a plain loop, bit for bit\n\
         first   {:.1} ms, from the text to a result\n\
         speed   {:.3} ms a run, {:.1} GB/s (the median of {RUNS})",
        ours.len(),
        first.as_secs_f64() * 1e3,
        median * 1e3,
        bytes / median / 1e9,
    );
    report::print(|stdout| writeln!(stdout, "{text}"))
}
