//! Formulas with a shape: broadcasts, views, a 16-bit real, and neighbours.

use anyhow::Result;
use selp::prelude::*;
use selp::{Edge, Element, bf16, scalar};

use crate::harness::{Bench, GIB};
use crate::inputs::{input, reals, time};
use crate::peers::Timings;

const SIDE: usize = 16_384;
/// A Landsat scene's, whose rows no packet divides.
const ODD_SIDE: usize = 7801;
const CPU_SIDE: usize = 8192;

struct Report<'a> {
    bench: &'a Bench,
    torch: Timings,
}

impl Report<'_> {
    fn row(&self, work: &str, peer: &str, ms: f64, bytes: usize, targets: [Option<f64>; 2]) {
        self.bench.against(work, ms, "`torch.compile`", self.torch.ms(peer), targets[0]);
        self.bench.against_ceiling(work, ms, bytes, "copy", targets[1]);
    }
}

pub fn run(bench: &Bench) -> Result<()> {
    if let Some(gpu) = &bench.gpu {
        let report = Report { bench, torch: bench.peers.python("arrays", &["gpu"]) };
        views(&report, gpu)?;
        stencils(&report, gpu)?;
    }
    if let Some(cpu) = &bench.cpu {
        let numba =
            bench.peers.python("arrays", &["cpu", &rayon::current_num_threads().to_string()]);
        bench.against(
            "slope on the CPU, 8,192²",
            time_slope(cpu, CPU_SIDE)?,
            "Numba",
            numba.ms("slope"),
            None,
        );
    }
    Ok(())
}

fn views(report: &Report<'_>, gpu: &Device) -> Result<()> {
    let row = |work, peer, ms, bytes| report.row(work, peer, ms, bytes, [Some(0.97), None]);
    let (a, b) = (reals(gpu, &[SIDE, SIDE], 1)?, reals(gpu, &[SIDE, SIDE], 2)?);
    let (w, h) = (reals(gpu, &[SIDE], 3)?, reals(gpu, &[SIDE, 1], 4)?);
    let ms = time(gpu, select(a.array.gt(&h.array), &a.array * &w.array, &h.array), |index| {
        let (x, least) = (a.host[index], h.host[index / SIDE]);
        Some(if x > least { x * w.host[index % SIDE] } else { least })
    })?;
    row("a row and a column, broadcast in a condition", "row and column", ms, 2 * GIB);

    let (points, w) =
        (a.array.slice(..SIDE / 4 * 3)?.reshape(&[SIDE * SIDE / 4, 3])?, reals(gpu, &[3], 5)?);
    let ms = time(gpu, points * &w.array, |index| Some(a.host[index] * w.host[index % 3]))?;
    row("[n, 3] times [3]", "short rows", ms, 3 * GIB / 2);

    let crossed = |index| Some(a.host[index] + b.host[index % SIDE * SIDE + index / SIDE]);
    row("`a + b.T`", "transposed", time(gpu, &a.array + b.array.transpose(), crossed)?, 3 * GIB);

    let pixels = input(gpu, &[SIDE, SIDE, 3], 6, |real| (255.0 * real) as u8)?;
    let [red, green, blue] =
        [0, 1, 2].map(|channel| pixels.array.index_axis(2, channel).cast::<f32>());
    let ms = time(gpu, 0.299 * red + 0.587 * green + 0.114 * blue, |index| {
        let [red, green, blue] =
            [0, 1, 2].map(|channel| f32::from(pixels.host[3 * index + channel]));
        Some(0.299 * red + 0.587 * green + 0.114 * blue)
    })?;
    row("luma of interleaved u8 RGB", "luma", ms, 7 * SIDE * SIDE);

    let halves = input(gpu, &[SIDE, SIDE], 7, bf16::from_f32)?;
    let x = halves.array.cast::<f32>();
    let ms = time(gpu, select(x.gt(0.5), &x * &x, 0.1 * &x).cast(), |index| {
        let x = halves.host[index].to_f32();
        Some(bf16::from_f32(if x > 0.5 { x * x } else { 0.1 * x }))
    })?;
    row("a condition in bf16", "bf16", ms, GIB);
    Ok(())
}

fn stencils(report: &Report<'_>, gpu: &Device) -> Result<()> {
    report.row(
        "Laplacian",
        "laplacian",
        time_laplacian(gpu, SIDE)?,
        2 * GIB,
        [Some(1.0), Some(0.9)],
    );
    report.row("slope", "slope", time_slope(gpu, SIDE)?, 2 * GIB, [Some(1.0), None]);
    report.row("Life, in u8", "life", time_life(gpu, 2 * SIDE)?, 2 * GIB, [Some(2.0), None]);
    let odd = |work, peer, ms| report.row(work, peer, ms, 8 * ODD_SIDE * ODD_SIDE, [None; 2]);
    odd("Laplacian, 7,801²", "odd laplacian", time_laplacian(gpu, ODD_SIDE)?);
    odd("slope, 7,801²", "odd slope", time_slope(gpu, ODD_SIDE)?);
    Ok(())
}

/// An element's 3 × 3 neighbours in row-major order, unless it is on the border.
fn window<T: Copy>(values: &[T], side: usize, index: usize) -> Option<[T; 9]> {
    let is_inside = [index / side, index % side].iter().all(|at| (1..side - 1).contains(at));
    is_inside
        .then(|| std::array::from_fn(|nth| values[index + nth / 3 * side + nth % 3 - side - 1]))
}

pub fn neighbors<T: Element>(array: &Array<T>, edge: Edge) -> [Expr<'_, T>; 9] {
    std::array::from_fn(|nth| array.neighbor(&[nth as isize / 3 - 1, nth as isize % 3 - 1], edge))
}

fn time_laplacian(device: &Device, side: usize) -> Result<f64> {
    let z = reals(device, &[side, side], 8)?;
    let [_, up, _, left, own, right, _, down, _] = neighbors(&z.array, Edge::Nodata);
    time(device, up + down + left + right - 4.0 * own, |index| {
        let [_, up, _, left, own, right, _, down, _] = window(&z.host, side, index)?;
        Some(up + down + left + right - 4.0 * own)
    })
}

/// Horn's method, for pixels of 30 m.
fn time_slope(device: &Device, side: usize) -> Result<f64> {
    let z = reals(device, &[side, side], 9)?;
    let [a, b, c, d, _, f, g, h, i] = &neighbors(&z.array, Edge::Nodata);
    let (east, south) = (c + 2.0 * f + i - a - 2.0 * d - g, g + 2.0 * h + i - a - 2.0 * b - c);
    time(device, (east / 240.0).hypot(south / 240.0).atan(), |index| {
        let [a, b, c, d, _, f, g, h, i] = window(&z.host, side, index)?;
        let (east, south) = (c + 2.0 * f + i - a - 2.0 * d - g, g + 2.0 * h + i - a - 2.0 * b - c);
        Some(scalar::atan(scalar::hypot(east / 240.0, south / 240.0)))
    })
}

fn time_life(device: &Device, side: usize) -> Result<f64> {
    let cells = input(device, &[side, side], 10, |real| u8::from(real < 0.4))?;
    let [first, others @ ..] = neighbors(&cells.array, Edge::Wrap);
    let near = others.into_iter().fold(first, |sum, next| sum + next);
    time(device, (near.eq(3) | near.eq(4) & cells.array.eq(1)).cast::<u8>(), |index| {
        let near: u8 = window(&cells.host, side, index)?.iter().sum();
        Some(u8::from(near == 3 || near == 4 && cells.host[index] == 1))
    })
}
