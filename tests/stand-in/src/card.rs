//! What one card holds, and the work that is queued on it.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::codes::{Code, LAUNCH_FAILED, OUT_OF_MEMORY, Outcome, require};
use crate::driver::{Handle, new_handle};
use crate::module::Module;
use crate::{Held, misuse};

/// Device addresses. The host faults on them, and none is given twice.
pub const ADDRESSES: Range<u64> = 0x5e19 << 48..0x5e1a << 48;
/// The device memory that a module takes.
pub const MODULE_BYTES: usize = 1 << 20;
/// A stream with more work than this does the oldest.
const MOST_QUEUED: usize = 1024;
const DEFAULT_STREAM: Handle = 0;

#[derive(Clone)]
pub enum Work {
    Allocate(u64),
    Free(u64),
    Fill { address: u64, byte: u8, len: usize },
    Upload { address: u64, host: *const u8, len: usize },
    Download { address: u64, host: *mut u8, len: usize },
    Kernel { module: Handle, addresses: Vec<u64> },
}

// SAFETY: whoever queues a copy lends its host memory to the driver, on any thread.
unsafe impl Send for Work {}

struct Allocation {
    len: usize,
    pool: Option<Handle>,
    /// False until the stream has reached the allocation.
    is_ready: bool,
    /// Empty while all are zero, so that a test can fill the card.
    bytes: Vec<u8>,
}

#[derive(Default)]
pub struct Pool {
    used: usize,
    /// Bytes that were freed, and are not yet the card's again.
    kept: usize,
    pub threshold: usize,
}

#[derive(Default)]
pub struct Card {
    pub context: Option<Handle>,
    pub retains: usize,
    pub fault: Option<Code>,
    pub free: usize,
    pub streams: BTreeMap<Handle, VecDeque<Work>>,
    /// The work so far of each stream that is being captured.
    pub captures: BTreeMap<Handle, Vec<Work>>,
    pub graphs: BTreeMap<Handle, Vec<Work>>,
    /// Each with the stream that it was recorded in.
    pub events: BTreeMap<Handle, Option<Handle>>,
    pub pools: BTreeMap<Handle, Pool>,
    pub modules: BTreeMap<Handle, Module>,
    /// By the address of the first byte.
    pub pinned: BTreeMap<usize, Vec<Page>>,
    allocations: BTreeMap<u64, Allocation>,
}

#[repr(align(4096))]
pub struct Page(#[allow(dead_code, reason = "the caller uses it")] [u8; 4096]);

pub fn find<T>(all: &mut BTreeMap<Handle, T>, handle: Handle) -> &mut T {
    all.get_mut(&handle).unwrap_or_else(|| stale::<T>())
}

pub fn remove<T>(all: &mut BTreeMap<Handle, T>, handle: Handle) -> T {
    all.remove(&handle).unwrap_or_else(|| stale::<T>())
}

pub fn insert<T>(all: &mut BTreeMap<Handle, T>, item: T) -> Handle {
    let handle = new_handle();
    all.insert(handle, item);
    handle
}

fn stale<T>() -> ! {
    misuse(format_args!("the current context has no such {}", std::any::type_name::<T>()))
}

impl Card {
    pub fn new(memory: usize) -> Self {
        Self {
            free: memory,
            streams: [(DEFAULT_STREAM, VecDeque::new())].into(),
            ..Self::default()
        }
    }

    pub fn add_to(&self, held: Held) -> Held {
        Held {
            contexts: held.contexts + self.retains,
            streams: held.streams + self.streams.len() - 1,
            events: held.events + self.events.len(),
            pools: held.pools + self.pools.len(),
            allocations: held.allocations + self.allocations.len(),
            pinned: held.pinned + self.pinned.len(),
            modules: held.modules + self.modules.len(),
        }
    }

    pub fn check(&self) -> Outcome {
        self.fault.map_or(Ok(()), Err)
    }

    /// Takes some of the card's own memory.
    pub fn take(&mut self, bytes: usize) -> Outcome {
        require(bytes <= self.free, OUT_OF_MEMORY)?;
        self.free -= bytes;
        Ok(())
    }

    pub fn allocate(&mut self, len: usize, pool: Option<Handle>) -> Outcome<u64> {
        let reused = pool.map_or(0, |pool| find(&mut self.pools, pool).kept.min(len));
        self.take(len - reused)?;
        if let Some(pool) = pool.map(|pool| find(&mut self.pools, pool)) {
            (pool.used, pool.kept) = (pool.used + len, pool.kept - reused);
        }
        static NEXT: AtomicU64 = AtomicU64::new(ADDRESSES.start);
        // With a gap, so that no overrun reaches the next.
        let address = NEXT.fetch_add(len.next_multiple_of(512) as u64 + 512, Ordering::Relaxed);
        let allocation = Allocation { len, pool, is_ready: pool.is_none(), bytes: Vec::new() };
        self.allocations.insert(address, allocation);
        Ok(address)
    }

    pub fn release(&mut self, address: u64) {
        let Some(Allocation { len, pool, .. }) = self.allocations.remove(&address) else {
            misuse(format_args!("{address:#x} is freed, and is no allocation"));
        };
        match pool.and_then(|pool| self.pools.get_mut(&pool)) {
            Some(pool) => (pool.used, pool.kept) = (pool.used - len, pool.kept + len),
            None => self.free += len,
        }
    }

    /// Has the pool give back what it holds beyond `most` bytes, as far as that is unused.
    pub fn trim(&mut self, pool: Handle, most: usize) {
        let pool = find(&mut self.pools, pool);
        let given = pool.kept.min((pool.used + pool.kept).saturating_sub(most));
        pool.kept -= given;
        self.free += given;
    }

    pub fn holds(&self, address: u64) -> bool {
        let before = self.allocations.range(..=address).next_back();
        before.is_some_and(|(start, allocation)| address - start < allocation.len as u64)
    }

    /// The allocation that has `len` bytes at `address`, and their place in it.
    fn reach(&mut self, address: u64, len: usize) -> (&mut Allocation, Range<usize>) {
        if let Some((start, allocation)) = self.allocations.range_mut(..=address).next_back()
            && let first = (address - start) as usize
            && first + len <= allocation.len
            && allocation.is_ready
        {
            return (allocation, first..first + len);
        }
        misuse(format_args!("{len} bytes at {address:#x} are used, and are not allocated"))
    }

    fn bytes(&mut self, address: u64, len: usize) -> &mut [u8] {
        let (allocation, range) = self.reach(address, len);
        if allocation.bytes.is_empty() {
            allocation.bytes = vec![0; allocation.len];
        }
        &mut allocation.bytes[range]
    }

    pub fn queue(&mut self, stream: Handle, work: Work) -> Outcome {
        if let Some(captured) = self.captures.get_mut(&stream) {
            if !matches!(work, Work::Fill { .. } | Work::Kernel { .. }) {
                misuse("a graph is given memory to allocate, free or copy");
            }
            captured.push(work);
            return Ok(());
        }
        find(&mut self.streams, stream).push_back(work);
        self.run(stream, MOST_QUEUED)
    }

    pub fn synchronize(&mut self, stream: Handle) -> Outcome {
        if self.captures.contains_key(&stream) {
            misuse("a stream is waited for during its capture");
        }
        self.run(stream, 0)?;
        for (pool, most) in Vec::from_iter(self.pools.iter().map(|(&at, it)| (at, it.threshold))) {
            self.trim(pool, most);
        }
        Ok(())
    }

    /// Does a stream's work until only `left` is queued.
    fn run(&mut self, stream: Handle, left: usize) -> Outcome {
        while let queued = find(&mut self.streams, stream)
            && queued.len() > left
            && let Some(work) = queued.pop_front()
        {
            self.perform(work);
            self.check()?;
        }
        Ok(())
    }

    fn perform(&mut self, work: Work) {
        match work {
            Work::Allocate(address) => {
                self.allocations.entry(address).and_modify(|it| it.is_ready = true);
            }
            Work::Free(address) => self.release(address),
            Work::Fill { address, byte, len } => {
                if byte != 0 || !self.reach(address, len).0.bytes.is_empty() {
                    self.bytes(address, len).fill(byte);
                }
            }
            // SAFETY: the caller leaves the host's memory alone until it has waited for the copy.
            Work::Upload { address, host, len } => unsafe {
                host.copy_to(self.bytes(address, len).as_mut_ptr(), len);
            },
            // SAFETY: as above.
            Work::Download { address, host, len } => unsafe {
                host.copy_from(self.bytes(address, len).as_ptr(), len);
            },
            Work::Kernel { module, addresses } => {
                addresses.into_iter().for_each(|address| _ = self.reach(address, 0));
                if find(&mut self.modules, module).traps {
                    self.fault = Some(LAUNCH_FAILED);
                }
            }
        }
    }
}
