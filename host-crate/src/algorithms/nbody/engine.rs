//! What the two back ends of a sum have in common.

use std::ops::Range;

use selp_kernels::kernels::nbody::{Problem, Schedule};
use selp_kernels::scalar::gravity::units::Survey;

use crate::{Elements, Result};

/// What a back end does for a sum.
pub(super) trait Engine<T> {
    /// The schedules, to be run one after another. Neither count is zero.
    fn plan(&self, problem: &Problem<T>) -> Vec<Schedule>;

    /// How many of a schedule's `tasks` make a launch of a few milliseconds.
    fn launch_len(&self, schedule: &Schedule, tasks: u64) -> u32;

    /// # Safety
    /// The problem is valid, and has the schedule's columns. The tasks are within one window.
    unsafe fn launch(
        &self,
        problem: &Problem<T>,
        schedule: &Schedule,
        tasks: Range<u64>,
    ) -> Result<()>;

    /// # Safety
    /// The problem is valid, and has these columns. `results` has room for all of its targets.
    unsafe fn finish(&self, problem: &Problem<T>, columns: u32, results: *mut T) -> Result<()>;
}

pub(super) fn download_surveys(surveys: &Elements<u32>) -> Result<Vec<Survey>> {
    let survey = |&[greatest, not_least]: &[u32; 2]| Survey { greatest, not_least };
    Ok(surveys.download()?.as_chunks().0.iter().map(survey).collect())
}
