//! One part of a plan with its short form, which each segment tries first.

use super::machine::Machine;
use super::merging::merge_arithmetic;
use super::scratch::Scratch;
use super::segment::Segment;
use crate::graph::operations::Op;
use crate::plan::{Job, Part, StepId};

/// Fewer elements do not repay the planning of a short form.
const FEWEST_FOR_SHORT: usize = 256;
/// Nor do fewer than these repay the merging of steps.
const FEWEST_FOR_MERGING: usize = 4096;

/// One thread's state for one part.
pub(super) struct Routine<'job> {
    full: Machine<'job>,
    /// With the step that says where it is right.
    short: Option<(Machine<'job>, StepId)>,
    pub block_len: usize,
}

impl<'job> Routine<'job> {
    pub fn new(job: &'job Job, part: &Part) -> Self {
        let mut block_len = usize::MAX;
        let mut machine = |part: &Part, also_kept| {
            let merged = (job.len >= FEWEST_FOR_MERGING).then(|| merge_arithmetic(part));
            let part = merged.as_ref().unwrap_or(part);
            let scratch = Scratch::assign(job, part, also_kept);
            block_len = block_len.min(scratch.block_len);
            Machine::new(job, part, &scratch)
        };
        let full = machine(part, None);
        // Any other short body would save a CPU less than the loop of its condition costs.
        let is_chosen = |op| matches!(op, Op::sin | Op::cos | Op::tan | Op::rem | Op::likely);
        let short = (job.len >= FEWEST_FOR_SHORT).then(|| part.shortened(is_chosen)).flatten();
        let short = short.map(|own| (machine(&own.part, Some(own.is_ordinary)), own.is_ordinary));
        Self { full, short, block_len }
    }

    /// Gives the machine that has the results.
    ///
    /// # Safety
    /// As for [`Machine::compute`].
    pub unsafe fn run(&mut self, segment: &Segment<'_>) -> &Machine<'job> {
        // SAFETY: the caller's contract.
        unsafe {
            if let Some((short, is_ordinary)) = &mut self.short {
                short.compute(segment);
                let conditions = short.conditions(*is_ordinary, segment.len);
                if conditions.iter().fold(1, |all, holds| all & holds) == 1 {
                    short.finish(segment);
                    return short;
                }
            }
            self.full.compute(segment);
            self.full.finish(segment);
        }
        &self.full
    }
}
