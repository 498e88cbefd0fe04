//! All-pairs gravity: the potential and the acceleration, of one set of bodies and between two.

use anyhow::{Result, ensure};
use rand::Rng;
use rayon::prelude::*;
use selp::nbody::Gravity;
use selp::scalar::cast;
use selp::{Array, Device, Real};

use crate::harness::{Bench, median_ms, random, time};

/// The counts of `peers/nbody.cu`, whose kernels take whole tiles and fill an H100 evenly.
const BODIES: usize = 132 * 8 * 1024;
const FEWER_BODIES: usize = 132 * 2 * 1024;
const LONG_BODIES: usize = 10_000_000;
const SOFTENED: &str = "CUDA tile kernel, softened";

#[derive(Clone, Copy, PartialEq)]
enum Quantity {
    Potential,
    Acceleration,
}

#[derive(Clone, Copy, PartialEq)]
enum Sets {
    One,
    /// The same bodies again as targets, so that no distance serves twice.
    Two,
}

pub fn run(bench: &Bench) -> Result<()> {
    if let Some(gpu) = &bench.gpu {
        against_peers(bench, gpu)?;
        for count in [1_000, 10_000, 100_000] {
            let ms = Cloud::<f32>::new(gpu, count)?.time(Quantity::Acceleration, Sets::One, 15)?;
            bench.figure(&format!("acceleration, {count} f32 bodies"), &rate(count, ms), None);
        }
        if std::env::var_os("SELP_BENCH_LONG").is_some_and(|value| value == "1") {
            ten_million(bench, gpu)?;
        }
    }
    if let Some(cpu) = &bench.cpu {
        let cloud = Cloud::<f32>::new(cpu, 30_000)?;
        for (name, quantity) in
            [("potential", Quantity::Potential), ("acceleration", Quantity::Acceleration)]
        {
            let ms = cloud.time(quantity, Sets::One, 3)?;
            bench.figure(&format!("{name} on the CPU, 30000 f32 bodies"), &rate(30_000, ms), None);
        }
    }
    Ok(())
}

fn against_peers(bench: &Bench, gpu: &Device) -> Result<()> {
    let cuda = bench.peers.cuda("nbody");
    let (many, single, double) = (
        Cloud::<f32>::new(gpu, BODIES)?,
        Cloud::<f32>::new(gpu, FEWER_BODIES)?,
        Cloud::<f64>::new(gpu, FEWER_BODIES)?,
    );
    for (sets, name) in [(Sets::One, "one set"), (Sets::Two, "two sets")] {
        let work = format!("potential, {BODIES} f32 bodies, {name}");
        let ms = many.time(Quantity::Potential, sets, 3)?;
        bench.figure(&work, &rate(BODIES, ms), None);
        bench.against(
            &work,
            ms,
            "CUDA tile kernel with an `if`",
            cuda.ms("potential f32, if"),
            Some(1.4),
        );
        bench.against(&work, ms, SOFTENED, cuda.ms("potential f32"), Some(1.15));
        bench.against(
            &work,
            ms,
            "CUDA, tuned as selp is",
            cuda.ms(&format!("tuned, {name}")),
            None,
        );
        let distances = BODIES * BODIES / if sets == Sets::One { 2 } else { 1 };
        bench.against_ceiling(&work, ms, distances, "rsqrt", None);
        for (peer, ms, target) in [
            ("acceleration f32", single.time(Quantity::Acceleration, sets, 3)?, Some(1.0)),
            ("acceleration f64", double.time(Quantity::Acceleration, sets, 3)?, Some(1.0)),
            ("potential f64", double.time(Quantity::Potential, sets, 3)?, None),
        ] {
            let work = format!("{peer}, {FEWER_BODIES} bodies, {name}");
            bench.against(&work, ms, SOFTENED, cuda.ms(peer), target);
        }
    }
    Ok(())
}

fn ten_million(bench: &Bench, gpu: &Device) -> Result<()> {
    let cloud = Cloud::<f32>::new(gpu, LONG_BODIES)?;
    let before = gpu.activity();
    let (potential, elapsed) = gpu.time(|| cloud.gravity(Sets::One).potential())?;
    let (ms, after) = (elapsed.as_secs_f64() * 1e3, gpu.activity());
    let error = cloud.worst_error(Quantity::Potential, &potential?, 1000)?;

    let work = "potential, 10⁷ f32 bodies";
    bench.figure(work, &rate(LONG_BODIES, ms), Some(("36 s", ms <= 36e3)));
    bench.figure(
        work,
        &format!("worst error of 1,000: {error:.1e}"),
        Some(("2e-6", error <= 2e-6)),
    );
    let (launches, bytes) =
        (after.launches - before.launches, after.bytes_allocated - before.bytes_allocated);
    bench.figure(work, &format!("{launches} launches, {} MB allocated", bytes / 1_000_000), None);
    Ok(())
}

fn rate(count: usize, ms: f64) -> String {
    format!("{}, {:.1} G pairs/s", time(ms), (count as f64).powi(2) / ms / 1e6)
}

/// Bodies that are spread evenly in the unit cube, with masses from 0 to 1.
struct Cloud<T: Real> {
    positions: Array<T>,
    masses: Array<T>,
}

impl<T: Real> Cloud<T> {
    fn new(device: &Device, count: usize) -> Result<Self> {
        let uniform =
            |len, seed| device.upload(&random(len, seed, |random| T::from_f64(random.random())));
        Ok(Self {
            positions: uniform(3 * count, 1)?.reshape(&[count, 3])?,
            masses: uniform(count, 2)?,
        })
    }

    fn gravity(&self, sets: Sets) -> Gravity<'_, T> {
        let gravity = Gravity::new(&self.positions, &self.masses);
        if sets == Sets::Two { gravity.at(&self.positions) } else { gravity }
    }

    /// The time of the checked call, with its allocations.
    fn time(&self, quantity: Quantity, sets: Sets, runs: usize) -> Result<f64> {
        let mut results = self.masses.device().zeros(&[0])?;
        let ms = median_ms(self.masses.device(), runs, || {
            results = match quantity {
                Quantity::Potential => self.gravity(sets).potential()?,
                Quantity::Acceleration => self.gravity(sets).acceleration()?,
            };
            Ok(())
        })?;
        let error = self.worst_error(quantity, &results, 64)?;
        ensure!(
            error <= if size_of::<T>() == 4 { 2e-6 } else { 1e-13 },
            "a sum is off by {error:e}"
        );
        Ok(ms)
    }

    /// The greatest error among evenly spaced bodies, as a share of the sum of the terms' sizes.
    fn worst_error(&self, quantity: Quantity, results: &Array<T>, samples: usize) -> Result<f64> {
        let widen = |array: &Array<T>| -> Result<Vec<f64>> {
            Ok(array.download()?.into_iter().map(cast).collect())
        };
        let (positions, masses, results) =
            (widen(&self.positions)?, widen(&self.masses)?, widen(results)?);
        let (positions, width) = (positions.as_chunks::<3>().0, results.len() / masses.len());
        let error = |sample: usize| {
            let body = sample * (masses.len() - 1) / (samples - 1);
            let (mut exact, mut size) = ([0.0; 3], 0.0);
            for (source, mass) in
                positions.iter().zip(&masses).filter(|pair| *pair.0 != positions[body])
            {
                let d = [0, 1, 2].map(|axis| source[axis] - positions[body][axis]);
                let r = (d[0] * d[0] + d[1] * d[1] + d[2] * d[2]).sqrt();
                let (strength, direction) = match quantity {
                    Quantity::Potential => (mass / r, [-1.0, 0.0, 0.0]),
                    Quantity::Acceleration => (mass / (r * r), d.map(|part| part / r)),
                };
                exact = [0, 1, 2].map(|axis| exact[axis] + strength * direction[axis]);
                size += strength;
            }
            let found = &results[width * body..][..width];
            found
                .iter()
                .zip(exact)
                .map(|(found, exact)| (found - exact).powi(2))
                .sum::<f64>()
                .sqrt()
                / size
        };
        Ok((0..samples).into_par_iter().map(error).max_by(f64::total_cmp).unwrap_or(f64::NAN))
    }
}
