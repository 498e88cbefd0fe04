//! A grid on the CPU, for tests: a block is threads and a barrier.

use core::cell::{OnceCell, UnsafeCell};
use core::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::boxed::Box;
use std::sync::Arc;
use std::thread;

use super::WARP;

const LANES: usize = WARP as usize;

/// A barrier that gives up when a thread of its block has panicked, so that a failing test ends.
#[derive(Default)]
struct Barrier {
    arrivals: AtomicU32,
}

impl Barrier {
    fn wait(&self, threads: u32, failed: &AtomicBool) {
        let round = self.arrivals.fetch_add(1, Ordering::AcqRel) / threads;
        while self.arrivals.load(Ordering::Acquire) / threads == round {
            if failed.load(Ordering::Relaxed) {
                std::panic::resume_unwind(Box::new("another thread of the block panicked"));
            }
            thread::yield_now();
        }
    }
}

#[derive(Default)]
struct Warp {
    barrier: Barrier,
    /// Rounds use the two sets in turn, so that one barrier a round is enough.
    words: [[AtomicU32; LANES]; 2],
}

struct Block {
    barrier: Barrier,
    warps: Box<[Warp]>,
    shared: Box<[UnsafeCell<u128>]>,
    shared_bytes: usize,
    failed: AtomicBool,
}

// SAFETY: `shared` is reached only through `Shared`, whose callers promise that they do not race.
unsafe impl Sync for Block {}

pub(super) struct Thread {
    pub(super) thread_index: u32,
    pub(super) block_index: u32,
    pub(super) block_size: u32,
    pub(super) grid_size: u32,
    block: Arc<Block>,
}

std::thread_local! {
    static THREAD: OnceCell<Thread> = const { OnceCell::new() };
}

/// Runs `kernel` on the CPU as a grid of `grid_size` blocks, one block after another.
///
/// # Panics
/// If `block_size` is not a whole number of warps, or if `kernel` panics.
pub fn emulate(grid_size: u32, block_size: u32, shared_bytes: usize, kernel: impl Fn() + Sync) {
    assert!(block_size.is_multiple_of(WARP), "a block is a whole number of warps");
    let junk = u128::from_ne_bytes([0xA5; 16]);
    for block_index in 0..grid_size {
        let block = Arc::new(Block {
            barrier: Barrier::default(),
            warps: (0..block_size / WARP).map(|_| Warp::default()).collect(),
            shared: (0..shared_bytes.div_ceil(16)).map(|_| UnsafeCell::new(junk)).collect(),
            shared_bytes,
            failed: AtomicBool::new(false),
        });
        thread::scope(|scope| {
            for thread_index in 0..block_size {
                let (block, kernel) = (&block, &kernel);
                scope.spawn(move || {
                    let _alarm = PanicAlarm(&block.failed);
                    let block = Arc::clone(block);
                    let this = Thread { thread_index, block_index, block_size, grid_size, block };
                    THREAD.with(|thread| _ = thread.set(this));
                    kernel();
                });
            }
        });
    }
}

struct PanicAlarm<'a>(&'a AtomicBool);

impl Drop for PanicAlarm<'_> {
    fn drop(&mut self) {
        self.0.fetch_or(thread::panicking(), Ordering::Relaxed);
    }
}

pub(super) fn with_thread<R>(read: impl FnOnce(&Thread) -> R) -> R {
    THREAD.with(|thread| read(thread.get().expect("on a CPU, call this inside `emulate`")))
}

pub(super) fn sync_block() {
    with_thread(|thread| thread.block.barrier.wait(thread.block_size, &thread.block.failed));
}

/// Every lane's `word`.
pub(super) fn exchange(word: u32) -> [u32; LANES] {
    with_thread(|thread| {
        let warp = &thread.block.warps[(thread.thread_index / WARP) as usize];
        let round = warp.barrier.arrivals.load(Ordering::Acquire) / WARP;
        let words = &warp.words[round as usize % 2];
        words[(thread.thread_index % WARP) as usize].store(word, Ordering::Relaxed);
        warp.barrier.wait(WARP, &thread.block.failed);
        words.each_ref().map(|word| word.load(Ordering::Relaxed))
    })
}

pub(super) fn shared_address(offset: u32, size: usize) -> *mut u8 {
    with_thread(|thread| {
        let offset = offset as usize;
        assert!(offset + size <= thread.block.shared_bytes, "outside shared memory: {offset}");
        assert!(offset.is_multiple_of(size), "misaligned in shared memory: {offset}");
        UnsafeCell::raw_get(thread.block.shared.as_ptr()).cast::<u8>().wrapping_add(offset)
    })
}
