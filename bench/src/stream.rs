//! Streams of host data: the emissivity rule, with its results left on the device or brought back.

use std::time::Instant;

use anyhow::{Result, ensure};
use rand::Rng;
use rayon::prelude::*;
use selp::prelude::*;
use selp::stream::{HostBuffer, Piece, Stream};

use crate::harness::{Bench, GIB, check, median, random};

const LEN: usize = GIB / 4;
const RUNS: usize = 5;

pub fn run(bench: &Bench) -> Result<()> {
    let Some(gpu) = &bench.gpu else { return Ok(()) };
    let ndvi = random(LEN, 1, |random| random.random_range(-0.2f32..0.9));
    let lai = random(LEN, 2, |random| random.random_range(0.0f32..6.0));
    let pinned = |values: &[f32]| {
        let mut buffer = HostBuffer::zeros(gpu, LEN)?;
        buffer.copy_from_slice(values);
        anyhow::Ok(buffer)
    };
    let (pinned_ndvi, pinned_lai) = (pinned(&ndvi)?, pinned(&lai)?);
    let (mut pinned_enb, mut enb) = (HostBuffer::zeros(gpu, LEN)?, vec![0.0; LEN]);
    let is_capped = |index: usize| ndvi[index] < 0.0 || lai[index] > 2.99;
    let capped = (0..LEN).into_par_iter().filter(|&index| is_capped(index)).count() as u64;

    for (memory, ndvi, lai, enb, target) in [
        ("pinned", &pinned_ndvi[..], &pinned_lai[..], &mut pinned_enb[..], Some(0.8)),
        ("pageable", &ndvi[..], &lai[..], &mut enb[..], None),
    ] {
        let work = format!("2 GiB from {memory} memory, to a count");
        let ms = median_by_wall_clock(|| {
            let mut count = 0;
            Stream::new(gpu, LEN)
                .input(ndvi)
                .input(lai)
                .run(|piece| condition(&piece)?.count().map(|in_piece| count += in_piece))?;
            ensure!(count == capped, "{work}: {count} is wrong");
            Ok(())
        })?;
        bench.against_ceiling(&work, ms, 2 * GIB, "upload", target);

        let work = format!("2 GiB from {memory} memory, and 1 GiB back");
        let ms = median_by_wall_clock(|| {
            Ok(Stream::new(gpu, LEN).input(ndvi).input(lai).output(enb).run(|mut piece| {
                let rule = select(condition(&piece)?, 0.98, 0.97 + 0.0033 * piece.input::<f32>(1)?);
                rule.eval_into(piece.output::<f32>(0)?)
            })?)
        })?;
        check(&work, enb, |at, found| {
            found == if is_capped(at) { 0.98 } else { 0.97 + 0.0033 * lai[at] }
        })?;
        bench.against_ceiling(&work, ms, 2 * GIB, "upload", target);
        bench.against_ceiling(&work, ms, 2 * GIB, "two-way", None);
    }
    Ok(())
}

fn condition<'a>(piece: &Piece<'a>) -> selp::Result<Expr<'a, bool>> {
    Ok(piece.input::<f32>(0)?.lt(0.0) | piece.input::<f32>(1)?.gt(2.99))
}

/// The median milliseconds of a whole stream, setting up included, after one to warm up.
fn median_by_wall_clock(mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    let mut times = Vec::new();
    for _ in 0..=RUNS {
        let start = Instant::now();
        work()?;
        times.push(start.elapsed().as_secs_f64() * 1e3);
    }
    Ok(median(times.split_off(1)))
}
