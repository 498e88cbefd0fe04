//! The kernels that were used last.

use std::hash::{Hash, Hasher};
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};

use lru::LruCache;
use rustc_hash::FxBuildHasher;

use crate::{Result, lock};

/// The least recently used kernel is dropped to make room for one more than this.
const CACHED_KERNELS: NonZeroUsize = NonZeroUsize::new(256).unwrap();

pub(super) struct Cache<T>(Mutex<LruCache<Box<[u8]>, Arc<T>, FxBuildHasher>>);

/// All that a value feeds to a hasher. A derived `Hash` feeds different bytes for different values,
/// so this is an exact key, and the cache need not know what kernels are made from.
pub(super) struct Key(Vec<u8>);

impl Key {
    pub fn of(value: impl Hash) -> Self {
        let mut key = Self(Vec::with_capacity(512));
        value.hash(&mut key);
        key
    }
}

impl Hasher for Key {
    #[inline(always)]
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    /// Most of a key is lengths, positions and variants, and every call makes and compares one.
    #[inline(always)]
    fn write_usize(&mut self, number: usize) {
        self.0.push(number.min(255) as u8);
        if number >= 255 {
            self.write(&number.to_ne_bytes());
        }
    }

    fn finish(&self) -> u64 {
        unreachable!("the bytes themselves are the key")
    }
}

impl<T> Cache<T> {
    pub fn new() -> Self {
        Self(Mutex::new(LruCache::with_hasher(CACHED_KERNELS, FxBuildHasher)))
    }

    pub fn get(&self, key: &Key, make: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        if let Some(kernel) = lock(&self.0).get(&key.0[..]) {
            return Ok(kernel.clone());
        }
        // Neither assembling nor unloading holds the lock, so other threads' launches go on.
        let kernel = Arc::new(make()?);
        let evicted = lock(&self.0).push(key.0[..].into(), kernel.clone());
        drop(evicted);
        Ok(kernel)
    }
}
