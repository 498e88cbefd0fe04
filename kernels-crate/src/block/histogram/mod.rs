//! A histogram that the threads of a block count together.
//!
//! A block clears its private counters, consumes tiles, and stores what it counted into the
//! output that all blocks share.
//!
//! ```
//! use selp_kernels::block::histogram::{BlockHistogram, Image, Policy, Storage, Team};
//! use selp_kernels::device::{Shared, emulate};
//! use selp_kernels::scalar::bins::EvenIntegers;
//!
//! struct Tuning;
//! impl Policy<16> for Tuning {
//!     const THREADS: u32 = 32;
//! }
//!
//! const SHARED_BYTES: u32 = Storage::shared_bytes(4 + 3, 32);
//!
//! unsafe fn kernel(bytes: *const u8, len: u64, rule: EvenIntegers<u8>, counts: *mut u64) {
//!     unsafe {
//!         let image = Image::<Tuning, _, _, 1>::new(bytes, len, 1, len, [Some(rule)]);
//!         let storage = Storage::new(Shared::start(), SHARED_BYTES);
//!         let mut histogram = BlockHistogram::new(Tuning, storage, 0..image.slots(), counts);
//!         histogram.clear();
//!         histogram.consume(&image, Team::grid());
//!         histogram.store();
//!     }
//! }
//!
//! let (bytes, mut counts) = ([0u8, 10, 19, 20, 49, 200], [0u64; 7]);
//! let (rule, output) = (EvenIntegers::new(4, 10, 49).unwrap(), counts.as_mut_ptr() as usize);
//! emulate(2, 32, SHARED_BYTES as usize, || unsafe { kernel(bytes.as_ptr(), 6, rule, output as _) });
//! assert_eq!(counts, [1, 2, 1, 0, 1, 1, 0]); // below, four bins, above, missing
//! ```

pub(crate) mod counters;
mod output;
mod policy;
mod tiles;

use core::marker::PhantomData;
use core::ops::Range;
use core::ptr::null_mut;

use counters::{Cached, Columns, spread};
pub use output::{Narrow, Output};
pub use policy::{Load, Placement, Policy, Schedule};
pub use tiles::{Image, Tiles};

use crate::device::{
    Shared, atomic_add, atomic_fetch_add, block_index, grid_size, load_relaxed, store_relaxed,
    sync_block, thread_index, unroll,
};
use crate::scalar::bins::NO_SLOT;
use crate::scalar::select;

/// A cache admits new slots once in this many calls: often enough to follow data that drifts, and
/// seldom enough that its barriers cost little.
const ADMISSION_PERIOD: u32 = 64;

/// The memory of a block's private counters. It is the caller's, and is free for other uses before
/// [`clear`](BlockHistogram::clear) and after [`store`](BlockHistogram::store).
#[derive(Clone, Copy, Debug)]
pub struct Storage {
    shared: Shared<u64>,
    shared_bytes: u32,
    global: *mut u32,
}

impl Storage {
    /// The bytes through which a block passes a stolen tile. Every policy needs these.
    pub const LEAST_SHARED_BYTES: u32 = size_of::<u64>() as u32;

    /// The shared memory for `slots` counters in `columns` columns, a power of two up to 32.
    pub const fn shared_bytes(slots: u32, columns: u32) -> u32 {
        // A spare row takes the slots that are not counted, so that adding needs no branch.
        Self::LEAST_SHARED_BYTES + (slots + 1) * columns * size_of::<u32>() as u32
    }

    /// The shared memory for a cache of `entries` slots, a power of two.
    pub const fn cache_bytes(entries: u32) -> u32 {
        Self::LEAST_SHARED_BYTES + entries * size_of::<[u32; 2]>() as u32
    }

    /// `bytes` of shared memory from `start`, which is aligned to 8 bytes.
    #[inline(always)]
    pub fn new(start: Shared<u64>, bytes: u32) -> Self {
        Self { shared: start, shared_bytes: bytes, global: null_mut() }
    }

    /// With this block's own counters in global memory, one for each slot.
    #[inline(always)]
    pub fn with_global(self, counters: *mut u32) -> Self {
        Self { global: counters, ..self }
    }
}

/// The blocks that divide some tiles among them.
#[derive(Clone, Copy, Debug)]
pub struct Team {
    pub(crate) rank: u32,
    pub(crate) size: u32,
    queue: *mut u64,
}

impl Team {
    /// All blocks of the grid.
    #[inline(always)]
    pub fn grid() -> Self {
        Self::new(block_index(), grid_size())
    }

    /// `size` blocks, of which the caller is number `rank`.
    #[inline(always)]
    pub fn new(rank: u32, size: u32) -> Self {
        Self { rank, size, queue: null_mut() }
    }

    /// With the queue that [`Schedule::WorkStealing`] needs: global memory that starts as 0.
    #[inline(always)]
    pub fn with_queue(self, queue: *mut u64) -> Self {
        Self { queue, ..self }
    }
}

/// A block's part in a histogram. Every thread of the block has a copy.
///
/// Private counters have 32 bits, so a block counts fewer than 2³² samples between
/// [`clear`](Self::clear) and [`store`](Self::store).
#[derive(Debug)]
pub struct BlockHistogram<P, O, const PIXELS: usize> {
    storage: Storage,
    columns: Columns,
    cached: Cached,
    first: u32,
    len: u32,
    output: O,
    calls: u32,
    policy: PhantomData<P>,
}

impl<P: Policy<PIXELS>, O: Output, const PIXELS: usize> BlockHistogram<P, O, PIXELS> {
    /// A histogram that counts these `slots` into `output`, and passes over any other. When not
    /// all fit in shared memory, several teams can each count a part of them.
    ///
    /// # Safety
    /// The block has the policy's number of threads, all of which give the same arguments.
    /// `storage` has at least [`Storage::LEAST_SHARED_BYTES`], and what the policy's [`Placement`]
    /// needs for `slots`. `output` has them all.
    #[inline(always)]
    pub unsafe fn new(_policy: P, storage: Storage, slots: Range<u32>, output: O) -> Self {
        let start = storage.shared.offset(1).cast();
        let words = (storage.shared_bytes - Storage::LEAST_SHARED_BYTES) / 4;
        let (first, len) = (slots.start, slots.end - slots.start);
        let (columns, cached) = (Columns::new(start, words, len + 1), Cached::new(start, words));
        Self { storage, columns, cached, first, len, output, calls: 0, policy: PhantomData }
    }

    /// Where this block's counters are.
    #[inline(always)]
    fn placement() -> Placement {
        match P::PLACEMENT {
            Placement::Blend if block_index().is_multiple_of(2) => Placement::Shared,
            Placement::Blend => Placement::Global,
            placement => placement,
        }
    }

    /// Sets the private counters to zero.
    ///
    /// # Safety
    /// Every thread of the block makes this call, and no other use of the storage is under way.
    #[inline(always)]
    pub unsafe fn clear(&mut self) {
        self.calls = 0;
        // SAFETY: the caller's contract, and that of `new`.
        unsafe {
            match Self::placement() {
                Placement::Shared => self.columns.clear(P::THREADS),
                Placement::Cached => self.cached.clear(P::THREADS),
                _ => spread(self.len, P::THREADS, |row| store_relaxed(self.global(row), 0)),
            }
            sync_block();
        }
    }

    /// Counts this block's part of `tiles`.
    ///
    /// # Safety
    /// Every thread of every block of `team` makes this call, after [`clear`](Self::clear). Under
    /// [`Schedule::WorkStealing`], `team` has a [queue](Team::with_queue) that serves this call alone.
    #[inline(always)]
    pub unsafe fn consume(&mut self, tiles: &impl Tiles<PIXELS>, team: Team) {
        let (count, mut tile) = (tiles.count(), u64::from(team.rank));
        while tile < count {
            // SAFETY: the caller's contract. All threads of the block have the same tile.
            unsafe {
                let mut stolen = 0;
                if P::SCHEDULE == Schedule::WorkStealing && thread_index() == 0 {
                    // Asked for early, so that the answer has come when the tile is done.
                    stolen = atomic_fetch_add(team.queue, 1);
                }
                tiles.visit(
                    tile,
                    #[inline(always)]
                    |slots| self.add(slots),
                );
                if P::SCHEDULE == Schedule::WorkStealing {
                    tile = self.broadcast(stolen);
                }
            }
            tile += u64::from(team.size);
        }
    }

    /// Counts the calling thread's `slots`.
    ///
    /// # Safety
    /// Every thread of the block makes this call, after [`clear`](Self::clear).
    #[inline(always)]
    pub unsafe fn add(&mut self, mut slots: [u32; PIXELS]) {
        unroll::<PIXELS>(|nth| slots[nth] = slots[nth].wrapping_sub(self.first));
        // SAFETY: the caller's contract.
        unsafe {
            if Self::placement() == Placement::Cached {
                // All that are not counted become one, which takes one entry.
                unroll::<PIXELS>(|nth| slots[nth] = slots[nth].min(self.len));
                if self.calls.is_multiple_of(ADMISSION_PERIOD) {
                    sync_block();
                    self.cached.flush(P::THREADS, self.rows(), self.len);
                    self.cached.admit(P::THREADS, &slots);
                }
                self.calls += 1;
                unroll::<PIXELS>(
                    #[inline(always)]
                    |nth| slots[nth] = select(self.cached.count(slots[nth]), NO_SLOT, slots[nth]),
                );
            }
            let mut run = 0;
            unroll::<PIXELS>(
                #[inline(always)]
                |nth| {
                    let goes_on =
                        P::MERGES_RUNS && nth + 1 < PIXELS && slots[nth + 1] == slots[nth];
                    run += 1;
                    if !goes_on {
                        self.add_to_row(slots[nth], run);
                        run = 0;
                    }
                },
            );
        }
    }

    /// Counts one slot. Any thread may call this, by itself.
    ///
    /// # Safety
    /// The call comes between [`clear`](Self::clear) and [`store`](Self::store).
    #[inline(always)]
    pub unsafe fn add_one(&self, slot: u32) {
        // SAFETY: the caller's contract.
        unsafe { self.add_to_row(slot.wrapping_sub(self.first), 1) }
    }

    /// Adds the private counters to the output. The storage is free when this returns.
    ///
    /// # Safety
    /// Every thread of the block makes this call, once for each [`clear`](Self::clear).
    #[inline(always)]
    pub unsafe fn store(&mut self) {
        // SAFETY: the caller's contract. The barriers part the reads from all other uses.
        unsafe {
            sync_block();
            match Self::placement() {
                Placement::Cached => self.cached.flush(P::THREADS, self.rows(), self.len),
                placement => spread(self.len, P::THREADS, |row| {
                    let count = match placement {
                        Placement::Shared => self.columns.total(row) as u32,
                        _ => load_relaxed(self.global(row)),
                    };
                    if count != 0 {
                        self.rows().add(row, count);
                    }
                }),
            }
            sync_block();
        }
    }

    /// A row is a slot less the first.
    #[inline(always)]
    unsafe fn add_to_row(&self, row: u32, count: u32) {
        // SAFETY: a row that is not this block's goes to the spare one, or nowhere.
        unsafe {
            match Self::placement() {
                Placement::Shared => _ = self.columns.word(row.min(self.len)).fetch_add(count),
                _ if row >= self.len => {}
                Placement::Cached => self.rows().add(row, count),
                _ => atomic_add(self.global(row), count),
            }
        }
    }

    #[inline(always)]
    fn global(&self, row: u32) -> *mut u32 {
        self.storage.global.wrapping_add(row as usize)
    }

    #[inline(always)]
    fn rows(&self) -> impl Output {
        output::Shifted(self.output, self.first)
    }

    /// Thread 0's `value`, for every thread.
    #[inline(always)]
    unsafe fn broadcast(&self, value: u64) -> u64 {
        // SAFETY: every thread gets here, and the barriers part the write from the reads.
        unsafe {
            sync_block();
            if thread_index() == 0 {
                self.storage.shared.write(value);
            }
            sync_block();
            self.storage.shared.read()
        }
    }
}
