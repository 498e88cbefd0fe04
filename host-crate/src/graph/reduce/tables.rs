//! Reducers whose states are kept in a table with a slot for each result.

use std::sync::Arc;

use selp_kernels::scalar::sums::{Merge, Record, Statistic};

use super::merger::{NOWHERE, State, is_positive, or_zero};
use super::{MOST_GROUPS, Merger, Reducer, checked, flat_index};
use crate::error::fail;
use crate::graph::operations::table;
use crate::graph::{
    Keys, Measure, Node, Over, Shape, Shaped, Term, Work, all, broadcast, without_nan,
};
use crate::{DType, Result};

/// How the elements of one scope find their slots.
pub(super) struct Tables {
    over: Over,
    /// That of the elements, and that of the result.
    shapes: [Shape; 2],
    /// The further operands of a stage, the first of which is each element's slot.
    slots: Vec<Node>,
    /// Where an element has a slot.
    has_slot: Option<Node>,
}

pub(crate) fn expect_whole(what: &str, keys: &Shaped) -> Result<()> {
    match keys.term.dtype() {
        dtype if dtype.is_integer() || dtype == DType::Bool => Ok(()),
        dtype => fail!(
            Type,
            "{what} are integers or conditions, and these are {dtype}: round them, and cast them to an integer"
        ),
    }
}

impl Tables {
    pub fn along(x: &Shaped, is_reduced: Vec<bool>, kept: Shape) -> Self {
        Self {
            over: Over::Axes(is_reduced),
            shapes: [x.shape.clone(), kept],
            slots: Vec::new(),
            has_slot: None,
        }
    }

    pub fn by_keys(x: &Shaped, keys: &Shaped, known: Option<Arc<[u64]>>) -> Result<Self> {
        expect_whole("keys", keys)?;
        let shape = broadcast(&x.shape, &keys.shape)?;
        let key = Keys::of(keys.term.dtype())?.node(&keys.term.value);
        let stage = Node::stage(Work::Keys(known), &keys.shape, [key, keys.term.validity()]);
        let slots = vec![stage.output(0, DType::U32), stage];
        Ok(Self {
            over: Over::Keys,
            shapes: [shape.clone(), shape],
            slots,
            has_slot: keys.term.valid.clone(),
        })
    }

    pub fn by_labels(x: &Shaped, labels: &Shaped, count: usize) -> Result<Self> {
        expect_whole("labels", labels)?;
        if count > MOST_GROUPS {
            fail!(Argument, "there may be {MOST_GROUPS} groups, and these are {count}");
        }
        // A negative label wraps to one past any count.
        let word = if labels.term.dtype().size() > 4 { DType::U64 } else { DType::U32 };
        let (label, number) =
            (labels.term.value.cast(word), |count: usize| Node::number(count as u64).cast(word));
        let is_inside = Node::apply(&table::lt, [&label, &number(count)]);
        let slot = Node::apply(&table::min, [&label, &number(count.max(1) - 1)]).cast(DType::U32);
        Ok(Self {
            over: Over::Labels(count),
            shapes: [broadcast(&x.shape, &labels.shape)?, [count].into()],
            slots: vec![slot],
            has_slot: all([&labels.term.valid, &Some(is_inside)]),
        })
    }

    /// Each element's slot.
    pub fn label(&self) -> Term {
        Term { value: self.slots[0].clone(), valid: self.has_slot.clone() }
    }

    fn stage(&self, measure: Measure, term: &Term) -> Node {
        let present = Term { valid: all([&term.valid, &self.has_slot]), ..term.clone() }.validity();
        let operands = [term.value.clone(), present]
            .into_iter()
            .chain(self.slots.iter().cloned())
            .chain(self.slots.first().map(|_| term.validity()));
        Node::stage(Work::Reduce(measure, self.over.clone()), &self.shapes[0], operands)
    }

    /// An output of a stage, at each element's own slot.
    fn spread(&self, stage: &Node, nth: usize, dtype: DType) -> Node {
        match self.slots.first() {
            Some(slot) => gather(stage, nth, dtype, slot),
            None => stage.output(nth, dtype),
        }
    }

    /// The same, in the shape of the result.
    fn read(&self, stage: &Node, nth: usize, dtype: DType) -> Node {
        let Over::Labels(count) = self.over else { return self.spread(stage, nth, dtype) };
        // A neighbour's coordinate may be outside.
        let position = Node::coordinate(0, count).cast(DType::U64);
        gather(
            stage,
            nth,
            dtype,
            &Node::apply(&table::min, [&position, &Node::number(count.max(1) as u64 - 1)]),
        )
    }

    fn greatest(&self, words: Term) -> Node {
        self.stage(Measure::Words(Merge::Greatest), &words)
    }

    pub fn reduce(&self, term: &Term, mut merger: Merger) -> Result<Shaped> {
        let len: usize = self.shapes[0].iter().product();
        if !matches!(self.over, Over::Axes(_)) {
            merger.most = len;
            merger.may_be_empty |= self.over != Over::Keys;
        }
        if merger.most as u64 >= Record::TERM_LIMIT {
            fail!(Overflow, "{} values are too many to reduce together", merger.most);
        }
        let (found, overflows) = match merger.reducer {
            Reducer::Sum if !merger.is_real() => {
                let sum = |part: Node| {
                    let stage = self
                        .stage(Measure::Words(Merge::Add), &term.with_value(part.cast(DType::U64)));
                    self.read(&stage, 0, DType::U64).cast(part.dtype())
                };
                merger.finish(&Vec::from_iter(merger.parts().of(&term.value).into_iter().map(sum)))
            }
            Reducer::Sum => (self.statistic(Statistic::Sum, term, merger.dtype).into(), None),
            Reducer::Mean => (self.moment(Statistic::Mean, term, &merger), None),
            Reducer::Var => (self.moment(Statistic::Variance, term, &merger), None),
            Reducer::Std => (self.moment(Statistic::Deviation, term, &merger), None),
            Reducer::Quantile(probability, _) => {
                let keys = without_nan(term).with_value(merger.keys.node(&term.value));
                let stage =
                    self.stage(Measure::Ranks { probability, key_bits: merger.keys.bits() }, &keys);
                (
                    merger.quantile(
                        probability,
                        [0, 1, 2].map(|nth| self.read(&stage, nth, DType::U64)),
                    ),
                    None,
                )
            }
            Reducer::Min | Reducer::Max => merger.finish(&self.extreme(term, &merger)),
            _ => merger.finish(&self.first_extreme(term, &merger)),
        };
        let own = self.has_slot.clone().filter(|_| self.over == Over::Keys);
        let overflows = overflows.and_then(|overflows| all([&own, &Some(overflows)]));
        Ok(checked(
            (Term { valid: all([&own, &found.valid]), ..found }, overflows),
            &self.shapes[1],
        ))
    }

    fn statistic(&self, statistic: Statistic, term: &Term, real: DType) -> Node {
        let dtype = if statistic == Statistic::Head { DType::U64 } else { real };
        self.read(&self.stage(Measure::Sums(statistic, real), term), 0, dtype)
    }

    fn moment(&self, statistic: Statistic, term: &Term, merger: &Merger) -> Term {
        let count = self.statistic(Statistic::Head, term, merger.dtype);
        Term {
            value: self.statistic(statistic, term, merger.dtype),
            valid: merger.validity(is_positive(&count)),
        }
    }

    fn extreme(&self, term: &Term, merger: &Merger) -> State {
        let score = merger.score(&term.value.clone().into());
        let read = |words: Node| self.read(&self.greatest(term.with_value(words)), 0, DType::U64);
        // A spare bit tells an integer's score of 0 from none. Without such a bit, a second table does.
        let has_spare = merger.keys.bits() <= 32 && !merger.is_real();
        let words = score.cast(DType::U64);
        let best = read(if has_spare { words.or(&Node::constant(1u64 << 32)) } else { words });
        let is_filled =
            is_positive(&if has_spare { best.clone() } else { read(Node::constant(1u64)) });
        vec![best.cast(score.dtype()), is_filled]
    }

    fn first_extreme(&self, term: &Term, merger: &Merger) -> State {
        let is_counted =
            |axis| if let Over::Axes(is_reduced) = &self.over { is_reduced[axis] } else { true };
        let (score, index) =
            (merger.score(term).cast(DType::U64), flat_index(&self.shapes[0], is_counted));
        // An earlier index has the greater complement, and none has the complement 0.
        let earliness = if merger.keys.bits() <= 32 && merger.most < u32::MAX as usize {
            let high = Node::apply(&table::shl, [&score, &Node::constant(32u32)]);
            let stage = self
                .greatest(term.with_value(high.or(&index.cast(DType::U32).not().cast(DType::U64))));
            self.read(&stage, 0, DType::U64).cast(DType::U32)
        } else {
            let best = self.spread(&self.greatest(term.with_value(score.clone())), 0, DType::U64);
            let is_best = Some(Node::apply(&table::eq, [&score, &best]));
            let of_best = or_zero(&Term { value: index.cast(DType::U64).not(), valid: is_best });
            self.read(&self.greatest(term.with_value(of_best)), 0, DType::U64)
        };
        let index = is_positive(&earliness)
            .select(&earliness.not().cast(DType::I64), &Node::constant(NOWHERE));
        vec![score, index]
    }
}

fn gather(stage: &Node, nth: usize, dtype: DType, slot: &Node) -> Node {
    Node::run(table::gather.of(dtype), [&stage.output(nth, DType::U64), &slot.cast(DType::U64)])
}
