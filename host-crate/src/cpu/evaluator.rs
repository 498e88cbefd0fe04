//! Running a plan's steps over one block of elements after another.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use smallvec::SmallVec;

use super::Allocation;
use crate::Element;
use crate::plan::{Action, Job};

/// Long enough to hide the cost of calling a loop, and short enough to stay in the first cache.
const LONGEST_BLOCK: usize = 512;
const SHORTEST_BLOCK: usize = 32;
/// A plan with very many live values takes shorter blocks, to stay within this.
const SCRATCH_BYTES: usize = 256 << 10;

/// Where in a thread's scratch memory each step keeps its block of values.
pub(super) struct Slots {
    of_step: Vec<Option<usize>>,
    count: usize,
    /// From one slot to the next.
    stride: usize,
    block_len: usize,
}

impl Slots {
    /// Values that are never live together share a slot.
    pub fn assign(job: &Job) -> Self {
        let steps = &job.plan.steps;
        let mut last_use = vec![0; steps.len()];
        for (id, step) in steps.iter().enumerate() {
            step.operands().iter().for_each(|&operand| last_use[operand] = id);
        }
        job.plan.results.iter().for_each(|&result| last_use[result] = usize::MAX);

        let (mut of_step, mut free, mut count) = (Vec::with_capacity(steps.len()), Vec::new(), 0);
        let mut new_slot = || {
            count += 1;
            count - 1
        };
        for (id, step) in steps.iter().enumerate() {
            of_step.push(match step.action {
                Action::Load { .. } | Action::Store { .. } | Action::Tally { .. } => None,
                // These are filled once, so they keep their slots for good.
                Action::Scalar { .. } | Action::Constant(_) => {
                    last_use[id] = usize::MAX;
                    Some(new_slot())
                }
                Action::Index | Action::Apply { .. } => {
                    Some(free.pop().unwrap_or_else(&mut new_slot))
                }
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
        Self { of_step, count, stride: (block_len * widest).next_multiple_of(64) + 64, block_len }
    }
}

/// One thread's state for one job.
pub(crate) struct Evaluator<'job> {
    job: &'job Job,
    slots: Arc<Slots>,
    /// Where each step's values for the current block are.
    values: Vec<*mut u8>,
    _scratch: Allocation,
}

/// A plan's results for consecutive elements.
pub(crate) struct Block<'a> {
    job: &'a Job,
    values: &'a [*mut u8],
    pub range: Range<usize>,
}

impl Block<'_> {
    /// The values of the plan's `nth` result, which is a `T`.
    pub fn result<T: Element>(&self, nth: usize) -> &[T] {
        let step = self.job.plan.results[nth];
        assert_eq!(self.job.plan.steps[step].dtype, T::DTYPE);
        // SAFETY: the step has just given this many values of this type.
        unsafe { std::slice::from_raw_parts(self.values[step].cast(), self.range.len()) }
    }
}

impl<'job> Evaluator<'job> {
    /// For a sink that chooses its own ranges. No two threads run the same elements.
    pub fn of(job: &'job Job) -> Self {
        Self::new(job, Arc::new(Slots::assign(job)))
    }

    pub(super) fn new(job: &'job Job, slots: Arc<Slots>) -> Self {
        assert!(!job.device.is_gpu(), "the job's addresses are on a GPU");
        let mut scratch = Allocation::on_heap(slots.count * slots.stride);
        let start = scratch.start();
        let address = |slot: &Option<usize>| start.wrapping_add(slot.unwrap_or(0) * slots.stride);
        let values: Vec<_> = slots.of_step.iter().map(address).collect();
        for (step, &slot) in job.plan.steps.iter().zip(&values) {
            let element: &[u8] = match &step.action {
                Action::Constant(raw) => bytemuck::bytes_of(&raw.bits),
                Action::Scalar { argument } => bytemuck::cast_slice(&job.arguments[*argument..]),
                _ => continue,
            };
            let size = step.dtype.size();
            // SAFETY: the slot is this step's alone, and has room for a block.
            let slot = unsafe { std::slice::from_raw_parts_mut(slot, slots.block_len * size) };
            repeat(&element[..size], slot);
        }
        Self { job, slots, values, _scratch: scratch }
    }

    pub fn run(&mut self, range: Range<usize>, mut visit: impl FnMut(&Block<'_>)) {
        assert!(range.end <= self.job.len);
        for start in range.clone().step_by(self.slots.block_len) {
            let range = start..range.end.min(start + self.slots.block_len);
            // SAFETY: the block is inside the job's arrays, which its maker keeps borrowed, and
            // no other thread is given the same elements.
            unsafe { self.run_block(range.clone()) };
            visit(&Block { job: self.job, values: &self.values, range });
        }
    }

    unsafe fn run_block(&mut self, range: Range<usize>) {
        let len = range.len();
        for (id, step) in self.job.plan.steps.iter().enumerate() {
            let size = step.dtype.size();
            let in_array = |argument: usize| {
                (self.job.arguments[argument] as usize + range.start * size) as *mut u8
            };
            // SAFETY: each step's pointer is to `len` values of its type, and a result's slot is
            // none of its operands'.
            unsafe {
                match step.action {
                    Action::Scalar { .. } | Action::Constant(_) => {}
                    Action::Load { argument } => self.values[id] = in_array(argument),
                    Action::Index => {
                        let indices = std::slice::from_raw_parts_mut(self.values[id].cast(), len);
                        indices
                            .iter_mut()
                            .zip(range.clone())
                            .for_each(|(slot, index)| *slot = index as u64);
                    }
                    Action::Apply { operation, ref operands } => {
                        let operands: SmallVec<[*const u8; 8]> = operands
                            .iter()
                            .map(|&operand| self.values[operand].cast_const())
                            .collect();
                        (operation.run)(&operands, self.values[id], len);
                    }
                    Action::Store { argument, value } => {
                        in_array(argument).copy_from(self.values[value], len * size)
                    }
                    Action::Tally { argument, value } => {
                        let conditions = std::slice::from_raw_parts(self.values[value], len);
                        let count: u32 = conditions.iter().map(|&holds| u32::from(holds)).sum();
                        if count > 0 {
                            let counter =
                                AtomicU64::from_ptr(self.job.arguments[argument] as *mut u64);
                            counter.fetch_add(count.into(), Ordering::Relaxed);
                        }
                    }
                }
            }
        }
    }
}

/// Fills `bytes` with copies of `element`, doubling the part that is done.
fn repeat(element: &[u8], bytes: &mut [u8]) {
    let mut done = element.len();
    bytes[..done].copy_from_slice(element);
    while done < bytes.len() {
        let more = done.min(bytes.len() - done);
        bytes.copy_within(..more, done);
        done += more;
    }
}
