//! The block-level histogram under every choice of its policy, in the emulator.

#![allow(clippy::undocumented_unsafe_blocks, reason = "each test sets up what the contracts ask")]

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use selp_kernels::block::histogram::{
    BlockHistogram, Image, Load, Narrow, Placement, Policy, Schedule, Storage, Team,
};
use selp_kernels::device::{Cache, Shared, block_index, emulate, sync_block, thread_index};
use selp_kernels::scalar::bins::{BinRule, Edges, EvenIntegers, EvenReals};

const THREADS: u32 = 32;
const BLOCKS: u32 = 3;

/// Each choice is a digit of `CODE`.
struct Choices<const CODE: usize>;

impl<const CODE: usize, const PIXELS: usize> Policy<PIXELS> for Choices<CODE> {
    const THREADS: u32 = THREADS;
    const PLACEMENT: Placement =
        [Placement::Shared, Placement::Global, Placement::Blend, Placement::Cached][CODE / 1000];
    const LOAD: Load = [Load::Blocked, Load::Striped][CODE / 100 % 10];
    const MERGES_RUNS: bool = CODE / 10 % 10 == 1;
    const SCHEDULE: Schedule = [Schedule::EvenShare, Schedule::WorkStealing][CODE % 10];
    const CACHE: Cache =
        [Cache::Default, Cache::ReadOnly, Cache::Streaming, Cache::Global][CODE % 4];
}

#[repr(align(16))]
struct Aligned([u16; 4000]);

/// Three rows, one aligned and two not, of whole tiles and a part. Two passes share the storage,
/// each for half of the slots. The second channel is not counted.
fn check<const CODE: usize, const PIXELS: usize, const CHANNELS: usize>(columns: u32) {
    let (width, rows) = (2 * THREADS as usize * PIXELS + 5, 3);
    let stride = width * CHANNELS + 2;
    let mut random = SmallRng::seed_from_u64(CODE as u64);
    let mut level = 0;
    let samples = Aligned(std::array::from_fn(|_| {
        level = if random.random_bool(0.2) { random.random_range(0..120) } else { level };
        level
    }));
    let bins: [u32; CHANNELS] = std::array::from_fn(|channel| [10, 0, 3, 20][channel]);

    let mut expected = Vec::new();
    for (channel, bins) in bins.into_iter().enumerate().filter(|&(_, bins)| bins > 0) {
        let mut counts = vec![0; bins as usize + 3];
        for (row, pixel) in (0..rows).flat_map(|row| (0..width).map(move |pixel| (row, pixel))) {
            let x = u32::from(samples.0[..][row * stride + pixel * CHANNELS + channel]);
            counts[(0..=bins).filter(|edge| x * bins >= 10 * bins + 100 * edge).count()] += 1;
        }
        expected.extend(counts);
    }

    let slots = expected.len() as u32;
    let counts: Vec<_> = (0..slots).map(|_| AtomicU64::new(0)).collect();
    let private: Vec<_> = (0..BLOCKS * slots).map(|_| AtomicU32::new(0xA5A5)).collect();
    let queues = [AtomicU64::new(0), AtomicU64::new(0)];
    let bytes = match <Choices<CODE> as Policy<PIXELS>>::PLACEMENT {
        Placement::Global => Storage::LEAST_SHARED_BYTES,
        Placement::Cached => Storage::cache_bytes(4),
        _ => Storage::shared_bytes(slots.div_ceil(2), columns),
    };
    emulate(BLOCKS, THREADS, bytes as usize, || unsafe {
        let rules = bins.map(|bins| EvenIntegers::new(bins, 10, 109));
        let [width, rows, stride] = [width, rows, stride].map(|len| len as u64);
        let image =
            Image::<Choices<CODE>, _, _, _>::new(samples.0.as_ptr(), width, rows, stride, rules);
        assert_eq!(image.slots(), slots);
        let own = private.as_ptr().add((block_index() * slots) as usize);
        let storage = Storage::new(Shared::start(), bytes).with_global(own as *mut u32);
        for (half, queue) in [0..slots / 2, slots / 2..slots].into_iter().zip(&queues) {
            let output = counts.as_ptr() as *mut u64;
            let mut histogram =
                BlockHistogram::<_, _, PIXELS>::new(Choices::<CODE>, storage, half, output);
            histogram.clear();
            histogram.consume(&image, Team::grid().with_queue(queue.as_ptr()));
            histogram.store();
            if thread_index() == 0 {
                Shared::<u64>::start().write(u64::MAX);
            }
            sync_block();
        }
    });
    let counts: Vec<u64> = counts.into_iter().map(AtomicU64::into_inner).collect();
    assert_eq!(counts, expected, "policy {CODE:04}, {PIXELS} pixels of {CHANNELS} channels");
}

#[test]
fn every_policy_counts_alike() {
    macro_rules! each {
        ($($placement:literal)*) => {$(
            check::<{ $placement }, 8, 1>(32);
            check::<{ $placement + 1 }, 4, 4>(1);
            check::<{ $placement + 10 }, 3, 3>(4);
            check::<{ $placement + 11 }, 4, 2>(32);
            check::<{ $placement + 100 }, 3, 3>(2);
            check::<{ $placement + 101 }, 1, 1>(32);
            check::<{ $placement + 110 }, 4, 2>(1);
            check::<{ $placement + 111 }, 4, 4>(8);
        )*};
    }
    each!(0 1000 2000 3000);
}

/// The common slot changes every 50 calls, so the cache has to admit others.
#[test]
fn a_cache_follows_drifting_slots() {
    let counts: Vec<_> = (0..40).map(|_| AtomicU64::new(0)).collect();
    let bytes = Storage::cache_bytes(2);
    emulate(1, THREADS, bytes as usize, || unsafe {
        let (storage, output) = (Storage::new(Shared::start(), bytes), counts.as_ptr() as *mut u64);
        let mut histogram = BlockHistogram::new(Choices::<3010>, storage, 0..40, output);
        histogram.clear();
        (0..200).for_each(|call| histogram.add([call / 50, call / 50, 8 + thread_index(), 77]));
        histogram.store();
    });
    let counts: Vec<u64> = counts.into_iter().map(AtomicU64::into_inner).collect();
    assert_eq!(counts, [&[3200; 4][..], &[0; 4], &[200; 32]].concat());
}

#[test]
fn narrow_counters_report_a_wrap() {
    for (before, wraps) in [(u32::MAX - THREADS, 0), (u32::MAX - THREADS + 1, 1)] {
        let (count, wrapped) = (AtomicU32::new(before), AtomicU32::new(0));
        let bytes = Storage::shared_bytes(1, 1);
        emulate(1, THREADS, bytes as usize, || unsafe {
            let output = Narrow::new(count.as_ptr(), wrapped.as_ptr());
            let storage = Storage::new(Shared::start(), bytes);
            let mut histogram = BlockHistogram::<_, _, 1>::new(Choices::<0>, storage, 0..1, output);
            histogram.clear();
            histogram.add_one(0);
            histogram.store();
        });
        assert_eq!(count.into_inner(), before.wrapping_add(THREADS));
        assert_eq!(wrapped.load(Ordering::Relaxed), wraps);
    }
}

#[test]
fn rules_for_reals_agree_with_a_plain_search() {
    for bins in [1, 2, 3, 10, 255, 1000] {
        let edges: Vec<f32> =
            (0..=bins).map(|nth| (f64::from(nth) / f64::from(bins) - 0.3) as f32).collect();
        let search = unsafe { Edges::new(edges.as_ptr(), bins) };
        let even = EvenReals::new(search, &edges).unwrap();
        let beside = edges.iter().flat_map(|edge| [edge.next_down(), *edge, edge.next_up()]);
        for x in beside.chain([f32::NEG_INFINITY, f32::INFINITY]) {
            let slot = edges.iter().filter(|&&edge| edge <= x).count() as u32;
            assert_eq!((search.slot(x), even.slot(x)), (slot, slot), "{x} in {bins} bins");
        }
        assert_eq!((search.slot(f32::NAN), even.slot(f32::NAN)), (bins + 2, bins + 2));
    }
    let uneven = [0.0, 0.1, 0.2, 9.0];
    assert!(EvenReals::new(unsafe { Edges::new(uneven.as_ptr(), 3) }, &uneven).is_none());
}

#[test]
fn even_integers_are_exact_over_any_range() {
    let mut random = SmallRng::seed_from_u64(1);
    let mut draw = || random.random::<i64>() >> random.random_range(0..64);
    let ranges = (0..200).map(|_| (draw(), draw())).map(|(a, b)| (a.min(b), a.max(b)));
    for (first, last) in ranges.chain([(i64::MIN, i64::MAX), (5, 5)]) {
        for bins in [1, 7, 1 << 24, 4_000_000_000] {
            let rule = EvenIntegers::new(bins, first, last).unwrap();
            let (first, width, bins) =
                (i128::from(first), i128::from(last) - i128::from(first) + 1, i128::from(bins));
            let edges = [0, 1, bins / 3, bins - 1, bins].map(|nth| first + nth * width / bins);
            for x in edges.into_iter().flat_map(|edge| edge - 1..edge + 2) {
                let Ok(sample) = i64::try_from(x) else { continue };
                let slot = (((x - first) * bins).div_euclid(width) + 1).clamp(0, bins + 1);
                assert_eq!(i128::from(rule.slot(sample)), slot, "{x} by {rule:?}");
            }
        }
    }
    let signed = EvenIntegers::new(4, -60i8, 63).unwrap();
    assert_eq!([-128, -60, -1, 10, 63, 64].map(|x| signed.slot(x)), [0, 1, 2, 3, 4, 5]);
    assert!(EvenIntegers::new(0, 0u8, 9).is_none() && EvenIntegers::new(1, 9u8, 0).is_none());
}
