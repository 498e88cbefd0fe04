//! The CPU back end: a plan runs a cache-sized block at a time, each step a vectorised loop.

mod evaluator;
mod lookahead;
mod machine;
mod merging;
mod routine;
mod scratch;
mod segment;

use std::ops::Range;

pub(crate) use evaluator::{Block, Evaluator};
use rayon::prelude::*;

use crate::plan::Job;

/// Elements in a chunk. It is fixed, so that no result depends on the number of threads.
pub(crate) const CHUNK_LEN: usize = 1 << 16;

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
    (0..job.len.div_ceil(CHUNK_LEN)).into_par_iter().map_init(
        move || Evaluator::of(job),
        move |evaluator, chunk| {
            let start = chunk * CHUNK_LEN;
            sink(Chunk { evaluator, range: start..job.len.min(start + CHUNK_LEN) })
        },
    )
}
