//! The kernels of an all-pairs sum: survey the exponents, add up the pairs, and finish.

pub mod mutual;
mod problem;
mod schedule;

pub use problem::Problem;
pub use schedule::{Pairing, Schedule, Task};

use crate::block::pairs::{RUN, Sums, sum_pairs};
use crate::device::{
    Cache, Shared, WARP, atomic_max, block_index, block_size, grid_size, lane_index, load,
    shuffle_xor, store, thread_index, unroll, unrolled,
};
use crate::scalar::Real;
use crate::scalar::gravity::Law;
use crate::scalar::gravity::units::Survey;

/// Threads in a block.
pub const THREADS: u32 = 128;

/// Merges the survey of `len` values into `total`.
///
/// # Safety
/// All threads of the grid call this. Both pointers are into global memory.
#[inline(always)]
pub unsafe fn survey<T: Real>(values: *const T, len: usize, total: *mut Survey) {
    let mut survey = Survey::default();
    let mut index = (block_index() * block_size() + thread_index()) as usize;
    // SAFETY: the caller's contract.
    unsafe {
        while index < len {
            survey = survey.merge(Survey::of(load(values.add(index), Cache::ReadOnly)));
            index += (grid_size() * block_size()) as usize;
        }
        unroll::<{ WARP.ilog2() as usize }>(|step| {
            survey = survey.merge(shuffle_xor(survey, 1 << step));
        });
        if lane_index() == 0 {
            atomic_max(&raw mut (*total).greatest, survey.greatest);
            atomic_max(&raw mut (*total).not_least, survey.not_least);
        }
    }
}

/// Runs one task of a one-way or a diagonal schedule, whose tiles are `LANES` targets a thread.
///
/// # Safety
/// All threads of the block call this, and it has shared memory for a body a thread. Only tasks of
/// the same window run meanwhile.
#[inline(always)]
pub unsafe fn one_way<
    T: Real,
    L: Law<T, N>,
    const N: usize,
    const LANES: usize,
    const UNROLL: usize,
>(
    problem: Problem<T>,
    schedule: Schedule,
    task: Task,
) {
    let index =
        |lane: usize| (task.tile * LANES as u32 + lane as u32) * block_size() + thread_index();
    let first = schedule.first_source(task);
    // SAFETY: the caller's contract.
    unsafe {
        let units = problem.units::<L, N>();
        let sums = sum_pairs::<T, L, N, LANES, UNROLL>(
            &L::new(units.softening),
            unrolled(
                #[inline(always)]
                |lane| problem.target(index(lane), &units),
            ),
            unrolled(|lane| problem.left_out(index(lane))),
            first..problem.source_count.min(first + schedule.span),
            |index| problem.source(index, &units),
            Shared::start(),
        );
        unroll::<LANES>(
            #[inline(always)]
            |lane| problem.add(schedule.column(task), index(lane), sums[lane].total()),
        );
    }
}

/// [`one_way`] for one CPU thread, with a tile of `LANES` targets as loops that vectorise.
///
/// # Safety
/// Only tasks of the same window run meanwhile.
#[inline(always)]
pub unsafe fn one_way_alone<T: Real, L: Law<T, N>, const N: usize, const LANES: usize>(
    problem: Problem<T>,
    schedule: Schedule,
    task: Task,
) {
    use core::array::from_fn;

    // SAFETY: the caller's contract.
    let units = unsafe { problem.units::<L, N>() };
    let law = L::new(units.softening);
    let first_target = task.tile * LANES as u32;
    let lanes = LANES.min((problem.target_count - first_target) as usize);
    // SAFETY: as above.
    let targets: [_; LANES] =
        from_fn(|lane| unsafe { problem.target(first_target + lane as u32, &units) });
    let [xs, ys, zs]: [[T; LANES]; 3] = from_fn(|axis| from_fn(|lane| targets[lane][axis]));
    let mut sums = [Sums::<T, LANES>::ZERO; N];

    let first = schedule.first_source(task);
    for index in first..problem.source_count.min(first + schedule.span) {
        // SAFETY: as above.
        let source = unsafe { problem.source(index, &units) };
        let own_lane = problem.left_out(index).wrapping_sub(first_target) as usize;
        let kept: Option<[T; N]> =
            (own_lane < lanes).then(|| from_fn(|axis| sums[axis].low[own_lane]));
        for lane in 0..lanes {
            let target = nalgebra::Point3::new(xs[lane], ys[lane], zs[lane]);
            let after = law.add(unrolled(|axis| sums[axis].low[lane]), target, source);
            unroll::<N>(|axis| sums[axis].low[lane] = after[axis]);
        }
        if let Some(kept) = kept {
            unroll::<N>(|axis| sums[axis].low[own_lane] = kept[axis]);
        }
        if (index + 1).is_multiple_of(RUN) {
            unroll::<N>(|axis| sums[axis].carry());
        }
    }
    let totals = sums.map(Sums::total);
    for (lane, target) in (first_target..).take(lanes).enumerate() {
        // SAFETY: as above.
        unsafe {
            problem.add::<N>(schedule.column(task), target, from_fn(|axis| totals[axis][lane]))
        };
    }
}

/// Writes the `N` results of a target, if it exists.
///
/// # Safety
/// The totals have this many columns, and `results` has room for all targets.
#[inline(always)]
pub unsafe fn finish<T: Real, L: Law<T, N>, const N: usize>(
    problem: Problem<T>,
    columns: u32,
    target: u32,
    results: *mut T,
) {
    if target < problem.target_count {
        // SAFETY: the caller's contract.
        unsafe {
            let result: [T; N] = problem.result(columns, target, &problem.units::<L, N>());
            unroll::<N>(|axis| store(results.add(N * target as usize + axis), result[axis]));
        }
    }
}

for_ptx_build! {
    use crate::device::entry::entry_point;
    use crate::scalar::gravity::{Acceleration, Potential};

    entry_point!("nbody_survey_f32", |values: *const f32, len: usize, total: *mut Survey| {
        survey(values, len, total)
    });
    entry_point!("nbody_survey_f64", |values: *const f64, len: usize, total: *mut Survey| {
        survey(values, len, total)
    });

    macro_rules! entry_points {
        ($($name:literal: $law:ident<$real:ty, $sums:literal>,
            lanes = $lanes:literal, unroll = $unroll:literal, blocks = $blocks:literal;)*) => {$(
            entry_point!(
                concat!("nbody_", $name, "_one_way"), threads = THREADS, blocks = $blocks,
                |problem: Problem<$real>, schedule: Schedule, first: Task| {
                    let task = schedule.task_after(first, block_index());
                    one_way::<_, $law<$real>, $sums, $lanes, $unroll>(problem, schedule, task)
                }
            );
            entry_point!(
                concat!("nbody_", $name, "_mutual"), threads = THREADS, blocks = $blocks,
                |problem: Problem<$real>, schedule: Schedule, first: Task| {
                    let task = schedule.task_after(first, block_index());
                    mutual::run::<_, $law<$real>, $sums, $lanes, $unroll>(problem, schedule, task)
                }
            );
            entry_point!(
                concat!("nbody_", $name, "_finish"),
                |problem: Problem<$real>, columns: u32, results: *mut $real| {
                    let target = block_index() * block_size() + thread_index();
                    finish::<$real, $law<$real>, $sums>(problem, columns, target, results)
                }
            );
        )*};
    }
    crate::nbody_policies!(entry_points);
}

/// Expands the tuning of each law's kernels with `$expand`.
///
/// - `lanes`: a thread's targets. They share each read of a source, and each shuffle.
/// - `unroll`: the sources in a pass of the inner loop.
/// - `blocks`: those that a multiprocessor holds, which sets the registers. The loops are limited
///   by clashes between register banks, and `ptxas` avoids those only with registers to spare, so
///   few large threads beat many small ones.
#[doc(hidden)]
#[macro_export]
macro_rules! nbody_policies {
    ($expand:ident) => {
        $expand! {
            "potential_f32": Potential<f32, 1>, lanes = 8, unroll = 8, blocks = 3;
            "acceleration_f32": Acceleration<f32, 3>, lanes = 8, unroll = 2, blocks = 3;
            "potential_f64": Potential<f64, 1>, lanes = 4, unroll = 4, blocks = 3;
            "acceleration_f64": Acceleration<f64, 3>, lanes = 6, unroll = 2, blocks = 2;
        }
    };
}
