//! Launching the kernel that writes arrays.

use selp_kernels::device::WARP;
use selp_kernels::kernels::formula::Lines;
use selp_kernels::kernels::rows;
use selp_kernels::kernels::store::{THREADS, blocks};

use crate::Result;
use crate::backend::gpu::{Arrangement, Fusion, Patched, Sink, SpacedSink, blocks_for};
use crate::cuda::{Gpu, ptx};

use crate::plan::{Cost, Job};

/// Bytes that a thread asks for before it waits. Fewer leave the memory bus idle.
const BYTES_IN_FLIGHT: usize = 32;
/// Copies of operations beyond which more lanes cost more to assemble than they gain.
const MOST_COPIES: usize = 1024;
const MOST_LANES: usize = 16;
/// Costly operations in `f32` gain up to a tenth from this many lanes, which share a thread's start
/// and its wait for memory. In `f64` the registers run out first.
const HEAVY_LANES: usize = 8;
/// A longer formula, or one that reads more, gains 3% at most and takes half as long again to
/// assemble.
const MOST_OPERATIONS_WIDENED: usize = 20;
const MOST_BYTES_WIDENED: usize = 8;
/// From this many operations on, smaller blocks overlap their loads and arithmetic better.
const LONG_FORMULA: usize = 24;

fn sink(job: &Job) -> Sink {
    let part = if job.axes.len() == 1 { job.plan.fastest() } else { &job.plan.general };
    let Cost { loaded_bytes, widest, operations, costly, .. } = part.cost();
    let wanted = BYTES_IN_FLIGHT.div_ceil(loaded_bytes.max(1)).next_power_of_two().max(16 / widest);
    let is_small = operations <= MOST_OPERATIONS_WIDENED && loaded_bytes <= MOST_BYTES_WIDENED;
    let is_heavy = costly >= 2 && is_small && widest == 4;
    let wanted = if is_heavy { wanted.max(HEAVY_LANES) } else { wanted };
    let affordable = 1 << (MOST_COPIES / operations.max(1)).max(1).ilog2();
    // A warp stays in a loop until its last element is done, so it should have few.
    let most = if part.rounds().is_some() { 1 } else { MOST_LANES };
    let lanes = wanted.min(affordable).min(most) as u32;
    let threads = if is_heavy || operations >= LONG_FORMULA { THREADS / 2 } else { THREADS };
    Sink { ptx: ptx!("store"), threads, lanes, arrangement: Arrangement::Striped }
}

pub(super) fn store(gpu: &Gpu, job: &Job) -> Result<()> {
    if let Some(patched) = Patched::of(job).filter(|_| job.plan.general.rounds().is_none()) {
        // SAFETY: the kernel takes no parameter of its own, and the patches gave the grid.
        return unsafe { patched.with(job)?.assemble(gpu)?.launch(patched.blocks, 0, &()) };
    }
    let sink = sink(job);
    let fused = sink.with(job)?.assemble(gpu)?;
    let blocks = blocks_for(job, blocks(&fused.tiling, sink.threads))?;
    // SAFETY: the kernel takes no parameter of its own, and the grid is the one that it asks for.
    unsafe { fused.launch(blocks.max(1), 0, &()) }
}

fn by_rows<'job>(job: &'job Job, shape: &[usize]) -> Result<Fusion<'job, Lines>> {
    let len = shape[shape.len() - 1] as u32;
    let lines = Lines { outer: job.len as u64 / u64::from(len), len: len.into(), inner: 1 };
    SpacedSink { ptx: ptx!("store_rows"), lanes: len.div_ceil(WARP) }.with_inside(
        job,
        rows::THREADS,
        lines,
        len / WARP,
    )
}

/// Runs a job that reduces the rows of its `shape`.
pub(crate) fn store_rows(gpu: &Gpu, job: &Job, shape: &[usize]) -> Result<()> {
    let fused = by_rows(job, shape)?.assemble(gpu)?;
    let blocks = blocks_for(job, fused.tiling.outer.div_ceil((rows::THREADS / WARP).into()))?;
    // SAFETY: the kernel takes no parameter of its own, and the grid has a warp for each row.
    unsafe { fused.launch(blocks, 0, &()) }
}

#[cfg(test)]
mod tests {
    use super::{Job, Patched, sink};
    use crate::graph::operations::Op;
    use crate::plan::Action;
    use crate::prelude::*;
    use crate::{Bindings, DType, Edge, Kind, Program, bf16};

    fn sample<T: Kind>(name: &str, expr: Expr<'_, T>) -> String {
        let domain = expr.domain().unwrap();
        let output = Device::cpu().zeros_of(expr.dtype(), domain.shape()).unwrap();
        let stored = expr.encode(expr.dtype(), None).unwrap().values;
        let job =
            Job::storing(domain, &[(stored.term.value, output.raw.strided())], &[], 0).unwrap();
        match Patched::of(&job) {
            Some(patched) => patched.with(&job).unwrap().sample(name),
            None => sink(&job).with(&job).unwrap().sample(name),
        }
    }

    fn zeros<T: crate::Element>(shape: &[usize]) -> Array<T> {
        Device::cpu().zeros(shape).unwrap()
    }

    /// The loads of 16 bytes, and all others.
    fn loads(text: &str) -> (usize, usize) {
        let wide = text.matches("ld.global.v4.b32").count();
        (wide, text.matches("ld.global").count() - wide)
    }

    #[test]
    fn fused_sample_of_the_rule_uses_wide_loads_only_where_aligned() {
        let [ndvi, lai] = [(); 2].map(|()| zeros::<f32>(&[65]));
        let wide_loads = |name, offset| {
            let (ndvi, lai) = (ndvi.slice(..64).unwrap(), lai.slice(offset..offset + 64).unwrap());
            loads(&sample(name, select(ndvi.lt(0.0) | lai.gt(2.99), 0.98, 0.97 + 0.0033 * &lai))).0
        };
        assert_eq!(wide_loads("rule", 0), 2 * wide_loads("rule_odd", 1));
    }

    #[test]
    fn fused_sample_of_a_program_computes_a_shared_part_once() {
        let text = "x = (a - b) / (a + b); y = (a - b) / (a + b); x > 0 ? ln(y) : lookup(t, b)";
        for (name, dtype) in [("program_f32", DType::U16), ("program_f64", DType::I64)] {
            let [a, b] = [(); 2].map(|()| Device::cpu().zeros_of(dtype, &[64]).unwrap());
            let bindings =
                Bindings::new().input("a", a.with_nodata(0)).input("b", &b).table("t", &a);
            let layers = Program::parse(text).unwrap().bind(&bindings).unwrap();
            let expr = layers.last().expr();
            let job = Job::new(expr.domain().unwrap(), &[&expr.term.value]).unwrap();
            let steps = job.plan.general.steps.iter();
            let divisions = steps.filter(
                |step| matches!(step.action, Action::Apply { operation, .. } if matches!(operation.op, Op::div | Op::div_short)),
            );
            assert_eq!(divisions.count(), 1);
            sample(name, expr);
        }
    }

    #[test]
    fn fused_samples_of_views_load_whole_packets() {
        let [a, b] = [(); 2].map(|()| zeros::<f32>(&[64, 64]));
        let (row, column) = (zeros::<f32>(&[64]), zeros::<f32>(&[64, 1]));
        // The narrow loads are those of the copy for one element, and of what is broadcast.
        assert_eq!(loads(&sample("transposed", &a + b.transpose())).1, 2);
        assert_eq!(loads(&sample("reversed", &a + b.flip(1))).1, 2);
        assert_eq!(
            loads(&sample("broadcast", select(a.gt(&column), &a * &row, &column))),
            (2, 3 + 1)
        );

        let (points, weights) = (zeros::<f32>(&[64, 3]), zeros::<f32>(&[3]));
        assert!(loads(&sample("short_rows", &points * &weights)).0 > 0);
        let pixels = zeros::<u8>(&[64, 64, 3]);
        let [r, g, b] = [0, 1, 2].map(|channel| pixels.index_axis(2, channel).cast::<f32>());
        assert_eq!(
            sample("luma", 0.299 * r + 0.587 * g + 0.114 * b).matches("ld.global.u8").count(),
            3
        );
        let x = zeros::<bf16>(&[64]);
        let x = x.cast::<f32>();
        assert!(loads(&sample("bf16", select(x.gt(0.5), &x * &x, 0.1 * &x).cast::<bf16>())).0 > 0);
    }

    #[test]
    fn fused_samples_of_stencils_share_their_loads() {
        let z = zeros::<f32>(&[64, 64]);
        let near = |rows, columns| z.neighbor(&[rows, columns], Edge::Nodata);
        let laplacian = near(-1, 0) + near(1, 0) + near(0, -1) + near(0, 1) - 4.0 * &z;
        // Four rows of four need six packets, and a neighbour at each end of four. One needs five.
        assert_eq!(loads(&sample("laplacian", laplacian)), (6, 8 + 5));
        let across = near(-1, 1) + 2.0 * near(0, 1) + near(1, 1)
            - near(-1, -1)
            - 2.0 * near(0, -1)
            - near(1, -1);
        let down = near(1, -1) + 2.0 * near(1, 0) + near(1, 1)
            - near(-1, -1)
            - 2.0 * near(-1, 0)
            - near(-1, 1);
        sample("slope", (across / 240.0).hypot(down / 240.0).atan());

        let cells = zeros::<u8>(&[64, 64]);
        let near = (0..9).map(|nth| cells.neighbor(&[nth / 3 - 1, nth % 3 - 1], Edge::Wrap));
        let near = near.reduce(|a, b| a + b).unwrap();
        assert!(loads(&sample("life", (near.eq(3) | near.eq(4) & cells.eq(1)).cast::<u8>())).0 > 0);
    }

    #[test]
    fn fused_samples_of_rows_hold_their_reducers() {
        for (name, len) in [("softmax", 1024), ("softmax_short", 100)] {
            let [x, output] = [(); 2].map(|()| zeros::<f32>(&[8, len]));
            let job = |formula: Expr<'_, f32>| {
                crate::stage::job_by_rows(
                    formula.domain().unwrap(),
                    &[(formula.term.value.clone(), output.raw.strided())],
                )
            };
            let greatest = x.over_axis(1).keepdims().max();
            let powers = (&x - &greatest).exp();
            let softmax = job(&powers / powers.over_axis(1).keepdims().sum()).unwrap();
            // One copy for the short bodies, and one for the full.
            assert_eq!(
                loads(&super::by_rows(&softmax, x.shape()).unwrap().sample(name)).1,
                2 * len.div_ceil(32)
            );
            assert!(
                job(&x - greatest.flip(0)).is_none()
                    && job(&x - x.over_axis(1).keepdims().std()).is_none()
            );
        }
    }

    #[test]
    fn fused_samples_of_reducers_load_each_element_once() {
        let z = zeros::<f32>(&[64, 64]);
        let window = |side| z.over_window(&[side, side], Edge::Reflect);
        for (name, formula, side) in
            [("window_mean", window(5).mean(), 5), ("window_median", window(3).median(), 3)]
        {
            let (wide, narrow) = loads(&sample(name, formula));
            assert!(wide > 0 && narrow < 4 * side * side, "{name}");
        }
        let dates = zeros::<f32>(&[24, 64, 64]);
        for (name, formula) in
            [("dates_sum", dates.over_axis(0).sum()), ("dates_median", dates.over_axis(0).median())]
        {
            let unstored = formula.term.unstored().unwrap();
            assert!(loads(&sample(name, formula.with_term::<f32>(unstored))).1 >= 24);
        }
    }
}
