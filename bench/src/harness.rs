//! Making inputs, timing work, and reporting it against a target.

use std::cell::OnceCell;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use rand::SeedableRng;
use rand::rngs::SmallRng;
use rayon::prelude::*;
use selp::Device;

use crate::peers::{Peers, Timings};

pub const GIB: usize = 1 << 30;

/// `SELP_SHARED`, or the folder `shared` beside the checkout: real rasters and programs.
pub fn shared() -> PathBuf {
    let beside = concat!(env!("CARGO_MANIFEST_DIR"), "/../../shared");
    std::env::var_os("SELP_SHARED").unwrap_or_else(|| beside.into()).into()
}

/// The devices to time, and the peers to time beside them.
pub struct Bench {
    pub gpu: Option<Device>,
    pub cpu: Option<Device>,
    pub peers: Peers,
    ceilings: OnceCell<Timings>,
}

impl Bench {
    pub fn new(gpu: Option<Device>, cpu: Option<Device>, peers: Peers) -> Self {
        Self { gpu, cpu, peers, ceilings: OnceCell::new() }
    }

    pub fn heading(&self, suite: &str) {
        let devices: Vec<_> = self.gpu.iter().chain(&self.cpu).map(Device::to_string).collect();
        println!("\n## {suite}, on {}\n", devices.join(" and "));
        println!("| work | selp | peer | ratio | target |\n|---|---|---|---|---|");
    }

    /// A row for work that took `ms`, and a peer that took `peer_ms`. `target` is the least ratio.
    pub fn against(
        &self,
        work: &str,
        ms: f64,
        peer: &str,
        peer_ms: Option<f64>,
        target: Option<f64>,
    ) {
        let Some(peer_ms) = peer_ms else {
            return println!("| {work} | {} | {peer}: not run | | |", time(ms));
        };
        let ratio = peer_ms / ms;
        let verdict =
            target.map_or(String::new(), |least| verdict(format!("{least}×"), ratio >= least));
        println!("| {work} | {} | {peer} {} | {ratio:.3}× | {verdict} |", time(ms), time(peer_ms));
    }

    /// A row for work that took `ms`, and had to move at least `amount` bytes, as a share of a ceiling of
    /// `peers/ceilings.cu`. That of `rsqrt` counts roots. `target` is the least share.
    pub fn against_ceiling(
        &self,
        work: &str,
        ms: f64,
        amount: usize,
        ceiling: &str,
        target: Option<f64>,
    ) {
        let rate = amount as f64 / ms / 1e6;
        let unit = if ceiling == "rsqrt" { "G roots/s" } else { "GB/s" };
        let ours = format!("{}, {rate:.0} {unit}", time(ms));
        // The peer gives the time for an amount of 2³⁰.
        let Some(peer_ms) = self.ceilings.get_or_init(|| self.peers.cuda("ceilings")).ms(ceiling)
        else {
            return println!("| {work} | {ours} | {ceiling} ceiling: not run | | |");
        };
        let most = GIB as f64 / peer_ms / 1e6;
        let verdict = target.map_or(String::new(), |least| {
            verdict(format!("{:.0}%", 100.0 * least), rate >= least * most)
        });
        println!(
            "| {work} | {ours} | {ceiling} ceiling {most:.0} {unit} | {:.1}% | {verdict} |",
            100.0 * rate / most
        );
    }

    /// A row for the geometric mean of these ratios, if there are any.
    pub fn geometric_mean(&self, work: &str, ratios: &[f64], least: f64) {
        if !ratios.is_empty() {
            let mean = ratios.iter().product::<f64>().powf(1.0 / ratios.len() as f64);
            self.figure(work, &format!("{mean:.3}×"), Some((&format!("{least}×"), mean >= least)));
        }
    }

    /// A row against the fastest of the peers that report `WORK: PEER`. It gives the ratio.
    pub fn against_fastest(
        &self,
        work: &str,
        ms: f64,
        peers: &Timings,
        target: Option<f64>,
    ) -> Option<f64> {
        let fastest = peers.fastest(work);
        self.against(
            work,
            ms,
            fastest.map_or("the peers", |own| own.0),
            fastest.map(|own| own.1),
            target,
        );
        fastest.map(|(_, peer_ms)| peer_ms / ms)
    }

    /// A row for a figure that has no peer. `target` is its text, and whether it was met.
    pub fn figure(&self, work: &str, figure: &str, target: Option<(&str, bool)>) {
        let verdict =
            target.map_or(String::new(), |(target, is_met)| verdict(target.into(), is_met));
        println!("| {work} | {figure} | | | {verdict} |");
    }
}

fn verdict(target: String, is_met: bool) -> String {
    target + if is_met { ": met" } else { ": **missed**" }
}

/// Milliseconds, to about four digits.
pub fn time(ms: f64) -> String {
    match ms {
        ..0.1 => format!("{:.1} µs", ms * 1e3),
        ..10.0 => format!("{ms:.3} ms"),
        ..10_000.0 => format!("{ms:.1} ms"),
        _ => format!("{:.2} s", ms / 1e3),
    }
}

pub fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// The median milliseconds of `runs` calls by the device's clock, after two to warm up.
/// The peers are timed in the same way.
pub fn median_ms<R>(
    device: &Device,
    runs: usize,
    mut work: impl FnMut() -> selp::Result<R>,
) -> Result<f64> {
    let mut times = Vec::new();
    for _ in 0..runs + 2 {
        let (result, time) = device.time(&mut work)?;
        result?;
        times.push(time.as_secs_f64() * 1e3);
    }
    Ok(median(times.split_off(2)))
}

/// `len` values that depend only on `seed`.
pub fn random<T: Copy + Default + Send>(
    len: usize,
    seed: u64,
    draw: impl Fn(&mut SmallRng) -> T + Sync,
) -> Vec<T> {
    let mut values = vec![T::default(); len];
    values.par_chunks_mut(1 << 16).enumerate().for_each(|(nth, chunk)| {
        let mut random = SmallRng::seed_from_u64(seed << 32 | nth as u64);
        chunk.fill_with(|| draw(&mut random));
    });
    values
}

/// Fails unless every element of `found` is right, by `is_right(index, element)`.
pub fn check<T: Copy + Sync + std::fmt::Debug>(
    work: &str,
    found: &[T],
    is_right: impl Fn(usize, T) -> bool + Sync,
) -> Result<()> {
    ensure!(!found.is_empty(), "{work}: there is no result");
    match found.par_iter().enumerate().find_any(|&(index, &element)| !is_right(index, element)) {
        Some((index, element)) => anyhow::bail!("{work}: element {index} is wrong: {element:?}"),
        None => Ok(()),
    }
}
