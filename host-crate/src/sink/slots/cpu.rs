//! On the CPU, each thread counts by itself where memory allows, and else they share the result.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;
use selp_kernels::block::histogram::Output;

use super::{Counters, Rows};
use crate::backend::cpu::{Block, CHUNK_LEN, Evaluator};
use crate::plan::Job;

/// All threads' private counters together.
const MOST_PRIVATE_BYTES: usize = 48 << 20;
/// An add waits for the last one to its counter, so neighbours use different columns.
const COLUMNS: usize = 4;
/// With more slots than this, columns would leave the first cache.
const MOST_SLOTS_IN_COLUMNS: u32 = 2100;
/// So many chunks cannot wrap a private counter.
const CHUNKS_IN_ROUND: u64 = i32::MAX as u64 / CHUNK_LEN as u64;

/// An address that all threads add to, atomically.
struct Common<T>(T);

// SAFETY: it is only used for atomic adds, and to read tables.
unsafe impl<T> Sync for Common<T> {}

impl<T: Copy> Common<T> {
    fn get(&self) -> T {
        self.0
    }
}

/// # Safety
/// As for [`super::count`].
pub(super) unsafe fn count(job: &Job, rows: Rows, slots: u32, counters: Counters) {
    let counters = Common(counters);
    // SAFETY: the caller's contract, and each call below passes a slot that it has checked.
    let add = |slot, count| unsafe { counters.get().add(slot, count) };
    let work = SharedRows { job, rows, part: 0..rows.count * rows.width };
    if !work.repays_private(slots, size_of::<u32>()) {
        let count_runs = |_: &mut (), block: &Block<'_>| {
            let runs = block.result::<u32>(0).chunk_by(|a, b| a == b);
            runs.filter(|run| run[0] < slots).for_each(|run| add(run[0], run.len() as u32));
        };
        work.share(|| (), count_runs, drop);
    } else if slots <= MOST_SLOTS_IN_COLUMNS {
        count_privately::<COLUMNS>(&work, slots, add);
    } else {
        count_privately::<1>(&work, slots, add);
    }
}

fn count_privately<const N: usize>(
    work: &SharedRows<'_>,
    slots: u32,
    add: impl Fn(u32, u32) + Sync,
) {
    let count_block = |rows: &mut Vec<[u32; N]>, block: &Block<'_>| {
        // The spare row takes the slots that are not counted.
        let Some(spare) = rows.len().checked_sub(1) else { return };
        let rows = &mut rows[..];
        let mut count = |slot: u32, column: usize| rows[spare.min(slot as usize)][column % N] += 1;
        let (groups, rest) = block.result::<u32>(0).as_chunks::<COLUMNS>();
        for group in groups {
            group.iter().enumerate().for_each(|(column, &slot)| count(slot, column));
        }
        rest.iter().for_each(|&slot| count(slot, 0));
    };
    let store = |rows: Vec<[u32; N]>| {
        let counts = (0..slots).zip(rows.iter().map(|row| row.iter().sum()));
        counts.filter(|&(_, count)| count != 0).for_each(|(slot, count)| add(slot, count));
    };
    work.share(|| vec![[0; N]; slots as usize + 1], count_block, store);
}

/// A job's rows, end to end, cut into chunks.
pub(crate) struct SharedRows<'job> {
    pub job: &'job Job,
    pub rows: Rows,
    /// Which of their elements are taken.
    pub part: Range<u64>,
}

impl SharedRows<'_> {
    fn len(&self) -> u64 {
        self.part.end - self.part.start
    }

    fn chunks(&self) -> u64 {
        self.len().div_ceil(CHUNK_LEN as u64)
    }

    fn threads(&self) -> usize {
        // Asking starts the pool, which one chunk does not need.
        if self.chunks() == 1 {
            1
        } else {
            rayon::current_num_threads().min(self.chunks() as usize)
        }
    }

    pub fn repays_private(&self, slots: u32, counter_bytes: usize) -> bool {
        let counters = self.threads() * slots as usize;
        counters * counter_bytes <= MOST_PRIVATE_BYTES && counters as u64 <= 4 * self.len()
    }

    /// Each thread starts a state, visits blocks with it until none is left, and finishes it.
    pub fn share<S>(
        &self,
        start: impl Fn() -> S + Sync,
        visit: impl Fn(&mut S, &Block<'_>) + Sync,
        finish: impl Fn(S) + Sync,
    ) {
        for first in (0..self.chunks()).step_by(CHUNKS_IN_ROUND as usize) {
            let (next, end) = (AtomicU64::new(first), self.chunks().min(first + CHUNKS_IN_ROUND));
            let work = |_| {
                let (mut evaluator, mut state) = (Evaluator::of(self.job), start());
                while let chunk = next.fetch_add(1, Ordering::Relaxed)
                    && chunk < end
                {
                    for range in self.ranges(chunk) {
                        evaluator.run(range, |block| visit(&mut state, block));
                    }
                }
                finish(state);
            };
            match self.threads() {
                1 => work(0),
                threads => (0..threads).into_par_iter().for_each(work),
            }
        }
    }

    /// The job's elements in a chunk, row by row.
    fn ranges(&self, chunk: u64) -> impl Iterator<Item = Range<usize>> {
        let Rows { start, width, stride, .. } = self.rows;
        let from = self.part.start + chunk * CHUNK_LEN as u64;
        let to = self.part.end.min(from + CHUNK_LEN as u64);
        (from / width..to.div_ceil(width)).map(move |row| {
            let index =
                |nth: u64| start + row * stride + nth.saturating_sub(row * width).min(width);
            index(from) as usize..index(to) as usize
        })
    }
}
