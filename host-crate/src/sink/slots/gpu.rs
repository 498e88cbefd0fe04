//! On the GPU: which kernel counts a job, and with how much shared memory.

use selp_kernels::block::histogram::{Load, Policy, Storage};
use selp_kernels::device::WARP;
use selp_kernels::kernels::histogram::{Counting, policies};

use super::{Counters, Rows};
use crate::Result;
use crate::backend::gpu::{Arrangement, Sink};
use crate::cuda::{Gpu, Ptx, ptx};
use crate::plan::{Cost, Job};

/// Columns beyond the first may fill this much. The rest of the memory is left to the first cache,
/// which holds the loads that are under way.
const MOST_COLUMN_BYTES: u32 = 100 << 10;
/// Each window reads all of the input, so with more of them a cache of slots is faster.
const MOST_WINDOWS: u32 = 8;
const MOST_CACHE_ENTRIES: u32 = 1 << 14;
/// Adds to global memory slow down tenfold once their counters leave the second cache, so it pays
/// to read the input again for each so many, though not without end.
const SLOTS_IN_PASS: u32 = 3 << 20;
const MOST_PASSES: u32 = 16;
/// Three blocks with this much fit a multiprocessor.
const MOST_BYTES_FOR_THREE: u32 = 70 << 10;
/// A formula with more operations than this is limited by them, and not by memory.
const MOST_LIGHT_OPERATIONS: usize = 24;
/// A block with no more elements than this cannot wrap its counters.
const MOST_IN_BLOCK: u64 = 1 << 31;

const fn sink<P: Policy<LANES>, const LANES: usize>(ptx: Ptx) -> Sink {
    let arrangement = match P::LOAD {
        Load::Striped => Arrangement::Striped,
        _ => Arrangement::Blocked,
    };
    Sink { ptx, threads: P::THREADS, lanes: LANES as u32, arrangement }
}

const BYTES: Sink = sink::<policies::Bytes, _>(ptx!("histogram_bytes"));
const NARROW: Sink = sink::<policies::Narrow, _>(ptx!("histogram_narrow"));
const WIDE: Sink = sink::<policies::Wide, _>(ptx!("histogram_wide"));
const HEAVY: Sink = sink::<policies::Heavy, _>(ptx!("histogram_heavy"));
const CACHED: Sink = sink::<policies::Cached, _>(ptx!("histogram_cached"));
const NARROW_REGION: Sink = sink::<policies::NarrowRegion, _>(ptx!("histogram_narrow_region"));
const REGION: Sink = sink::<policies::Region, _>(ptx!("histogram_region"));
const CACHED_REGION: Sink = sink::<policies::CachedRegion, _>(ptx!("histogram_cached_region"));

/// How a job's slots are counted.
struct Choice {
    sink: Sink,
    shared_bytes: u32,
    /// Launches, each for a part of the slots.
    passes: u32,
    /// Teams in a launch, each for a part of its slots.
    windows: u32,
}

impl Choice {
    fn new(gpu: &Gpu, job: &Job, rows: Rows, slots: u32) -> Self {
        let (len, is_whole) = (rows.count * rows.width, rows == Rows::whole(job.len as u64));
        let (room, width) = (gpu.queue.limits.shared_per_block, light_width(job));
        let windows = slots.div_ceil((room - Storage::shared_bytes(0, 1)) / 4).max(1);
        if windows > MOST_WINDOWS {
            let entries = ((room - Storage::cache_bytes(0)) / 8).min(MOST_CACHE_ENTRIES);
            let passes = if len > slots.into() { slots.div_ceil(SLOTS_IN_PASS) } else { 1 };
            return Self {
                sink: if is_whole && width.is_some() { CACHED } else { CACHED_REGION },
                shared_bytes: Storage::cache_bytes(1 << entries.ilog2()),
                passes: if passes <= MOST_PASSES { passes } else { 1 },
                windows: 1,
            };
        }
        let bytes = |columns| Storage::shared_bytes(slots.div_ceil(windows), columns);
        let sink = match (is_whole, width) {
            (true, Some(..=1)) if bytes(16) <= MOST_BYTES_FOR_THREE => BYTES,
            (true, Some(..=2)) => NARROW,
            (true, Some(_)) => WIDE,
            (true, None) => HEAVY,
            (false, Some(..=2)) => NARROW_REGION,
            (false, _) => REGION,
        };
        let is_one_of_several = sink.threads < NARROW.threads;
        let most = if is_one_of_several { MOST_BYTES_FOR_THREE } else { MOST_COLUMN_BYTES };
        Self { sink, shared_bytes: bytes(columns(gpu, len, most, bytes)), passes: 1, windows }
    }
}

/// # Safety
/// As for [`super::count`].
pub(super) unsafe fn count(
    gpu: &Gpu,
    job: &Job,
    rows: Rows,
    slots: u32,
    counts: Counters,
) -> Result<()> {
    let Choice { sink, shared_bytes, passes, windows } = Choice::new(gpu, job, rows, slots);
    let fused = sink.with(job)?.assemble(gpu)?;
    let is_striped = sink.arrangement == Arrangement::Striped;
    let wanted = if is_striped { fused.full_grid() } else { tiles(&sink, rows) };
    let team = match wanted <= gpu.queue.limits.multiprocessors / windows {
        true => wanted,
        false => wanted.min(fused.kernel.resident_blocks(sink.threads, shared_bytes)? / windows),
    };
    let team = team.max((job.len as u64).div_ceil(MOST_IN_BLOCK) as u32);
    let pass_len = slots.div_ceil(passes);
    for first_slot in (0..passes).map(|pass| pass * pass_len) {
        let (end_slot, window_len) = (slots.min(first_slot + pass_len), pass_len.div_ceil(windows));
        let own =
            Counting { rows, counts, first_slot, end_slot, windows, window_len, shared_bytes };
        // SAFETY: the caller's contract, and the launch has what the sink's policy needs.
        unsafe { fused.launch(team * windows, shared_bytes, &own)? };
    }
    Ok(())
}

/// The most columns that fit in `most` bytes, and that `len` elements repay the clearing of.
fn columns(gpu: &Gpu, len: u64, most: u32, bytes: impl Fn(u32) -> u32) -> u32 {
    let limits = &gpu.queue.limits;
    let in_block = len / u64::from(limits.multiprocessors);
    let room = in_block.min(most.min(limits.shared_per_block).into()) as u32;
    (0..=WARP.ilog2()).map(|bits| 1 << bits).rfind(|&columns| bytes(columns) <= room).unwrap_or(1)
}

/// The blocks that give each strip of `rows` a thread.
fn tiles(sink: &Sink, rows: Rows) -> u32 {
    rows.strips(sink.lanes.into()).div_ceil(sink.threads.into()).min(i32::MAX as u64) as u32
}

/// The bytes that a job reads for each element, unless its formula is heavy.
fn light_width(job: &Job) -> Option<usize> {
    let Cost { loaded_bytes, operations, choices, .. } = job.plan.general.cost();
    // Elements that are not side by side take a register each, however narrow they are.
    let is_contiguous = job.accesses.iter().all(|access| access.is_contiguous());
    let bytes = if is_contiguous { loaded_bytes } else { loaded_bytes.max(4) };
    // Those that pick a channel's parameters are shared among lanes.
    (bytes <= 8 && operations - choices <= MOST_LIGHT_OPERATIONS).then_some(bytes)
}

#[test]
fn fused_samples_of_histograms() {
    use crate::DType;
    use crate::histogram::{Bins, Histogram, Samples};
    use crate::prelude::*;

    let cpu = Device::cpu();
    let even = |count| Bins::even(count, 0..65_536).unwrap();
    let (few, some, many, all) = (even(256), even(4096), even(1_000_000), even(65_536));
    let decimal = Bins::even(256, 0.9..=1.0).unwrap();
    let squares = Bins::with_edges((0..=256).map(|root| root * root)).unwrap();
    for (name, sink, dtype, channels) in [
        ("u8", BYTES, DType::U8, &[Some(&few)][..]),
        ("rgb", BYTES, DType::U8, &[Some(&few); 3]),
        ("rgba", BYTES, DType::U8, &[Some(&few), Some(&few), Some(&few), None]),
        ("u16", NARROW, DType::U16, &[Some(&some)]),
        ("values", NARROW, DType::U16, &[Some(&all)]),
        ("f32", WIDE, DType::F32, &[Some(&few)]),
        ("f32_decimal", WIDE, DType::F32, &[Some(&decimal)]),
        ("f32_edges", WIDE, DType::F32, &[Some(&squares)]),
        ("f64", WIDE, DType::F64, &[Some(&decimal)]),
        ("cached", CACHED, DType::F32, &[Some(&many)]),
        ("heavy", HEAVY, DType::F64, &[Some(&squares)]),
        ("narrow_region", NARROW_REGION, DType::U8, &[Some(&few)]),
        ("region", REGION, DType::F32, &[Some(&few)]),
        ("cached_region", CACHED_REGION, DType::F32, &[Some(&many)]),
    ] {
        let x = cpu.zeros_of(dtype, &[64]).unwrap();
        let mut histogram = Histogram::interleaved(&cpu, channels).unwrap();
        let samples = Samples::new(&x).check(&[]).unwrap();
        let job = samples.job(histogram.slot(&samples, 0).unwrap().0, None).unwrap();
        assert!(
            sink.with(&job).unwrap().sample(&format!("histogram_{name}")).contains("ld.global.v")
        );
    }
}
