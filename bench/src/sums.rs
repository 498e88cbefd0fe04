//! Fused sums, statistics and quantiles.

use anyhow::{Result, ensure};
use rand::Rng;
use rayon::prelude::*;
use selp::prelude::*;
use selp::reduce::{QuantileMethod, Ranked, Summable};
use selp::{Element, Kind, Real};

use crate::harness::{Bench, GIB, median_ms, random};

const RUNS: usize = 51;
const CPU_RUNS: usize = 5;
const PROBABILITIES: [f64; 3] = [0.02, 0.25, 0.98];
const MOST_SCRATCH: u64 = 64 << 20;

/// From -1 to 1, with one zero in a hundred.
fn input<T: Element>(len: usize, convert: impl Fn(f64) -> T + Sync) -> Vec<T> {
    random(len, 1, |random| {
        let x: f64 = random.random_range(-1.0..1.0);
        convert(if x.abs() < 0.01 { 0.0 } else { x })
    })
}

/// Finite values of any bits, and then their negations, so that the sum is exactly 0.
fn whole_range<T: Real>(len: usize, draw: impl Fn(u64) -> T + Sync) -> Vec<T> {
    let finite = |x: T| if selp::scalar::isfinite(x) { x } else { T::ZERO };
    let mut values = random(len / 2, 2, |random| finite(draw(random.random())));
    values.par_extend(values.clone().into_par_iter().map(|x| -x));
    values
}

pub fn run(bench: &Bench) -> Result<()> {
    if let Some(gpu) = &bench.gpu {
        on_gpu(bench, gpu)?;
    }
    if let Some(cpu) = &bench.cpu {
        let (numpy, host) = (bench.peers.python("sums", &[]), input(1 << 26, |x| x as f32));
        for (work, ms, peer) in [
            ("sum", time_sum(cpu, &host)?, "NumPy's `divide` and `sum`"),
            ("statistics", time_stats(cpu, &host)?, "NumPy's `argmin`, `argmax`, `sum` and `std`"),
            ("quantiles", time_quantiles(cpu, &host, &PROBABILITIES)?.0, "`numpy.quantile`"),
        ] {
            bench.against(&format!("{work} on the CPU, 2²⁶ f32"), ms, peer, numpy.ms(work), None);
        }
    }
    Ok(())
}

fn on_gpu(bench: &Bench, gpu: &Device) -> Result<()> {
    let (cub, host) = (bench.peers.cuda("sums"), input(GIB / 4, |x| x as f32));
    let (work, ms) = ("`x.recip_or_zero().sum()`, 2²⁸ f32", time_sum(gpu, &host)?);
    bench.against(work, ms, "`cub::DeviceReduce::TransformReduce`", cub.ms("sum"), Some(0.98));
    bench.against(
        work,
        ms,
        "the same, with its result on the host",
        cub.ms("sum, on the host"),
        None,
    );
    bench.against_ceiling(work, ms, GIB, "read", None);

    let doubles = input(GIB / 8, |x| x);
    let (far_singles, far_doubles) = (
        whole_range(GIB / 4, |bits| f32::from_bits(bits as u32)),
        whole_range(GIB / 8, f64::from_bits),
    );
    for (work, ms, has_target) in [
        ("2²⁸ f32", time_exact_sum(gpu, &host, Some(plain_sum(&host, f64::from)))?, true),
        ("2²⁷ f64", time_exact_sum(gpu, &doubles, Some(plain_sum(&doubles, |x| x)))?, false),
        ("2²⁸ f32 of the whole range", time_exact_sum(gpu, &far_singles, None)?, false),
        ("2²⁷ f64 of the whole range", time_exact_sum(gpu, &far_doubles, None)?, false),
    ] {
        for (peer, name, target) in [
            ("`cub::DeviceReduce::Sum`", "plain", 0.93),
            ("its `gpu_to_gpu` form", "gpu_to_gpu", 1.0),
        ] {
            let peer_ms = cub.ms(&format!("{name}, {work}"));
            bench.against(
                &format!("the exact sum, {work}"),
                ms,
                peer,
                peer_ms,
                has_target.then_some(target),
            );
        }
    }
    let bytes = input(GIB, |x| (x.abs() * 255.0) as u8);
    let x = gpu.upload(&bytes)?;
    ensure!(x.sum()? == bytes.par_iter().map(|&x| u64::from(x)).sum(), "the sum of bytes is wrong");
    bench.against_ceiling("the sum, 2³⁰ u8", median_ms(gpu, RUNS, || x.sum())?, GIB, "read", None);

    for (work, ms, target) in [
        ("2²⁸ f32", time_stats(gpu, &host)?, Some(0.85)),
        ("2²⁷ f64", time_stats(gpu, &doubles)?, Some(0.75)),
        ("2²⁸ f32 of the whole range", time_cancelling_stats(gpu, &far_singles)?, None),
        ("2²⁷ f64 of the whole range", time_cancelling_stats(gpu, &far_doubles)?, None),
        ("2²⁸ i32", time_stats(gpu, &input(GIB / 4, |x| (x * 2e9) as i32))?, Some(0.9)),
        ("2²⁹ u16", time_stats(gpu, &input(GIB / 2, |x| (x.abs() * 65e3) as u16))?, Some(0.9)),
        ("2³⁰ u8", time_stats(gpu, &bytes)?, Some(0.9)),
    ] {
        bench.against_ceiling(&format!("all the statistics, {work}"), ms, GIB, "read", target);
    }

    let percentiles: Vec<f64> = (1..100).map(|nth| f64::from(nth) / 100.0).collect();
    for (work, probabilities, target) in
        [("3 quantiles", &PROBABILITIES[..], Some(3.0)), ("99 quantiles", &percentiles, None)]
    {
        let (ms, scratch) = time_quantiles(gpu, &host, probabilities)?;
        let sized = format!("{work}, 2²⁸ f32");
        bench.against(&sized, ms, "`cub::DeviceRadixSort`", cub.ms("sort"), target);
        bench.against_ceiling(&sized, ms, GIB, "read", None);
        let verdict = target.map(|_| ("under 64 MiB", scratch < MOST_SCRATCH));
        bench.figure(&format!("scratch for {work}"), &format!("{} KiB", scratch >> 10), verdict);
    }
    Ok(())
}

fn runs(device: &Device) -> usize {
    if device.is_gpu() { RUNS } else { CPU_RUNS }
}

/// Summed in chunks, which keeps the error near 10⁻¹⁴ of the terms' size.
fn plain_sum<T: Copy + Sync>(values: &[T], term: impl Fn(T) -> f64 + Sync) -> f64 {
    values.par_chunks(1 << 14).map(|chunk| chunk.iter().map(|&x| term(x)).sum::<f64>()).sum()
}

fn ensure_close(what: &str, found: f64, expected: f64, scale: f64) -> Result<()> {
    ensure!((found - expected).abs() <= 1e-12 * scale, "{what} is {found}, not {expected}");
    Ok(())
}

fn time_sum(device: &Device, host: &[f32]) -> Result<f64> {
    let x = device.upload(host)?;
    let expected = plain_sum(host, |x| if x == 0.0 { 0.0 } else { f64::from(1.0 / x) });
    ensure_close("the sum", x.recip_or_zero().sum()?, expected, host.len() as f64)?;
    median_ms(device, runs(device), || x.recip_or_zero().sum())
}

/// Without a sum that it is `near`, the values cancel.
fn time_exact_sum<T: Element + Summable<Sum = f64>>(
    device: &Device,
    host: &[T],
    near: Option<f64>,
) -> Result<f64> {
    let x = device.upload(host)?;
    ensure_close(
        "the sum",
        x.sum()?,
        near.unwrap_or(0.0),
        near.map_or(0.0, |_| host.len() as f64),
    )?;
    median_ms(device, runs(device), || x.sum())
}

fn time_cancelling_stats<T: Element + Ranked>(device: &Device, host: &[T]) -> Result<f64> {
    let (x, on_cpu) = (device.upload(host)?, Device::cpu().upload(host)?.stats()?);
    let stats = x.stats()?;
    ensure!(
        stats.mean() == Some(0.0) && stats.std() == on_cpu.std(),
        "{stats:?} is not {on_cpu:?}"
    );
    median_ms(device, runs(device), || x.stats())
}

fn time_stats<T>(device: &Device, host: &[T]) -> Result<f64>
where
    T: Element + Ranked + Kind<Value = T> + PartialOrd + Into<f64>,
{
    let (x, len) = (device.upload(host)?, host.len() as f64);
    let stats = x.stats()?;
    let mean = plain_sum(host, Into::into) / len;
    let std = (plain_sum(host, |x| (x.into() - mean).powi(2)) / len).sqrt();
    ensure_close("the mean", stats.mean().unwrap_or(f64::NAN), mean, std)?;
    ensure_close("the deviation", stats.std().unwrap_or(f64::NAN), std, std)?;
    let is_inside = |&x| stats.min() <= Some(x) && Some(x) <= stats.max();
    let first = |end| host.par_iter().position_first(|&x| Some(x) == end);
    let places = [stats.argmin(), stats.argmax()];
    ensure!(
        host.par_iter().all(is_inside) && places == [stats.min(), stats.max()].map(first),
        "the extremes are wrong: {stats:?}"
    );
    median_ms(device, runs(device), || x.stats())
}

/// Also gives the bytes that one search allocates on the device.
fn time_quantiles(device: &Device, host: &[f32], probabilities: &[f64]) -> Result<(f64, u64)> {
    let x = device.upload(host)?;
    let search = || x.quantiles(probabilities, QuantileMethod::Linear);
    let before = device.activity().bytes_allocated;
    let found = search()?;
    let scratch = device.activity().bytes_allocated - before;

    // A quantile must have the right number of values on each side. Three of them are checked.
    for (probability, found) in probabilities.iter().zip(found).step_by(probabilities.len() / 3) {
        let place = (host.len() - 1) as f64 * probability;
        let count = |holds: fn(&f64, &f64) -> bool| {
            host.par_iter().filter(|&&x| holds(&x.into(), &found)).count() as f64
        };
        ensure!(
            count(f64::lt) <= place.ceil() && place.floor() < count(f64::le),
            "the quantile {probability} is not {found}"
        );
    }
    Ok((median_ms(device, runs(device), search)?, scratch))
}
