//! The CPU back end: rayon's threads take the tasks.

use std::marker::PhantomData;
use std::ops::Range;

use rayon::prelude::*;
use selp_kernels::kernels::nbody::{Problem, Schedule, finish, one_way_alone};
use selp_kernels::scalar::gravity::Law;
use selp_kernels::scalar::gravity::units::Survey;

use super::engine::{Engine, download_surveys};
use crate::algorithms::schedule::one_way;
use crate::processor::with_wide_vectors;
use crate::{Elements, Real, Result, ViewMut};

/// Targets in a tile. With their sums they stay in the first-level cache.
const LANES: usize = 256;
/// The least and most sources in a task, which then takes about a millisecond.
const SPANS: [u32; 2] = [512, 8192];
/// Tasks in a window: enough for any number of threads, which the schedule may not depend on.
const WINDOW: u32 = 256;
const TASKS_A_THREAD: u32 = 16;

pub(super) fn survey<T: Real>(values: &Elements<T>, mut total: ViewMut<'_, u32>) -> Result<()> {
    // SAFETY: the elements are borrowed, are in host memory, and there are some.
    let values =
        unsafe { std::slice::from_raw_parts(values.raw.address as *const T, values.len()) };
    let before = download_surveys(&total)?[0];
    let after = values.iter().map(|&value| Survey::of(value)).fold(before, Survey::merge);
    total.copy_from(&[after.greatest, after.not_least])
}

pub(super) struct Threads<L, const N: usize>(pub PhantomData<L>);

impl<T: Real, L: Law<T, N>, const N: usize> Engine<T> for Threads<L, N> {
    fn plan(&self, problem: &Problem<T>) -> Vec<Schedule> {
        vec![one_way([problem.target_count, problem.source_count], LANES as u32, SPANS, WINDOW)]
    }

    fn launch_len(&self, _: &Schedule, _: u64) -> u32 {
        TASKS_A_THREAD * rayon::current_num_threads() as u32
    }

    unsafe fn launch(
        &self,
        problem: &Problem<T>,
        schedule: &Schedule,
        tasks: Range<u64>,
    ) -> Result<()> {
        tasks.into_par_iter().for_each(|index| {
            let (problem, schedule, task) = (*problem, *schedule, schedule.task(index));
            with_wide_vectors(
                #[inline(always)]
                // SAFETY: the caller's contract.
                move || unsafe { one_way_alone::<T, L, N, LANES>(problem, schedule, task) },
            );
        });
        Ok(())
    }

    unsafe fn finish(&self, problem: &Problem<T>, columns: u32, results: *mut T) -> Result<()> {
        let results = results as usize;
        (0..problem.target_count).into_par_iter().with_min_len(LANES).for_each(|target| {
            // SAFETY: the caller's contract, and each target has results of its own.
            unsafe { finish::<T, L, N>(*problem, columns, target, results as *mut T) }
        });
        Ok(())
    }
}
