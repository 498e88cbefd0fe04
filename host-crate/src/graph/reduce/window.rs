//! Reducers over each element's neighbours.
//!
//! The operand is padded as its edge says. Then states merge along one axis after another, each in
//! a fixed tree: a span is the longest power of two that is shorter, and then the rest. Storing the
//! spans of 16 changes no bit, and keeps the cost near the square root of the side.

use selp_kernels::kernels::tables::ranks::LONGEST;

use super::merger::{State, unless_certain};
use super::tables::Tables;
use super::{Merger, Reducer, checked, flat_index};
use crate::error::fail;
use crate::graph::operations::table;
use crate::graph::{Edge, Node, Pick, Remap, Shape, Shaped, Term, Work, all, checked_shape};
use crate::{DType, Result};

const LONGEST_SIDE: usize = 255;
/// An `f32` can count so many.
const MOST_ELEMENTS: usize = 1 << 24;
/// A larger window is a stage, and so is one that would read its arrays more often than the second.
const MOST_FUSED: [usize; 2] = [25, 600];
/// The span that is stored on the way to a side of more than twice as much.
const STORED_SPAN: usize = 16;

pub(super) fn reduce(
    x: &Shaped,
    mut merger: Merger,
    sides: &[usize],
    edge: Edge,
) -> Result<Shaped> {
    let Some(first) = x.shape.len().checked_sub(sides.len()) else {
        fail!(Shape, "the window {sides:?} needs more axes than the shape {:?} has", x.shape);
    };
    if let Some(side) = sides.iter().find(|&&side| side % 2 == 0 || side > LONGEST_SIDE) {
        fail!(Argument, "a window's side is odd and at most {LONGEST_SIDE}, and {side} is not");
    }
    merger.most = sides.iter().fold(1, |count: usize, &side| count.saturating_mul(side));
    let is_quantile = matches!(merger.reducer, Reducer::Quantile(..));
    let (most, what) = if is_quantile {
        (LONGEST as usize, "a median's or a quantile's")
    } else {
        (MOST_ELEMENTS, "a")
    };
    if merger.most > most {
        fail!(
            Argument,
            "{what} window may have {most} elements, and {sides:?} has {}",
            merger.most
        );
    }
    if x.shape.contains(&0) {
        let valid =
            merger.validity(Node::constant(false)).filter(|_| merger.reducer != Reducer::Sum);
        return Ok(Shaped { term: Term { valid, ..Term::nodata(merger.dtype) }, ..x.clone() });
    }

    let sides = [&vec![1; first][..], sides].concat();
    let index = Shaped { term: flat_index(&x.shape, |_| true).into(), ..x.clone() };
    let (Shaped { term, shape }, index) =
        (padded(x, &sides, edge)?, padded(&index, &sides, edge)?.term.value);
    let reads: usize = x.term.nodes().map(Node::reads).sum();
    let state_len = if is_quantile { 1 } else { merger.start(&term, &index).len().div_ceil(2) };
    if merger.most * state_len <= MOST_FUSED[0] && merger.most * reads <= MOST_FUSED[1] {
        return slide(&Shaped { term, shape }, &index, merger, &sides, false);
    }
    let operands = [term.value.clone(), term.validity(), index];
    let stage = Node::stage(Work::Window(merger, sides), &shape, operands);
    let valid =
        merger.validity(stage.output(1, DType::Bool)).filter(|_| merger.reducer != Reducer::Sum);
    Ok(Shaped { term: Term { value: stage.output(0, merger.dtype), valid }, ..x.clone() })
}

/// `x` with half a side more at both ends of each axis.
fn padded(x: &Shaped, sides: &[usize], edge: Edge) -> Result<Shaped> {
    let shape =
        checked_shape(Vec::from_iter(x.shape.iter().zip(sides).map(|(len, side)| len + side - 1)))?;
    let (mut term, mut computed, mut picks) = (x.term.clone(), Vec::new(), Vec::new());
    for (axis, (&len, &side)) in x.shape.iter().zip(sides).rev().enumerate() {
        let offset = -(side as isize / 2);
        if side > 1 && edge == Edge::Nodata {
            term.valid = all([&term.valid, &Some(Node::inside(axis, len))]);
        }
        picks.push(match edge {
            _ if side == 1 => Pick::Same { axis },
            Edge::Reflect | Edge::Wrap if side / 2 > len => {
                computed.push(far_position(
                    Node::coordinate(axis, len + side - 1),
                    offset,
                    len,
                    edge,
                ));
                Pick::Computed { nth: computed.len() - 1 }
            }
            _ => Pick::Shifted { axis, offset, len, edge },
        });
    }
    Ok(Shaped { term: term.remapped(&picks.into(), &computed), shape })
}

/// Where an edge leads a position that may be several lengths outside.
fn far_position(position: Node, offset: isize, len: usize, edge: Edge) -> Node {
    let number = |number: isize| Node::number(number as i32);
    let period = if edge == Edge::Reflect { 2 * len } else { len } as isize;
    let position = Node::apply(&table::wrapping_add, [&position.cast(DType::I32), &number(offset)]);
    let position = Node::apply(&table::modulo, [&position, &number(period)]);
    let mirrored = Node::apply(&table::wrapping_sub, [&number(2 * len as isize - 1), &position]);
    Node::apply(&table::min, [&position, &mirrored]).cast(DType::U64)
}

/// The result for each window that lies inside `x`. With `stores`, it is made of stages, and is
/// cheap to read.
pub(crate) fn slide(
    x: &Shaped,
    index: &Node,
    merger: Merger,
    sides: &[usize],
    stores: bool,
) -> Result<Shaped> {
    let inside: Shape = x.shape.iter().zip(sides).map(|(len, side)| len + 1 - side).collect();
    if stores && matches!(merger.reducer, Reducer::Quantile(..)) {
        return quantile_of_views(x, merger, sides, inside);
    }
    let (mut state, mut shape) = (merger.start(&x.term, index), x.shape.to_vec());
    let axes = Vec::from_iter((0..sides.len()).filter(|&axis| sides[axis] > 1));
    for &axis in &axes {
        if stores && axis != axes[0] {
            state = stored(state, &shape);
        }
        let mut spans = Spans { merger, axis, shape: &shape, known: vec![(1, state)] };
        if stores && sides[axis] > 2 * STORED_SPAN {
            let (span, mut shorter) = (spans.of(STORED_SPAN), shape.clone());
            shorter[axis] -= STORED_SPAN - 1;
            spans.known.push((STORED_SPAN, stored(span, &shorter)));
        }
        state = spans.of(sides[axis]);
        shape[axis] = inside[axis];
    }
    let same = Remap::new(inside.len(), inside.clone(), |own, axis| Pick::Same { axis: axis(own) });
    let found = checked(merger.finish(&state), &inside).remapped(same);
    // A short side of what is stored costs its user less than a further array would.
    let is_cheap = matches!(axes[..], [_, .., last] if sides[last] <= STORED_SPAN + 1);
    Ok(if stores && !is_cheap { found.stored() } else { found })
}

fn stored(state: State, shape: &[usize]) -> State {
    let varying = Vec::from_iter(state.iter().filter(|node| node.known().is_none()).cloned());
    let (stage, mut places) =
        (Node::stage(Work::Store { checks: false }, &shape.into(), varying), 0..);
    let mut output = |node: &Node| stage.output(places.next().unwrap_or_default(), node.dtype());
    state
        .iter()
        .map(|node| if node.known().is_some() { node.clone() } else { output(node) })
        .collect()
}

/// The states of the elements from each on, along one axis.
struct Spans<'a> {
    merger: Merger,
    axis: usize,
    shape: &'a [usize],
    /// For some lengths. A later entry replaces an earlier one.
    known: Vec<(usize, State)>,
}

impl Spans<'_> {
    fn of(&mut self, len: usize) -> State {
        if let Some((_, state)) = self.known.iter().rfind(|(own, _)| *own == len) {
            return state.clone();
        }
        let offset = 1 << (len - 1).ilog2();
        let pick = |(axis, own): (usize, usize)| match own == self.axis {
            true => Pick::Shifted {
                axis,
                offset: offset as isize,
                len: self.shape[own],
                edge: Edge::Nodata,
            },
            false => Pick::Same { axis },
        };
        let picks = (0..self.shape.len()).rev().enumerate().map(pick).collect();
        let rest =
            Vec::from_iter(self.of(len - offset).iter().map(|node| node.remapped(&picks, &[])));
        let state = self.of(offset);
        self.known.push((len, self.merger.merge(&state, &rest)));
        self.of(len)
    }
}

/// Each window is a further axis for each side, and those are reduced.
fn quantile_of_views(x: &Shaped, merger: Merger, sides: &[usize], inside: Shape) -> Result<Shaped> {
    let (axes, shape) = (sides.len(), checked_shape([&inside[..], sides].concat())?);
    let position = |axis: usize| {
        let [own, within] =
            [axis + axes, axis].map(|axis| Node::coordinate(axis, shape[2 * axes - 1 - axis]));
        Node::apply(&table::wrapping_add, [&own, &within]).cast(DType::U64)
    };
    let (picks, positions): (Vec<_>, Vec<_>) =
        (0..axes).map(|nth| (Pick::Computed { nth }, position(nth))).unzip();
    let views = Shaped { term: x.stored().term.remapped(&picks.into(), &positions), shape };
    let is_reduced = (0..2 * axes).map(|axis| axis >= axes).collect();
    let kept = inside.iter().copied().chain(vec![1; axes]).collect();
    let found = Tables::along(&views, is_reduced, kept).reduce(&views.term, merger)?;
    Ok(found.remapped(Remap::new(2 * axes, inside, |own, axis| match own < axes {
        true => Pick::Same { axis: axis(own) },
        false => Pick::Fixed(0),
    })))
}

impl Merger {
    /// The term that a window's stage has as its first two operands.
    pub fn operand(operands: &[Node]) -> Term {
        Term { value: operands[0].clone(), valid: unless_certain(operands[1].clone()) }
    }
}
