//! The sink that reduces all elements to one state.

#[cfg(feature = "cuda")]
mod gpu;

use rayon::prelude::*;
use selp_kernels::scalar::sums::{
    AllDigits, Extremes, KeyTotal, Moments, Powers, Reduction, ShortPowers, Slices, Total,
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

/// All that a reduction keeps of some elements. It merges in any order.
#[derive(Clone, Copy)]
pub(crate) struct Reduced<R: Reduction> {
    pub state: R,
    pub sums: R::Sums,
}

impl<R: Reduction> Reduced<R> {
    const EMPTY: Self = Self { state: R::EMPTY, sums: R::Sums::EMPTY };

    pub fn merge(mut self, other: Self) -> Self {
        self.sums.add_all(&other.sums);
        Self { state: self.state.merge(other.state), ..self }
    }
}

/// Reduces the `values` that are `present`, over the elements of `domain`.
pub(crate) fn reduce<R: Compiled>(
    domain: &Domain,
    values: &Node,
    present: &Node,
) -> Result<Reduced<R>> {
    let job = Job::masked(domain, values, present)?;
    match job.device.backend() {
        Backend::Cpu => {
            Ok(cpu::map_chunks(&job, reduce_chunk).reduce(|| Reduced::EMPTY, Reduced::merge))
        }
        #[cfg(feature = "cuda")]
        Backend::Cuda(gpu) => gpu::reduce(gpu, &job),
    }
}

fn reduce_chunk<R: Reduction>(chunk: cpu::Chunk<'_, '_>) -> Reduced<R> {
    let Reduced { mut state, mut sums } = Reduced::<R>::EMPTY;
    chunk.for_each_block(|block| {
        let first_index = block.range.start as u64;
        let samples = Slices { values: block.result(0), present: block.result(1), first_index };
        state = with_wide_vectors(
            #[inline(always)]
            || state.merge(R::of(&samples, sums.digits_mut())),
        );
    });
    Reduced { state, sums }
}
