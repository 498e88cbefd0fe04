//! The CPU back end: a plan runs a cache-sized block at a time, each step a vectorised loop.

mod evaluator;
mod memory;

use std::ops::Range;

use evaluator::Slots;
pub(crate) use evaluator::{Block, Evaluator};
pub(crate) use memory::Allocation;
use rayon::prelude::*;

use crate::plan::Job;

/// Elements in a chunk. It is fixed, so that no result depends on the number of threads.
pub(crate) const CHUNK_LEN: usize = 1 << 16;

/// Whether the processor has what the wide form of each operation's loop is compiled for.
#[cfg(target_arch = "x86_64")]
pub(crate) fn has_wide_vectors() -> bool {
    static DETECTED: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
        use std::is_x86_feature_detected as has;
        has!("avx2") && has!("fma") && has!("bmi1") && has!("bmi2") && has!("lzcnt")
    });
    *DETECTED
}

/// Runs a closure that is `#[inline(always)]`, with AVX2 and FMA where the processor has them.
#[inline(always)]
pub(crate) fn with_wide_vectors<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if has_wide_vectors() {
        #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt")]
        fn wide<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: the processor has these features.
        return unsafe { wide(work) };
    }
    work()
}

/// Consecutive elements of a job, for one thread to run.
pub(crate) struct Chunk<'thread, 'job> {
    evaluator: &'thread mut Evaluator<'job>,
    pub range: Range<usize>,
}

impl Chunk<'_, '_> {
    /// Runs the plan, and hands `visit` its results, in order.
    pub fn for_each_block(self, visit: impl FnMut(&Block<'_>)) {
        self.evaluator.run(self.range, visit);
    }
}

/// What `sink` makes of each chunk of a job, in order. A job of one chunk stays on this thread.
pub(crate) fn map_chunks<R: Send>(
    job: &Job,
    sink: impl Fn(Chunk<'_, '_>) -> R + Send + Sync,
) -> impl IndexedParallelIterator<Item = R> {
    let slots = std::sync::Arc::new(Slots::assign(job));
    (0..job.len.div_ceil(CHUNK_LEN)).into_par_iter().map_init(
        move || Evaluator::new(job, slots.clone()),
        move |evaluator, chunk| {
            let start = chunk * CHUNK_LEN;
            sink(Chunk { evaluator, range: start..job.len.min(start + CHUNK_LEN) })
        },
    )
}
