//! Launching a reduction. Its blocks write their results straight to host memory, where they are
//! merged: there is no second kernel, no copy, and nothing to clear.

use selp_kernels::block::digits::MOST_IN_BLOCK;
use selp_kernels::kernels::reduce::{BlockResult, THREADS};

use super::{Compiled, Reduced};
use crate::Result;
use crate::backend::gpu::{Arrangement, Sink, blocks_for};
use crate::cuda::{Gpu, Pinned, Ptx, RESULT_BUFFER_BYTES};
use crate::plan::Job;

/// What a thread may load from a tile: a quarter of its registers.
const MOST_LOADED_BYTES: usize = 128;
/// Copies of steps beyond which more lanes cost more to assemble than they gain.
const MOST_COPIES: usize = 768;

pub(super) const fn sink(ptx: Ptx, lanes: u32) -> Sink {
    Sink { ptx, threads: THREADS, lanes, arrangement: Arrangement::Striped }
}

fn choose_sink([long, short]: [Sink; 2], job: &Job) -> Sink {
    let fits = job.plan.general.cost().fits(long.lanes as usize, MOST_LOADED_BYTES, MOST_COPIES);
    if fits { long } else { short }
}

pub(super) fn reduce<R: Compiled>(gpu: &Gpu, job: &Job) -> Result<Reduced<R>> {
    let mut all = Reduced::<R>::EMPTY;
    if job.len == 0 {
        return Ok(all);
    }
    let fused = choose_sink(R::SINKS, job).with(job)?.assemble(gpu)?;
    let shared_bytes = BlockResult::<R>::SHARED_BYTES;
    // With fewer, a digit in shared memory could wrap.
    let fewest = blocks_for(job, (job.len as u64).div_ceil(MOST_IN_BLOCK))?;
    let blocks = fused.resident_grid(shared_bytes)?.max(fewest);
    let bytes = blocks as usize * size_of::<BlockResult<R>>();
    let buffer = match bytes <= RESULT_BUFFER_BYTES {
        true => gpu.result_buffers.take(&gpu.queue)?,
        false => Pinned::zeroed(&gpu.queue, bytes)?,
    };
    // SAFETY: the buffer has room for a result from each block, and the GPU shares its address.
    unsafe { fused.launch(blocks, shared_bytes, &buffer.start())? };
    gpu.queue.synchronize()?;
    // SAFETY: every block has written its state, and any bits are valid digits.
    let results: &[BlockResult<R>] =
        unsafe { std::slice::from_raw_parts(buffer.start().cast(), blocks as usize) };
    let mut written = 0;
    for result in results {
        all.state = all.state.merge(result.read(&mut all.sums));
        written += result.written_bytes() as u64;
    }
    gpu.queue.note(|activity| activity.bytes_transferred += written);
    if bytes <= RESULT_BUFFER_BYTES {
        gpu.result_buffers.put_back(buffer);
    }
    Ok(all)
}

#[test]
fn fused_samples_of_reductions_use_wide_loads() {
    use selp_kernels::scalar::sums::{Extremes, KeyTotal, Moments, Powers, ShortPowers, Total};

    use crate::graph::Node;
    use crate::graph::operations::table;
    use crate::graph::{Keys, without_nan};
    use crate::prelude::*;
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
    sample::<Total<f32>>(DType::F32, reciprocals);
    sample::<Total<f64>>(DType::F64, as_is);
    sample::<KeyTotal<u32>>(DType::I16, keys);
    sample::<KeyTotal<u64>>(DType::I64, keys);
    sample::<Total<Complex<f64>>>(DType::ComplexF64, as_is);
    sample::<Extremes<u32>>(DType::F32, keys);
    sample::<Extremes<u64>>(DType::F64, keys);
    sample::<Moments<f32>>(DType::F32, as_is);
    sample::<Moments<f64>>(DType::F64, as_is);
    sample::<ShortPowers<8>>(DType::U8, keys);
    sample::<ShortPowers<16>>(DType::I16, keys);
    sample::<Powers<u32>>(DType::I32, keys);
    sample::<Powers<u64>>(DType::I64, keys);
}
