//! The GPU back end.

mod card;
pub(crate) mod driver;
mod event;
mod fuse;
mod kernel;
mod memory;
mod pinned;
mod queue;
mod store;

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, Weak};

pub(crate) use card::gpu_names;
pub(crate) use event::Event;
#[cfg(test)]
pub(crate) use fuse::fused_sample;
pub(crate) use fuse::{Arrangement, Sink};
pub(crate) use kernel::{Kernel, Launch, Parameter, Ptx, ptx};
use lru::LruCache;
pub(crate) use memory::Allocation;
pub(crate) use pinned::{INBOX_BYTES, Pinned};
pub(crate) use queue::{Queue, new_stream};
use rustc_hash::FxBuildHasher;

use crate::plan::Plan;
use crate::{Result, lock};

/// The least recently used kernel is unloaded to make room for one more than this.
const CACHED_KERNELS: NonZeroUsize = NonZeroUsize::new(256).unwrap();

/// An open GPU.
pub(crate) struct Gpu {
    pub index: usize,
    pub name: String,
    pub queue: Arc<Queue>,
    pub inboxes: pinned::Inboxes,
    kernels: Mutex<LruCache<Key, Arc<Kernel>, FxBuildHasher>>,
}

/// A module's name, and what was pasted into it.
type Key = (&'static str, Option<(Arc<Plan>, fuse::Layout)>);

impl Gpu {
    /// All handles to one card share a stream, so that their arrays can meet.
    pub fn open(index: usize) -> Result<Arc<Self>> {
        static OPEN: Mutex<Vec<Weak<Gpu>>> = Mutex::new(Vec::new());
        let mut open = lock(&OPEN);
        if let Some(gpu) = open.iter().filter_map(Weak::upgrade).find(|gpu| gpu.index == index) {
            return Ok(gpu);
        }
        // SAFETY: no stream is borrowed.
        let gpu = unsafe { Self::new(index, None)? };
        open.retain(|gpu| gpu.strong_count() > 0);
        open.push(Arc::downgrade(&gpu));
        Ok(gpu)
    }

    /// A handle apart from all others to the card, on the caller's stream or else on a new one.
    ///
    /// # Safety
    /// `borrowed` is a stream that outlives the queue.
    pub unsafe fn new(index: usize, borrowed: Option<cust::sys::CUstream>) -> Result<Arc<Self>> {
        let card = card::find(index)?;
        let name = card.name().map_err(card::from_cust)?;
        Ok(Arc::new(Self {
            index,
            // Else an error about two devices would name the same one twice.
            name: if borrowed.is_some() { name + ", on a borrowed stream" } else { name },
            // SAFETY: the caller's contract.
            queue: Arc::new(unsafe { Queue::new(card, borrowed)? }),
            inboxes: Default::default(),
            kernels: Mutex::new(LruCache::with_hasher(CACHED_KERNELS, FxBuildHasher)),
        }))
    }

    /// A kernel that takes no formula, assembled on first use.
    pub fn kernel(&self, ptx: Ptx) -> Result<Arc<Kernel>> {
        self.cached((ptx.name, None), || Ok(ptx.text.to_owned()))
    }

    fn cached(&self, key: Key, text: impl FnOnce() -> Result<String>) -> Result<Arc<Kernel>> {
        if let Some(kernel) = lock(&self.kernels).get(&key) {
            return Ok(kernel.clone());
        }
        // Neither assembling nor unloading holds the lock, so other threads' launches go on.
        let kernel = Arc::new(Kernel::load(&self.queue, key.0, &text()?)?);
        let evicted = lock(&self.kernels).push(key, kernel.clone());
        drop(evicted);
        Ok(kernel)
    }
}
