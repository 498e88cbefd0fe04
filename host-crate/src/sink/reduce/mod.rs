//! The sink that reduces all elements to one state.

#[cfg(feature = "cuda")]
mod gpu;

use rayon::prelude::*;
use selp_kernels::scalar::sums::{
    Extremes, Moments, Powers, Reduction, ShortPowers, Slices, Total,
};

use crate::array::Backend;
use crate::backend::cpu;
use crate::graph::{Domain, Node};
use crate::plan::Job;
use crate::processor::with_wide_vectors;
use crate::{Complex, Result};

/// A reduction that has kernels.
pub(crate) trait Compiled: Reduction {
    /// From the most lanes to the fewest.
    #[cfg(feature = "cuda")]
    const SINKS: [crate::backend::gpu::Sink; 2];
}

macro_rules! compiled {
    ($($name:literal: $state:ty, [$($lanes:literal),*], $blocks:literal;)*) => {$(
        impl Compiled for $state {
            #[cfg(feature = "cuda")]
            const SINKS: [crate::backend::gpu::Sink; 2] = [$(
                gpu::sink(crate::cuda::ptx!(concat!("reduce_", $name, "_x", $lanes)), $lanes)
            ),*];
        }
    )*};
}
selp_kernels::reductions!(compiled);

/// The state of the `values` that are `present`, over the elements of `domain`.
pub(crate) fn reduce<R: Compiled>(domain: &Domain, values: &Node, present: &Node) -> Result<R> {
    let job = Job::masked(domain, values, present)?;
    match job.device.backend() {
        Backend::Cpu => {
            // Rayon's own reduction would group the chunks differently from run to run.
            let states: Vec<R> = cpu::map_chunks(&job, reduce_chunk).collect();
            Ok(merge_in_order(&states))
        }
        #[cfg(feature = "cuda")]
        Backend::Cuda(gpu) => gpu::reduce(gpu, &job),
    }
}

fn reduce_chunk<R: Reduction>(chunk: cpu::Chunk<'_, '_>) -> R {
    let mut state = R::EMPTY;
    chunk.for_each_block(|block| {
        let first_index = block.range.start as u64;
        let samples = Slices { values: block.result(0), present: block.result(1), first_index };
        state = with_wide_vectors(
            #[inline(always)]
            || state.merge(R::of(&samples)),
        );
    });
    state
}

fn merge_in_order<R: Reduction>(states: &[R]) -> R {
    with_wide_vectors(
        #[inline(always)]
        || {
            let mut all = R::EMPTY;
            for &state in states {
                all = all.merge(state);
            }
            all
        },
    )
}
