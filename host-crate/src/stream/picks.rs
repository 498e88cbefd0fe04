//! One element of an array that is never held whole: first its position, and then its value.

use crate::Result;
use crate::graph::{Finished, Node, Remap, Shape, Shaped, Work};
use crate::stage::Team;

fn stored(values: impl IntoIterator<Item = Node>) -> Node {
    Node::stage(Work::Store { checks: false }, &Shape::default(), values)
}

/// The values of a [`Work::Pick`], and its index.
pub(super) fn operands(pick: &Team) -> (&[Node], &Node) {
    let (index, values) = pick.operands().split_last().expect("it has an index");
    (values, index)
}

/// The stage that stores the index.
pub(super) fn index_of(pick: &Team) -> Node {
    stored([operands(pick).1.clone()])
}

/// The position on each axis, from what that stage has stored.
pub(super) fn position(pick: &Team, index: &Finished) -> Result<Vec<usize>> {
    let mut index = index.arrays[0].view().into_typed::<u64>()?.get(&[])? as usize;
    let mut position = pick.stage().shape.to_vec();
    for own in position.iter_mut().rev() {
        (*own, index) = (index % *own, index / *own);
    }
    Ok(position)
}

/// The stage that stores the values there.
pub(super) fn element(pick: &Team, position: &[usize]) -> Result<Node> {
    let value = |value: &Node| {
        let whole = Shaped { term: value.clone().into(), shape: pick.stage().shape.clone() };
        let narrowed = |own: Shaped, &at| Ok(own.remapped(Remap::index_axis(&own.shape, 0, at)?));
        position.iter().try_fold(whole, narrowed).map(|own| own.term.value)
    };
    operands(pick).0.iter().map(value).collect::<Result<Vec<_>>>().map(stored)
}
