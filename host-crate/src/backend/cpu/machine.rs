//! Running one part of a plan over a segment, each step a loop.

use std::sync::atomic::{AtomicU64, Ordering};

use smallvec::SmallVec;

use super::scratch::{Scratch, may_borrow};
use super::segment::Segment;
use crate::array::{HostMemory, Strides};
use crate::plan::{Action, Job, Part};

/// One thread's state for one part.
pub(super) struct Machine<'job> {
    job: &'job Job,
    part: &'job Part,
    may_borrow: bool,
    /// Each step's slot of the scratch memory, if it has one.
    slots: Vec<*mut u8>,
    /// Where each step's values for the current segment are.
    values: Vec<*mut u8>,
    _memory: HostMemory,
}

impl<'job> Machine<'job> {
    pub fn new(job: &'job Job, part: &'job Part, scratch: &Scratch) -> Self {
        let mut memory = HostMemory::on_heap(scratch.slots * scratch.stride);
        let start = memory.start();
        let address = |slot: &Option<usize>| start.wrapping_add(slot.unwrap_or(0) * scratch.stride);
        let slots: Vec<_> = scratch.slot_of_step.iter().map(address).collect();
        for (step, &slot) in part.steps.iter().zip(&slots) {
            let element: &[u8] = match &step.action {
                Action::Constant(raw) => bytemuck::bytes_of(&raw.bits),
                Action::Scalar { argument } => bytemuck::cast_slice(&job.arguments[*argument..]),
                _ => continue,
            };
            let size = step.dtype.size();
            // SAFETY: the slot is this step's alone, and has room for a block.
            let slot = unsafe { std::slice::from_raw_parts_mut(slot, scratch.block_len * size) };
            repeat(&element[..size], slot);
        }
        Self {
            job,
            part,
            may_borrow: may_borrow(job),
            values: slots.clone(),
            slots,
            _memory: memory,
        }
    }

    /// Where the values of each of the part's results are.
    pub fn results(&self) -> impl Iterator<Item = *mut u8> {
        self.part.results.iter().map(|&step| self.values[step])
    }

    /// # Safety
    /// The part is right for the segment, which is no longer than a block. The job's arrays are
    /// borrowed, and no other thread is given the same elements.
    pub unsafe fn run(&mut self, segment: &Segment<'_>) {
        let (job, len) = (self.job, segment.len);
        for (id, step) in self.part.steps.iter().enumerate() {
            let (size, slot) = (step.dtype.size(), self.slots[id]);
            // SAFETY: each step's pointer is to `len` values of its type, and a result's slot is
            // none of its operands'.
            unsafe {
                match step.action {
                    Action::Scalar { .. } | Action::Constant(_) => {}
                    Action::Apply { operation, ref operands } => {
                        let operands: SmallVec<[*const u8; 8]> = operands
                            .iter()
                            .map(|&operand| self.values[operand].cast_const())
                            .collect();
                        (operation.run)(&operands, slot, len);
                    }
                    Action::Load { access, ref shift } => {
                        let access = &job.accesses[access];
                        let away =
                            |&(axis, by): &(u32, i32)| by as isize * access.strides[axis as usize];
                        let away = shift.iter().map(away).sum::<isize>() * size as isize;
                        let origin = (job.address(access) as *mut u8).wrapping_offset(away);
                        let borrowed =
                            segment.contiguous(access, origin).filter(|_| self.may_borrow);
                        self.values[id] = borrowed.unwrap_or_else(|| {
                            segment.copy(access, origin, slot);
                            slot
                        });
                    }
                    Action::Store { access, value } => {
                        let (access, values) = (&job.accesses[access], self.values[value]);
                        let origin = job.address(access) as *mut u8;
                        match segment.contiguous(access, origin) {
                            Some(start) => start.copy_from(values, len * size),
                            None => segment.copy(access, origin, values),
                        }
                    }
                    Action::Index => count_from(segment.first as u64, 1, slot.cast(), len),
                    Action::Coordinate { axis } => {
                        let strides: Strides =
                            (0..job.axes.len()).map(|own| isize::from(own == axis)).collect();
                        let step = strides[strides.len() - 1] as u64;
                        segment.for_each_row(&strides, |done, first, len| {
                            count_from(first as u64, step, slot.cast::<u64>().add(done), len);
                        });
                    }
                    Action::Tally { argument, nth, value } => {
                        let conditions = std::slice::from_raw_parts(self.values[value], len);
                        let count: u32 = conditions.iter().map(|&holds| u32::from(holds)).sum();
                        if count > 0 {
                            let counter = (job.arguments[argument] as *mut u64).add(nth);
                            AtomicU64::from_ptr(counter).fetch_add(count.into(), Ordering::Relaxed);
                        }
                    }
                }
            }
        }
    }
}

/// # Safety
/// `values` has room for `len`.
#[inline(always)]
unsafe fn count_from(first: u64, step: u64, values: *mut u64, len: usize) {
    // SAFETY: the caller's contract.
    let values = unsafe { std::slice::from_raw_parts_mut(values, len) };
    (0..).zip(values).for_each(|(nth, value)| *value = first + nth * step);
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
