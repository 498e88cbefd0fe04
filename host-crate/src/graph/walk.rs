//! Going through a graph, and telling which of its nodes are the same formula.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::operations::Operation;
use super::{Node, Pick, Shape, Source};
use crate::DType;
use crate::array::Strides;
use crate::value::Raw;

/// Each node that `roots` lead to, once, and after those that `operands` gives for it. The walk
/// keeps its own stack, as a graph may be very deep.
pub(crate) fn walk<'g>(
    roots: impl IntoIterator<Item = &'g Node>,
    operands: impl Fn(&'g Node) -> &'g [Node],
) -> Vec<&'g Node> {
    let (mut found, mut seen) = (Vec::new(), FxHashSet::default());
    let mut waiting = Vec::from_iter(roots.into_iter().map(|root| (root, false)));
    waiting.reverse();
    while let Some((node, is_done)) = waiting.pop() {
        if is_done {
            found.push(node);
        } else if seen.insert(node.id()) {
            waiting.push((node, true));
            waiting.extend(operands(node).iter().rev().map(|operand| (operand, false)));
        }
    }
    found
}

/// A node, apart from its operands.
#[derive(PartialEq, Eq, Hash)]
enum Form {
    Array(u64, Shape, Strides),
    Known(Raw),
    Word(&'static str, [u64; 2]),
    Apply(&'static Operation),
    Remapped(Arc<[Pick]>),
}

/// A number for each of `nodes`. Those with the same number have the same values, however often
/// they were built.
pub(crate) fn numbered<'g>(nodes: impl Iterator<Item = &'g Node> + Clone) -> Vec<usize> {
    let operands = |node: &'g Node| if node.as_stage().is_some() { &[] } else { node.operands() };
    let mut numbers = FxHashMap::<usize, usize>::default();
    let mut forms = FxHashMap::<(DType, Form, Vec<usize>), usize>::default();
    for node in walk(nodes.clone(), operands) {
        let word = |name, a: usize, b: usize| Form::Word(name, [a as u64, b as u64]);
        let form = match *node.source() {
            Source::Array(ref array) => {
                Form::Array(array.address, array.shape.clone(), array.strides.clone())
            }
            Source::Constant(raw) | Source::Scalar { raw, .. } => Form::Known(raw),
            Source::Apply(operation, _) => Form::Apply(operation),
            Source::Remapped(ref picks, _) => Form::Remapped(picks.clone()),
            Source::Table(ref bytes) => Form::Word("table", [bytes.start, bytes.end]),
            Source::Streamed { input, .. } => word("input", input, 0),
            Source::Coordinate(axis) => word("coordinate", axis, 0),
            Source::Inside { axis, len } => word("inside", axis, len),
            Source::Stack(axis, _) => word("stack", axis, 0),
            #[cfg(feature = "cuda")]
            Source::Given(nth) => word("given", nth, 0),
            Source::Output(nth, _) => word("output", nth, 0),
            Source::Index | Source::Stage(..) | Source::Carried(_) => word("itself", node.id(), 0),
        };
        let operands = operands(node).iter().map(|operand| numbers[&operand.id()]).collect();
        let next = forms.len();
        numbers.insert(node.id(), *forms.entry((node.dtype(), form, operands)).or_insert(next));
    }
    nodes.map(|node| numbers[&node.id()]).collect()
}
