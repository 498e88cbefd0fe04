//! How far from each element a formula reads a stream's inputs, and the stages within its pieces.

use std::collections::BTreeMap;

use super::node::{Node, Source};
use super::pick::{Edge, Pick};
use super::shape::Shape;
use super::work::{Over, Stage, Work};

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
    /// Those from one to another, wherever the element is.
    Between(usize, usize),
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
            (Self::Between(first, last), Self::Between(from, to)) => {
                Self::Between(first.min(from), last.max(to))
            }
            _ => Self::Whole,
        }
    }

    /// An edge gives a position between the element's own and the shifted one, or, for
    /// [`Edge::Reflect`], as far the other way.
    fn shifted(self, offset: isize, edge: Edge) -> Self {
        let distance = |is_that_way: bool| {
            if is_that_way || edge == Edge::Reflect { offset.unsigned_abs() } else { 0 }
        };
        let (back, on) = (distance(offset < 0), distance(offset > 0));
        match self {
            Self::Near { axis, before, after, wraps } => Self::Near {
                axis,
                before: before.saturating_add(back),
                after: after.saturating_add(on),
                wraps: wraps || edge == Edge::Wrap,
            },
            Self::Between(..) if edge == Edge::Wrap => Self::Whole,
            Self::Between(first, last) => {
                Self::Between(first.saturating_sub(back), last.saturating_add(on))
            }
            _ => self,
        }
    }

    fn through(pick: Pick, outer: &[Self]) -> Self {
        match pick {
            Pick::Fixed(position) => Self::Between(position, position),
            Pick::Same { axis } => outer[axis],
            Pick::Shifted { axis, offset, edge, .. } => outer[axis].shifted(offset, edge),
            // The ends of a part of an axis are not near each other in the whole of it.
            Pick::Stepped { axis, start, step: 1 } if !outer[axis].wraps() => {
                outer[axis].shifted(start, Edge::Nodata)
            }
            _ => Self::Whole,
        }
    }

    fn wraps(self) -> bool {
        matches!(self, Self::Near { wraps: true, .. })
    }
}

/// A streamed input that a formula reads, or a stage whose operands it needs.
pub(crate) struct Read<'g> {
    pub node: &'g Node,
    pub shape: Shape,
    /// For each of its axes, from the last.
    pub reach: Vec<Reach>,
}

/// What `roots`, which have this shape, read: each stage before those that its operands read.
pub(crate) fn reads<'g>(
    roots: impl IntoIterator<Item = &'g Node>,
    shape: &[usize],
    is_finished: impl Fn(&Node) -> bool,
) -> Vec<Read<'g>> {
    // The deepest comes first, so each node is visited once, after all that use it.
    let mut waiting = BTreeMap::<_, (&Node, Vec<Reach>)>::new();
    let add =
        |waiting: &mut BTreeMap<_, (&'g Node, Vec<Reach>)>, node: &'g Node, reach: &[Reach]| {
            let entry = waiting.entry((node.depth(), node.id()));
            let (_, known) = entry.or_insert_with(|| (node, reach.to_vec()));
            known.iter_mut().zip(reach).for_each(|(known, &more)| *known = known.join(more));
        };
    let own = Vec::from_iter((0..shape.len()).map(Reach::own));
    roots.into_iter().for_each(|root| add(&mut waiting, root, &own));

    let mut reads = Vec::new();
    while let Some((_, (node, mut reach))) = waiting.pop_last() {
        let mut operands = node.operands().iter();
        match node.source() {
            Source::Streamed { shape, .. } => {
                reach.truncate(shape.len());
                reads.push(Read { node, shape: shape.clone(), reach: reach.clone() });
            }
            Source::Remapped(picks, _) => {
                let inner = Vec::from_iter(picks.iter().map(|&pick| Reach::through(pick, &reach)));
                operands.next().into_iter().for_each(|operand| add(&mut waiting, operand, &inner));
            }
            Source::Stage(..) if is_finished(node) => operands = node.lasting_operands().iter(),
            Source::Stage(stage, _) => {
                let is_in_order = *stage.shape == *shape && reach == own;
                reach = of_operands(stage, &reach, is_in_order);
                reads.push(Read {
                    node,
                    shape: stage.shape.clone(),
                    reach: reach[..stage.shape.len()].to_vec(),
                });
            }
            _ => {}
        }
        operands.for_each(|operand| add(&mut waiting, operand, &reach));
    }
    reads
}

/// What a stage needs of its operands, given what is read of its outputs. `is_in_order` says that
/// each piece reads its own elements, so that a running sum can go on from the last.
fn of_operands(stage: &Stage, outputs: &[Reach], is_in_order: bool) -> Vec<Reach> {
    if let Work::Repeat(own) = &stage.work
        && stage.is_global()
    {
        return vec![Reach::Whole; own.shapes.iter().map(|shape| shape.len()).max().unwrap_or(0)];
    }
    let along = |(axis, own): (usize, usize)| match (&stage.work, outputs.get(axis)) {
        (_, Some(reach)) if reach.wraps() || stage.is_global() => Reach::Whole,
        (_, None) => Reach::Whole,
        (Work::Reduce(_, Over::Axes(is_reduced)), _) if is_reduced[own] => Reach::Whole,
        (Work::Running { axis, .. }, _) if !is_in_order && axis.is_none_or(|axis| axis == own) => {
            Reach::Whole
        }
        (Work::Window(_, sides), Some(reach)) => {
            reach.shifted(sides[own] as isize - 1, Edge::Nodata)
        }
        (_, Some(&reach)) => reach,
    };
    (0..stage.shape.len()).rev().enumerate().map(along).collect()
}
