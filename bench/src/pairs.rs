//! Four rules over all pairs of points in a cube, contracted.

use std::time::Instant;

use anyhow::Result;
use selp::pairs::Pairs;
use selp::prelude::*;
use selp::{Bindings, Program};

use crate::harness::{Bench, check, median_ms, time};
use crate::inputs::{Input, reals};

const COUNT: usize = 270_336;
const CPU_COUNT: usize = 20_000;
const MANY: usize = 10_000_000;
const SQUARE: &str = "r2 = (x_i - u_j) ** 2 + (y_i - v_j) ** 2 + (z_i - w_j) ** 2\n";

/// A name, a rule, and its term for a squared distance and a mass. The last is not a sum.
type Rule = (&'static str, &'static str, fn(f64, f64) -> f64);
const RULES: [Rule; 4] = [
    ("Gaussian", "m_j * exp(-50 * r2)", |r2, mass| mass * (-50.0 * r2).exp()),
    ("1/a or 0", "recip_or_zero(r2)", |r2, _| if r2 == 0.0 { 0.0 } else { 1.0 / r2 }),
    ("Lennard-Jones", "s = (1e-4 / r2) ** 3; r2 != 0 && r2 < 0.25 ? s * s - s : 0", |r2, _| {
        if r2 == 0.0 || r2 >= 0.25 { 0.0 } else { (1e-4 / r2).powi(6) - (1e-4 / r2).powi(3) }
    }),
    ("nearest", "r2", |r2, _| r2),
];

pub fn run(bench: &Bench) -> Result<()> {
    if let Some(gpu) = &bench.gpu {
        let (cuda, keops) =
            (bench.peers.cuda("pairs"), bench.peers.python("pairs", &["gpu", &COUNT.to_string()]));
        let mut ratios = [Vec::new(), Vec::new()];
        for rule @ (name, ..) in RULES {
            let [first_ms, ms] = measure(gpu, rule, COUNT, false, 3)?;
            for ((peer, times), ratios) in
                [("CUDA C++", &cuda), ("KeOps", &keops)].into_iter().zip(&mut ratios)
            {
                let peer_ms = times.ms(&format!("{name}: {peer}"));
                bench.against(&format!("{name}, two sets"), ms, peer, peer_ms, None);
                ratios.extend(peer_ms.map(|peer_ms| peer_ms / ms));
            }
            bench.figure(
                &format!("{name}: first result"),
                &time(first_ms),
                Some(("200 ms", first_ms <= 200.0)),
            );
        }
        bench.geometric_mean("two sets against CUDA C++", &ratios[0], 1.25);
        bench.geometric_mean("two sets against KeOps", &ratios[1], 1.25);
        for rule @ (name, ..) in RULES.into_iter().take(3) {
            let (ms, peer_ms) =
                (measure(gpu, rule, COUNT, true, 3)?[1], cuda.ms(&format!("{name}: fast math")));
            bench.against(
                &format!("{name}, one set"),
                ms,
                "CUDA C++ with fast math",
                peer_ms,
                Some(1.0),
            );
        }
        let [ms, _] = measure(gpu, RULES[1], MANY, true, 0)?;
        bench.figure("1/a or 0, one set of 10⁷", &time(ms), Some(("32 s", ms <= 32e3)));
    }
    if let Some(cpu) = &bench.cpu {
        let numba = bench.peers.python(
            "pairs",
            &["cpu", &CPU_COUNT.to_string(), &rayon::current_num_threads().to_string()],
        );
        for rule in RULES {
            bench.against_fastest(
                rule.0,
                measure(cpu, rule, CPU_COUNT, false, 3)?[1],
                &numba,
                Some(1.0),
            );
        }
    }
    Ok(())
}

/// The milliseconds from the rule's text to its first result, and the median of further `runs`.
fn measure(
    device: &Device,
    (name, text, term): Rule,
    count: usize,
    is_one_set: bool,
    runs: usize,
) -> Result<[f64; 2]> {
    let columns = (1..8).map(|seed| reals(device, &[count], seed)).collect::<Result<Vec<_>>>()?;
    let (targets, masses) = (&columns[..3], &columns[6]);
    let sources = if is_one_set { targets } else { &columns[3..6] };
    let inputs = ["x", "y", "z", "u", "v", "w", "m"]
        .into_iter()
        .zip(targets.iter().chain(sources).chain([masses]));
    let bindings = inputs
        .fold(Bindings::new().contract(true), |all, (name, input)| all.input(name, &input.array));

    let (start, is_sum) = (Instant::now(), name != RULES[3].0);
    let rule = Program::parse(&format!("{SQUARE}{text}"))?.bind_pairs(&bindings)?.last().expr();
    let work = || {
        if is_sum {
            Pairs::new(&rule).sum()
        } else {
            Pairs::new(&rule).argmin().map(Array::into_any)
        }
    };
    let found = work()?;
    device.synchronize()?;
    let first_ms = start.elapsed().as_secs_f64() * 1e3;

    let found =
        found.encode(selp::DType::F64, None)?.values.into_typed::<f64>()?.eval()?.download()?;
    check(name, &found, |i, found| {
        let gap =
            |(a, b): (&Input<f32>, &Input<f32>), j: usize| f64::from(a.host[i] - b.host[j]).powi(2);
        let term = |j| {
            term(targets.iter().zip(sources).map(|axis| gap(axis, j)).sum(), masses.host[j].into())
        };
        match is_sum {
            _ if i % (count / 97) != 0 => true,
            true => {
                (found - (0..count).map(term).sum::<f64>()).abs()
                    <= 4e-6 * (0..count).map(|j| term(j).abs()).sum::<f64>()
            }
            false => (0..count).all(|j| term(found as usize) <= term(j) * (1.0 + 1e-6)),
        }
    })?;
    Ok([first_ms, if runs == 0 { first_ms } else { median_ms(device, runs, work)? }])
}
