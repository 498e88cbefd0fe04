//! The sink that counts where a condition holds.

use rayon::prelude::*;

use crate::Result;
use crate::array::Backend;
use crate::backend::cpu;
use crate::graph::{Domain, Node};
use crate::plan::Job;

pub(crate) fn count(domain: &Domain, condition: &Node) -> Result<u64> {
    let job = Job::new(domain, &[condition])?;
    match job.device.backend() {
        Backend::Cpu => Ok(cpu::map_chunks(&job, count_chunk).sum()),
        #[cfg(feature = "cuda")]
        Backend::Cuda(gpu) => on_gpu::count(gpu, &job),
    }
}

fn count_chunk(chunk: cpu::Chunk<'_, '_>) -> u64 {
    let mut count = 0;
    chunk.for_each_block(|block| {
        count +=
            u64::from(block.result::<bool>(0).iter().map(|&holds| u32::from(holds)).sum::<u32>());
    });
    count
}

#[cfg(feature = "cuda")]
mod on_gpu {
    use selp_kernels::kernels::count::{LANES, THREADS};

    use crate::Result;
    use crate::backend::gpu::{Arrangement, Sink};
    use crate::cuda::{Gpu, ptx};
    use crate::plan::Job;

    const SINK: Sink = Sink {
        ptx: ptx!("count"),
        threads: THREADS,
        lanes: LANES as u32,
        arrangement: Arrangement::Striped,
    };

    pub(super) fn count(gpu: &Gpu, job: &Job) -> Result<u64> {
        let total = job.device.zeros::<u64>(&[1])?;
        let fused = SINK.with(job)?.assemble(gpu)?;
        // SAFETY: the kernel takes the address of a `u64` on the device.
        unsafe { fused.launch(fused.resident_grid(0)?, 0, &total.raw.address)? };
        total.get(&[0])
    }

    #[test]
    fn fused_sample_of_count() {
        use crate::prelude::*;
        let x = Device::cpu().zeros::<f32>(&[64]).unwrap();
        let condition = x.ln().gt(1.0) & x.lt(9.0);
        let job = Job::new(condition.domain().unwrap(), &[&condition.term.holds()]).unwrap();
        assert!(SINK.with(&job).unwrap().sample("count").contains("ld.global.v4.b32"));
    }
}
