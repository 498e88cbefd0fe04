//! The scans' real source, on emulated blocks.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::Duration;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use selp_kernels::block::scan::{Summand, TileChain, scan_block};
use selp_kernels::device::{Shared, emulate, sync_block, thread_index};

fn check_block<T: Summand>(values: &[T]) {
    let add = |values: &[T]| values.iter().fold(T::default(), |sum, x| sum.wrapping_add(x));
    emulate(1, values.len() as u32, values.len() / 32 * size_of::<T>(), || {
        let index = thread_index() as usize;
        // SAFETY: every thread calls, and the memory has room for each warp.
        let prefix = unsafe { scan_block(values[index], Shared::start()) };
        assert_eq!((prefix.before, prefix.total), (add(&values[..index]), add(values)));
    });
}

#[test]
fn a_block_scan_is_the_wrapping_sum_of_what_comes_before() {
    let mut random = SmallRng::seed_from_u64(1);
    for threads in [32, 96, 1024] {
        check_block(&(0..threads).map(|_| random.random()).collect::<Vec<u32>>());
    }
    check_block(&(0..160).map(|_| random.random()).collect::<Vec<u64>>());
}

struct Chain(Vec<AtomicU64>);

impl Chain {
    fn new(tiles: u32) -> Self {
        Self((0..TileChain::words(tiles as usize)).map(|_| AtomicU64::new(0)).collect())
    }

    fn on_device(&self) -> TileChain {
        TileChain::new(self.0.as_ptr().cast_mut().cast())
    }
}

/// Large enough that two of them pass 32 bits.
fn total_of(tile: u32) -> u64 {
    3_000_000_000 + u64::from(tile * tile)
}

#[test]
fn look_back_crosses_any_number_of_unfinished_tiles() {
    let chain = Chain::new(500);
    emulate(1, 32, 8, || {
        let chain = chain.on_device();
        // SAFETY: every thread makes each call, with barriers between uses of the scratch word.
        unsafe {
            for tile in 0..500 {
                assert_eq!(chain.claim(Shared::start()), tile);
                chain.publish(tile, total_of(tile));
                sync_block();
            }
            for tile in [300, 128, 129, 0, 1, 33, 66, 332, 499] {
                let before = chain.sum_before(tile, total_of(tile), Shared::start());
                assert_eq!(before, (0..tile).map(total_of).sum(), "tile {tile}");
                sync_block();
            }
        }
    });
}

#[test]
fn a_tile_waits_for_slower_tiles_before_it() {
    const TILES: u32 = 4;
    let (chain, found) = (Chain::new(TILES), Mutex::new(Vec::new()));
    let block = || {
        let (chain, scratch) = (chain.on_device(), Shared::<u64>::start());
        // SAFETY: every thread makes each call, and each call has its own scratch word.
        unsafe {
            let tile = chain.claim(scratch.cast());
            thread::sleep(Duration::from_millis(20) * (TILES - tile));
            chain.publish(tile, total_of(tile));
            let before = chain.sum_before(tile, total_of(tile), scratch.offset(1));
            if thread_index() == 63 {
                found.lock().unwrap().push(before);
            }
        }
    };
    thread::scope(|scope| (0..TILES).for_each(|_| _ = scope.spawn(|| emulate(1, 64, 16, block))));

    let mut found = found.into_inner().unwrap();
    found.sort_unstable();
    assert_eq!(found, (0..TILES).map(|tile| (0..tile).map(total_of).sum()).collect::<Vec<u64>>());
    assert_eq!(chain.0[0].load(Ordering::Relaxed), TILES.into());
}
