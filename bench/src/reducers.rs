//! Reducers along axes, by groups and in windows.

use anyhow::Result;
use rand::Rng;
use selp::Edge;
use selp::prelude::*;

use crate::harness::{Bench, random};
use crate::inputs::{Input, reals, time, time_checking};
use crate::peers::Timings;

const SIDE: usize = 16_384;
const CPU_SIDE: usize = 4096;
const DATES: usize = 24;
const RUN: usize = 300;
/// Where a reference is slow, it checks one result in so many.
const SAMPLED: usize = 101;

struct Rows<'a> {
    bench: &'a Bench,
    device: &'a Device,
    peers: Timings,
}

pub fn run(bench: &Bench) -> Result<()> {
    if let Some(device) = &bench.gpu {
        let rows = Rows { bench, device, peers: bench.peers.python("reducers", &["gpu"]) };
        let x = reals(device, &[SIDE, SIDE], 1)?;
        rows.axes(&x)?;
        rows.dates([4096, 2048], 25.0)?;
        bench.geometric_mean("groups: geometric mean", &rows.groups(&x)?, 10.0);
        rows.windows(&x, SIDE, 4.0)?;
    }
    if let Some(device) = &bench.cpu {
        let threads = rayon::current_num_threads().to_string();
        let rows =
            Rows { bench, device, peers: bench.peers.python("reducers", &["cpu", &threads]) };
        let x = reals(device, &[CPU_SIDE, CPU_SIDE], 1)?;
        rows.dates([2048, 1024], 1.0)?;
        rows.groups(&x)?;
        rows.windows(&x, CPU_SIDE, 3.0)?;
    }
    Ok(())
}

impl Rows<'_> {
    fn row(&self, work: &str, ms: f64, target: f64) -> Option<f64> {
        self.bench.against_fastest(work, ms, &self.peers, Some(target))
    }

    /// The values are whole numbers of 2⁻²⁴, so `f64` sums them exactly.
    fn axes(&self, x: &Input<f32>) -> Result<()> {
        let (len, mut ratios) = (x.host.len(), Vec::new());
        for (rows, axis) in [(SIDE, 0), (SIDE, 1), (len / 4, 0), (len / 4, 1), (32, 0)] {
            let (columns, grid) = (len / rows, x.array.view().reshape(&[rows, len / rows])?);
            let (next, step, count) =
                if axis == 0 { (1, columns, rows) } else { (columns, 1, columns) };
            let ms = time(
                self.device,
                select(grid.gt(0.5), &grid, 0.0).over_axis(axis).sum(),
                |line| {
                    let terms = x.host[line * next..].iter().step_by(step).take(count);
                    (line % SAMPLED == 0).then(|| {
                        terms.filter(|&&x| x > 0.5).map(|&x| f64::from(x)).sum::<f64>() as f32
                    })
                },
            )?;
            ratios.extend(self.row(&format!("sums of [{rows}, {columns}] along {axis}"), ms, 0.9));
        }
        self.bench.geometric_mean("axes: geometric mean", &ratios, 1.1);
        Ok(())
    }

    fn dates(&self, [rows, columns]: [usize; 2], target: f64) -> Result<()> {
        let values = random(DATES * rows * columns, 2, |random| {
            if random.random_bool(0.3) { f32::NAN } else { random.random() }
        });
        let dates = self.device.upload(&values)?.reshape(&[DATES, rows, columns])?;
        let ms = time(self.device, dates.over_axis(0).median(), |pixel| {
            let own = values[pixel..].iter().copied().step_by(rows * columns);
            (pixel % SAMPLED == 0).then(|| median(own.filter(|x| !x.is_nan()).collect()))?
        })?;
        self.row("the median of 24 dates", ms, target);
        Ok(())
    }

    fn groups(&self, x: &Input<f32>) -> Result<Vec<f64>> {
        let (len, values, mut ratios) =
            (x.host.len(), x.array.view().reshape(&[x.host.len()])?, Vec::new());
        for groups in [16, 1000, 100_000] {
            let in_runs = (0..len).map(|index| (index / RUN % groups) as i32).collect();
            let at_random = random(len, 3, |random| random.random_range(0..groups as i32));
            for (order, keys) in [("in runs", in_runs), ("random", at_random)] {
                let mut sums = vec![0.0; groups];
                keys.iter().zip(&x.host).for_each(|(&key, &x)| sums[key as usize] += f64::from(x));
                let keys = self.device.upload(&keys)?;
                let formula = values.over_labels(&keys, groups).sum();
                let ms = time(self.device, formula, |group| Some(sums[group] as f32))?;
                ratios.extend(self.row(&format!("sums of {groups} groups, {order}"), ms, 1.0));
            }
        }
        Ok(ratios)
    }

    fn windows(&self, x: &Input<f32>, side: usize, target: f64) -> Result<()> {
        let over = |len| x.array.over_window(&[len, len], Edge::Reflect);
        type Reference = fn(Vec<f32>) -> Option<f32>;
        let cases: [(_, _, _, Reference, _); 3] = [
            ("mean", 5, over(5).mean(), |all| Some(all.iter().sum::<f32>() / 25.0), 1e-6),
            ("median", 3, over(3).median(), median, 0.0),
            ("max", 15, over(15).max(), |all| all.into_iter().reduce(f32::max), 0.0),
        ];
        for (name, len, formula, reference, tolerance) in cases {
            let ms = time_checking(self.device, formula, |index, found| {
                let near = |at: usize, nth: usize| match (at + nth).checked_sub(len / 2) {
                    None => len / 2 - at - nth - 1,
                    Some(at) => at.min(2 * side - 1 - at),
                };
                let own = |nth| {
                    x.host[near(index / side, nth / len) * side + near(index % side, nth % len)]
                };
                index % SAMPLED > 0
                    || reference((0..len * len).map(own).collect())
                        .is_some_and(|it| (it - found).abs() <= tolerance)
            })?;
            self.row(&format!("{len} × {len} {name}"), ms, target);
        }
        Ok(())
    }
}

fn median(mut values: Vec<f32>) -> Option<f32> {
    values.sort_by(f32::total_cmp);
    Some(values.get(values.len() / 2)?.midpoint(values[(values.len() - 1) / 2]))
}
