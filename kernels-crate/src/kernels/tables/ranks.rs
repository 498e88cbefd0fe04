//! The sink that finds a quantile of each short line, with the line's keys in registers.
//!
//! A team of threads holds the line, and finds the key of a rank one bit at a time, by counting the
//! keys below each guess.

use crate::block::reduce::across;
use crate::device::{block_index, block_size, store, thread_index, unroll, unrolled};
use crate::kernels::formula::{Lines, Spaced, SpacedFormula};
use crate::scalar::sums::{Key, quantile_position};
use crate::scalar::{cast, floor, select};

/// Threads in a block.
pub const THREADS: u32 = 256;
/// Keys that a thread holds.
pub const LANES: usize = 32;
/// The most elements in a line: those of a warp.
pub const LONGEST: u64 = LANES as u64 * crate::device::WARP as u64;

/// The sink's own parameter.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Ranking {
    pub probability: f64,
    /// Arrays of a `u64` for each line: the key of the rank below the quantile, that of the rank
    /// above it, and the number of keys.
    pub results: [u64; 3],
    /// Every key is below 2 to this power.
    pub key_bits: u32,
}

/// The threads that share a line: a power of two.
#[inline(always)]
pub fn team(lines: &Lines) -> u32 {
    (lines.len as u32).div_ceil(LANES as u32).next_power_of_two()
}

/// # Safety
/// The grid has a [`team`] for each line, of which there is one at least. A line has from 1 to
/// [`LONGEST`] elements of `formula`.
#[inline(always)]
pub unsafe fn rank<K: Key>(lines: Lines, formula: impl SpacedFormula<(K, bool)>, job: Ranking) {
    let team = team(&lines);
    let thread = u64::from(block_index()) * u64::from(block_size()) + u64::from(thread_index());
    let (line, member) = (thread >> (team.trailing_zeros() % 32), thread as u32 & (team - 1));
    let base = lines.start(line.min(lines.count() - 1));
    let last = lines.len as u32 - 1;
    let spaced = Spaced { base, stride: lines.inner, first: member, step: team, last };
    // SAFETY: the lanes are inside their line.
    let samples: [_; LANES] = unsafe { formula.spaced(spaced) };
    let mut count = 0;
    let keys: [K; LANES] = unrolled(|lane| {
        let is_present = samples[lane].1 & spaced.has(lane as u32);
        count += u32::from(is_present);
        select(is_present, samples[lane].0, K::GREATEST)
    });

    // SAFETY: all threads of the warp make the same calls.
    let total = |own: u32| unsafe { across(team, own, |a, b| a + b) };
    let count = total(count);
    let position = quantile_position(count.into(), job.probability);
    let (rank, mut lower) = (position as u32, K::LEAST);
    for bit in (0..job.key_bits).rev() {
        let (guess, mut below) = (lower | cast(1u64 << (bit % 64)), 0);
        unroll::<LANES>(|lane| below += u32::from(keys[lane] < guess));
        lower = select(total(below) <= rank, guess, lower);
    }
    let (mut reached, mut next) = (0, K::GREATEST);
    unroll::<LANES>(|lane| {
        reached += u32::from(keys[lane] <= lower);
        next = next.min(select(keys[lane] > lower, keys[lane], next));
    });
    // SAFETY: as above.
    let (reached, next) = (total(reached), unsafe { across(team, next, K::min) });
    let upper = select((floor(position) == position) | (reached > rank + 1), lower, next);
    if member == 0 && line < lines.count() {
        let results = [lower.into(), upper.into(), u64::from(count)];
        // SAFETY: the arrays have this line.
        unroll::<3>(|nth| unsafe {
            store((job.results[nth] + 8 * line) as *mut u64, results[nth])
        });
    }
}

for_ptx_build! {
    use crate::{device::entry::entry_point, kernels::pasted::Pasted};

    entry_point!("ranks_u32", threads = THREADS, blocks = 1, |lines: Lines, job: Ranking| {
        rank::<u32>(lines, Pasted, job)
    });
    entry_point!("ranks_u64", threads = THREADS, blocks = 1, |lines: Lines, job: Ranking| {
        rank::<u64>(lines, Pasted, job)
    });
}
