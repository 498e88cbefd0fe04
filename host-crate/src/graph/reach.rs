//! How far from each element a formula reads a stream's inputs.

use std::collections::BTreeMap;

use super::domain::Shape;
use super::node::{Node, Source};
use super::pick::{Edge, Pick};
use crate::DType;

/// Which positions of an axis one element of a formula may read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reach {
    Nowhere,
    /// Those near its own position on an axis of the formula, counted from the last. With `wraps`,
    /// the two ends of the axis are near each other.
    Near {
        axis: usize,
        before: usize,
        after: usize,
        wraps: bool,
    },
    Whole,
}

impl Reach {
    /// That of an element which reads only its own position.
    pub fn own(axis: usize) -> Self {
        Self::Near { axis, before: 0, after: 0, wraps: false }
    }

    /// One that covers both.
    pub fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Nowhere, reach) | (reach, Self::Nowhere) => reach,
            (
                Self::Near { axis, before, after, wraps },
                Self::Near { axis: its_axis, before: back, after: on, wraps: also_wraps },
            ) if axis == its_axis => Self::Near {
                axis,
                before: before.max(back),
                after: after.max(on),
                wraps: wraps || also_wraps,
            },
            _ => Self::Whole,
        }
    }

    /// An edge gives a position between the element's own and the shifted one, or, for
    /// [`Edge::Reflect`], as far the other way.
    fn shifted(self, offset: isize, edge: Edge) -> Self {
        let Self::Near { axis, before, after, wraps } = self else { return self };
        let distance = |is_that_way: bool| {
            if is_that_way || edge == Edge::Reflect { offset.unsigned_abs() } else { 0 }
        };
        Self::Near {
            axis,
            before: before.saturating_add(distance(offset < 0)),
            after: after.saturating_add(distance(offset > 0)),
            wraps: wraps || edge == Edge::Wrap,
        }
    }

    fn through(pick: Pick, outer: &[Self]) -> Self {
        match pick {
            Pick::Same { axis } => outer[axis],
            Pick::Shifted { axis, offset, edge, .. } => outer[axis].shifted(offset, edge),
            // The ends of a part of an axis are not near each other in the whole of it.
            Pick::Stepped { axis, start, step: 1 }
                if matches!(outer[axis], Self::Near { wraps: false, .. }) =>
            {
                outer[axis].shifted(start, Edge::Nodata)
            }
            _ => Self::Whole,
        }
    }
}

/// A streamed input that a formula reads.
pub(crate) struct Read {
    pub input: usize,
    pub dtype: DType,
    pub shape: Shape,
    /// For each of its axes, from the last.
    pub reach: Vec<Reach>,
}

/// What `roots`, which have so many `axes`, read of a stream's inputs.
pub(crate) fn reads<'g>(roots: impl IntoIterator<Item = &'g Node>, axes: usize) -> Vec<Read> {
    // The deepest comes first, so each node is visited once, after all that use it.
    let mut waiting = BTreeMap::<_, (&Node, Vec<Reach>)>::new();
    let add =
        |waiting: &mut BTreeMap<_, (&'g Node, Vec<Reach>)>, node: &'g Node, reach: &[Reach]| {
            let entry = waiting.entry((node.depth(), node.id()));
            let (_, known) = entry.or_insert_with(|| (node, reach.to_vec()));
            known.iter_mut().zip(reach).for_each(|(known, &more)| *known = known.join(more));
        };
    let own = Vec::from_iter((0..axes).map(Reach::own));
    roots.into_iter().for_each(|root| add(&mut waiting, root, &own));

    let mut reads = Vec::new();
    while let Some((_, (node, reach))) = waiting.pop_last() {
        let mut operands = node.source().operands().iter();
        match node.source() {
            Source::Streamed { input, shape } => reads.push(Read {
                input: *input,
                dtype: node.dtype(),
                shape: shape.clone(),
                reach: reach[..shape.len()].to_vec(),
            }),
            Source::Remapped(picks, _) => {
                let inner = Vec::from_iter(picks.iter().map(|&pick| Reach::through(pick, &reach)));
                operands.next().into_iter().for_each(|operand| add(&mut waiting, operand, &inner));
            }
            _ => {}
        }
        operands.for_each(|operand| add(&mut waiting, operand, &reach));
    }
    reads
}
