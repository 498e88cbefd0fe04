//! Stages: the parts of a graph that must run before what uses them, and their results.
//!
//! A stage is a node, whose operands have the stage's own shape. Other nodes read its *outputs*. The
//! planner finds those in the domain's [`Results`], as arrays or as formulas of arrays.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;
use selp_kernels::scalar::sums::{Merge, Statistic};

use super::reduce::Merger;
use super::{Node, Shape, Shaped, Source, Term, walk};
use crate::{Array, DType};

pub(crate) struct Stage {
    pub work: Work,
    pub shape: Shape,
    /// What a program calls it.
    pub label: OnceLock<String>,
}

#[derive(Clone)]
pub(crate) enum Work {
    /// Reduces a value, where a condition holds, into slots. Any further operands are those of the
    /// [`Over`], and then where the value is not nodata. The outputs of [`Over::Axes`] keep those axes, and the others' are the addresses
    /// of tables.
    Reduce(Measure, Over),
    /// Numbers the distinct values of a key, where a condition holds. Its output is each element's
    /// number, a `u32`. The rising keys may be known already.
    Keys(Option<Arc<[u64]>>),
    /// Reduces each window of a padded term: a value, a condition and an index. The outputs are a
    /// value and a condition.
    Window(Merger, Vec<usize>),
    /// Running sums of a value, along an axis or in row-major order.
    Running { axis: Option<usize>, may_overflow: bool },
    /// Gives its operands, so that they are computed once. If it `checks` them, the last is no
    /// output, but holds where an integer sum has overflowed.
    Store { checks: bool },
    /// Gives the elements of its other operands at one row-major index, which is the last.
    Pick,
    /// A loop. Its operands are the carried values' stand-ins, their first values, their next
    /// values, and the condition that ends it.
    Repeat(Loop),
}

/// What is kept of each slot.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Measure {
    /// Of `u64`s.
    Words(Merge),
    /// From exact sums, rounded to this type. The head is the count.
    Sums(Statistic, DType),
    /// Of keys with so many bits: the key below a quantile, that above it, and the count.
    Ranks { probability: f64, key_bits: u32 },
}

/// Which elements share a slot.
#[derive(Clone, PartialEq)]
pub(crate) enum Over {
    /// Those that differ only on the axes that are marked.
    Axes(Vec<bool>),
    /// Those with the same third operand, a `u32` below this count.
    Labels(usize),
    /// Likewise, with the count that the fourth operand finds, a [`Work::Keys`] stage.
    Keys,
}

#[derive(Clone)]
pub(crate) struct Loop {
    /// That of its stand-ins. A loop inside it has a greater one.
    pub id: u64,
    pub count: u32,
    /// Those of the carried values, and then that of the condition.
    pub shapes: Vec<Shape>,
    /// Whether each element needs only its own carried values. The outputs then have the stage's
    /// shape, and else their own.
    pub is_elementwise: bool,
}

impl Loop {
    /// The stand-ins, the first values and the next values among `operands`, and the condition.
    pub fn parts<'a>(&self, operands: &'a [Node]) -> ([&'a [Node]; 3], &'a Node) {
        let len = self.shapes.len() - 1;
        ([0, 1, 2].map(|nth| &operands[nth * len..][..len]), &operands[3 * len])
    }
}

/// The shape with 1 for each axis that is reduced.
pub(crate) fn kept_shape(shape: &[usize], is_reduced: &[bool]) -> Shape {
    shape
        .iter()
        .zip(is_reduced)
        .map(|(&len, &is_reduced)| if is_reduced { 1 } else { len })
        .collect()
}

/// The results of an axis's reduction that a stream may hold all of.
const MOST_HELD: usize = 1 << 24;

impl Stage {
    /// Whether a stream must finish it in passes of its own. Any other runs within each piece.
    pub fn is_global(&self) -> bool {
        match &self.work {
            Work::Reduce(_, Over::Axes(is_reduced)) => {
                let kept: usize = kept_shape(&self.shape, is_reduced).iter().product();
                // A piece has some rows of all planes, such as dates.
                let is_local = match (&is_reduced[..], &self.shape[..]) {
                    ([.., false, false], _) => true,
                    ([.., false, true], &[.., columns]) => columns <= MOST_HELD,
                    _ => false,
                };
                !is_local && kept <= MOST_HELD
            }
            Work::Reduce(..) | Work::Keys(_) | Work::Pick => true,
            Work::Repeat(own) => !own.is_elementwise,
            Work::Window(..) | Work::Running { .. } | Work::Store { .. } => false,
        }
    }
}

impl Node {
    pub fn as_stage(&self) -> Option<&Stage> {
        match self.source() {
            Source::Stage(stage, _) => Some(stage),
            _ => None,
        }
    }

    /// The operands that are still read once this stage has finished.
    pub fn lasting_operands(&self) -> &[Node] {
        match self.source() {
            Source::Stage(stage, operands) if matches!(stage.work, Work::Keys(_)) => &operands[..1],
            _ => &[],
        }
    }

    /// Gives `label` to each stage that this is made of, and that has none.
    pub fn label_stages(&self, label: impl Fn() -> String) {
        let is_new = |node: &Node| node.as_stage().is_none_or(|stage| stage.label.get().is_none());
        let nodes =
            walk(
                [self],
                |node| if node.has_stages() && is_new(node) { node.operands() } else { &[] },
            );
        nodes
            .into_iter()
            .filter_map(Node::as_stage)
            .for_each(|stage| _ = stage.label.get_or_init(&label));
    }
}

impl Term {
    pub fn nodes(&self) -> impl Iterator<Item = &Node> + Clone {
        [&self.value].into_iter().chain(&self.valid)
    }

    /// The outputs of a stage that stand for this term, which is its first operands.
    pub(super) fn of_stage(&self, stage: &Node) -> Self {
        let valid = self.valid.as_ref().map(|_| stage.output(1, DType::Bool));
        Self { value: stage.output(0, self.dtype()), valid }
    }

    /// The term that was [stored](Shaped::stored), if this is nothing more. An output needs no copy
    /// on the way.
    pub fn unstored(&self) -> Option<Self> {
        let stage = |node: &Node, own: usize| match node.source() {
            Source::Output(nth, stage) if *nth == own => Some(stage[0].clone()),
            _ => None,
        };
        let (own, count) = (stage(&self.value, 0)?, self.nodes().count());
        let is_whole = own.operands().len() == count
            && self.valid.iter().all(|valid| stage(valid, 1).is_some_and(|it| it.id() == own.id()));
        (is_whole && matches!(own.as_stage()?.work, Work::Store { checks: false })).then(|| Self {
            value: own.operands()[0].clone(),
            valid: own.operands().get(1).cloned(),
        })
    }
}

impl Shaped {
    /// The same values, computed once and kept in an array.
    pub fn stored(&self) -> Self {
        let stage =
            Node::stage(Work::Store { checks: false }, &self.shape, self.term.nodes().cloned());
        Self { term: self.term.of_stage(&stage), shape: self.shape.clone() }
    }
}

/// What a stage has left, or what a loop's stand-in is for now.
#[derive(Clone, Default)]
pub(crate) struct Finished {
    pub outputs: Vec<Node>,
    /// Those that the outputs read.
    pub arrays: Vec<Arc<Array>>,
    /// The number of slots that a [`Work::Keys`] stage gives.
    pub slots: usize,
    /// Whether the outputs reduce the row of the element that reads them, and so suit no other.
    pub is_of_own_row: bool,
    /// The stages that the outputs are made of, which it has run for itself.
    pub inner: Option<Arc<Results>>,
}

impl Finished {
    pub fn of_arrays(arrays: impl IntoIterator<Item = Array>) -> Self {
        let arrays = Vec::from_iter(arrays.into_iter().map(Arc::new));
        let outputs = arrays.iter().map(|array| Node::array(array.raw.strided())).collect();
        Self { outputs, arrays, ..Self::default() }
    }
}

/// For each node's id, that node, which keeps the id its own, and its result.
#[derive(Clone, Default)]
pub(crate) struct Results(FxHashMap<usize, (Node, Finished)>);

impl Results {
    pub fn get(&self, node: &Node) -> Option<&Finished> {
        self.0.get(&node.id()).map(|(_, finished)| finished)
    }

    pub fn has(&self, node: &Node) -> bool {
        self.0.contains_key(&node.id())
    }

    pub fn insert(&mut self, node: &Node, finished: Finished) {
        finished.inner.iter().for_each(|inner| self.extend(inner));
        self.0.insert(node.id(), (node.clone(), finished));
    }

    pub fn extend(&mut self, other: &Self) {
        self.0.extend(other.0.iter().map(|(&id, entry)| (id, entry.clone())));
    }

    pub fn retain(&mut self, is_kept: impl Fn(&Node) -> bool) {
        self.0.retain(|_, (node, _)| is_kept(node));
        let inner =
            Vec::from_iter(self.0.values().filter_map(|(_, finished)| finished.inner.clone()));
        inner.iter().for_each(|inner| self.extend(inner));
    }

    pub fn arrays(&self) -> impl Iterator<Item = &Arc<Array>> {
        self.0.values().flat_map(|(_, finished)| &finished.arrays)
    }
}
