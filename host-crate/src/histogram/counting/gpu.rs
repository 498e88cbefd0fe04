//! On the GPU: which kernel counts a job, and with how much shared memory.

use selp_kernels::block::histogram::{Load, Policy, Storage};
use selp_kernels::device::WARP;
use selp_kernels::kernels::histogram::weighted::{self, Weighing};
use selp_kernels::kernels::histogram::{Counting, policies};
use selp_kernels::scalar::bins::fixed::Fixed;

use super::{Counters, Rows};
use crate::Result;
use crate::cuda::{Arrangement, Gpu, Ptx, Sink, ptx};
use crate::plan::{Action, Job};

/// Columns beyond the first may fill this much. The rest of the memory is left to the first cache,
/// which holds the loads that are under way.
const MOST_COLUMN_BYTES: u32 = 100 << 10;
/// Each window reads all of the input, so with more of them a cache of slots is faster.
const MOST_WINDOWS: u32 = 4;
const MOST_CACHE_ENTRIES: u32 = 1 << 14;
/// A block with no more elements than this cannot wrap its counters.
const MOST_IN_BLOCK: u64 = 1 << 31;

const fn sink<P: Policy<LANES>, const LANES: usize>(ptx: Ptx) -> Sink {
    let arrangement = match P::LOAD {
        Load::Striped => Arrangement::Striped,
        _ => Arrangement::Blocked,
    };
    Sink { ptx, threads: P::THREADS, lanes: LANES as u32, arrangement }
}

const NARROW: Sink = sink::<policies::Narrow, _>(ptx!("histogram_narrow"));
const WIDE: Sink = sink::<policies::Wide, _>(ptx!("histogram_wide"));
const CACHED: Sink = sink::<policies::Cached, _>(ptx!("histogram_cached"));
const REGION: Sink = sink::<policies::Region, _>(ptx!("histogram_region"));
const CACHED_REGION: Sink = sink::<policies::CachedRegion, _>(ptx!("histogram_cached_region"));
const WEIGHTED: Sink = Sink {
    ptx: ptx!("histogram_weighted"),
    threads: weighted::THREADS,
    lanes: weighted::LANES as u32,
    arrangement: Arrangement::Blocked,
};

/// # Safety
/// As for [`super::count`].
pub(super) unsafe fn count(
    gpu: &Gpu,
    job: &Job,
    rows: Rows,
    slots: u32,
    counts: Counters,
) -> Result<()> {
    let limits = &gpu.queue.limits;
    let (len, is_whole) = (rows.count * rows.width, rows == Rows::whole(job.len as u64));
    let room = limits.shared_per_block;
    let windows = slots.div_ceil((room - Storage::shared_bytes(0, 1)) / 4).max(1);
    let (sink, windows, shared_bytes) = if windows <= MOST_WINDOWS {
        let sink = match is_whole {
            false => REGION,
            true if loaded_bytes(job) <= 2 => NARROW,
            true => WIDE,
        };
        let bytes = |columns| Storage::shared_bytes(slots.div_ceil(windows), columns);
        (sink, windows, bytes(columns(gpu, len, bytes)))
    } else {
        let entries = 1 << ((room - Storage::cache_bytes(0)) / 8).min(MOST_CACHE_ENTRIES).ilog2();
        (if is_whole { CACHED } else { CACHED_REGION }, 1, Storage::cache_bytes(entries))
    };

    let fused = gpu.fuse(&sink, job)?;
    let wanted = if is_whole { fused.full_grid() } else { tiles(&sink, rows) };
    let team = match wanted <= limits.multiprocessors / windows {
        true => wanted,
        false => wanted.min(fused.kernel.resident_blocks(sink.threads, shared_bytes)? / windows),
    };
    let team = team.max((job.len as u64).div_ceil(MOST_IN_BLOCK) as u32);
    let window_len = slots.div_ceil(windows);
    let own = Counting { rows, counts, slots, windows, window_len, shared_bytes };
    // SAFETY: the caller's contract, and the launch has what the sink's policy needs.
    unsafe { fused.launch(team * windows, shared_bytes, &own) }
}

/// # Safety
/// `rows` are inside the job, and `sums` has `slots` sums on its device with no other use.
pub(super) unsafe fn weigh(
    gpu: &Gpu,
    job: &Job,
    rows: Rows,
    slots: u32,
    sums: *mut Fixed,
) -> Result<()> {
    let shared_slots = slots.min(gpu.queue.limits.shared_per_block / (4 * weighted::WORDS));
    let bytes = |columns| shared_slots * weighted::WORDS * 4 * columns;
    let shared_bytes = bytes(columns(gpu, rows.count * rows.width, bytes));
    let fused = gpu.fuse(&WEIGHTED, job)?;
    let resident = fused.kernel.resident_blocks(WEIGHTED.threads, shared_bytes)?;
    let own = Weighing { rows, sums, slots, shared_slots, shared_bytes };
    // SAFETY: the caller's contract, and shared memory has room for the shared slots.
    unsafe { fused.launch(resident.min(tiles(&WEIGHTED, rows)), shared_bytes, &own) }
}

/// The most columns that fit, and that `len` elements repay the clearing of.
fn columns(gpu: &Gpu, len: u64, bytes: impl Fn(u32) -> u32) -> u32 {
    let limits = &gpu.queue.limits;
    let in_block = len / u64::from(limits.multiprocessors);
    let room = in_block.min(MOST_COLUMN_BYTES.min(limits.shared_per_block).into()) as u32;
    (0..=WARP.ilog2()).map(|bits| 1 << bits).rfind(|&columns| bytes(columns) <= room).unwrap_or(1)
}

/// The blocks that give each strip of `rows` a thread.
fn tiles(sink: &Sink, rows: Rows) -> u32 {
    rows.strips(sink.lanes.into()).div_ceil(sink.threads.into()).min(i32::MAX as u64) as u32
}

/// The bytes that a job reads for each element.
fn loaded_bytes(job: &Job) -> usize {
    let loads = job.plan.steps.iter().filter(|step| matches!(step.action, Action::Load { .. }));
    loads.map(|step| step.dtype.size()).sum()
}

#[test]
fn fused_samples_of_histograms() {
    use crate::histogram::{Bins, Histogram, Samples};
    use crate::prelude::*;
    use crate::{DType, cuda::fused_sample};

    let cpu = Device::cpu();
    let even = |count| Bins::even(count, 0..65_536).unwrap();
    let (few, some, many, all) = (even(256), even(4096), even(1_000_000), even(65_536));
    let decimal = Bins::even(256, 0.9..=1.0).unwrap();
    let squares = Bins::with_edges((0..=256).map(|root| root * root)).unwrap();
    for (name, sink, dtype, channels) in [
        ("u8", NARROW, DType::U8, &[Some(&few)][..]),
        ("rgb", NARROW, DType::U8, &[Some(&few); 3]),
        ("rgba", NARROW, DType::U8, &[Some(&few), Some(&few), Some(&few), None]),
        ("u16", NARROW, DType::U16, &[Some(&some)]),
        ("values", NARROW, DType::U16, &[Some(&all)]),
        ("f32", WIDE, DType::F32, &[Some(&few)]),
        ("f32_decimal", WIDE, DType::F32, &[Some(&decimal)]),
        ("f32_edges", WIDE, DType::F32, &[Some(&squares)]),
        ("f64", WIDE, DType::F64, &[Some(&decimal)]),
        ("cached", CACHED, DType::F32, &[Some(&many)]),
        ("region", REGION, DType::U8, &[Some(&few)]),
        ("cached_region", CACHED_REGION, DType::F32, &[Some(&many)]),
    ] {
        let x = cpu.zeros_of(dtype, &[64]).unwrap();
        let mut histogram = Histogram::interleaved(&cpu, channels).unwrap();
        let samples = Samples::new(&x).check(&[]).unwrap();
        let job = samples.job(histogram.slot(&samples, 0).unwrap().0, None).unwrap();
        assert!(fused_sample(&format!("histogram_{name}"), &sink, &job).contains("ld.global.v"));
    }
    let (slot, weight) = (cpu.zeros::<u32>(&[64]).unwrap(), cpu.zeros::<f64>(&[64]).unwrap());
    let results = [&slot.expr().term.value, &weight.expr().term.value];
    let job = Job::new(&slot.region.domain(), &results).unwrap();
    assert!(fused_sample("histogram_weighted", &WEIGHTED, &job).contains("atom.shared"));
}
