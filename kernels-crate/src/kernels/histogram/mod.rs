//! The sinks that count a formula's slots.

pub mod policies;
mod rows;

pub use rows::Rows;

use super::formula::{Formula, Tiling};
use crate::block::histogram::{
    BlockHistogram, Load, Output, Placement, Policy, Storage, Team, Tiles,
};
use crate::device::{Cache, Shared, block_index, grid_size, load, thread_index, unroll};
use crate::scalar::bins::NO_SLOT;

/// The most channels that one kernel counts.
pub const MOST_CHANNELS: usize = 4;

/// The counters of a result, and how slots lead to them.
///
/// Narrow samples are counted by value, and each block folds its values into bins at the end.
/// That takes the bin rule out of the loop.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Counts {
    /// Each channel's counters. Without maps, the first has all slots.
    pub counters: [*mut u64; MOST_CHANNELS],
    /// For each channel, the counter of each value.
    pub maps: [*const u32; MOST_CHANNELS],
    /// The entries in each map, or 0 if there are no maps.
    pub map_len: u32,
}

impl Output for Counts {
    #[inline(always)]
    unsafe fn add(self, mut slot: u32, count: u32) {
        let (mut counters, mut map) = (self.counters[0], self.maps[0]);
        // SAFETY: the caller's contract, and a map names only its channel's counters.
        unsafe {
            if self.map_len != 0 {
                unroll::<{ MOST_CHANNELS - 1 }>(|nth| {
                    use crate::device::arithmetic::select;
                    let is_later = slot >= self.map_len;
                    counters =
                        select(is_later, self.counters[nth + 1] as u64, counters as u64) as _;
                    map = select(is_later, self.maps[nth + 1] as u64, map as u64) as _;
                    slot = select(is_later, slot.wrapping_sub(self.map_len), slot);
                });
                slot = load(map.add(slot as usize), Cache::ReadOnly);
            }
            Output::add(counters, slot, count);
        }
    }
}

/// The sink's own parameter.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Counting {
    /// What a policy that loads in blocks counts. One that loads in stripes counts everything.
    pub rows: Rows,
    pub counts: Counts,
    /// The slots that this launch counts.
    pub first_slot: u32,
    pub end_slot: u32,
    /// They are cut into this many windows. Each has a team of blocks that reads every tile,
    /// at about the same time as the other teams, and so mostly from the cache.
    pub windows: u32,
    pub window_len: u32,
    pub shared_bytes: u32,
}

/// Counts the slot of each element. Those that are not this launch's are passed over.
///
/// # Safety
/// All threads of the grid call this, and the number of blocks is a multiple of `job.windows`.
/// `tiling` was made for `formula` and the policy. Shared memory has what the policy needs for a
/// window, and no block has 2³² elements to count.
#[inline(always)]
pub unsafe fn count<P: Policy<LANES>, const LANES: usize>(
    policy: P,
    tiling: Tiling,
    formula: impl Formula<u32>,
    job: Counting,
) {
    let windows = job.windows.max(1);
    let team = Team::new(block_index() / windows, grid_size() / windows);
    let first = job.first_slot + block_index() % windows * job.window_len;
    let window = first..job.end_slot.min(first + job.window_len);
    let storage = Storage::new(Shared::start(), job.shared_bytes);
    // SAFETY: the caller's contract.
    unsafe {
        let mut histogram = BlockHistogram::new(policy, storage, window, job.counts);
        histogram.clear();
        if P::LOAD == Load::Blocked {
            let strips = Strips { rows: job.rows, len: tiling.len, threads: P::THREADS, formula };
            histogram.consume(&strips, team);
        } else {
            // Either order is right. Tiles last spares sm_75 a spill, but slows a cache by a tenth.
            let (tiles, are_first) =
                (WholeTiles(tiling, &formula), P::PLACEMENT == Placement::Cached);
            if are_first {
                histogram.consume(&tiles, team);
            }
            let mut nth = u64::from(team.rank) * u64::from(P::THREADS) + u64::from(thread_index());
            while nth < tiling.ragged_len() {
                histogram.add_one(formula.one(tiling.ragged_index(nth)));
                nth += u64::from(team.size) * u64::from(P::THREADS);
            }
            if !are_first {
                histogram.consume(&tiles, team);
            }
        }
        histogram.store();
    }
}

struct WholeTiles<'a, F>(Tiling, &'a F);

impl<F: Formula<u32>, const LANES: usize> Tiles<LANES> for WholeTiles<'_, F> {
    #[inline(always)]
    fn count(&self) -> u64 {
        self.0.tiles
    }

    #[inline(always)]
    unsafe fn visit(&self, tile: u64, mut add: impl FnMut([u32; LANES])) {
        // SAFETY: the caller's contract.
        add(unsafe { self.1.lanes(self.0.first(tile)) });
    }
}

/// A region's strips, one for each thread of a tile.
struct Strips<F> {
    rows: Rows,
    len: u64,
    threads: u32,
    formula: F,
}

impl<F: Formula<u32>, const LANES: usize> Tiles<LANES> for Strips<F> {
    #[inline(always)]
    fn count(&self) -> u64 {
        self.rows.strips(LANES as u64).div_ceil(self.threads.into())
    }

    #[inline(always)]
    unsafe fn visit(&self, tile: u64, mut add: impl FnMut([u32; LANES])) {
        let strip = tile * u64::from(self.threads) + u64::from(thread_index());
        // SAFETY: the contract of `count`.
        add(unsafe { self.rows.strip(&self.formula, self.len, strip, NO_SLOT) });
    }
}
