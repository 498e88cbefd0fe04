//! The task that finds the keys on both sides of each slot's quantiles.
//!
//! A short line is searched where a thread or a warp holds it. Any other slot has a radix
//! selection: each pass counts one more digit, and the device then narrows each rank's prefix.

use std::sync::Arc;

use selp_kernels::kernels::tables::narrowing::Narrowing;
use selp_kernels::kernels::tables::ranks::Ranking;
use selp_kernels::scalar::bins::NO_SLOT;
use selp_kernels::scalar::sums::Merge;

use super::slots::Slots;
use super::{Feed, Part, State, Task};
use crate::error::fail;
use crate::graph::operations::table;
use crate::graph::{Finished, Measure, Node, Over};
use crate::plan::Job;
use crate::sink::slots::{Rows, count, unmapped};
use crate::sink::tables::{longest_ranked, rank, run_items};
use crate::{Array, DType, Result};

/// The counters that fit a GPU's shared memory, and those that fit its second cache.
const FAST_COUNTERS: usize = 1 << 14;
const MANY_COUNTERS: usize = 1 << 21;
/// With more counters than this, digits get narrower than four bits.
const MOST_COUNTERS: usize = 1 << 26;

/// The groups that a count of passes assumes, before the keys have been read. Chunks keep to that
/// count, so they assume more.
pub(super) fn groups_assumed(feed: Feed) -> usize {
    if feed == Feed::Chunks { 1 << 12 } else { 16 }
}

/// The width of the next digit, where so many prefixes are counted: the narrowest that adds no pass.
pub(super) fn digit_bits(unknown_bits: u32, prefixes: usize, feed: Feed) -> u32 {
    let fitting = |counters: usize| (counters / prefixes.max(1)).max(1).ilog2();
    let wanted = if feed != Feed::Whole { 16 } else { fitting(FAST_COUNTERS).clamp(8, 12) };
    let widest = wanted.min(fitting(MANY_COUNTERS).max(4)).min(fitting(MOST_COUNTERS).max(1));
    unknown_bits.div_ceil(unknown_bits.div_ceil(widest))
}

pub(super) struct Quantiles {
    slots: Slots,
    /// The distinct probabilities, and for each stage its place among them.
    probabilities: Vec<f64>,
    places: Vec<usize>,
    /// The number of slots for which digits are chosen.
    slots_assumed: usize,
    unknown_bits: u32,
    /// Those of the pass that is under way.
    counters: Option<Array<u64>>,
    /// As [`Narrowing::after`], once a pass is over. In the end each prefix is a whole key.
    found: Option<Arc<Array>>,
    counts: Option<Arc<Array>>,
}

impl Quantiles {
    pub fn new(slots: Slots, measures: Vec<Measure>, over: &Over) -> Self {
        let (mut probabilities, mut places, mut unknown_bits) = (Vec::new(), Vec::new(), 0);
        for measure in measures {
            let Measure::Ranks { probability, key_bits } = measure else { continue };
            let known = probabilities.iter().position(|&known| known == probability);
            places.push(known.unwrap_or(probabilities.len()));
            probabilities.extend(known.is_none().then_some(probability));
            unknown_bits = key_bits;
        }
        let slots_assumed = match (over, slots.feed) {
            (Over::Keys, Feed::Chunks) => groups_assumed(Feed::Chunks),
            _ => slots.count,
        };
        Self {
            slots,
            probabilities,
            places,
            slots_assumed,
            unknown_bits,
            counters: None,
            found: None,
            counts: None,
        }
    }

    fn ranks(&self) -> usize {
        2 * self.probabilities.len()
    }

    /// The prefixes of each slot that this pass counts.
    fn prefixes(&self) -> usize {
        if self.found.is_some() { self.ranks() } else { 1 }
    }

    fn digit_bits(&self) -> u32 {
        digit_bits(self.unknown_bits, self.slots_assumed * self.prefixes(), self.slots.feed)
    }

    fn counter_count(&self) -> Result<usize> {
        let count = (self.slots.count * self.prefixes()) << self.digit_bits();
        if self.slots.count * self.ranks() > 1 << 28 || count >= 1 << 31 {
            fail!(OutOfMemory, "{} long lines are too many to find quantiles of", self.slots.count);
        }
        Ok(count)
    }

    fn search_lines(&mut self, part: &Part) -> Result<()> {
        let (job, lines, _) = self.slots.lines(part, &self.slots.value)?;
        let (found, counts) =
            (self.slots.allocate(DType::U64, self.ranks())?, self.slots.allocate(DType::U64, 1)?);
        let row = |nth: usize| found.raw.address + (8 * nth * self.slots.count) as u64;
        for (nth, &probability) in self.probabilities.iter().enumerate() {
            let results = [row(2 * nth), row(2 * nth + 1), counts.raw.address];
            // SAFETY: the lines are the job's and are short enough, and the arrays have them all.
            unsafe {
                rank(&job, lines, Ranking { probability, results, key_bits: self.unknown_bits })?
            };
        }
        (self.found, self.counts, self.unknown_bits) = (Some(found), Some(counts), 0);
        Ok(())
    }

    /// The counter of each element in this pass, if it has one.
    fn counter(&self) -> Node {
        let (Slots { value: key, slot, count, .. }, bits) = (&self.slots, self.digit_bits());
        let number = |number: usize| Node::number(number as u32);
        let digit = Node::apply(
            &table::digit,
            [key, &Node::number(self.unknown_bits - bits), &number((1 << bits) - 1)],
        );
        let among = |ranks: usize, nth: usize| {
            Node::apply(&table::advance, [&number(nth << bits), slot, &number(ranks << bits)])
        };
        let Some(found) = &self.found else {
            return self.slots.if_present(&among(1, 0).or(&digit));
        };
        let prefix = Node::apply(&table::shr, [key, &Node::number(self.unknown_bits)]);
        let first = (0..self.ranks()).rfold(Node::constant(NO_SLOT), |later, nth| {
            let start = found.raw.address + (8 * nth * count) as u64;
            let sought = Node::gather(
                start..start + 8 * *count.max(&1) as u64,
                DType::U64,
                &slot.cast(DType::U64),
            );
            Node::apply(&table::eq, [&prefix, &sought.cast(key.dtype())])
                .select(&among(self.ranks(), nth), &later)
        });
        self.slots.if_present(&first.or(&digit))
    }

    fn narrow(&mut self, counters: &Array<u64>) -> Result<()> {
        let after = self.slots.allocate(DType::U64, 2 * self.ranks())?;
        let counts = self.counts.take().map_or_else(|| self.slots.allocate(DType::U64, 1), Ok)?;
        let narrowing = Narrowing {
            counters: counters.raw.address,
            before: self.found.as_ref().map_or(0, |found| found.raw.address),
            after: after.raw.address,
            counts: counts.raw.address,
            probabilities: std::array::from_fn(|nth| {
                self.probabilities.get(nth).copied().unwrap_or(0.0)
            }),
            slots: self.slots.count as u32,
            ranks: self.ranks() as u32,
            digit_bits: self.digit_bits(),
        };
        // SAFETY: the arrays are as the narrowing describes them.
        unsafe { run_items(&self.slots.device, narrowing)? };
        (self.unknown_bits, self.found, self.counts) =
            (self.unknown_bits - narrowing.digit_bits, Some(after), Some(counts));
        Ok(())
    }
}

impl Task for Quantiles {
    fn add(&mut self, part: &Part) -> Result<()> {
        let is_short = self
            .slots
            .line_len()
            .is_some_and(|len| len as u64 <= longest_ranked(&self.slots.device));
        if is_short && self.slots.is_all(part) {
            return self.search_lines(part);
        }
        let (len, job) =
            (self.counter_count()?, Job::new(&part.domain, &[&part.cut(&self.counter())])?);
        let counters = self.counters.take().map_or_else(|| self.slots.device.zeros(&[len]), Ok)?;
        let counters = unmapped(self.counters.insert(counters));
        // SAFETY: the rows are the whole job, and the counters are ours.
        unsafe {
            count(
                &job,
                Rows::whole(if len == 0 { 0 } else { job.len as u64 }),
                len as u32,
                counters,
            )
        }
    }

    fn end_pass(&mut self) -> Result<Option<Vec<Finished>>> {
        if let Some(counters) = self.counters.take() {
            self.narrow(&counters)?;
        }
        let (0, Some(found), Some(counts)) = (self.unknown_bits, &self.found, &self.counts) else {
            return Ok(None);
        };
        let finished = |&nth: &usize| {
            self.slots.finished(&[(found, 2 * nth), (found, 2 * nth + 1), (counts, 0)])
        };
        self.places.iter().map(finished).collect::<Result<_>>().map(Some)
    }

    fn take_state(&mut self) -> Result<State> {
        let counters = self.counters.take().map(|counters| counters.download()).transpose()?;
        Ok(State::dense(Merge::Add, counters.unwrap_or_default()))
    }

    fn set_state(&mut self, state: &State) -> Result<()> {
        self.counters = Some(self.slots.device.upload(&state.to_dense(self.counter_count()?)?)?);
        Ok(())
    }
}
