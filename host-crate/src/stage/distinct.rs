//! The task that gives each distinct key a slot, in rising order.
//!
//! One pass finds the least and the greatest key. If they are near, a slot is the distance from the
//! least. Otherwise a second pass collects the keys, and a slot is found by a binary search.

use std::sync::Arc;

use rayon::prelude::*;
use selp_kernels::scalar::bins::NO_SLOT;
use selp_kernels::scalar::sums::{Extremes, Form, Merge, Record, Reduction};

use super::{Feed, Part, State, Task};
use crate::error::fail;
use crate::graph::operations::table;
use crate::graph::reduce::MOST_GROUPS;
use crate::graph::{Finished, Node, Shape};
use crate::plan::Job;
use crate::sink::reduce::reduce;
use crate::sink::slots::Rows;
use crate::sink::tables::Records;
use crate::{Array, DType, Device, Result};

/// Keys this near always get a slot for each value between them, and those nearer than the second
/// do if there are as many elements.
const DENSE_SPANS: [u64; 2] = [1 << 12, 1 << 20];
/// The bits of the first table that keys are collected in, and of the largest.
const HASH_BITS: [u32; 2] = [16, 25];

/// The slots of some keys.
pub(crate) enum Distinct {
    /// The least key, and the number of slots from it on.
    Dense(u64, usize),
    Listed(Vec<u64>),
}

impl Distinct {
    /// Those of the keys that are `present` in one part.
    pub fn of(part: &Part, key: &Node, present: &Node) -> Result<Self> {
        Search::new(part.domain.len(), None).through(part, key, present)
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Dense(_, len) => *len,
            Self::Listed(keys) => keys.len(),
        }
    }

    pub fn key(&self, slot: usize) -> u64 {
        match self {
            Self::Dense(least, _) => least + slot as u64,
            Self::Listed(keys) => keys[slot],
        }
    }

    /// The result with one output for each of `keys`: its slot. Any other key gets some slot too.
    pub fn slots<'k>(
        &self,
        device: &Device,
        keys: impl Iterator<Item = &'k Node>,
    ) -> Result<Finished> {
        let (outputs, arrays) = match self {
            Self::Listed(listed) if !listed.is_empty() => {
                let table = uploaded(device, listed)?;
                (
                    keys.map(|key| search(key, &table, listed.len())).collect(),
                    vec![Arc::new(table.into_any())],
                )
            }
            _ => {
                let least = if let Self::Dense(least, _) = self { *least } else { 0 };
                let slot = |key: &Node| {
                    let [least, last] = [least, self.len().max(1) as u64 - 1]
                        .map(|word| Node::number(word).cast(key.dtype()));
                    Node::apply(
                        &table::min,
                        [&Node::apply(&table::wrapping_sub, [key, &least]), &last],
                    )
                    .cast(DType::U32)
                };
                (keys.map(slot).collect(), Vec::new())
            }
        };
        Ok(Finished { outputs, arrays, slots: self.len(), ..Finished::default() })
    }
}

/// Rising keys, at least one, with the last repeated up to a power of two.
fn uploaded(device: &Device, keys: &[u64]) -> Result<Array<u64>> {
    let mut padded = keys.to_vec();
    padded.resize(keys.len().next_power_of_two(), keys[keys.len() - 1]);
    device.upload(&padded)
}

/// The place of the last of so many [`uploaded`] keys that is not above `key`, or else 0.
fn search(key: &Node, keys: &Array<u64>, len: usize) -> Node {
    let (key, after_first) =
        (key.cast(DType::U64), Node::table(keys.raw.address + 8..keys.raw.bytes().end));
    let step = |slot: Node, bit: u32| {
        Node::apply(&table::search_step, [&key, &after_first, &slot, &Node::constant(1u32 << bit)])
    };
    Node::apply(
        &table::min,
        [&(0..keys.len().ilog2()).rfold(Node::constant(0u32), step), &Node::number(len as u32 - 1)],
    )
}

fn expect_few(keys: &[u64]) -> Result<()> {
    if keys.len() > MOST_GROUPS {
        fail!(
            Argument,
            "there may be {MOST_GROUPS} groups, and the keys have more distinct values"
        );
    }
    Ok(())
}

struct Search {
    elements: usize,
    ends: Extremes<u64>,
    /// In the second pass: the keys so far, which rise.
    listed: Option<Vec<u64>>,
    is_complete: bool,
    hash_bits: u32,
}

impl Search {
    fn new(elements: usize, known: Option<&[u64]>) -> Self {
        let (listed, hash_bits) = (known.map(Vec::from), HASH_BITS[0]);
        Self { elements, ends: Extremes::EMPTY, listed, is_complete: known.is_some(), hash_bits }
    }

    /// All its passes, over one part.
    fn through(mut self, part: &Part, key: &Node, present: &Node) -> Result<Distinct> {
        loop {
            self.add(part, key, present)?;
            if let Some(found) = self.end_pass() {
                return Ok(found);
            }
        }
    }

    fn add(&mut self, part: &Part, key: &Node, present: &Node) -> Result<()> {
        let (key, present) = (part.cut(key), part.cut(present));
        if self.listed.is_none() {
            self.ends = self.ends.merge(match key.dtype() {
                DType::U32 => {
                    reduce::<Extremes<u32>>(&part.domain, &key, &present)?.state.widened()
                }
                _ => reduce(&part.domain, &key, &present)?.state,
            });
        }
        while !self.is_complete && self.collect(part, &key.cast(DType::U64), &present)? {}
        Ok(())
    }

    /// Finds the greatest new key for each value of a hash, and says whether there was any. The
    /// least key is known from the start, so no new one is 0.
    fn collect(&mut self, part: &Part, key: &Node, present: &Node) -> Result<bool> {
        let (Some(listed), device) = (&mut self.listed, part.domain.device()) else {
            return Ok(false);
        };
        let known = uploaded(&device, listed)?;
        let nearest = Node::gather(
            known.raw.bytes(),
            DType::U64,
            &search(key, &known, listed.len()).cast(DType::U64),
        );
        // Another odd multiplier each time, so that keys which collide once do not again.
        let multiplier = 0x9e37_79b9_7f4a_7c15u64.wrapping_mul(2 * listed.len() as u64 - 1);
        let hash = Node::apply(&table::wrapping_mul, [key, &Node::number(multiplier)]);
        let hash = Node::apply(
            &table::digit,
            [&hash, &Node::number(64 - self.hash_bits), &Node::constant(u32::MAX)],
        );
        let slot = present
            .and(&Node::apply(&table::ne, [key, &nearest]))
            .select(&hash, &Node::constant(NO_SLOT));

        let job = Job::new(&part.domain, &[&slot, key])?;
        let mut records =
            Records::new(&device, 1 << self.hash_bits, Record::head(Merge::Greatest))?;
        // SAFETY: the rows are the whole job.
        unsafe { records.scatter(&job, Rows::whole(job.len as u64), 0, Form::Unsigned, false)? };
        let before = listed.len();
        listed.extend(
            records.words.download()?.into_iter().filter(|&word| word != 0).map(|word| word as u64),
        );
        expect_few(listed)?;
        if listed.len() - before > 1 << (self.hash_bits - 2) {
            self.hash_bits = HASH_BITS[1].min(self.hash_bits + 5);
        }
        listed.par_sort_unstable();
        Ok(listed.len() > before)
    }

    fn end_pass(&mut self) -> Option<Distinct> {
        let (least, span) = (self.ends.least, self.ends.greatest.wrapping_sub(self.ends.least));
        let dense = || Distinct::Dense(least, span as usize + 1);
        match self.listed.take() {
            Some(listed) if self.is_complete => Some(Distinct::Listed(listed)),
            // A search costs more than a few empty slots do.
            Some(listed) if span < MOST_GROUPS.min(4 * listed.len()) as u64 => Some(dense()),
            Some(listed) => Some(Distinct::Listed(listed)),
            None if self.ends.count == 0 => Some(Distinct::Dense(0, 0)),
            None if span < (self.elements as u64).clamp(DENSE_SPANS[0], DENSE_SPANS[1]) => {
                Some(dense())
            }
            None => {
                self.listed = Some(vec![least]);
                None
            }
        }
    }
}

pub(super) struct Numbering {
    device: Device,
    stages: Vec<Node>,
    search: Search,
    /// For [`Feed::Chunks`]: the keys of this one.
    of_chunk: Option<State>,
}

impl Numbering {
    pub fn new(
        device: &Device,
        stages: &[Node],
        shape: &Shape,
        known: Option<&[u64]>,
        feed: Feed,
    ) -> Self {
        Self {
            device: device.clone(),
            stages: stages.into(),
            search: Search::new(shape.iter().product(), known),
            of_chunk: (feed == Feed::Chunks).then(|| State::dense(Merge::Greatest, [])),
        }
    }
}

impl Task for Numbering {
    fn add(&mut self, part: &Part) -> Result<()> {
        let operands = self.stages[0].operands();
        let Some(state) = &mut self.of_chunk else {
            return self.search.add(part, &operands[0], &operands[1]);
        };
        // As if of no elements, so that few keys that the chunk lacks are among its slots.
        let found = Search::new(0, None).through(part, &operands[0], &operands[1])?;
        state.merge(State::sparse(
            Merge::Greatest,
            (0..found.len()).map(|slot| (found.key(slot), 1)),
        ));
        Ok(())
    }

    fn take_state(&mut self) -> Result<State> {
        Ok(self.of_chunk.take().expect("it was given a chunk"))
    }

    fn set_state(&mut self, state: &State) -> Result<()> {
        let keys = Vec::from_iter(state.places());
        expect_few(&keys)?;
        if let (Some(&least), Some(&greatest)) = (keys.first(), keys.last()) {
            (self.search.ends.least, self.search.ends.greatest) = (least, greatest);
            self.search.listed = Some(keys);
        }
        Ok(())
    }

    fn end_pass(&mut self) -> Result<Option<Vec<Finished>>> {
        let Some(distinct) = self.search.end_pass() else { return Ok(None) };
        // Each stage's output is a formula of its own key.
        let all =
            distinct.slots(&self.device, self.stages.iter().map(|stage| &stage.operands()[0]))?;
        Ok(Some(
            all.outputs
                .iter()
                .map(|slot| Finished { outputs: vec![slot.clone()], ..all.clone() })
                .collect(),
        ))
    }
}
