//! Fetching the next block of each array while this one is computed.
//!
//! Only the steps that read or write an array would otherwise keep the memory busy.

use smallvec::SmallVec;

use super::scratch::LINE_BYTES;
use super::segment::Segment;
use crate::plan::Job;
use crate::processor::prefetch;

/// A longer formula asks for all in its first steps, and spares the others the bookkeeping.
const MOST_STEPS: usize = 16;

pub(super) struct Lookahead {
    /// For each array, the next line to ask for, and how many each step asks for.
    arrays: SmallVec<[(*const u8, usize); 8]>,
    steps_left: usize,
}

impl Lookahead {
    /// For what follows `segment`, spread over so many steps.
    pub fn after(segment: &Segment<'_>, job: &Job, steps: usize) -> Self {
        let (mut arrays, steps_left) = (SmallVec::new(), steps.clamp(1, MOST_STEPS));
        // An array that each row reads again is in a cache already.
        for access in
            job.accesses.iter().filter(|access| access.strides.iter().rev().nth(1) != Some(&0))
        {
            if let Some(start) = segment.contiguous(access, job.address(access) as *mut u8) {
                let bytes = segment.len * access.dtype.size();
                let lines = bytes.div_ceil(LINE_BYTES * steps_left);
                arrays.push((start.wrapping_add(bytes).cast_const(), lines));
            }
        }
        Self { arrays, steps_left }
    }

    #[inline(always)]
    pub fn step(&mut self) {
        let Some(steps_left) = self.steps_left.checked_sub(1) else { return };
        self.steps_left = steps_left;
        for (next, lines) in &mut self.arrays {
            for _ in 0..*lines {
                prefetch(*next);
                *next = next.wrapping_add(LINE_BYTES);
            }
        }
    }
}
