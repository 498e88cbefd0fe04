//! What all of the devices on one GPU share, whatever their streams.

use std::sync::{Arc, Mutex, Weak};

use rustc_hash::FxHashMap;

use super::cache::Cache;
use super::card::Limits;
use super::context::Context;
use super::module::Module;
use super::pool::Pool;
use crate::{Result, lock};

pub(super) struct Shared {
    pub context: Arc<Context>,
    pub pool: Option<Pool>,
    pub modules: Cache<Module>,
    /// By address.
    kept: Mutex<FxHashMap<usize, Arc<Module>>>,
}

impl Shared {
    pub fn of(card: cust::device::Device) -> Result<Arc<Self>> {
        static OPEN: Mutex<Vec<(cust::device::Device, Weak<Shared>)>> = Mutex::new(Vec::new());
        let mut open = lock(&OPEN);
        open.retain(|(_, shared)| shared.strong_count() > 0);
        let mut of_card = open.iter().filter(|(other, _)| *other == card);
        if let Some(shared) = of_card.find_map(|(_, shared)| shared.upgrade()) {
            return Ok(shared);
        }
        // Making the context makes it current.
        let (context, limits) = (Arc::new(Context::new(card)?), Limits::of(card)?);
        let pool = limits.has_memory_pools.then(|| Pool::new(&context, &limits)).transpose()?;
        let shared =
            Arc::new(Self { context, pool, modules: Cache::new(), kept: Mutex::default() });
        open.push((card, Arc::downgrade(&shared)));
        Ok(shared)
    }

    /// Keeps a module loaded while the GPU is open, as a graph may launch it at any time.
    pub fn keep(&self, module: &Arc<Module>) {
        lock(&self.kept).entry(Arc::as_ptr(module).addr()).or_insert_with(|| module.clone());
    }
}
