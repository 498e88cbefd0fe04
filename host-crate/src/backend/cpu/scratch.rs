//! Where a part's steps keep their values.

use crate::plan::{Access, Action, Job, Overlap, Part};

/// Long enough to hide the cost of calling a loop, and short enough to stay in the first cache.
const LONGEST_BLOCK: usize = 512;
const SHORTEST_BLOCK: usize = 32;
/// A plan with very many live values takes shorter blocks, to stay within this.
const SCRATCH_BYTES: usize = 256 << 10;

/// Where in a thread's scratch memory each step keeps its block of values.
pub(super) struct Scratch {
    pub slot_of_step: Vec<Option<usize>>,
    pub slots: usize,
    /// From one slot to the next.
    pub stride: usize,
    pub block_len: usize,
}

impl Scratch {
    /// Values that are never live together share a slot.
    pub fn assign(job: &Job, part: &Part) -> Self {
        let steps = &part.steps;
        let mut last_use = vec![0; steps.len()];
        for (id, step) in steps.iter().enumerate() {
            step.operands().iter().for_each(|&operand| last_use[operand] = id);
        }
        part.results.iter().for_each(|&result| last_use[result] = usize::MAX);

        let (mut of_step, mut free, mut count) = (Vec::with_capacity(steps.len()), Vec::new(), 0);
        let mut new_slot = || {
            count += 1;
            count - 1
        };
        for (id, step) in steps.iter().enumerate() {
            of_step.push(match step.action {
                Action::Store { .. } | Action::Tally { .. } => None,
                Action::Load { access, .. } if is_read_in_place(job, &job.accesses[access]) => None,
                // These are filled once, so they keep their slots for good.
                Action::Scalar { .. } | Action::Constant(_) => {
                    last_use[id] = usize::MAX;
                    Some(new_slot())
                }
                _ => Some(free.pop().unwrap_or_else(&mut new_slot)),
            });
            for &operand in step.operands() {
                if last_use[operand] == id {
                    last_use[operand] = usize::MAX;
                    free.extend(of_step[operand]);
                }
            }
        }

        let widest = steps.iter().map(|step| step.dtype.size()).max().unwrap_or(1);
        let fitting =
            (SCRATCH_BYTES / (count.max(1) * widest)).clamp(SHORTEST_BLOCK, LONGEST_BLOCK);
        let block_len = (1 << fitting.ilog2()).min(job.len.max(1));
        // The extra line keeps slots from sharing their low address bits, which stalls loads.
        let stride = (block_len * widest).next_multiple_of(64) + 64;
        Self { slot_of_step: of_step, slots: count, stride, block_len }
    }
}

/// Whether steps may read an array where it lies. With two outputs, writing the first could change
/// what the second is about to be given.
pub(super) fn may_borrow(job: &Job) -> bool {
    job.overlap == Overlap::None || job.accesses.iter().filter(|access| access.is_store).count() < 2
}

fn is_read_in_place(job: &Job, access: &Access) -> bool {
    access.is_contiguous() && may_borrow(job)
}
