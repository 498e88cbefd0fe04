//! The NVIDIA driver. No other module calls it.

#[macro_use]
mod loader;

mod assembler;
mod cache;
mod card;
mod code;
mod context;
mod driver;
mod embedded;
mod errors;
mod event;
mod kernel;
mod memory;
mod module;
mod pinned;
mod pool;
mod queue;
mod shared;
mod transfers;

use std::hash::Hash;
use std::sync::{Arc, Mutex, Weak};

pub(crate) use card::gpu_names;
pub(crate) use context::SavedContext;
pub(crate) use embedded::{Ptx, ptx};
pub(crate) use event::Event;
pub(crate) use kernel::{Kernel, Launch, Parameter};
pub(crate) use memory::Allocation;
pub(crate) use pinned::{Pinned, RESULT_BUFFER_BYTES};
pub(crate) use queue::Queue;
pub(crate) use transfers::Transfers;

use crate::{ErrorKind, Result, lock};

/// An open GPU.
pub(crate) struct Gpu {
    pub index: usize,
    pub name: String,
    pub queue: Arc<Queue>,
    pub result_buffers: pinned::ResultBuffers,
    /// Those that this stream may be running. The GPU's other streams share their modules.
    kernels: cache::Cache<Kernel>,
}

impl Gpu {
    /// All handles to one card share a stream, so that their arrays can meet.
    pub fn open(index: usize) -> Result<Arc<Self>> {
        static OPEN: Mutex<Vec<Weak<Gpu>>> = Mutex::new(Vec::new());
        errors::expect_unforked(ErrorKind::NoDevice, "use a GPU")?;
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

    /// A new handle to the card, on the caller's stream or else on a new one.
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
            result_buffers: Default::default(),
            kernels: cache::Cache::new(),
        }))
    }

    /// A kernel that takes no formula, assembled on first use.
    pub fn kernel(&self, ptx: Ptx) -> Result<Arc<Kernel>> {
        self.assemble(ptx.name, (), || Ok(ptx.text.to_owned()))
    }

    /// The kernel `name` of `text`, from the cache if it is there. Equal variants have equal texts.
    pub fn assemble(
        &self,
        name: &str,
        variant: impl Hash,
        text: impl FnOnce() -> Result<String>,
    ) -> Result<Arc<Kernel>> {
        errors::expect_unforked(ErrorKind::DeviceLost, "use the GPU")?;
        let (queue, key) = (&self.queue, cache::Key::of((name, variant)));
        let load = || module::Module::load(queue, name, &text()?);
        self.kernels.get(&key, || Ok(Kernel::new(queue, queue.shared.modules.get(&key, load)?)))
    }
}
