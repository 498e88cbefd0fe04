//! Running one part of a plan over a segment, each step a loop.

use std::sync::atomic::{AtomicU64, Ordering};

use smallvec::SmallVec;

use super::lookahead::Lookahead;
use super::scratch::{Scratch, is_uniform, may_borrow};
use super::segment::Segment;
use crate::DType;
use crate::array::{HostMemory, Strides};
use crate::graph::loops::{PACK, Values};
use crate::plan::{Action, Job, Overlap, Part, Rounds, Step, StepId};
use crate::processor::widest_form;

/// One thread's state for one part.
pub(super) struct Machine<'job> {
    job: &'job Job,
    results: SmallVec<[StepId; 2]>,
    may_borrow: bool,
    /// The steps that give values, but for those that are filled once.
    instructions: Vec<Instruction>,
    /// A loop, with its own steps.
    rounds: Option<(Rounds, Vec<Instruction>)>,
    effects: Vec<Step>,
    /// Where each step's values for the current segment are.
    values: Vec<Values>,
    _memory: HostMemory,
}

struct Instruction {
    id: StepId,
    step: Step,
    slot: *mut u8,
    /// The access of a store that takes the value, which an operation may then write by itself.
    output: Option<usize>,
    /// Whether it loads one number for a whole row, which only operations use. One pack then serves them.
    is_one_for_a_row: bool,
}

impl<'job> Machine<'job> {
    pub fn new(job: &'job Job, part: &Part, scratch: &Scratch) -> Self {
        let mut memory = HostMemory::on_heap(scratch.bytes);
        let (steps, effects) = part.steps.split_at(part.first_effect());
        let (mut values, mut instructions) =
            (Vec::with_capacity(steps.len()), Vec::with_capacity(steps.len()));
        for (id, (step, place)) in steps.iter().zip(&scratch.places).enumerate() {
            let (slot, size) = (memory.start().wrapping_add(place.offset), step.dtype.size());
            values.push(Values { start: slot, stride: if place.is_one_pack { 0 } else { size } });
            if !is_uniform(step) {
                let output = effects.iter().find_map(|effect| match effect.action {
                    Action::Store { access, value } if value == id => Some(access),
                    _ => None,
                });
                let output = output.filter(|_| job.overlap == Overlap::None);
                let is_broadcast = matches!(step.action, Action::Load { access, .. } if job.accesses[access].step() == 0);
                let is_operation = |user: &Step| matches!(user.action, Action::Apply { .. });
                let is_one_for_a_row = is_broadcast
                    && step.dtype != DType::Bool
                    && !part.results.contains(&id)
                    && part
                        .steps
                        .iter()
                        .all(|user| is_operation(user) || !user.operands().contains(&id));
                instructions.push(Instruction {
                    id,
                    step: step.clone(),
                    slot,
                    output,
                    is_one_for_a_row,
                });
                continue;
            }
            let element: &[u8] = match &step.action {
                Action::Scalar { argument } => bytemuck::cast_slice(&job.arguments[*argument..]),
                Action::Constant(raw) => bytemuck::bytes_of(&raw.bits),
                _ => unreachable!("no other step is uniform"),
            };
            let len = if place.is_one_pack { PACK } else { scratch.block_len };
            // SAFETY: the slot is this step's alone, and has room for so many.
            repeat(&element[..size], unsafe { std::slice::from_raw_parts_mut(slot, len * size) });
        }
        let rounds = part.rounds().map(|rounds| {
            instructions.retain(|own| !matches!(own.step.action, Action::Repeat(_)));
            let is_inside = |own: &mut Instruction| {
                rounds.is_inside[own.id] && !matches!(own.step.action, Action::Carried { .. })
            };
            let inside = instructions.extract_if(.., is_inside).collect();
            (rounds, inside)
        });
        let (results, effects) = (part.results.clone(), effects.to_vec());
        Self {
            job,
            results,
            may_borrow: may_borrow(job),
            instructions,
            rounds,
            effects,
            values,
            _memory: memory,
        }
    }

    /// Where the values of each of the part's results are.
    pub fn results(&self) -> impl Iterator<Item = *const u8> {
        self.results.iter().map(|&step| self.values[step].start)
    }

    /// The values of a condition that outlives the part's operations.
    ///
    /// # Safety
    /// The last segment that was computed has `len` elements.
    pub unsafe fn conditions(&self, step: StepId, len: usize) -> &[u8] {
        // SAFETY: the caller's contract.
        unsafe { std::slice::from_raw_parts(self.values[step].start, len) }
    }

    /// Runs all steps but the effects. It may write outputs, unless they overlap an input.
    ///
    /// # Safety
    /// The part is right for the segment, which is no longer than a block. The job's arrays are
    /// borrowed, and no other thread is given the same elements.
    pub unsafe fn compute(&mut self, segment: &Segment<'_>) {
        let (job, may_borrow, values) = (self.job, self.may_borrow, &mut self.values[..]);
        let mut lookahead = Lookahead::after(segment, job, self.instructions.len());
        // SAFETY: the caller's contract, and a loop's count and condition outlive its steps.
        unsafe {
            for instruction in &self.instructions {
                lookahead.step();
                instruction.run(job, may_borrow, segment, values);
            }
            let Some((rounds, inside)) = &self.rounds else { return };
            for _ in 0..values[rounds.count].start.cast::<u32>().read() {
                inside
                    .iter()
                    .for_each(|instruction| instruction.run(job, may_borrow, segment, values));
                let is_done = std::slice::from_raw_parts(values[rounds.is_done].start, segment.len);
                let is_done = is_done.iter().fold(1, |all, holds| all & holds) == 1;
                for Instruction { id, step, .. } in inside {
                    if let Action::Again([carried, _]) = step.action {
                        values.swap(*id, carried);
                    }
                }
                if is_done {
                    break;
                }
            }
        }
    }

    /// Runs the effects.
    ///
    /// # Safety
    /// This segment has just been computed.
    pub unsafe fn finish(&self, segment: &Segment<'_>) {
        let (job, len) = (self.job, segment.len);
        for effect in &self.effects {
            // SAFETY: the contract of `compute`, which gave `len` values for each effect.
            unsafe {
                match effect.action {
                    Action::Store { access, value } => {
                        let (access, values) = (&job.accesses[access], self.values[value].start);
                        let origin = job.address(access) as *mut u8;
                        match segment.contiguous(access, origin) {
                            Some(start) if start.cast_const() == values => {}
                            Some(start) => start.copy_from(values, len * effect.dtype.size()),
                            None => segment.copy(access, origin, values.cast_mut()),
                        }
                    }
                    Action::Tally { argument, nth, value } => {
                        let conditions = self.conditions(value, len).iter();
                        let count: u32 = conditions.map(|&holds| u32::from(holds)).sum();
                        if count > 0 {
                            let counter = (job.arguments[argument] as *mut u64).add(nth);
                            AtomicU64::from_ptr(counter).fetch_add(count.into(), Ordering::Relaxed);
                        }
                    }
                    _ => unreachable!("effects come last"),
                }
            }
        }
    }
}

impl Instruction {
    /// # Safety
    /// As for [`Machine::compute`], and `values` has those of the operands.
    #[inline(always)]
    unsafe fn run(
        &self,
        job: &Job,
        may_borrow: bool,
        segment: &Segment<'_>,
        values: &mut [Values],
    ) {
        let (&Self { id, ref step, slot, output, is_one_for_a_row }, len, form) =
            (self, segment.len, widest_form());
        let size = step.dtype.size();
        // SAFETY: each step's values are `len` of its type, and a result's memory is none of
        // its operands'.
        unsafe {
            match step.action {
                Action::Apply { operation, ref operands } => {
                    let in_output = output.and_then(|access| {
                        let access = &job.accesses[access];
                        segment.contiguous(access, job.address(access) as *mut u8)
                    });
                    let (start, loops) = (in_output.unwrap_or(slot), &operation.loops);
                    let run = if len < PACK { loops.singly } else { loops.by_packs[form] };
                    run(values, operands, std::slice::from_raw_parts_mut(start, len * size));
                    values[id].start = start;
                }
                Action::Load { access, ref shift } => {
                    let access = &job.accesses[access];
                    let away =
                        |&(axis, by): &(u32, i32)| by as isize * access.strides[axis as usize];
                    let away = shift.iter().map(away).sum::<isize>() * size as isize;
                    let origin = (job.address(access) as *mut u8).wrapping_offset(away);
                    let pack = is_one_for_a_row.then(|| segment.start_of_one_row(PACK)).flatten();
                    values[id].stride = if pack.is_some() { 0 } else { size };
                    let borrowed = segment.contiguous(access, origin).filter(|_| may_borrow);
                    values[id].start = borrowed.unwrap_or_else(|| {
                        pack.as_ref().unwrap_or(segment).copy(access, origin, slot);
                        slot
                    });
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
                Action::Carried { first: value } | Action::Again([_, value]) => {
                    // A carried value's two slots take turns, so that `Again` can fill one while the other is read.
                    let own = values[id].start.cast_mut();
                    own.copy_from(values[value].start, len * size);
                }
                _ => unreachable!("no other step is an instruction"),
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
