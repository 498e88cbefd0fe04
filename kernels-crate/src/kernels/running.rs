//! The sinks that write running sums along lines, in the order of [`Levels`].
//!
//! Where there are many lines, each takes one thread. A long line takes a block for each tile: a
//! thread adds a run, a warp a row, and each block learns the sum before it from the earlier ones.

use super::formula::{Lines, Spaced, SpacedFormula};
use crate::block::scan::OrderedChain;
use crate::device::words::opaque;
use crate::device::{
    Shared, WARP, block_index, block_size, lane_index, store, store_relaxed, sync_block, sync_warp,
    thread_index, unroll,
};
use crate::scalar::select;
use crate::scalar::sums::{Levels, ROWS, RUNS, Running};

/// Threads in a block.
pub const THREADS: u32 = RUNS * ROWS;
/// The terms that the thread of a line takes at once.
pub const LINE_LANES: usize = 8;
/// A tile's terms, with a gap after each run that keeps the runs in different banks.
const TERM_BYTES: u32 = (128 + 8) * THREADS;
/// Those, a sum for each thread and each warp, and the chain's scratch.
pub const SHARED_BYTES: u32 = TERM_BYTES + 8 * (THREADS + ROWS) + OrderedChain::SCRATCH_BYTES;

/// The sinks' own parameter.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Summing {
    /// The sums, which lie as the terms do. They may replace them.
    pub sums: u64,
    /// The [`Levels`] of each line before its first term, or 0 if lines start here.
    pub before: u64,
    /// Where the levels after its last term go, or 0.
    pub after: u64,
    /// A `u32` that is set if an integer sum wraps.
    pub overflow: u64,
    /// The words of an `OrderedChain` for all tiles.
    pub chain: u64,
    /// The position of the first term in its tile.
    pub offset: u32,
    pub is_signed: bool,
}

impl Summing {
    /// The tiles of a line of `len`.
    #[inline(always)]
    pub fn tiles<T: Running>(&self, len: u64) -> u64 {
        (u64::from(self.offset) + len).div_ceil(T::TILE.into())
    }

    /// # Safety
    /// There is such a line.
    #[inline(always)]
    pub unsafe fn start<T: Running>(&self, line: u64) -> Levels<T> {
        // SAFETY: the caller's contract.
        let read = || unsafe { (self.before as *const Levels<T>).add(line as usize).read() };
        if self.before == 0 { Levels::default() } else { read() }
    }

    /// # Safety
    /// There is such a line, and only this thread ends it.
    #[inline(always)]
    pub unsafe fn end<T: Running>(&self, line: u64, levels: Levels<T>) {
        if self.after != 0 {
            // SAFETY: the caller's contract.
            unsafe { (self.after as *mut Levels<T>).add(line as usize).write(levels) };
        }
    }

    /// Adds a term, and gives the running sum.
    ///
    /// # Safety
    /// `overflow` is as it says.
    #[inline(always)]
    pub unsafe fn add<T: Running>(&self, levels: &mut Levels<T>, term: T) -> T {
        let sum = levels.add(term);
        if term.has_wrapped(sum, self.is_signed) {
            // SAFETY: the caller's contract, and all threads write it atomically.
            unsafe { store_relaxed(self.overflow as *mut u32, 1) };
        }
        sum
    }
}

/// # Safety
/// The lines are `formula`'s and are not empty, the grid has a thread for each, and `job` is as its
/// fields say.
#[inline(always)]
pub unsafe fn by_lines<T: Running>(lines: Lines, formula: impl SpacedFormula<T>, job: Summing) {
    let line = u64::from(block_index()) * u64::from(block_size()) + u64::from(thread_index());
    if line >= lines.count() {
        return;
    }
    // SAFETY: the caller's contract, and the lanes are inside the line.
    unsafe {
        let (mut levels, start, mut done) = (job.start::<T>(line), lines.start(line), 0);
        while done < lines.len {
            let last = (lines.len - done).min(LINE_LANES as u64) as u32 - 1;
            let (base, stride) = (start + done * lines.inner, lines.inner);
            let spaced = Spaced { base, stride, first: 0, step: 1, last };
            let terms: [T; LINE_LANES] = formula.spaced(spaced);
            unroll::<LINE_LANES>(
                #[inline(always)]
                |lane| {
                    if spaced.has(lane as u32) {
                        levels.reach((done as u32).wrapping_add(job.offset + lane as u32));
                        let place = (job.sums as *mut T).add(spaced.index(lane as u32) as usize);
                        store(place, job.add(&mut levels, terms[lane]));
                    }
                },
            );
            done += LINE_LANES as u64;
        }
        job.end(line, levels);
    }
}

/// # Safety
/// The lines are `formula`'s and are not empty, the grid has a block for each tile of each, and
/// `job` is as its fields say. `RUN` is the type's, and shared memory has [`SHARED_BYTES`].
#[inline(always)]
pub unsafe fn by_tiles<T: Running, const RUN: usize>(
    lines: Lines,
    formula: impl SpacedFormula<T>,
    job: Summing,
) {
    let (row, zero) = (thread_index() / WARP, T::Sum::default());
    let terms = Shared::<T>::start();
    let term = |position: u32| terms.offset(position + position / T::RUN);
    let run_sums = Shared::<u8>::start().offset(TERM_BYTES).cast::<T::Sum>();
    let row_sums = run_sums.offset(THREADS);
    let chain = OrderedChain::new(job.chain as *mut u64, row_sums.offset(ROWS).cast());
    // SAFETY: the caller's contract. All threads get everywhere, and barriers part the uses of
    // shared memory: a warp's terms and runs are its own.
    unsafe {
        let tile = chain.claim();
        let tiles = job.tiles::<T>(lines.len) as u32;
        let (line, nth) = (u64::from(tile / tiles.max(1)), tile % tiles.max(1));
        let skipped = select(nth == 0, job.offset, 0);
        let done = u64::from(nth) * u64::from(T::TILE) + u64::from(skipped) - u64::from(job.offset);
        let last = (lines.len - done).min((T::TILE - skipped).into()) as u32 - 1;
        let (base, stride) = (lines.start(line) + done * lines.inner, lines.inner);
        // A warp moves 32 consecutive terms at a time. One before the line's start wraps past its end.
        let first = row * WARP * T::RUN + lane_index();
        let spaced = Spaced { base, stride, first: first.wrapping_sub(skipped), step: WARP, last };
        let loaded: [T; RUN] = formula.spaced(spaced);
        let moved = |lane: usize| term(first).offset(lane as u32 * (WARP + WARP / T::RUN));
        unroll::<RUN>(|lane| {
            moved(lane).write(select(spaced.has(lane as u32), loaded[lane], T::default()));
        });
        sync_warp();

        let mut carried = if nth == 0 { job.start::<T>(line) } else { Levels::default() };
        carried.reach(skipped);
        let (own, run) = (term(thread_index() * T::RUN), skipped / T::RUN);
        let mut levels = Levels::<T> {
            terms: select(thread_index() == run, carried.terms, zero),
            runs: select(row == run / RUNS, carried.runs, zero),
            ..carried
        };
        let mut sum = levels.terms;
        unroll::<RUN>(|nth| sum = T::plus(sum, own.offset(nth as u32).read().widened()));
        run_sums.offset(thread_index()).write(sum);
        sync_warp();
        unroll::<{ RUNS as usize - 1 }>(|nth| {
            let earlier = T::plus(levels.runs, run_sums.offset(row * RUNS + nth as u32).read());
            levels.runs = select((nth as u32) < lane_index(), earlier, levels.runs);
        });
        if lane_index() == RUNS - 1 {
            row_sums.offset(row).write(T::plus(levels.runs, sum));
        }
        sync_block();
        let mut total = levels.rows;
        unroll::<{ ROWS as usize }>(|nth| {
            levels.rows = select(nth as u32 == row, total, levels.rows);
            total = T::plus(total, row_sums.offset(nth as u32).read());
        });
        levels.tiles = chain.sum_before(tile, nth, carried.tiles, total, T::plus);

        unroll::<RUN>(|nth| {
            let place = own.offset(nth as u32);
            place.write(job.add(&mut levels, place.read()));
        });
        // The terms after the last are zeros, which leave the levels as they were.
        if nth + 1 == tiles && thread_index() == (skipped + last) / T::RUN {
            job.end(line, levels);
        }
        sync_warp();
        // Keeping the positions of the loads would take a register for each.
        let spaced = Spaced { first: opaque(spaced.first), ..spaced };
        unroll::<RUN>(|lane| {
            let sum = moved(lane).read();
            if spaced.has(lane as u32) {
                store((job.sums as *mut T).add(spaced.index(lane as u32) as usize), sum);
            }
        });
    }
}

for_ptx_build! {
    use super::pasted::Pasted;

    macro_rules! entry_points {
        ($($type:ident)*) => {$(
            crate::device::entry::entry_point!(
                concat!("running_lines_", stringify!($type)),
                threads = THREADS,
                blocks = 2,
                |lines: Lines, job: Summing| by_lines::<$type>(lines, Pasted, job)
            );
            crate::device::entry::entry_point!(
                concat!("running_tiles_", stringify!($type)),
                threads = THREADS, blocks = 4,
                |lines: Lines, job: Summing| {
                    by_tiles::<$type, { $type::RUN as usize }>(lines, Pasted, job)
                }
            );
        )*};
    }
    entry_points!(f32 f64 u64);
}
