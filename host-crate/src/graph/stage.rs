//! Stages: the parts of a graph that must run before what uses them.
//!
//! A stage is a node, whose operands have the stage's own shape. Other nodes read its *outputs*.

use super::{Node, Shaped, Source, Stage, Term, Work, walk};
use crate::DType;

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
