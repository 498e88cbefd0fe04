//! The sink that writes arrays.

#[cfg(feature = "cuda")]
mod gpu;

use rayon::prelude::*;

use crate::array::{Backend, Strided};
use crate::backend::cpu;
use crate::graph::{Domain, Node};
use crate::plan::{Job, Overlap};
use crate::{Any, Array, Result};

/// Writes each node to its array, which has the domain's shape, and counts where each of `tallies`
/// holds. It waits for the GPU only if there are any.
pub(crate) fn store(
    domain: &Domain,
    stores: &[(Node, Strided)],
    tallies: &[Node],
) -> Result<Vec<u64>> {
    let counters = (!tallies.is_empty())
        .then(|| domain.device().zeros::<u64>(&[tallies.len()]))
        .transpose()?;
    let address = counters.as_ref().map_or(0, |counters| counters.raw.address);
    let job = Job::storing(domain, stores, tallies, address)?;
    match job.overlap {
        Overlap::Crossing => return store_through_copies(domain, stores, tallies),
        _ if job.len == 0 => {}
        _ => match job.device.backend() {
            Backend::Cpu => {
                cpu::map_chunks(&job, |chunk| chunk.for_each_block(|_| ())).for_each(drop)
            }
            #[cfg(feature = "cuda")]
            Backend::Cuda(gpu) => gpu::store(gpu, &job)?,
        },
    }
    counters.map_or(Ok(Vec::new()), |counters| counters.download())
}

/// For outputs that the formula reads at other elements than those it writes.
fn store_through_copies(
    domain: &Domain,
    stores: &[(Node, Strided)],
    tallies: &[Node],
) -> Result<Vec<u64>> {
    let allocate = |(node, _): &(Node, _)| {
        Array::<Any>::allocate(&domain.device(), node.dtype(), domain.shape())
    };
    let copies = stores.iter().map(allocate).collect::<Result<Vec<_>>>()?;
    let pairs = || stores.iter().zip(copies.iter().map(|copy| copy.raw.strided()));
    let there = Vec::from_iter(pairs().map(|((node, _), copy)| (node.clone(), copy)));
    let counts = store(domain, &there, tallies)?;
    // One at a time, as all together may be more arrays than a kernel can use.
    for ((_, output), copy) in pairs() {
        store(domain, &[(Node::array(copy), output.clone())], &[])?;
    }
    Ok(counts)
}
