//! Work of several stages: statistics inside formulas, selections, running sums and loops.

use std::time::Instant;

use anyhow::{Result, ensure};
use rand::Rng;
use selp::prelude::*;
use selp::{Bindings, Program};
use tiff_reader::TiffFile;

use crate::harness::{self, Bench, check, median_ms, random, shared};
use crate::inputs::{Input, reals, time_checking};
use crate::peers::Timings;

const ROW: usize = 1024;
const SCENE_SIDE: usize = 7800;
const BANDS: [&str; 7] = ["b2", "b3", "b4", "b5", "b6", "b7", "b10"];
const SCALARS: [(&str, f64); 6] = [
    ("sun_elevation", 52.702_711_94),
    ("sun_distance", 0.986_601_4),
    ("elevation", 927.0),
    ("air", 298.15),
    ("wind", 4.5),
    ("sunshine", 290.0),
];
const MANDELBROT_SIDE: usize = 4096;
const MANDELBROT: &str = "
    x = 0; y = 0; rounds = 0
    repeat 10000 until x * x + y * y > 4 {
        next = x * x - y * y + re; y = 2 * x * y + im; x = next; rounds = rounds + 1
    }
    rounds";

pub fn run(bench: &Bench) -> Result<()> {
    let Some(gpu) = &bench.gpu else { return Ok(()) };
    let (scene, folder) = (scene()?, tempfile::tempdir()?);
    for (name, band) in BANDS.iter().zip(&scene) {
        std::fs::write(folder.path().join(name), bytemuck::cast_slice(band))?;
    }
    let folder = folder.path().to_str().filter(|_| !scene.is_empty());
    let (python, cuda) =
        (bench.peers.python("algorithms", folder.as_slice()), bench.peers.cuda("algorithms"));
    let x = reals(gpu, &[(1 << 28) / ROW, ROW], 1)?;
    statistics(bench, gpu, &x, &python)?;
    in_order(bench, gpu, &x, &cuda)?;
    mandelbrot(bench, gpu, &cuda)?;
    evapotranspiration(bench, gpu, &scene, &python)
}

fn statistics(bench: &Bench, gpu: &Device, x: &Input<f32>, peers: &Timings) -> Result<()> {
    let Input { host, array } = x;
    let mean_of = |term: &dyn Fn(f64) -> f64| {
        host.iter().map(|&x| term(x.into())).sum::<f64>() / host.len() as f64
    };
    let mean = mean_of(&|x| x);
    let deviation = mean_of(&|x| (x - mean).powi(2)).sqrt();
    let score = (array - array.over_all().mean()) / array.over_all().std();
    let ms = time_checking(gpu, score, |index, found| {
        (f64::from(found) - (f64::from(host[index]) - mean) / deviation).abs() < 1e-6
    })?;
    bench.against_fastest("a z-score", ms, peers, Some(0.93));

    let sums = Vec::from_iter(
        host.chunks(ROW).map(|row| row.iter().map(|x| f64::from(x.exp())).sum::<f64>()),
    );
    let powers = (array - array.over_axis(1).keepdims().max()).exp();
    let ms = time_checking(gpu, &powers / powers.over_axis(1).keepdims().sum(), |index, found| {
        (f64::from(found) * sums[index / ROW] / f64::from(host[index]).exp() - 1.0).abs() < 1e-6
    })?;
    bench.against_fastest("softmax of rows of 1,024", ms, peers, Some(0.9));
    Ok(())
}

fn in_order(bench: &Bench, gpu: &Device, x: &Input<f32>, peers: &Timings) -> Result<()> {
    for (work, least) in [("keeping a half", 0.5), ("keeping 1%", 0.99)] {
        let keep = || x.array.compress(x.array.gt(least));
        let expected = x.host.iter().copied().filter(|&x| x > least);
        ensure!(keep()?.download()?.into_iter().eq(expected), "{work}: the result is wrong");
        bench.against_fastest(work, median_ms(gpu, 25, keep)?, peers, Some(1.0));
    }
    // The values are whole numbers of 2⁻²⁴, so `f64` sums them exactly in any order.
    let mut sum = 0.0;
    let sums = Vec::from_iter(x.host.iter().map(|&x| {
        sum += f64::from(x);
        sum as f32
    }));
    let formula = x.array.cumsum();
    check("a running sum", &formula.eval()?.download()?, |index, found| found == sums[index])?;
    bench.against_fastest(
        "a running sum",
        median_ms(gpu, 25, || formula.eval())?,
        peers,
        Some(0.9),
    );
    Ok(())
}

fn mandelbrot(bench: &Bench, gpu: &Device, peers: &Timings) -> Result<()> {
    let axis = |first: f32| {
        gpu.upload(&Vec::from_iter(
            (0..MANDELBROT_SIDE).map(|at| first + at as f32 * 3.0 / MANDELBROT_SIDE as f32),
        ))
    };
    let (re, im) = (axis(-2.0)?, axis(-1.5)?.reshape(&[MANDELBROT_SIDE, 1])?);
    let bindings = Bindings::new().input("re", &re).input("im", &im).contract(true);
    let start = Instant::now();
    let formula = Program::parse(MANDELBROT)?.bind(&bindings)?.last().expr().into_typed::<f32>()?;
    let rounds = formula.eval()?;
    gpu.synchronize()?;
    let first_ms = start.elapsed().as_secs_f64() * 1e3;

    // The set's area is 1.5066, and these rounds leave a little more.
    let inside = rounds.download()?.into_iter().filter(|&rounds| rounds == 1e4).count();
    let area = 9.0 * inside as f64 / rounds.len() as f64;
    ensure!((1.506..1.509).contains(&area), "the Mandelbrot set's area is not {area}");
    bench.against_fastest("Mandelbrot", median_ms(gpu, 7, || formula.eval())?, peers, Some(0.9));
    bench.figure(
        "Mandelbrot: first result",
        &harness::time(first_ms),
        Some(("150 ms", first_ms <= 150.0)),
    );
    Ok(())
}

/// Real bands, tiled with some noise, or none if the tests' data is absent.
fn scene() -> Result<Vec<Vec<u16>>> {
    let folder = shared().join("data/l8_mendoza");
    let band = |name: &&str| {
        let file =
            TiffFile::open(folder.join(format!("LC82320832016040LGN00_band{}.tif", &name[1..])))?;
        let (small, width) = (file.read_band_bytes(0, 0)?, file.ifd(0)?.width() as usize);
        let small: Vec<f64> = small.chunks(8).map(bytemuck::pod_read_unaligned).collect();
        let noise = random(SCENE_SIDE * SCENE_SIDE, name[1..].parse()?, |random| {
            random.random_range(0..=64u16)
        });
        let tiled = |index: usize| {
            small[(index / SCENE_SIDE * width + index % SCENE_SIDE % width) % small.len()]
        };
        Ok(noise
            .into_iter()
            .enumerate()
            .map(|(index, noise)| tiled(index) as u16 + noise - 32)
            .collect())
    };
    BANDS.iter().filter(|_| folder.exists()).map(band).collect()
}

fn evapotranspiration(
    bench: &Bench,
    gpu: &Device,
    scene: &[Vec<u16>],
    peers: &Timings,
) -> Result<()> {
    let work = "evapotranspiration";
    if scene.is_empty() {
        bench.figure(work, "skipped: the test data is absent", None);
        return Ok(());
    }
    let read = |name| std::fs::read_to_string(shared().join(format!("programs/{name}.selp")));
    let program = Program::parse(&(read("sebal")? + &read(work)?))?;
    let upload = |band| gpu.upload(band)?.reshape(&[SCENE_SIDE; 2]);
    let bands = scene.iter().map(|band| upload(&band[..])).collect::<Result<Vec<_>, _>>()?;
    let bindings =
        SCALARS.iter().fold(Bindings::new(), |all, &(name, value)| all.scalar(name, value));
    let bindings =
        BANDS.iter().zip(&bands).fold(bindings, |all, (name, band)| all.input(name, band));

    let start = Instant::now();
    let formula = program.bind(&bindings)?.last().expr().into_typed::<f32>()?;
    let mean = formula.eval()?.mean()?;
    bench.figure(
        &format!("{work}: first result"),
        &harness::time(start.elapsed().as_secs_f64() * 1e3),
        None,
    );
    // Many pixels are within rounding of being an anchor, so the two may choose others.
    if let Some(expected) = peers.ms("mean") {
        ensure!(
            (mean / expected - 1.0).abs() < 0.1,
            "{work}: the mean is {mean}, and not {expected}"
        );
    }
    let ms = median_ms(gpu, 7, || formula.eval())?;
    for (peer, target) in [("CuPy", Some(10.0)), ("`torch.compile`", None)] {
        bench.against(work, ms, peer, peers.ms(&format!("{work}: {peer}")), target);
    }
    Ok(())
}
