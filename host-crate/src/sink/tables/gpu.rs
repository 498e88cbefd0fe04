//! Launching the tables' kernels.

use selp_kernels::device::WARP;
use selp_kernels::kernels::tables::fold::{self, Folding, Tiles};
use selp_kernels::kernels::tables::ranks::{self, Ranking};
use selp_kernels::kernels::tables::scatter::{self, Scattering};
use selp_kernels::kernels::tables::{self, Table};
use selp_kernels::scalar::sums::{Form, Statistics};

use super::{CompiledFold, CompiledItems, Destination, Lines};
use crate::Result;
use crate::backend::gpu::{Arrangement, Sink, SpacedSink, blocks_for};
use crate::cuda::{Gpu, Launch, Parameter, Ptx, ptx};
use crate::error::fail;
use crate::plan::Job;

/// What a thread of a fold may load at once, and the copies of steps that it may have.
const MOST_LOADED_BYTES: usize = 192;
const MOST_COPIES: usize = 768;
/// With fewer tiles for each multiprocessor, the last ones would leave most of the GPU idle.
const TILES_EACH: u32 = 24;
/// Copies of a table beyond the first may fill this much, which leaves room for two blocks.
const MOST_COPY_BYTES: u32 = 96 << 10;

/// Shared memory takes a part of a larger table only if that is one slot in so many, or more.
const LEAST_SHARE: u32 = 8;

const SCATTERS: [Ptx; 4] =
    [ptx!("scatter_words"), ptx!("scatter_sums"), ptx!("scatter_squares"), ptx!("scatter_wholes")];
const RANKS: [Ptx; 2] = [ptx!("ranks_u32"), ptx!("ranks_u64")];

pub(super) const fn fold_sinks([long, short]: [Ptx; 2]) -> [SpacedSink; 2] {
    [
        SpacedSink { ptx: long, lanes: fold::LANES[0] },
        SpacedSink { ptx: short, lanes: fold::LANES[1] },
    ]
}

const fn scatter_sink(ptx: Ptx) -> Sink {
    Sink {
        ptx,
        threads: scatter::THREADS,
        lanes: scatter::LANES as u32,
        arrangement: Arrangement::Blocked,
    }
}

pub(super) unsafe fn run_items<I: CompiledItems>(gpu: &Gpu, items: I) -> Result<()> {
    let launch = Launch {
        blocks: items.count().div_ceil(tables::THREADS),
        threads: tables::THREADS,
        shared_bytes: 0,
    };
    // SAFETY: the caller vouches for the addresses, and there is a thread for each item.
    unsafe { gpu.kernel(I::PTX)?.launch(launch, &[Parameter::of(&items)]) }
}

pub(super) unsafe fn scatter(gpu: &Gpu, job: &Job, mut own: Scattering) -> Result<()> {
    let (record, limits, strips) =
        (own.table.record, &gpu.queue.limits, own.strips[1] - own.strips[0]);
    let kind = usize::from(record.sum_len > 0) + usize::from(record.squares_len > 0);
    let sink = scatter_sink(SCATTERS[if own.form == Form::Whole { 3 } else { kind }]);
    // A block's elements must repay the clearing of its copies.
    let repaid = strips * u64::from(sink.lanes) / u64::from(limits.multiprocessors);
    let (room, entries) =
        (repaid.min((limits.shared_per_block / 8).into()) as u32, own.table.entries());
    own.copies = 1 << (room.min(MOST_COPY_BYTES / 8) / entries.max(1)).clamp(1, WARP).ilog2();
    own.copied = if entries <= room {
        [0, entries]
    } else {
        // The digit that the greatest terms fill is the one that most terms add to.
        let end =
            own.table.entry(0, record.digits()[0].end.saturating_sub(1).min(record.words()).max(1));
        let len = if own.table.slots / LEAST_SHARE <= room { room.min(end) } else { 0 };
        [end - len, len]
    };
    let (fused, shared_bytes) = (sink.with(job)?.assemble(gpu)?, own.copies * own.copied[1] * 8);
    let blocks = fused
        .kernel
        .resident_blocks(sink.threads, shared_bytes)?
        .min(strips.div_ceil(sink.threads.into()) as u32);
    // SAFETY: the caller's contract, and shared memory has room for the copies.
    unsafe { fused.launch(blocks, shared_bytes, &own) }
}

pub(super) unsafe fn fold<F: CompiledFold>(
    gpu: &Gpu,
    job: &Job,
    lines: Lines,
    destination: Destination,
) -> Result<bool> {
    let [long, short] = F::SINKS;
    let fits = job.plan.general.cost().fits(long.lanes as usize, MOST_LOADED_BYTES, MOST_COPIES);
    let sink = if fits && lines.len > 2 * u64::from(short.lanes) { long } else { short };
    let wanted = TILES_EACH * gpu.queue.limits.multiprocessors;
    let Some((tiles, blocks)) = Tiles::new(lines, F::RECORD, sink.lanes, wanted) else {
        fail!(Shape, "{} elements are too many for one kernel to reduce", job.len);
    };
    let own = match destination {
        Destination::Rounded(_) if tiles.chunks() > 1 => return Ok(false),
        Destination::Rounded(statistics) => Folding {
            table: Table { address: 0, slots: 0, record: F::RECORD },
            first_slot: 0,
            statistics,
        },
        Destination::Table(table, first_slot) => {
            Folding { table, first_slot, statistics: Statistics::default() }
        }
    };
    let fused = sink.with(job, tiles.threads(), tiles)?.assemble(gpu)?;
    // SAFETY: the caller's contract, and the tiles gave the launch its shape.
    unsafe { fused.launch(blocks, tiles.shared_bytes(F::RECORD), &own).map(|()| true) }
}

pub(super) unsafe fn rank(gpu: &Gpu, job: &Job, lines: Lines, ranking: Ranking) -> Result<()> {
    let sink =
        SpacedSink { ptx: RANKS[usize::from(ranking.key_bits > 32)], lanes: ranks::LANES as u32 };
    let blocks = blocks_for(
        job,
        (lines.count() * u64::from(ranks::team(&lines))).div_ceil(ranks::THREADS.into()),
    )?;
    // SAFETY: the caller's contract, and the grid has a team for each line.
    unsafe { sink.with(job, ranks::THREADS, lines)?.assemble(gpu)?.launch(blocks, 0, &ranking) }
}

#[test]
fn fused_samples_of_tables() {
    use selp_kernels::scalar::sums::{GreatestWord, RealSums, WordSum};

    use crate::graph::operations::table;
    use crate::graph::{Node, not_nan};
    use crate::prelude::*;
    use crate::{DType, Element};

    fn with_job(
        dtype: DType,
        results: impl Fn(&Node) -> [Node; 2],
        sample: impl Fn(&Job) -> String,
    ) {
        let x = Device::cpu().zeros_of(dtype, &[64]).unwrap();
        let job = Job::new(x.expr().domain().unwrap(), &results(&x.expr().term.value).each_ref())
            .unwrap();
        assert!(sample(&job).contains("ld.global"));
    }
    fn spaced(sink: SpacedSink, dtype: DType) {
        let results = |x: &Node| [x.clone(), not_nan(x).unwrap_or(x.cast(DType::Bool))];
        with_job(dtype, results, |job| sink.with(job, 256, ()).unwrap().sample(sink.ptx.name));
    }
    fn folds<F: CompiledFold>() {
        F::SINKS.into_iter().for_each(|sink| spaced(sink, F::Value::DTYPE));
    }
    folds::<WordSum>();
    folds::<GreatestWord>();
    folds::<RealSums<f32, false>>();
    folds::<RealSums<f32, true>>();
    folds::<RealSums<f64, false>>();
    folds::<RealSums<f64, true>>();
    for (ptx, dtype) in RANKS.into_iter().zip([DType::U32, DType::U64]) {
        spaced(SpacedSink { ptx, lanes: ranks::LANES as u32 }, dtype);
    }
    for ptx in SCATTERS {
        let results =
            |x: &Node| [x.cast(DType::U32), Node::apply(&table::to_bits, [&x.cast(DType::F64)])];
        with_job(DType::F32, results, |job| scatter_sink(ptx).with(job).unwrap().sample(ptx.name));
    }
}
