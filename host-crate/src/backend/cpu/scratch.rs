//! Where a part's steps keep their values.

use crate::graph::loops::PACK;
use crate::plan::{Access, Action, Job, Overlap, Part, Step, StepId};

/// The values that are live together should stay in the first cache.
const SCRATCH_BYTES: usize = 32 << 10;
/// Shorter blocks would not hide the cost of calling each step's loop.
const SHORTEST_BLOCK: usize = 128;
/// The most bytes of one step's values. More would not stay in the first cache beside the arrays.
const LONGEST_BYTES: usize = 4096;
/// The most elements that a sink is given at once.
const LONGEST_RESULT: usize = 512;
pub(super) const LINE_BYTES: usize = 64;

/// Where in a thread's scratch memory each step keeps its block of values.
pub(super) struct Scratch {
    pub places: Vec<Place>,
    pub bytes: usize,
    pub block_len: usize,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    pub offset: usize,
    /// Whether it has room for one pack only. That is enough for a scalar that only operations use.
    pub is_one_pack: bool,
}

impl Scratch {
    /// Values that are never live together share a slot. `also_kept` lives as long as the results.
    pub fn assign(job: &Job, part: &Part, also_kept: Option<StepId>) -> Self {
        const KEPT: usize = usize::MAX;
        let steps = &part.steps;
        let mut last_use = vec![0; steps.len()];
        for (id, step) in steps.iter().enumerate() {
            let user = if step.is_effect() || step.ends_round() { KEPT } else { id };
            step.operands()
                .iter()
                .for_each(|&operand| last_use[operand] = last_use[operand].max(user));
        }
        part.results.iter().chain(&also_kept).for_each(|&result| last_use[result] = KEPT);

        // A round runs after all that is outside the loop, and must find that and its carried values.
        let rounds = part.rounds();
        let lasts = |id: StepId| {
            rounds.as_ref().is_some_and(|rounds| {
                !rounds.is_inside[id]
                    || matches!(steps[id].action, Action::Carried { .. } | Action::Again(_))
            })
        };
        for (id, step) in steps.iter().enumerate().filter(|&(id, _)| lasts(id)) {
            if let Action::Carried { first } = step.action {
                last_use[first] = KEPT;
            }
            last_use[id] = if is_uniform(step) { last_use[id] } else { KEPT };
        }

        let (mut slots, mut free, mut count) = (Vec::with_capacity(steps.len()), Vec::new(), 0);
        let mut new_slot = || {
            count += 1;
            count - 1
        };
        for (id, step) in steps.iter().enumerate() {
            slots.push(match step.action {
                Action::Store { .. } | Action::Tally { .. } => None,
                Action::Load { access, .. } if is_read_in_place(job, &job.accesses[access]) => None,
                // These are filled once, so no other step may have used their memory.
                _ if is_uniform(step) => (last_use[id] == KEPT).then(&mut new_slot),
                _ if lasts(id) => Some(new_slot()),
                _ => Some(free.pop().unwrap_or_else(&mut new_slot)),
            });
            for &operand in step.operands() {
                if last_use[operand] == id && !lasts(operand) {
                    last_use[operand] = KEPT;
                    free.extend(slots[operand]);
                }
            }
        }

        let widest = steps.iter().map(|step| step.dtype.size()).max().unwrap_or(1);
        let longest = if part.results.is_empty() { LONGEST_BYTES / widest } else { LONGEST_RESULT };
        let fitting = (SCRATCH_BYTES / (count.max(1) * widest)).max(SHORTEST_BLOCK).min(longest);
        let block_len = (1 << fitting.ilog2()).min(job.len.max(1));
        // The extra line keeps slots from sharing their low address bits, which stalls loads.
        let stride = (block_len * widest).next_multiple_of(LINE_BYTES) + LINE_BYTES;

        let mut bytes = count * stride;
        let place = |(step, slot): (&Step, Option<usize>)| match slot {
            None if is_uniform(step) => {
                let offset = bytes;
                bytes += (PACK * step.dtype.size()).next_multiple_of(LINE_BYTES);
                Place { offset, is_one_pack: true }
            }
            _ => Place { offset: slot.unwrap_or(0) * stride, is_one_pack: false },
        };
        let places = steps.iter().zip(slots).map(place).collect();
        Self { places, bytes, block_len }
    }
}

pub(super) fn is_uniform(step: &Step) -> bool {
    matches!(step.action, Action::Scalar { .. } | Action::Constant(_))
}

/// Whether steps may read an array where it lies. With two outputs, writing the first could change
/// what the second is about to be given.
pub(super) fn may_borrow(job: &Job) -> bool {
    job.overlap == Overlap::None || job.accesses.iter().filter(|access| access.is_store).count() < 2
}

fn is_read_in_place(job: &Job, access: &Access) -> bool {
    access.is_contiguous() && may_borrow(job)
}
