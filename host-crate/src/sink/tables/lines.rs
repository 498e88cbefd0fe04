//! How CPU threads share a job's lines, and get each line's elements side by side.

use std::ops::Range;

use rayon::prelude::*;
use selp_kernels::scalar::sums::Slices;

use super::Lines;
use crate::Element;
use crate::backend::cpu::{CHUNK_LEN, Evaluator};
use crate::plan::Job;

/// Lines that lie side by side are transposed so many at a time, and so much of each.
const WIDTH: usize = 256;
const HEIGHT: usize = 128;
/// From one line to the next once they are. A power of two would put all in one set of the cache.
const PITCH: usize = HEIGHT + 16;

/// What a thread makes of the lines that it is given.
pub(super) trait Visitor: Sync {
    type Value: Element;
    type State: Default + Send;

    fn take(&self, state: &mut Self::State, samples: &Slices<'_, Self::Value>);

    /// Ends a line or a chunk of it, and leaves the state fit for another.
    fn end(&self, state: &mut Self::State, line: u64);
}

/// A thread's memory.
struct Room<'job, V: Visitor> {
    evaluator: Evaluator<'job>,
    states: Vec<V::State>,
    values: Vec<V::Value>,
    present: Vec<bool>,
}

/// The length of the chunks that would keep all threads busy.
pub(super) fn chunk_len(Lines { outer, len, inner }: Lines) -> u64 {
    let whole = outer * inner.div_ceil(WIDTH as u64);
    let least = (CHUNK_LEN as u64).div_ceil(inner.min(WIDTH as u64));
    if len <= least {
        return len;
    }
    len.div_ceil((4 * rayon::current_num_threads() as u64).div_ceil(whole)).clamp(least, 1 << 28)
}

/// Visits each chunk of each line of a job that is not empty, whose results are samples.
pub(super) fn visit<V: Visitor>(job: &Job, lines: Lines, chunk_len: u64, visitor: &V) {
    let [outer, len, inner, chunk_len] =
        [lines.outer, lines.len, lines.inner, chunk_len].map(|n| n as usize);
    let (chunks, across) = (len.div_ceil(chunk_len), inner.div_ceil(WIDTH));
    let height = (CHUNK_LEN / (len * inner)).max(1);
    let buffered = if inner == 1 { 0 } else { inner.min(WIDTH) * PITCH };
    let room = || Room::<V> {
        evaluator: Evaluator::of(job),
        states: (0..inner.min(WIDTH)).map(|_| V::State::default()).collect(),
        values: vec![V::Value::default(); buffered],
        present: vec![false; buffered],
    };
    (0..outer.div_ceil(height) * chunks * across).into_par_iter().for_each_init(
        room,
        |room, tile| {
            let part = |nth: usize, each: usize, all: usize| nth * each..all.min((nth + 1) * each);
            let planes = part(tile / across / chunks, height, outer);
            let (rows, columns) =
                (part(tile / across % chunks, chunk_len, len), part(tile % across, WIDTH, inner));
            match inner {
                1 => room.in_order(
                    visitor,
                    planes.start * len + rows.start..(planes.end - 1) * len + rows.end,
                    len,
                ),
                _ => planes.for_each(|plane| {
                    room.across(visitor, lines, plane, rows.clone(), columns.clone())
                }),
            }
        },
    );
}

impl<V: Visitor> Room<'_, V> {
    /// For lines whose elements are consecutive.
    fn in_order(&mut self, visitor: &V, elements: Range<usize>, len: usize) {
        let (state, mut line) = (&mut self.states[0], elements.start / len);
        self.evaluator.run(elements.clone(), |block| {
            let mut start = block.range.start;
            while start < block.range.end {
                let last = elements.end.min((line + 1) * len);
                let own = start - block.range.start..last.min(block.range.end) - block.range.start;
                start += own.len();
                let (values, present) = (&block.result(0)[own.clone()], &block.result(1)[own]);
                visitor.take(state, &Slices { values, present, first_index: 0 });
                if start == last {
                    visitor.end(state, line as u64);
                    line += 1;
                }
            }
        });
    }

    fn across(
        &mut self,
        visitor: &V,
        lines: Lines,
        plane: usize,
        rows: Range<usize>,
        columns: Range<usize>,
    ) {
        let (len, inner, width) = (lines.len as usize, lines.inner as usize, columns.len());
        for first in rows.clone().step_by(HEIGHT) {
            let height = HEIGHT.min(rows.end - first);
            // Whole rows follow each other, and so are one run.
            let together = if width == inner { height } else { 1 };
            for top in (0..height).step_by(together) {
                let (start, mut place) = ((plane * len + first + top) * inner + columns.start, top);
                self.evaluator.run(start..start + together * width, |block| {
                    for (&value, &is_present) in block.result(0).iter().zip(block.result(1)) {
                        (self.values[place], self.present[place]) = (value, is_present);
                        place += PITCH;
                        place -= if place >= width * PITCH { width * PITCH - 1 } else { 0 };
                    }
                });
            }
            for (nth, state) in self.states[..width].iter_mut().enumerate() {
                let (values, present) =
                    (&self.values[nth * PITCH..][..height], &self.present[nth * PITCH..][..height]);
                visitor.take(state, &Slices { values, present, first_index: 0 });
            }
        }
        for (column, state) in columns.zip(&mut self.states) {
            visitor.end(state, (plane * inner + column) as u64);
        }
    }
}
