//! Running a reduction on either back end.

use rayon::prelude::*;
use selp_kernels::scalar::sums::{Extremes, Moments, Powers, Reduction, Total};

use crate::device::Backend;
use crate::expr::Node;
use crate::plan::Job;
use crate::{Complex, Expr, Result, cpu};

/// Samples that the CPU reduces in one step.
const CPU_LANES: usize = 64;
/// Chains of additions that the CPU runs side by side: two vectors of `f64`.
const CPU_WAYS: usize = 8;

/// A reduction that has kernels.
pub(super) trait Compiled: Reduction {
    /// From the most lanes to the fewest.
    #[cfg(feature = "cuda")]
    const SINKS: [crate::cuda::Sink; 2];
}

macro_rules! compiled {
    ($($name:literal: $state:ty, [$($lanes:literal),*];)*) => {$(
        impl Compiled for $state {
            #[cfg(feature = "cuda")]
            const SINKS: [crate::cuda::Sink; 2] = [$(
                super::gpu::sink(crate::cuda::ptx!(concat!("reduce_", $name, "_x", $lanes)), $lanes)
            ),*];
        }
    )*};
}
selp_kernels::reductions!(compiled);

/// The state of the `values` that are `present`, over the elements of `expr`.
pub(super) fn reduce<R: Compiled>(expr: &Expr<'_>, values: &Node, present: &Node) -> Result<R> {
    let job = Job::new(expr.domain()?, &[values, present])?;
    match job.device.backend() {
        Backend::Cpu => {
            // Rayon's own reduction would group the chunks differently from run to run.
            let states: Vec<R> = cpu::map_chunks(&job, reduce_chunk).collect();
            Ok(states.into_iter().fold(R::EMPTY, R::merge))
        }
        #[cfg(feature = "cuda")]
        Backend::Cuda(gpu) => super::gpu::reduce(gpu, &job),
    }
}

fn reduce_chunk<R: Reduction>(chunk: cpu::Chunk<'_, '_>) -> R {
    let mut state = R::EMPTY;
    chunk.for_each_block(|block| {
        let (values, present, start) = (block.result(0), block.result(1), block.range.start as u64);
        #[cfg(target_arch = "x86_64")]
        if cpu::has_wide_vectors() {
            // SAFETY: the processor has these features.
            return unsafe { add_block_wide(&mut state, values, present, start) };
        }
        add_block(&mut state, values, present, start);
    });
    state
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt")]
fn add_block_wide<R: Reduction>(state: &mut R, values: &[R::Value], present: &[bool], start: u64) {
    add_block(state, values, present, start);
}

#[inline(always)]
fn add_block<R: Reduction>(state: &mut R, values: &[R::Value], present: &[bool], start: u64) {
    let (values, last_values) = values.as_chunks::<CPU_LANES>();
    let (present, last_present) = present.as_chunks::<CPU_LANES>();
    let mut first = start;
    for (values, present) in values.iter().zip(present) {
        let samples = std::array::from_fn(|lane| (values[lane], present[lane]));
        *state = state.merge(R::of::<CPU_LANES, CPU_WAYS>(samples, |lane| first + u64::from(lane)));
        first += CPU_LANES as u64;
    }
    for ((&value, &is_present), index) in last_values.iter().zip(last_present).zip(first..) {
        *state = state.merge(R::of::<1, 1>([(value, is_present)], |_| index));
    }
}
