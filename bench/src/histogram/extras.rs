//! Work outside the grid, as a share of the read ceiling.

use anyhow::{Result, ensure};
use rayon::prelude::*;
use selp::histogram::{Bins, Histogram2d, Histograms, Region, Samples};
use selp::prelude::*;

use super::inputs::{Input, PATTERN, UNIFORM, check, drawn, reference};
use super::time;
use crate::harness::{Bench, GIB, median_ms};

const LEN: usize = GIB / 4;
const REPEATS: u64 = (LEN / PATTERN) as u64;

pub fn run(bench: &Bench, gpu: &Device) -> Result<()> {
    let row = |work: &str, ms, bytes| bench.against_ceiling(work, ms, bytes, "read", None);
    let [x, y] = [4, 5].map(|seed| Input::<f32>::new(gpu, drawn(UNIFORM, 1.0, seed), LEN));
    let (x, y) = (x?, y?);
    let work = "the emissivity rule into 256 bins";
    bench.against_ceiling(work, emissivity(work, gpu)?, 2 * GIB, "read", Some(0.9));
    for count in [1000, 50_000, 200_000, 400_000, 1 << 22, 1 << 24] {
        let work = format!("f32, {count} bins from 0.1 to 0.9");
        row(&work, time(&work, &x, LEN, &[Some(&Bins::even(count, 0.1..=0.9)?)])?, GIB);
    }
    let doubles = Input::<f64>::new(gpu, drawn(UNIFORM, 1.0, 6), GIB / 8)?;
    let work = "f64, 1000 bins from 0.1 to 0.9";
    row(work, time(work, &doubles, GIB / 8, &[Some(&Bins::even(1000, 0.1..=0.9)?)])?, GIB);
    row("f32 pairs, 128 by 128 bins", pairs(&x, &y)?, 2 * GIB);
    row("f32 with weights, which are read twice, 256 bins", weights(&x, &y)?, 3 * GIB);

    let (bytes, bins) =
        (Input::<u8>::new(gpu, drawn(UNIFORM, 256.0, 7), GIB)?, Bins::even(256, 0..256)?);
    row("u8, a region of 4,000 in every 4,096", region(&bytes, &bins)?, GIB / 4096 * 4000);
    let rgb = Input::new(gpu, bytes.pattern[..PATTERN / 3 * 3].to_vec(), GIB)?;
    row("u8, 3 channels", time("3 channels", &rgb, GIB / 3 * 3, &[Some(&bins); 3])?, GIB);
    Ok(())
}

fn repeated(counts: Vec<u64>, repeats: u64) -> Vec<u64> {
    counts.into_iter().map(|count| count * repeats).collect()
}

fn emissivity(work: &str, gpu: &Device) -> Result<f64> {
    let signed = drawn::<f32>(UNIFORM, 2.0, 1).into_iter().map(|x| x - 1.0).collect();
    let (ndvi, lai) =
        (Input::new(gpu, signed, LEN)?, Input::<f32>::new(gpu, drawn(UNIFORM, 6.0, 2), LEN)?);
    let bins = Bins::even(256, 0.9..=1.0)?;
    let count = || {
        let (ndvi, lai) = (&ndvi.array, &lai.array);
        select(ndvi.lt(0.0) | lai.gt(2.99), 0.98, 0.97 + 0.0033 * lai).histogram(&bins)
    };
    let rule = |(&ndvi, &lai): (&f32, &f32)| {
        f64::from(if ndvi < 0.0 || lai > 2.99 { 0.98 } else { 0.97 + 0.0033 * lai })
    };
    let expected = reference::<f32>(ndvi.pattern.par_iter().zip(&lai.pattern).map(rule), &bins);
    check(work, &count()?.download()?, &repeated(expected, REPEATS))?;
    median_ms(gpu, 15, count)
}

fn pairs(x: &Input<f32>, y: &Input<f32>) -> Result<f64> {
    let (gpu, bins) = (x.array.device(), Bins::even(128, 0..1)?);
    let count = || {
        let mut joint = Histogram2d::new(gpu, &bins, &bins)?;
        joint.add(&x.array, &y.array).map(|()| joint)
    };
    let mut expected = vec![0; 128 * 128];
    for (x, y) in x.pattern.iter().zip(&y.pattern) {
        expected[(x * 128.0) as usize * 128 + (y * 128.0) as usize] += REPEATS;
    }
    ensure!(count()?.download()?.bins == expected, "the counts of pairs are wrong");
    median_ms(gpu, 15, count)
}

fn weights(x: &Input<f32>, weights: &Input<f32>) -> Result<f64> {
    let bins = Bins::even(256, 0..1)?;
    let weigh = || Samples::new(&x.array).weigh(&weights.array, &bins);
    // The weights are multiples of 2⁻²⁴, so these sums are exact.
    let mut expected = vec![0.0; 256];
    for (x, &weight) in x.pattern.iter().zip(&weights.pattern) {
        expected[(x * 256.0) as usize] += REPEATS as f64 * f64::from(weight);
    }
    ensure!(weigh()?.bins == expected, "the sums of weights are wrong");
    median_ms(x.array.device(), 7, weigh)
}

fn region(bytes: &Input<u8>, bins: &Bins) -> Result<f64> {
    let region = Region { start: 37, width: 4000, rows: GIB / 4096, stride: 4096 };
    let count = || Samples::new(&bytes.array).region(region).histogram(bins);
    let inside = bytes.pattern.par_chunks(4096).flat_map_iter(|row| &row[37..4037]);
    let expected = reference::<u8>(inside.map(|&x| x.into()), bins);
    check("a region", &count()?.download()?, &repeated(expected, (GIB / PATTERN) as u64))?;
    median_ms(bytes.array.device(), 15, count)
}
