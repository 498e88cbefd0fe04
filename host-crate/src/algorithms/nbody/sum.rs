//! One sum from start to finish, on either back end.

use std::marker::PhantomData;

use selp_kernels::kernels::nbody::{Problem, Schedule};
use selp_kernels::scalar::gravity::Law;
use selp_kernels::scalar::gravity::units::Survey;
use selp_kernels::scalar::isfinite;

use super::engine::{Engine, download_surveys};
use super::{Gravity, count_points, cpu};
use crate::array::Backend;
use crate::error::fail;
use crate::{Array, Device, Elements, Real, Result, ViewMut};

/// Indices are 32 bits wide, with room to run past the last tile.
const MOST_BODIES: usize = 1 << 31;

/// Merges the survey of `values` into the `nth` of `surveys`, which has two words for each.
pub(super) fn survey<T: Real>(
    values: &Elements<T>,
    surveys: &mut Array<u32>,
    nth: usize,
) -> Result<()> {
    let total = surveys.slice_mut(2 * nth..2 * nth + 2)?;
    match values.device().backend() {
        _ if values.is_empty() => Ok(()),
        Backend::Cpu => cpu::survey(values, total),
        #[cfg(feature = "cuda")]
        Backend::Cuda(gpu) => super::gpu::survey(gpu, values, total),
    }
}

/// A sum whose shapes are checked, and whose values are surveyed.
pub(super) struct Sum<'a, T: Real, L, const N: usize> {
    pub gravity: Gravity<'a, T>,
    surveys: Array<u32>,
    law: PhantomData<L>,
}

impl<'a, T: Real, L: Law<T, N>, const N: usize> Sum<'a, T, L, N> {
    pub fn new(gravity: Gravity<'a, T>) -> Result<Self> {
        let Gravity { positions, masses, softening, .. } = &gravity;
        let sources = count_points("the positions", positions)?;
        let targets = count_points("the targets", gravity.targets())?;
        if masses.shape() != [sources] {
            let shape = masses.shape();
            fail!(Shape, "there are {sources} positions, but the masses have the shape {shape:?}");
        }
        if sources.max(targets) > MOST_BODIES {
            fail!(Shape, "a sum takes at most {MOST_BODIES} sources and as many targets");
        }
        if !(isfinite(*softening) && *softening >= T::ZERO) {
            fail!(Argument, "the softening is {softening:?}, and must be finite and not negative");
        }
        expect_device("the masses are", masses, positions.device())?;
        expect_device("the targets are", gravity.targets(), positions.device())?;

        let mut surveys = positions.device().zeros(&[4])?;
        for points in gravity.targets.iter().chain([positions]) {
            survey(points, &mut surveys, 0)?;
        }
        survey(masses, &mut surveys, 1)?;
        Ok(Self { gravity, surveys, law: PhantomData })
    }

    pub fn device(&self) -> &Device {
        self.surveys.device()
    }

    /// The shape of the results.
    pub fn shape(&self) -> Vec<usize> {
        let targets = self.gravity.targets().shape()[0];
        if N == 1 { vec![targets] } else { vec![targets, N] }
    }

    /// That of all coordinates, and that of the masses. It waits for the GPU.
    pub fn surveys(&self) -> Result<[Survey; 2]> {
        download_surveys(&self.surveys).map(|surveys| [surveys[0], surveys[1]])
    }

    pub fn run(&mut self, output: ViewMut<'_, T>) -> Result<()> {
        let shape = self.shape();
        if output.shape() != shape {
            fail!(
                Shape,
                "the results have the shape {shape:?}, but their output has {:?}",
                output.shape()
            );
        }
        expect_device("the output is", &output, self.device())?;
        match self.device().clone().backend() {
            _ if output.is_empty() => Ok(()),
            Backend::Cpu => self.run_on(&cpu::Threads::<L, N>(PhantomData), output),
            #[cfg(feature = "cuda")]
            Backend::Cuda(gpu) => self.run_on(&super::gpu::Kernels::new::<T, N>(gpu), output),
        }
    }

    fn run_on(&mut self, engine: &impl Engine<T>, output: ViewMut<'_, T>) -> Result<()> {
        let Gravity { positions, masses, targets, softening, .. } = &self.gravity;
        let mut problem = Problem {
            positions: positions.raw.address as _,
            masses: masses.raw.address as _,
            targets: self.gravity.targets().raw.address as _,
            surveys: self.surveys.raw.address as _,
            totals: std::ptr::null_mut(),
            source_count: masses.len() as u32,
            target_count: output.shape()[0] as u32,
            is_one_set: targets.is_none().into(),
            softening: *softening,
        };
        let plan = if masses.is_empty() { Vec::new() } else { engine.plan(&problem) };
        let columns = plan.iter().map(Schedule::columns).max().unwrap_or(0);
        let totals = self.device().zeros::<T>(&[columns as usize, output.len(), 2])?;
        problem.totals = totals.raw.address as _;

        let task_count = |schedule: &Schedule| schedule.task_count(problem.source_count);
        let (mut done, all) = (0, plan.iter().map(task_count).sum::<u64>());
        for schedule in &plan {
            let count = task_count(schedule);
            let step = engine.launch_len(schedule, count).min(schedule.window());
            for first in (0..count).step_by(step as usize) {
                self.report(done as f64 / all as f64)?;
                let end = count.min(first + u64::from(step));
                // SAFETY: `self` borrows the bodies, and the step is at most a window.
                unsafe { engine.launch(&problem, schedule, first..end)? };
                done += end - first;
            }
        }
        self.report(1.0)?;
        // SAFETY: the output is borrowed for writing, and has the results' shape.
        unsafe { engine.finish(&problem, columns, output.raw.address as _) }
    }

    fn report(&mut self, share: f64) -> Result<()> {
        if let Some(report) = &mut self.gravity.progress {
            self.surveys.device().synchronize()?;
            if report(share).is_break() {
                fail!(Cancelled, "the sum was cancelled at {:.0}%", 100.0 * share);
            }
        }
        Ok(())
    }
}

fn expect_device<T: Real>(subject: &str, array: &Elements<T>, device: &Device) -> Result<()> {
    if array.device() != device {
        fail!(Argument, "the positions are on {device}, but {subject} on {}", array.device());
    }
    Ok(())
}
