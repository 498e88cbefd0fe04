//! Formulas from many fields, most of which need more arithmetic than memory can hide.
//!
//! `SELP_FORMULAS` may name another list than `peers/formulas.txt`.

mod formulas;

use std::ops::Range;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use formulas::Case;
use selp::prelude::*;
use selp::{Any, Bindings, Program};

use crate::harness::{Bench, median_ms, time};

const GPU_LEN: usize = 1 << 26;
const CPU_LEN: usize = 1 << 24;
/// As PyTorch's are, calls are queued, so that the time to build each is hidden.
const CALLS: usize = 5;

struct Times {
    ms: f64,
    /// From the program's text to the end of its first run.
    first_ms: f64,
}

pub fn run(bench: &Bench) -> Result<()> {
    let cases = match std::env::var_os("SELP_FORMULAS") {
        Some(path) => Case::parse_all(&std::fs::read_to_string(path)?)?,
        None => Case::parse_all(include_str!("../../peers/formulas.txt"))?,
    };
    let peers = |arguments: &[&str]| {
        let lines = Vec::from_iter(cases.iter().map(Case::line));
        let lines = lines.iter().map(String::as_str);
        bench.peers.python("heavy", &Vec::from_iter(arguments.iter().copied().chain(lines)))
    };

    if let Some(gpu) = &bench.gpu {
        let peers = peers(&["gpu", &GPU_LEN.to_string()]);
        let mut ratios = [Vec::new(), Vec::new()];
        for case in &cases {
            let label = case.label();
            let fastest = peers.fastest(&label);
            let (peer, peer_ms) =
                (fastest.map_or("the peers", |peer| peer.0), fastest.map(|peer| peer.1));
            let [plain, contracted] = measure(gpu, case, GPU_LEN, [false, true])?;
            let least = (case.name != "Mandelbrot").then_some(0.9);
            bench.against(&label, plain.ms, peer, peer_ms, least);
            bench.against(
                &format!("{label}, contracted"),
                contracted.ms,
                peer,
                peer_ms,
                Some(0.95),
            );
            bench.figure(&format!("{label}: first result"), &time(plain.first_ms), None);
            ratios[0].extend(peer_ms.map(|ms| ms / plain.ms));
            ratios[1].extend(peer_ms.map(|ms| ms / contracted.ms));
        }
        bench.geometric_mean("geometric mean", &ratios[0], 1.0);
        bench.geometric_mean("geometric mean, contracted", &ratios[1], 1.05);
        if std::env::var_os("SELP_FORMULAS").is_none() {
            odd_data(bench, gpu, &cases)?;
        }
    }
    if let Some(cpu) = &bench.cpu {
        let threads = rayon::current_num_threads().to_string();
        let (peers, mut ratios) = (peers(&["cpu", &CPU_LEN.to_string(), &threads]), Vec::new());
        for case in &cases {
            let [Times { ms, .. }] = measure(cpu, case, CPU_LEN, [false])?;
            let peer_ms = peers.ms(&format!("{}: Numba", case.label()));
            bench.against(
                &format!("{}, on the CPU", case.label()),
                ms,
                "Numba",
                peer_ms,
                Some(0.85),
            );
            ratios.extend(peer_ms.map(|peer_ms| peer_ms / ms));
        }
        bench.geometric_mean("geometric mean on the CPU", &ratios, 1.8);
    }
    Ok(())
}

/// Zeros and NaN stay on the short path. Huge and subnormal values always need the repair.
fn odd_data(bench: &Bench, gpu: &Device, cases: &[Case]) -> Result<()> {
    for name in ["ratios with zeros", "haversine", "Black-Scholes"] {
        let case = cases.iter().find(|case| case.name == name).context("a formula is missing")?;
        let ms_on =
            |span| measure(gpu, &case.with_span(span), GPU_LEN, [false]).map(|[own]| own.ms);
        let clean = ms_on("1:9")?;
        let beyond = if name == "haversine" { "1e6:1e9" } else { "1e-41:1e-39" };
        for (data, span, least) in [
            ("30% zeros", "1:9:0.3", Some(0.97)),
            ("30% NaN", "1:9:0:0.3", Some(0.97)),
            ("always repaired", beyond, None),
        ] {
            bench.against(
                &format!("{name}, {data}"),
                ms_on(span)?,
                "clean data",
                Some(clean),
                least,
            );
        }
    }
    Ok(())
}

fn formula<'a>(case: &Case, inputs: &'a [(&str, Array<Any>)], contracts: bool) -> Result<Expr<'a>> {
    let bindings = Bindings::new().contract(contracts);
    let bindings = inputs.iter().fold(bindings, |all, (name, input)| all.input(name, input));
    Ok(Program::parse(&case.statements)?.bind(&bindings)?.last().expr())
}

/// Times a case with each choice of contraction.
fn measure<const N: usize>(
    device: &Device,
    case: &Case,
    len: usize,
    choices: [bool; N],
) -> Result<[Times; N]> {
    let values = case.inputs(len)?;
    let upload = |device: &Device, range: Range<usize>| -> Result<Vec<_>> {
        values
            .iter()
            .map(|(name, all)| Ok((*name, case.upload(device, &all[range.clone()])?)))
            .collect()
    };
    let inputs = upload(device, 0..len)?;
    let calls = if device.is_gpu() { CALLS } else { 1 };

    let mut all = choices.map(|_| Times { ms: 0.0, first_ms: 0.0 });
    for (times, contracts) in all.iter_mut().zip(choices) {
        let mut output = device.zeros_of(formula(case, &inputs, contracts)?.dtype(), &[len])?;
        let start = Instant::now();
        let expr = formula(case, &inputs, contracts)?;
        expr.eval_into(&mut output)?;
        device.synchronize()?;
        times.first_ms = start.elapsed().as_secs_f64() * 1e3;
        let work = || (0..calls).try_for_each(|_| expr.eval_into(&mut output));
        times.ms = median_ms(device, 7, work)? / calls as f64;

        // Alone, an element runs the full bodies, and no vector loop.
        for index in (0..len).step_by(len / 64 + 1) {
            let alone = upload(&Device::cpu(), index..index + 1)?;
            let expected = formula(case, &alone, contracts)?.eval()?;
            let [found, expected] =
                [output.get(&[index])?, expected.get(&[0])?].map(|value| value.to_string());
            ensure!(
                found == expected,
                "{}: element {index} is {found}, not {expected}",
                case.label()
            );
        }
    }
    Ok(all)
}
