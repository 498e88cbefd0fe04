//! Prefix sums: within a warp, within a block, and across the tiles of a grid in one pass.

use num_traits::{WrappingAdd, WrappingSub};

use crate::device::{
    Counter, Shared, WARP, atomic_fetch_add, ballot, block_size, from_words, lane_index,
    load_relaxed, shuffle, shuffle_up, store_relaxed, sync_block, sync_warp, thread_index,
    to_words, unroll, unrolled,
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
                scratch.write(self.next());
            }
            sync_block();
            scratch.read()
        }
    }

    /// [`claim`](Self::claim) for the calling thread alone.
    #[inline(always)]
    pub(crate) unsafe fn next(self) -> u32 {
        // SAFETY: as for `claim`.
        unsafe { atomic_fetch_add(self.words, 1) as u32 }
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

/// A [`TileChain`] for sums that depend on their order. Each tile gets the totals before it added
/// one after another, from the first, whichever of them were known when it looked.
#[derive(Clone, Copy, Debug)]
pub(crate) struct OrderedChain {
    /// The number of claimed tiles, a spare word, and then two words for each tile. Each has a flag
    /// and half of a sum, and they belong together where the flags agree.
    words: *mut u64,
    /// A tile's number, the sum before it, and the states that it looks back at.
    scratch: Shared<u64>,
}

impl OrderedChain {
    /// How far a tile looks back. It waits until a running sum is that near.
    const REACH: u32 = WINDOWS as u32 * WARP;
    pub const SCRATCH_BYTES: u32 = 8 * (2 + Self::REACH);

    /// `words` are zero before the first claim: two, and two for each tile.
    #[inline(always)]
    pub fn new(words: *mut u64, scratch: Shared<u64>) -> Self {
        Self { words, scratch }
    }

    /// # Safety
    /// Every thread of the block makes this call, once.
    #[inline(always)]
    pub unsafe fn claim(self) -> u32 {
        // SAFETY: the caller's contract.
        unsafe { TileChain::new(self.words).claim(self.scratch.cast()) }
    }

    #[inline(always)]
    unsafe fn publish<T: Element>(self, tile: u32, flag: u64, sum: T) {
        let halves: [u32; 2] = to_words(sum);
        // SAFETY: the chain has this tile.
        unroll::<2>(|nth| unsafe {
            store_relaxed(
                self.words.add(2 * tile as usize + 2 + nth),
                flag | u64::from(halves[nth]),
            );
        });
    }

    /// Publishes this tile's total, and gives every thread the sum before it. `tile` is the `nth`
    /// of a sum that begins at `start`, which only the first tile needs to know.
    ///
    /// # Safety
    /// Every thread of the block makes this call, once, for the tile that it claimed. `T` has 8
    /// bytes, any of which are valid.
    #[inline(always)]
    pub unsafe fn sum_before<T: Element>(
        self,
        tile: u32,
        nth: u32,
        start: T,
        total: T,
        plus: impl Fn(T, T) -> T,
    ) -> T {
        let (result, seen) =
            (self.scratch.offset(1).cast::<T>(), self.scratch.offset(2).cast::<T>());
        // SAFETY: the caller's contract. Barriers part the writes of scratch from its reads.
        unsafe {
            if thread_index() < WARP {
                let mut before = start;
                if nth > 0 {
                    if lane_index() == 0 {
                        self.publish(tile, OWN, total);
                    }
                    let mut back = self.look_back(tile, nth, seen);
                    before = seen.offset(back).read();
                    while back > 0 {
                        back -= 1;
                        before = plus(before, seen.offset(back).read());
                    }
                }
                if lane_index() == 0 {
                    self.publish(tile, RUNNING, plus(before, total));
                    result.write(before);
                }
            }
            sync_block();
            result.read()
        }
    }

    /// Copies the earlier tiles' sums to `seen`, the nearest first, until it has them all as far as
    /// a running sum. Gives the place of that.
    #[inline(always)]
    unsafe fn look_back<T: Element>(self, tile: u32, nth: u32, seen: Shared<T>) -> u32 {
        // SAFETY: every thread of the warp is here, and the earlier tiles are in the chain.
        unsafe {
            loop {
                let states: [[u64; 2]; WINDOWS] = unrolled(|window| {
                    let back = (window as u32 * WARP + lane_index()).min(nth - 1);
                    unrolled(|half| load_relaxed(self.words.add(2 * (tile - back) as usize + half)))
                });
                let (mut running, mut unready) = (u32::MAX, u32::MAX);
                unroll::<WINDOWS>(
                    #[inline(always)]
                    |window| {
                        let ([low, high], first) = (states[window], window as u32 * WARP);
                        let flag = select(low >> 32 == high >> 32, low >> 32 << 32, 0);
                        seen.offset(first + lane_index())
                            .write(from_words([low as u32, high as u32]));
                        let nearest = |lanes: u32| {
                            select(lanes == 0, u32::MAX, first + lanes.trailing_zeros())
                        };
                        running = running.min(nearest(ballot(flag == RUNNING)));
                        unready = unready.min(nearest(ballot(flag == 0)));
                    },
                );
                sync_warp();
                if running < unready {
                    return running;
                }
            }
        }
    }
}
