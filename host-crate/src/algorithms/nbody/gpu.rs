//! The GPU back end: a block takes a task.

use std::ops::Range;

use selp_kernels::kernels::nbody::{Pairing, Problem, Schedule, THREADS, mutual};
use selp_kernels::scalar::gravity::Body;

use super::engine::Engine;
use crate::algorithms::schedule;
use crate::cuda::{Gpu, Launch, Parameter, Ptx, ptx};
use crate::{DType, Element, Elements, Real, Result, ViewMut};

/// Tasks that may run at once. Scratch memory grows with it, and the idle end of a launch shrinks.
const WINDOW: u32 = 2048;
/// Finishing adds a target's slots one after another, so few targets must not have them all.
const MOST_SLOTS: u32 = 512;
/// With fewer tiles, mutual tasks are too few to fill a large GPU.
const LEAST_MUTUAL_TILES: u32 = 32;
/// The most pairs that a multiprocessor gets in a launch, in `f32` and in `f64`: under 15 ms on an
/// H100, and by count a quarter of a second where each has only two double-precision units.
const LAUNCH_PAIRS: [u32; 2] = [1 << 27, 1 << 25];

pub(super) fn survey<T: Real>(
    gpu: &Gpu,
    values: &Elements<T>,
    total: ViewMut<'_, u32>,
) -> Result<()> {
    let ptx =
        if T::DTYPE == DType::F32 { ptx!("nbody_survey_f32") } else { ptx!("nbody_survey_f64") };
    let (kernel, len) = (gpu.kernel(ptx)?, values.len());
    let most = 16 * gpu.queue.limits.multiprocessors as usize;
    let blocks = len.div_ceil(4 * THREADS as usize).min(most) as u32;
    let [values, total] = [values.raw.address, total.raw.address];
    let parameters = [Parameter::of(&values), Parameter::of(&len), Parameter::of(&total)];
    // SAFETY: both arrays are borrowed, and the total is two words.
    unsafe { kernel.launch(Launch { blocks, threads: THREADS, shared_bytes: 0 }, &parameters) }
}

/// The kernels of one law in one precision.
pub(super) struct Kernels<'gpu> {
    gpu: &'gpu Gpu,
    one_way: Ptx,
    mutual: Ptx,
    finish: Ptx,
    tile_len: u32,
    /// The blocks that a multiprocessor runs at once.
    blocks: u32,
    mutual_shared_bytes: u32,
}

impl<'gpu> Kernels<'gpu> {
    pub fn new<T: Real, const N: usize>(gpu: &'gpu Gpu) -> Self {
        macro_rules! choose {
            ($(
                $name:literal: $law:ident<$real:ident, $sums:literal>,
                lanes = $lanes:literal, unroll = $unroll:literal, blocks = $blocks:literal;
            )*) => {$(
                if (T::DTYPE, N) == ($real::DTYPE, $sums) {
                    return Self {
                        gpu,
                        one_way: ptx!(concat!("nbody_", $name, "_one_way")),
                        mutual: ptx!(concat!("nbody_", $name, "_mutual")),
                        finish: ptx!(concat!("nbody_", $name, "_finish")),
                        tile_len: $lanes * THREADS,
                        blocks: $blocks,
                        mutual_shared_bytes: mutual::shared_bytes::<T, N>(THREADS),
                    };
                }
            )*};
        }
        selp_kernels::nbody_policies!(choose);
        unreachable!("each law has kernels in both precisions")
    }
}

impl<T: Real> Engine<T> for Kernels<'_> {
    fn plan(&self, problem: &Problem<T>) -> Vec<Schedule> {
        let span = self.tile_len;
        let tiles = problem.target_count.div_ceil(span);
        let is_small = tiles < LEAST_MUTUAL_TILES;
        if is_small || problem.is_one_set == 0 {
            // A small sum is one launch, and gains more from fewer slots to clear and finish.
            let window = if is_small { (WINDOW / 2).min(MOST_SLOTS * tiles) } else { WINDOW };
            return vec![schedule::one_way(
                [problem.target_count, problem.source_count],
                span,
                [THREADS, 2 * span],
                window,
            )];
        }
        schedule::mutual(tiles, span, WINDOW).into()
    }

    fn launch_len(&self, schedule: &Schedule, tasks: u64) -> u32 {
        let wave = self.blocks * self.gpu.queue.limits.multiprocessors;
        let pairs = LAUNCH_PAIRS[usize::from(T::DTYPE == DType::F64)];
        let longest = (pairs / (self.blocks * self.tile_len * schedule.span)).max(1) * wave;
        schedule::launch_len(tasks, longest.min(schedule.window()), wave)
    }

    unsafe fn launch(
        &self,
        problem: &Problem<T>,
        schedule: &Schedule,
        tasks: Range<u64>,
    ) -> Result<()> {
        let (ptx, shared_bytes) = match schedule.pairing {
            Pairing::Mutual => (self.mutual, self.mutual_shared_bytes),
            _ => (self.one_way, THREADS * size_of::<Body<T>>() as u32),
        };
        let launch =
            Launch { blocks: (tasks.end - tasks.start) as u32, threads: THREADS, shared_bytes };
        let first = schedule.task(tasks.start);
        let parameters = [Parameter::of(problem), Parameter::of(schedule), Parameter::of(&first)];
        // SAFETY: the caller's contract, and the schedule's tiles are those of these kernels.
        unsafe { self.gpu.kernel(ptx)?.launch(launch, &parameters) }
    }

    unsafe fn finish(&self, problem: &Problem<T>, columns: u32, results: *mut T) -> Result<()> {
        let launch = Launch {
            blocks: problem.target_count.div_ceil(THREADS),
            threads: THREADS,
            shared_bytes: 0,
        };
        let parameters = [Parameter::of(problem), Parameter::of(&columns), Parameter::of(&results)];
        // SAFETY: the caller's contract.
        unsafe { self.gpu.kernel(self.finish)?.launch(launch, &parameters) }
    }
}
