//! The sink that keeps the elements where a condition holds.

use rayon::prelude::*;
use selp_kernels::kernels::compress::{Column, MOST_WORDS};

use super::store::store_new;
use crate::array::Backend;
use crate::backend::cpu;
use crate::graph::{Domain, Node};
use crate::plan::Job;
use crate::{Array, DType, Device, Result};

/// For each node, an array of one axis with its values where `condition` holds, in order.
pub(crate) fn compress(domain: &Domain, condition: &Node, nodes: &[Node]) -> Result<Vec<Array>> {
    let (mut kept, mut rest) = (Vec::new(), nodes);
    while !rest.is_empty() {
        let mut room = MOST_WORDS;
        let fits = |node: &&Node| {
            room.checked_sub(node.dtype().size().div_ceil(4)).map(|left| room = left).is_some()
        };
        let together = rest.split_off(..rest.iter().take_while(fits).count()).unwrap_or_default();
        let dtypes = Vec::from_iter(
            together
                .iter()
                .map(|node| node.widened().dtype())
                .map(|own| if own.size() < 4 { DType::U32 } else { own }),
        );
        let results = Vec::from_iter(
            [condition.clone()].into_iter().chain(together.iter().flat_map(Node::words)),
        );
        let arrays = match domain.device().backend() {
            Backend::Cpu => on_cpu(&Job::new(domain, &Vec::from_iter(&results))?, &dtypes)?,
            #[cfg(feature = "cuda")]
            Backend::Cuda(gpu) => on_gpu::compress(gpu, domain, results, &dtypes)?,
        };
        for (array, node) in arrays.into_iter().zip(together) {
            kept.push(if array.dtype() == node.dtype() {
                array
            } else {
                copy_of(&array, node.dtype())?
            });
        }
    }
    Ok(kept)
}

fn copy_of(array: &Array, dtype: DType) -> Result<Array> {
    let domain = Domain::on(array.device()).with_shape(Some(array.raw.shape.clone()));
    Ok(store_new(&domain, &[Node::array(array.raw.strided()).cast(dtype)], &[])?.0.remove(0))
}

/// An array of `len` for each type, and a column for each of their words.
fn allocate(device: &Device, dtypes: &[DType], len: usize) -> Result<(Vec<Array>, Vec<Column>)> {
    let arrays = dtypes
        .iter()
        .map(|&dtype| Array::allocate(device, dtype, &[len]))
        .collect::<Result<Vec<_>>>()?;
    let columns = |array: &Array| {
        let (address, size) = (array.raw.address, array.dtype().size() as u32);
        (0..size)
            .step_by(4)
            .map(move |offset| Column { address: address + u64::from(offset), size })
    };
    let columns = arrays.iter().flat_map(columns).collect();
    Ok((arrays, columns))
}

/// Each chunk keeps its words, until all know where theirs go.
fn on_cpu(job: &Job, dtypes: &[DType]) -> Result<Vec<Array>> {
    let keep = |chunk: cpu::Chunk<'_, '_>| {
        let mut kept = vec![Vec::<u32>::new(); job.plan.general.results.len() - 1];
        chunk.for_each_block(|block| {
            for (nth, kept) in kept.iter_mut().enumerate() {
                let mut len = kept.len();
                kept.resize(len + block.range.len(), 0);
                for (&word, &holds) in block.result(nth + 1).iter().zip(block.result::<bool>(0)) {
                    kept[len] = word;
                    len += usize::from(holds);
                }
                kept.truncate(len);
            }
        });
        kept
    };
    let (chunks, mut len): (Vec<_>, _) = (cpu::map_chunks(job, keep).collect(), 0);
    let starts = Vec::from_iter(chunks.iter().map(|kept| (len as u64, len += kept[0].len()).0));
    let (arrays, columns) = allocate(&job.device, dtypes, len)?;
    chunks.into_par_iter().zip(starts).for_each(|(kept, start)| {
        for (words, column) in kept.into_iter().zip(&columns) {
            // SAFETY: the arrays have room for all chunks, whose places differ.
            (start..).zip(words).for_each(|(position, word)| unsafe { column.put(position, word) });
        }
    });
    Ok(arrays)
}

#[cfg(feature = "cuda")]
mod on_gpu {
    use selp_kernels::block::scan::TileChain;
    use selp_kernels::kernels::compress::{Keeping, SHARED_BYTES, THREADS, tile_len};

    use super::{Array, DType, Domain, Job, Node, Result, allocate, copy_of};
    use crate::backend::gpu::{SpacedSink, blocks_for};
    use crate::cuda::{Gpu, ptx};

    /// A thread holds 32 words, so a sink with fewer lanes takes more of each element.
    const SINKS: [SpacedSink; 3] = [
        SpacedSink { ptx: ptx!("compress_x1"), lanes: 32 },
        SpacedSink { ptx: ptx!("compress_x2"), lanes: 16 },
        SpacedSink { ptx: ptx!("compress_x8"), lanes: 4 },
    ];
    /// What a thread may load at once, and the copies of steps that it may have.
    const MOST_LOADED_BYTES: usize = 160;
    const MOST_COPIES: usize = 768;

    fn plan(domain: &Domain, mut results: Vec<Node>) -> Result<(SpacedSink, Job)> {
        let cost = Job::new(domain, &Vec::from_iter(&results))?.plan.general.cost();
        let fits = |sink: &SpacedSink| {
            let lanes = sink.lanes as usize;
            lanes * (results.len() - 1) <= 32 && cost.fits(lanes, MOST_LOADED_BYTES, MOST_COPIES)
        };
        let sink = SINKS.into_iter().find(fits).unwrap_or(SINKS[2]);
        results.resize(1 + 32 / sink.lanes as usize, Node::constant(0u32));
        Ok((sink, Job::new(domain, &Vec::from_iter(&results))?))
    }

    pub(super) fn compress(
        gpu: &Gpu,
        domain: &Domain,
        results: Vec<Node>,
        dtypes: &[DType],
    ) -> Result<Vec<Array>> {
        let (sink, job) = plan(domain, results)?;
        if job.len == 0 {
            return Ok(allocate(&job.device, dtypes, 0)?.0);
        }
        let tiles =
            blocks_for(&job, (job.len as u64).div_ceil(tile_len(32 / sink.lanes as usize)))?;
        let fused = sink.with(&job, THREADS, job.len as u64)?.assemble(gpu)?;
        // The count is known only afterwards. If it passes this guess, the kernel runs again.
        let mut room = job.len.min(
            gpu.queue.limits.memory / 8 / dtypes.iter().map(|dtype| dtype.size()).sum::<usize>(),
        );
        loop {
            let (arrays, columns) = allocate(&job.device, dtypes, room)?;
            let words = job.device.zeros::<u64>(&[1 + TileChain::words(tiles as usize)])?;
            let (columns, count) = (
                std::array::from_fn(|nth| columns.get(nth).copied().unwrap_or_default()),
                words.raw.address,
            );
            // SAFETY: the arrays have this room, and the chain is new.
            unsafe {
                fused.launch(
                    fused.kernel.resident_blocks(THREADS, SHARED_BYTES)?.min(tiles),
                    SHARED_BYTES,
                    &Keeping { columns, room: room as u64, chain: count + 8, count },
                )?
            };
            let len = words.get(&[0])? as usize;
            if len <= room {
                // A copy frees the room that is spare, and costs little where that is most of it.
                let fit = |array: Array| {
                    if len < room / 8 { copy_of(&array, array.dtype()) } else { Ok(array) }
                };
                return arrays.into_iter().map(|array| fit(array.shortened(len)?)).collect();
            }
            room = len;
        }
    }

    #[test]
    fn fused_samples_of_selections() {
        use crate::prelude::*;

        let x = Device::cpu().zeros::<f32>(&[64]).unwrap();
        let (condition, word) = (x.gt(0.5), x.to_bits().term.value);
        for (words, expected) in [1, 2, 3].into_iter().zip(SINKS) {
            let results = [condition.term.value.clone()]
                .into_iter()
                .chain(vec![word.clone(); words])
                .collect();
            let (sink, job) = plan(condition.domain().unwrap(), results).unwrap();
            assert!(
                sink.with(&job, THREADS, ())
                    .unwrap()
                    .sample(sink.ptx.name)
                    .contains(expected.ptx.name)
            );
        }
    }
}
