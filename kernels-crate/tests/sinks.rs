//! The kernels that count, and the survey of bodies, in the emulator.

#![allow(clippy::undocumented_unsafe_blocks, reason = "each test sets up what the contracts ask")]

use std::ptr::null;
use std::sync::atomic::{AtomicU32, AtomicU64};

use selp_kernels::block::histogram::{Load, Policy, Storage};
use selp_kernels::device::{Shared, emulate, thread_index};
use selp_kernels::kernels::formula::{Indexed, Tiling};
use selp_kernels::kernels::histogram::{self, Counting, Counts, Rows};
use selp_kernels::kernels::{count, nbody};

const THREADS: u32 = 64;
const SLOTS: u32 = 7;

/// Three rows, the last of which ends with the elements, one short of a whole strip.
const ROWS: Rows = Rows { start: 6, width: 301, stride: 310, count: 3 };
const LEN: u64 = 927;

/// Tiles in which a thread's lanes are consecutive.
fn tiling(len: u64, head: u64, threads: u32, lanes: usize) -> Tiling {
    let (lanes, tile_len) = (lanes as u32, threads * lanes as u32);
    Tiling {
        len,
        head,
        tiles: (len - head) / u64::from(tile_len),
        tile_len,
        thread_stride: lanes,
        packet_bits: lanes.ilog2(),
        packet_stride: lanes,
    }
}

fn slot(index: u64) -> u32 {
    assert!(index < LEN, "a load passes the end");
    (index / 3 % u64::from(SLOTS)) as u32
}

/// For each slot, the sum of `weight` over the indices of `rows`.
fn plain_loop(rows: Rows, weight: impl Fn(u64) -> u64) -> Vec<u64> {
    let mut sums = vec![0; SLOTS as usize];
    for start in (0..rows.count).map(|row| rows.start + row * rows.stride) {
        (start..start + rows.width).for_each(|index| sums[slot(index) as usize] += weight(index));
    }
    sums
}

fn counters(len: u32) -> Vec<AtomicU64> {
    (0..len).map(|_| AtomicU64::new(0)).collect()
}

#[test]
fn a_count_has_the_head_the_tiles_and_the_tail() {
    let (len, total) = (5 + 3 * 1024 + 70, AtomicU64::new(0));
    let tiling = tiling(len, 5, THREADS, count::LANES);
    emulate(2, THREADS, 0, || unsafe {
        count::count(tiling, Indexed(tiling, |index| index % 11 != 3), total.as_ptr());
    });
    assert_eq!(total.into_inner(), (0..len).filter(|index| index % 11 != 3).count() as u64);
}

struct Tuning<const IS_STRIPED: bool>;

impl<const IS_STRIPED: bool> Policy<4> for Tuning<IS_STRIPED> {
    const THREADS: u32 = THREADS;
    const LOAD: Load = if IS_STRIPED { Load::Striped } else { Load::Blocked };
}

/// In two windows, each with a team of two blocks.
fn check_histogram<const IS_STRIPED: bool>(rows: Rows, head: u64) {
    let (found, tiling) = (counters(SLOTS), tiling(LEN, head, THREADS, 4));
    let shared_bytes = Storage::shared_bytes(4, 8);
    emulate(4, THREADS, shared_bytes as usize, || unsafe {
        let counts = Counts { counters: [found.as_ptr() as _; _], maps: [null(); _], map_len: 0 };
        let (first_slot, end_slot, windows, window_len) = (0, SLOTS, 2, 4);
        let job =
            Counting { rows, counts, first_slot, end_slot, windows, window_len, shared_bytes };
        histogram::count(Tuning::<IS_STRIPED>, tiling, Indexed(tiling, slot), job);
        // The memory is free at once, even while slower threads are still in the kernel.
        if thread_index() == THREADS - 1 {
            (0..shared_bytes / 4).for_each(|word| Shared::<u32>::start().offset(word).write(99));
        }
    });
    assert_eq!(
        Vec::from_iter(found.into_iter().map(AtomicU64::into_inner)),
        plain_loop(rows, |_| 1)
    );
}

#[test]
fn a_histogram_has_the_head_the_tiles_and_the_tail() {
    check_histogram::<true>(Rows::whole(LEN), 5);
}

#[test]
fn a_histogram_of_a_region_keeps_to_its_rows() {
    check_histogram::<false>(ROWS, 0);
}

#[test]
fn a_survey_sees_the_first_and_the_last_value() {
    let mut values = [1.0f32; 301];
    (values[0], values[300]) = (0.25, 8.0);
    let total = [AtomicU32::new(0), AtomicU32::new(0)];
    emulate(2, THREADS, 0, || unsafe { nbody::survey(values.as_ptr(), 301, total.as_ptr() as _) });
    // The fields of the exponents, in which 1 has 127.
    assert_eq!(total.map(AtomicU32::into_inner), [130, !125]);
}
