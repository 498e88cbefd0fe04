//! Prefix sums: within a warp, within a block, and across the tiles of a grid in one pass.

use num_traits::{WrappingAdd, WrappingSub};

use crate::device::{
    Counter, Shared, WARP, atomic_fetch_add, ballot, block_size, lane_index, load_relaxed, shuffle,
    shuffle_up, store_relaxed, sync_block, sync_warp, thread_index, unroll, unrolled,
};
use crate::scalar::{Element, select};

/// What a scan adds, wrapping: `u32` or `u64`.
pub trait Summand: Counter + Element + WrappingAdd + WrappingSub {}

impl Summand for u32 {}
impl Summand for u64 {}

/// A thread's result of a scan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Prefix<T> {
    /// The sum of the values of the threads before this one.
    pub before: T,
    /// The sum of all the values.
    pub total: T,
}

/// Scans one value from each lane of a warp. Every lane gets its result.
///
/// # Safety
/// Every thread of the warp makes this call.
#[inline(always)]
pub unsafe fn scan_warp<T: Summand>(value: T) -> Prefix<T> {
    let mut sum = value;
    unroll::<5>(|step| {
        // SAFETY: the caller's contract.
        let below = unsafe { shuffle_up(sum, 1 << step) };
        sum = select(lane_index() >= 1 << step, sum.wrapping_add(&below), sum);
    });
    // SAFETY: the caller's contract.
    Prefix { before: sum.wrapping_sub(&value), total: unsafe { shuffle(sum, WARP - 1) } }
}

/// Scans one value from each thread of a block. Every thread gets its result.
///
/// ```
/// use selp_kernels::block::scan::scan_block;
/// use selp_kernels::device::{Shared, emulate, thread_index};
///
/// emulate(1, 64, 2 * size_of::<u32>(), || {
///     let prefix = unsafe { scan_block(3u32, Shared::start()) };
///     assert_eq!((prefix.before, prefix.total), (3 * thread_index(), 192));
/// });
/// ```
///
/// # Safety
/// Every thread of the block makes this call. `scratch` has room for one `T` for each warp, and a
/// barrier parts this call from any other use of that memory, another scan's too.
#[inline(always)]
pub unsafe fn scan_block<T: Summand>(value: T, scratch: Shared<T>) -> Prefix<T> {
    let (warp, lane) = (thread_index() / WARP, lane_index());
    let last_warp = block_size() / WARP - 1;
    // SAFETY: the caller's contract. The barrier parts each warp's write from the reads.
    unsafe {
        let in_warp = scan_warp(value);
        if lane == 0 {
            scratch.offset(warp).write(in_warp.total);
        }
        sync_block();
        let warp_total = scratch.offset(lane.min(last_warp)).read();
        let warps = scan_warp(select(lane <= last_warp, warp_total, T::default()));
        let before = shuffle(warps.before, warp).wrapping_add(&in_warp.before);
        Prefix { before, total: warps.total }
    }
}

/// A prefix sum across the tiles of a grid, in one pass, by decoupled look-back.
///
/// A block [`claim`](Self::claim)s a tile, [`publish`](Self::publish)es that tile's total as early
/// as it can, and asks for the [`sum_before`](Self::sum_before) it as late as it can. Sums must
/// stay below 2^62.
///
/// ```
/// use selp_kernels::block::scan::TileChain;
/// use selp_kernels::device::{Shared, emulate};
///
/// let mut words = [0u64; TileChain::words(3)];
/// let address = words.as_mut_ptr() as usize;
/// emulate(3, 32, 16, || unsafe {
///     let (chain, scratch) = (TileChain::new(address as _), Shared::<u64>::start());
///     let tile = chain.claim(scratch.cast());
///     chain.publish(tile, 10);
///     assert_eq!(chain.sum_before(tile, 10, scratch.offset(1)), 10 * u64::from(tile));
/// });
/// ```
///
/// # The order of blocks
/// A tile waits for the tiles before it, so their blocks must have started. CUDA promises no order
/// among blocks, so tiles are not numbered by block index: they are handed out by an atomic counter
/// to blocks that are already running. What remains assumed is that a block which has started keeps
/// making progress, which CUDA guarantees from compute capability 7.0 on.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct TileChain {
    /// The number of claimed tiles, and then each tile's state: a sum and its flag in one word, so
    /// that no fence is needed.
    words: *mut u64,
}

/// The flag of a state whose sum is that of its own tile.
const OWN: u64 = 1 << 62;
/// The flag of a state whose sum is that of its tile and all before it.
const RUNNING: u64 = 1 << 63;

/// How many states each lane reads at once. Look-back must cover the tiles that finish during one
/// trip to L2, and on a large GPU those are more than a warp has lanes.
const WINDOWS: usize = 4;

impl TileChain {
    /// The number of `u64` words of memory that a chain of `tiles` tiles needs.
    pub const fn words(tiles: usize) -> usize {
        tiles + 1
    }

    /// The chain in `words`: global memory that is zero before the first claim, and that nothing
    /// else uses while the chain does. A later launch may go on with the same chain.
    #[inline(always)]
    pub const fn new(words: *mut u64) -> Self {
        Self { words }
    }

    #[inline(always)]
    fn state(self, tile: u32) -> *mut u64 {
        self.words.wrapping_add(tile as usize + 1)
    }

    /// The index of the next tile, counting from 0. Every thread gets it.
    ///
    /// # Safety
    /// The memory is as [`new`](Self::new) says. Every thread of the block makes this call, and a
    /// barrier parts it from any other use of `scratch`.
    #[inline(always)]
    pub unsafe fn claim(self, scratch: Shared<u32>) -> u32 {
        // SAFETY: the caller's contract. The barrier parts the write from the reads.
        unsafe {
            if thread_index() == 0 {
                scratch.write(atomic_fetch_add(self.words, 1) as u32);
            }
            sync_block();
            scratch.read()
        }
    }

    /// Tells later tiles this tile's total. It does not wait.
    ///
    /// # Safety
    /// The chain has room for `tile`, which this block claimed. Every thread of the block makes this
    /// call, once.
    #[inline(always)]
    pub unsafe fn publish(self, tile: u32, total: u64) {
        // SAFETY: the caller's contract.
        unsafe {
            if thread_index() == 0 {
                store_relaxed(self.state(tile), OWN | total);
            }
            // Without this, `ptxas` may sink the store below the work that is meant to overlap it.
            sync_warp();
        }
    }

    /// The sum of the totals of all tiles before `tile`, once they are published. Every thread gets
    /// it. The call includes a barrier.
    ///
    /// # Safety
    /// This block has published `total` for `tile`. Every thread of the block makes this call, and
    /// a barrier parts it from any other use of `scratch`.
    #[inline(always)]
    pub unsafe fn sum_before(self, tile: u32, total: u64, scratch: Shared<u64>) -> u64 {
        // SAFETY: the caller's contract. The barrier parts the write from the reads.
        unsafe {
            if thread_index() < WARP {
                let before = self.look_back(tile);
                if thread_index() == 0 {
                    store_relaxed(self.state(tile), RUNNING | (before + total));
                    scratch.write(before);
                }
            }
            sync_block();
            scratch.read()
        }
    }

    /// Adds states from `tile` backwards, as far as the nearest running sum.
    ///
    /// # Safety
    /// Every thread of the warp makes this call, and the chain has room for `tile`.
    #[inline(always)]
    unsafe fn look_back(self, tile: u32) -> u64 {
        let state_at = |distance: u32| match tile.checked_sub(distance) {
            // SAFETY: an earlier tile is in the chain too.
            Some(earlier) => unsafe { load_relaxed(self.state(earlier)) },
            None => RUNNING,
        };
        let (mut sum, mut distance, mut done) = (0, 1 + lane_index(), false);
        while !done {
            let states: [u64; WINDOWS] =
                unrolled(|window| state_at(distance + window as u32 * WARP));
            unroll::<WINDOWS>(
                #[inline(always)]
                |window| {
                    let mut state = states[window];
                    while !done {
                        // SAFETY: `done` and the ballots are the same in every lane.
                        let (running, unready) =
                            unsafe { (ballot(state >= RUNNING), ballot(state < OWN)) };
                        let needed = running ^ running.wrapping_sub(1);
                        if unready & needed == 0 {
                            sum += select(needed >> lane_index() & 1 != 0, state % OWN, 0);
                            done = running != 0;
                            break;
                        }
                        state = state_at(distance);
                    }
                    distance += WARP;
                },
            );
        }
        // SAFETY: the caller's contract.
        unsafe { scan_warp(sum).total }
    }
}
