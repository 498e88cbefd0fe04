//! The sink that writes running sums.

use rayon::prelude::*;
use selp_kernels::kernels::running::Summing;
use selp_kernels::scalar::sums::{Levels, Running};

use super::store::store;
use super::tables::Lines;
use crate::array::{Backend, Strided};
use crate::error::fail;
use crate::graph::{Domain, Node};
use crate::{Array, DType, Result};

/// The bytes that a line keeps between two pieces.
pub(crate) const LEVELS_BYTES: usize = size_of::<Levels<f64>>();
/// A CPU thread takes so many lines that lie side by side.
const WIDTH: u64 = 512;

/// Lines that go on from another piece, or into one.
#[derive(Clone, Copy, Default)]
pub(crate) struct Continuation {
    /// The terms that each line has had.
    pub position: u64,
    /// The addresses of the lines' levels before these terms and after them, or 0 for none.
    pub levels: [u64; 2],
}

/// The running sums of `terms`, which are reals, `i64`s or `u64`s. It waits for the GPU if they
/// `may_overflow`.
///
/// # Safety
/// The lines are the domain's. Any levels are on its device, with room for each line.
pub(crate) unsafe fn running_sums(
    domain: &Domain,
    terms: &Node,
    lines: Lines,
    continuation: Continuation,
    may_overflow: bool,
) -> Result<Array> {
    let (device, dtype) = (domain.device(), terms.dtype());
    let sums = Array::allocate(&device, dtype, domain.shape())?;
    let overflow = dtype.is_integer().then(|| device.zeros::<u32>(&[1])).transpose()?;
    let own = Summing {
        sums: sums.raw.address,
        before: continuation.levels[0],
        after: continuation.levels[1],
        overflow: overflow.as_ref().map_or(0, |flag| flag.raw.address),
        chain: 0,
        offset: continuation.position as u32,
        is_signed: dtype == DType::I64,
    };
    let run = match dtype {
        DType::F32 => run::<f32>,
        DType::F64 => run::<f64>,
        _ => run::<u64>,
    };
    // SAFETY: the caller's contract, and the arrays are new.
    unsafe { run(domain, terms, sums.raw.strided(), lines, own)? };
    if let Some(flag) = overflow.filter(|_| may_overflow)
        && flag.get(&[0])? != 0
    {
        fail!(Overflow, "a running sum passes what {dtype} can hold");
    }
    Ok(sums)
}

unsafe fn run<T: Running>(
    domain: &Domain,
    terms: &Node,
    sums: Strided,
    lines: Lines,
    mut own: Summing,
) -> Result<()> {
    own.offset %= T::TILE;
    // The terms are written first where the sums then replace them.
    let in_place =
        || store(domain, &[(terms.clone(), sums.clone())], &[]).map(|_| Node::array(sums.clone()));
    // SAFETY: the caller's contract.
    unsafe {
        match domain.device().backend() {
            _ if domain.len() == 0 => {}
            Backend::Cpu => in_place().map(|_| on_cpu::<T>(lines, own))?,
            #[cfg(feature = "cuda")]
            Backend::Cuda(gpu) => on_gpu::run::<T>(gpu, domain, terms, in_place, lines, own)?,
        }
    }
    Ok(())
}

unsafe fn on_cpu<T: Running>(Lines { outer, len, inner }: Lines, own: Summing) {
    let across = inner.div_ceil(WIDTH);
    let least = (1 << 16) / (len * inner.min(WIDTH)) as usize;
    // SAFETY: the caller's contract, and each line has one thread.
    let task = |levels: &mut Vec<Levels<T>>, task: usize| unsafe {
        let (plane, column) = (task as u64 / across, task as u64 % across * WIDTH);
        let lines = plane * inner + column..plane * inner + inner.min(column + WIDTH);
        levels.clear();
        levels.extend(lines.clone().map(|line| own.start::<T>(line)));
        let first = (own.sums as *mut T).add((plane * len * inner + column) as usize);
        let add = |levels: &mut Levels<T>, row: u64, nth: usize| {
            let place = first.add((row * inner) as usize + nth);
            levels.reach((row as u32).wrapping_add(own.offset));
            *place = own.add(levels, *place);
        };
        if let [mut only] = levels[..] {
            // A copy stays in registers.
            (0..len).for_each(|row| add(&mut only, row, 0));
            levels[0] = only;
        } else {
            (0..len).for_each(|row| {
                levels.iter_mut().enumerate().for_each(|(nth, levels)| add(levels, row, nth))
            });
        }
        lines.zip(levels).for_each(|(line, levels)| own.end(line, *levels));
    };
    (0..(outer * across) as usize)
        .into_par_iter()
        .with_min_len(least.max(1))
        .for_each_init(Vec::new, task);
}

#[cfg(feature = "cuda")]
mod on_gpu {
    use selp_kernels::kernels::running::{LINE_LANES, SHARED_BYTES, THREADS};

    use super::{DType, Domain, Lines, Node, Result, Running, Summing};
    use crate::backend::gpu::{SpacedSink, blocks_for};
    use crate::cuda::{Gpu, ptx};
    use crate::plan::Job;

    /// A shorter line would leave most of a tile empty.
    const SHORTEST_TILED: u64 = 1024;
    /// So many lines keep a GPU busy with a thread each, if so many lie side by side.
    const MANY_LINES: [u64; 2] = [4096, 8];
    /// A formula with more steps, or that loads more, is stored first.
    const MOST_STEPS: usize = 24;
    const MOST_LOADED_BYTES: usize = 160;

    /// By lines, and by tiles.
    fn sinks<T: Running>() -> [SpacedSink; 2] {
        let [by_lines, by_tiles] = match T::DTYPE {
            DType::F32 => [ptx!("running_lines_f32"), ptx!("running_tiles_f32")],
            DType::F64 => [ptx!("running_lines_f64"), ptx!("running_tiles_f64")],
            _ => [ptx!("running_lines_u64"), ptx!("running_tiles_u64")],
        };
        [
            SpacedSink { ptx: by_lines, lanes: LINE_LANES as u32 },
            SpacedSink { ptx: by_tiles, lanes: T::RUN },
        ]
    }

    pub(super) unsafe fn run<T: Running>(
        gpu: &Gpu,
        domain: &Domain,
        terms: &Node,
        stored: impl Fn() -> Result<Node>,
        lines: Lines,
        own: Summing,
    ) -> Result<()> {
        let is_tiled = lines.len >= SHORTEST_TILED
            && (lines.count() < MANY_LINES[0] || lines.inner < MANY_LINES[1]);
        let (sink, mut job) =
            (sinks::<T>()[usize::from(is_tiled)], Job::new(domain, &[&terms.cast(T::DTYPE)])?);
        let cost = job.plan.general.cost();
        if cost.steps > MOST_STEPS || cost.loaded_bytes * sink.lanes as usize > MOST_LOADED_BYTES {
            job = Job::new(domain, &[&stored()?.cast(T::DTYPE)])?;
        }
        let fused = sink.with(&job, THREADS, lines)?.assemble(gpu)?;
        if !is_tiled {
            // SAFETY: the caller's contract, and there is a thread for each line.
            return unsafe {
                fused.launch(blocks_for(&job, lines.count().div_ceil(THREADS.into()))?, 0, &own)
            };
        }
        let tiles = blocks_for(&job, lines.count() * own.tiles::<T>(lines.len))?;
        let chain = job.device.zeros::<u64>(&[2 + 2 * tiles as usize])?;
        // SAFETY: the caller's contract, there is a block for each tile, and the chain is new.
        unsafe { fused.launch(tiles, SHARED_BYTES, &Summing { chain: chain.raw.address, ..own }) }
    }

    #[test]
    fn fused_samples_of_running_sums() {
        use crate::prelude::*;

        fn sample<T: Running>() {
            let x = Device::cpu().zeros::<T>(&[64]).unwrap();
            let job = Job::new(x.expr().domain().unwrap(), &[&x.expr().term.value]).unwrap();
            for sink in sinks::<T>() {
                assert!(
                    sink.with(&job, THREADS, ())
                        .unwrap()
                        .sample(sink.ptx.name)
                        .contains("ld.global")
                );
            }
        }
        sample::<f32>();
        sample::<f64>();
        sample::<u64>();
    }
}
