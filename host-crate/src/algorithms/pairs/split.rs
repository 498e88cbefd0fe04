//! A rule as two parts: what one point decides, and what needs both points of a pair.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::Result;
use crate::graph::{Domain, Node, Pick, Source, walk};
use crate::sink::store::store_new;

/// The bits of the two axes of pairs, which count from the last.
const SOURCES: u32 = 1;
const TARGETS: u32 = 2;

pub(super) struct Split<'g> {
    pub roots: &'g [Node],
    /// The nodes of one side that operations on pairs use: the targets', and the sources'.
    pub leaves: [Vec<&'g Node>; 2],
    /// Those operations, each after its operands.
    pub operations: Vec<&'g Node>,
}

/// For each node's id, a bit for each axis that its value depends on.
fn axes(roots: &[Node]) -> FxHashMap<usize, u32> {
    let mut found = FxHashMap::<usize, u32>::default();
    for node in walk(roots, Node::operands) {
        let of = |operand: &Node| found[&operand.id()];
        let (operands, bit) = (node.operands(), |axis: usize| 1 << axis.min(31));
        let all = operands.iter().map(of).fold(0, |all, own| all | own);
        let own = match node.source() {
            Source::Array(array) => {
                let axes = array.shape.iter().zip(&array.strides).rev().enumerate();
                axes.filter(|(_, (len, stride))| **len > 1 && **stride != 0)
                    .fold(0, |all, (axis, _)| all | bit(axis))
            }
            Source::Coordinate(axis) | Source::Inside { axis, .. } | Source::Stack(axis, _) => {
                all | bit(*axis)
            }
            Source::Remapped(picks, _) => {
                let used =
                    picks.iter().enumerate().filter(|&(axis, _)| of(&operands[0]) & bit(axis) != 0);
                used.fold(0, |all, (_, pick)| match *pick {
                    Pick::Fixed(_) => all,
                    Pick::Same { axis }
                    | Pick::Stepped { axis, .. }
                    | Pick::Shifted { axis, .. } => all | bit(axis),
                    Pick::Computed { nth } => all | of(&operands[1 + nth]),
                })
            }
            Source::Apply(..) | Source::Table(_) | Source::Constant(_) | Source::Scalar { .. } => {
                all
            }
            _ => u32::MAX,
        };
        found.insert(node.id(), own);
    }
    found
}

/// A node of the sources as one along the targets' axis, or the other way round.
pub(super) fn transposed(node: &Node) -> Node {
    node.remapped(&Arc::from([1, 0].map(|axis| Pick::Same { axis })), &[])
}

impl<'g> Split<'g> {
    /// None if anything but an operation needs both points, as an array of pairs does. It is of use only
    /// where there are pairs.
    pub fn of(roots: &'g [Node]) -> Option<Self> {
        let axes = axes(roots);
        let is_of_pairs = |node: &Node| ![0, SOURCES, TARGETS].contains(&axes[&node.id()]);
        let mut split = Self { roots, leaves: Default::default(), operations: Vec::new() };
        for node in walk(roots, |node| if is_of_pairs(node) { node.operands() } else { &[] }) {
            match node.source() {
                Source::Table(_) | Source::Constant(_) | Source::Scalar { .. } => {}
                _ if !is_of_pairs(node) => {
                    split.leaves[usize::from(axes[&node.id()] == SOURCES)].push(node)
                }
                Source::Apply(..) => split.operations.push(node),
                _ => return None,
            }
        }
        Some(split)
    }

    /// The leaves of one side, along the targets' axis.
    pub fn columns(&self, side: usize) -> Vec<Node> {
        self.leaves[side]
            .iter()
            .map(|&leaf| if side == 0 { leaf.clone() } else { transposed(leaf) })
            .collect()
    }

    /// The roots with other leaves. `apply` makes an operation anew from its new operands.
    pub fn with_leaves(
        &self,
        leaves: [&[Node]; 2],
        mut apply: impl FnMut(&Node, Vec<Node>) -> Node,
    ) -> Vec<Node> {
        let old = self.leaves.iter().flatten().map(|leaf| leaf.id());
        let mut new = FxHashMap::from_iter(old.zip(leaves.into_iter().flatten().cloned()));
        let anew = |new: &FxHashMap<usize, Node>, nodes: &[Node]| {
            Vec::from_iter(nodes.iter().map(|node| new.get(&node.id()).unwrap_or(node).clone()))
        };
        for &node in &self.operations {
            new.insert(node.id(), apply(node, anew(&new, node.operands())));
        }
        anew(&new, self.roots)
    }
}

/// Runs `work` on the same formulas, with what one point decides already computed.
pub(super) fn hoisted<R>(
    domain: &Domain,
    roots: &[Node],
    work: impl FnOnce(Vec<Node>) -> Result<R>,
) -> Result<R> {
    let Some(split) = Split::of(roots).filter(|_| domain.len() > 0) else {
        return work(roots.into());
    };
    let store = |side: usize| {
        store_new(
            &domain.with_shape(Some([domain.shape()[side], 1].into())),
            &split.columns(side),
            &[],
        )
    };
    let arrays = [store(0)?.0, store(1)?.0];
    let [targets, sources] = arrays
        .each_ref()
        .map(|own| Vec::from_iter(own.iter().map(|array| Node::array(array.raw.strided()))));
    work(split.with_leaves(
        [&targets, &Vec::from_iter(sources.iter().map(transposed))],
        Node::with_operands,
    ))
}
