//! What the stages that have run have left. The planner finds their outputs here, as arrays or as
//! formulas of arrays.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::node::Node;
use crate::Array;

/// What a stage has left, or what a loop's stand-in is for now.
#[derive(Clone, Default)]
pub(crate) struct Finished {
    pub outputs: Vec<Node>,
    /// Those that the outputs read.
    pub arrays: Vec<Arc<Array>>,
    /// The number of slots that a [`Keys`](super::Work::Keys) stage gives.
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
