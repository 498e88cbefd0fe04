//! Running a job over one block of elements after another.
//!
//! Blocks are the same whatever the arrays' strides. Where rows are long, a block is run in
//! segments that end with their row or its interior, so that rows are read where they lie.

use std::ops::Range;

use smallvec::SmallVec;

use super::routine::Routine;
use super::segment::Segment;
use crate::Element;
use crate::array::HostMemory;
use crate::plan::Job;

/// Shorter rows do not repay a call of each step's loop.
const SHORTEST_ROW: usize = 32;

/// One thread's state for one job.
pub(crate) struct Evaluator<'job> {
    job: &'job Job,
    /// For the general part, and then for any interior part.
    routines: SmallVec<[Routine<'job>; 2]>,
    block_len: usize,
    /// For each result, room to join a block's segments. There is none if blocks are never cut.
    joined: Option<Vec<HostMemory>>,
}

/// A plan's results for consecutive elements.
pub(crate) struct Block<'a> {
    job: &'a Job,
    results: SmallVec<[*const u8; 2]>,
    pub range: Range<usize>,
}

impl Block<'_> {
    /// The values of the plan's `nth` result, which is a `T`.
    pub fn result<T: Element>(&self, nth: usize) -> &[T] {
        let part = &self.job.plan.general;
        assert_eq!(part.steps[part.results[nth]].dtype, T::DTYPE);
        // SAFETY: the step has just given this many values of this type.
        unsafe { std::slice::from_raw_parts(self.results[nth].cast(), self.range.len()) }
    }
}

impl<'job> Evaluator<'job> {
    /// No two threads run the same elements.
    pub fn of(job: &'job Job) -> Self {
        assert!(!job.device.is_gpu(), "the job's addresses are on a GPU");
        let routines: SmallVec<_> = job.plan.parts().map(|part| Routine::new(job, part)).collect();
        let block_len =
            routines.iter().fold(usize::MAX, |len, part: &Routine<'_>| len.min(part.block_len));
        let is_cut = job.columns().len >= SHORTEST_ROW
            && (job.plan.interior.is_some() || job.accesses.iter().any(|access| !access.is_flat));
        let room = |size| HostMemory::on_heap(block_len * size);
        Self { job, routines, block_len, joined: is_cut.then(|| sizes(job).map(room).collect()) }
    }

    pub fn run(&mut self, range: Range<usize>, mut visit: impl FnMut(&Block<'_>)) {
        assert!(range.end <= self.job.len);
        for start in range.clone().step_by(self.block_len) {
            let range = start..range.end.min(start + self.block_len);
            visit(&Block { job: self.job, results: self.run_block(range.clone()), range });
        }
    }

    fn run_block(&mut self, block: Range<usize>) -> SmallVec<[*const u8; 2]> {
        let mut done = 0;
        loop {
            let mut segment = Segment::new(self.job, block.start + done, block.len() - done);
            let is_interior = self.joined.is_some() && self.cut(&mut segment);
            // SAFETY: the segment is inside the block, and was cut to suit this part.
            let machine = unsafe { self.routines[usize::from(is_interior)].run(&segment) };
            let Some(joined) = self.joined.as_mut().filter(|_| segment.len < block.len()) else {
                return machine.results().collect();
            };
            for ((room, values), size) in
                joined.iter_mut().zip(machine.results()).zip(sizes(self.job))
            {
                // SAFETY: there is room for a block of this result.
                unsafe { room.start().add(done * size).copy_from(values, segment.len * size) };
            }
            done += segment.len;
            if done == block.len() {
                return joined.iter_mut().map(|room| room.start().cast_const()).collect();
            }
        }
    }

    /// Ends a segment with its row, or where the interior starts or ends. Says whether it is inside.
    fn cut(&self, segment: &mut Segment<'_>) -> bool {
        let (columns, column) = (self.job.columns(), segment.column());
        let mut outer = self.job.axes.iter().zip(&segment.coordinates).rev().skip(1);
        let has_interior =
            self.routines.len() > 1 && outer.all(|(axis, at)| axis.interior.contains(at));
        let ends = [columns.interior.start, columns.interior.end].into_iter();
        let end = ends.filter(|_| has_interior).find(|&end| end > column).unwrap_or(columns.len);
        segment.len = segment.len.min(end - column);
        has_interior && columns.interior.contains(&column)
    }
}

/// The size of each of a job's results.
fn sizes(job: &Job) -> impl Iterator<Item = usize> {
    let part = &job.plan.general;
    part.results.iter().map(|&step| part.steps[step].dtype.size())
}
