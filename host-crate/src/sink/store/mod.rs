//! The sink that writes arrays.

#[cfg(feature = "cuda")]
mod gpu;

#[cfg(feature = "cuda")]
pub(crate) use gpu::store_rows;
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
    if job.overlap == Overlap::Crossing {
        return store_through_copies(domain, stores, tallies);
    }
    run(&job)?;
    counters.map_or(Ok(Vec::new()), |counters| counters.download())
}

/// Runs a job that has only effects, and whose outputs do not cross its inputs.
pub(crate) fn run(job: &Job) -> Result<()> {
    match job.device.backend() {
        _ if job.len == 0 => {}
        Backend::Cpu => cpu::map_chunks(job, |chunk| chunk.for_each_block(|_| ())).for_each(drop),
        #[cfg(feature = "cuda")]
        Backend::Cuda(gpu) => gpu::store(gpu, job)?,
    }
    Ok(())
}

/// A new array of the domain's shape for each node, and the counts of [`store`].
pub(crate) fn store_new(
    domain: &Domain,
    nodes: &[Node],
    tallies: &[Node],
) -> Result<(Vec<Array>, Vec<u64>)> {
    let allocate =
        |node: &Node| Array::<Any>::allocate(&domain.device(), node.dtype(), domain.shape());
    let arrays = nodes.iter().map(allocate).collect::<Result<Vec<_>>>()?;
    let stores =
        Vec::from_iter(nodes.iter().cloned().zip(arrays.iter().map(|array| array.raw.strided())));
    Ok((arrays, store(domain, &stores, tallies)?))
}

/// For outputs that the formula reads at other elements than those it writes.
fn store_through_copies(
    domain: &Domain,
    stores: &[(Node, Strided)],
    tallies: &[Node],
) -> Result<Vec<u64>> {
    let nodes = Vec::from_iter(stores.iter().map(|(node, _)| node.clone()));
    let (copies, counts) = store_new(domain, &nodes, tallies)?;
    // One at a time, as all together may be more arrays than a kernel can use.
    for ((_, output), copy) in stores.iter().zip(&copies) {
        store(domain, &[(Node::array(copy.raw.strided()), output.clone())], &[])?;
    }
    Ok(counts)
}
