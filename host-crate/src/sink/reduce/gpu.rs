//! Launching a reduction. Its blocks write their states straight to host memory, where they are
//! merged in order: there is no second kernel, no copy, and nothing to clear.

use selp_kernels::device::WARP;
use selp_kernels::kernels::reduce::THREADS;

use super::{Compiled, merge_in_order};
use crate::Result;
use crate::backend::gpu::{Arrangement, Sink};
use crate::cuda::{Gpu, Ptx, RESULT_BUFFER_BYTES};
use crate::plan::{Cost, Job};

/// What a thread may load from a tile: a quarter of its registers.
const MOST_LOADED_BYTES: usize = 128;
/// Copies of steps beyond which more lanes cost more to assemble than they gain.
const MOST_COPIES: usize = 768;

pub(super) const fn sink(ptx: Ptx, lanes: u32) -> Sink {
    Sink { ptx, threads: THREADS, lanes, arrangement: Arrangement::Striped }
}

fn choose_sink([long, short]: [Sink; 2], job: &Job) -> Sink {
    let (Cost { loaded_bytes, steps, .. }, lanes) = (job.plan.general.cost(), long.lanes as usize);
    let fits = lanes * loaded_bytes <= MOST_LOADED_BYTES && lanes * steps <= MOST_COPIES;
    if fits { long } else { short }
}

pub(super) fn reduce<R: Compiled>(gpu: &Gpu, job: &Job) -> Result<R> {
    if job.len == 0 {
        return Ok(R::EMPTY);
    }
    let fused = choose_sink(R::SINKS, job).with(job)?.assemble(gpu)?;
    let shared_bytes = THREADS / WARP * size_of::<R>() as u32;
    let blocks =
        fused.resident_grid(shared_bytes)?.min((RESULT_BUFFER_BYTES / size_of::<R>()) as u32);
    let buffer = gpu.result_buffers.take(&gpu.queue)?;
    // SAFETY: the buffer has room for a state from each block, and the GPU shares its address.
    unsafe { fused.launch(blocks, shared_bytes, &buffer.start())? };
    gpu.queue.synchronize()?;
    // SAFETY: every block has written its state.
    let states = unsafe { std::slice::from_raw_parts(buffer.start().cast(), blocks as usize) };
    let state = merge_in_order(states);
    gpu.queue.note(|activity| activity.bytes_transferred += size_of_val(states) as u64);
    gpu.result_buffers.put_back(buffer);
    Ok(state)
}

#[test]
fn fused_samples_of_reductions_use_wide_loads() {
    use selp_kernels::scalar::sums::{Extremes, Moments, Powers, ShortPowers, Total};

    use crate::graph::Node;
    use crate::graph::operations::table;
    use crate::prelude::*;
    use crate::reduce::key::{Keys, without_nan};
    use crate::{Complex, DType};

    fn sample<R: Compiled>(dtype: DType, values: impl Fn(&Expr<'_>) -> Node) {
        let x = Device::cpu().zeros_of(dtype, &[64]).unwrap();
        let x = x.expr();
        let job = Job::new(x.domain().unwrap(), &[&values(&x), &without_nan(&x.term).validity()])
            .unwrap();
        for sink in R::SINKS {
            assert!(sink.with(&job).unwrap().sample(sink.ptx.name).contains("ld.global.v"));
        }
    }
    let as_is = |x: &Expr<'_>| x.term.value.clone();
    let keys = |x: &Expr<'_>| Keys::of(x.dtype()).unwrap().node(&x.term.value);
    let reciprocals = |x: &Expr<'_>| Node::apply(&table::recip_or_zero, [&x.term.value]);
    sample::<Total<f64>>(DType::F32, |x| reciprocals(x).cast(DType::F64));
    sample::<Total<Complex<f64>>>(DType::ComplexF64, as_is);
    sample::<Extremes<u32>>(DType::F32, keys);
    sample::<Extremes<u64>>(DType::F64, keys);
    sample::<Moments<f32>>(DType::F32, as_is);
    sample::<Moments<f64>>(DType::F64, as_is);
    sample::<ShortPowers>(DType::I16, keys);
    sample::<Powers<u32>>(DType::I32, keys);
    sample::<Powers<u64>>(DType::I64, keys);
}
