//! The operations that read an expression at other elements than their own.

use selp_kernels::kernels::position::Divisor;

use super::node::Node;
use super::operations::table;
use super::pick::{Edge, Pick};
use super::remap::{Remap, axis_of};
use super::shape::{Shape, broadcast, checked_shape};
use super::term::{Term, all};
use super::work::Work;
use crate::error::fail;
use crate::value::Raw;
use crate::{DType, Result};

/// A term and its shape.
#[derive(Clone)]
pub(crate) struct Shaped {
    pub term: Term,
    pub shape: Shape,
}

/// Each element's position on an axis of `shape`.
pub(crate) fn coordinate(shape: &[usize], axis: isize) -> Result<Shaped> {
    let axis = axis_of(shape, axis)?;
    let term = Node::coordinate(shape.len() - 1 - axis, shape[axis]).into();
    Ok(Shaped { term, shape: checked_shape(shape)? })
}

impl Shaped {
    pub fn remapped(&self, remap: Remap) -> Self {
        Self { term: self.term.remapped(&remap.picks, &[]), shape: remap.shape }
    }

    /// The value that is `offsets` further along the last axes.
    pub fn neighbor(&self, offsets: &[isize], edge: Edge) -> Result<Self> {
        let Self { mut term, shape } = self.clone();
        let Some(first) = shape.len().checked_sub(offsets.len()) else {
            fail!(Shape, "the offsets {offsets:?} need more axes than the shape {shape:?} has");
        };
        let offset = |axis: usize| match axis.checked_sub(first) {
            Some(nth) if !shape.contains(&0) => shortest(offsets[nth], shape[axis], edge),
            _ => 0,
        };
        for own in (0..shape.len()).filter(|&axis| edge == Edge::Nodata && offset(axis) != 0) {
            let inside = match shape[own] {
                1 => Node::constant(false),
                len => Node::inside(shape.len() - 1 - own, len),
            };
            term.valid = all([&term.valid, &Some(inside)]);
        }
        let remap = Remap::new(shape.len(), shape.clone(), |own, axis| match offset(own) {
            0 => Pick::Same { axis: axis(own) },
            offset => Pick::Shifted { axis: axis(own), offset, len: shape[own], edge },
        });
        Ok(Self { term, shape }.remapped(remap))
    }

    /// The element at each row-major `index`, which is an integer, or nodata outside.
    pub fn at(&self, index: &Self) -> Self {
        let len = self.shape.iter().product();
        let Some((rest, valid)) = held_inside(&index.term, len) else {
            return Self { term: Term::nodata(self.term.dtype()), shape: index.shape.clone() };
        };
        if index.shape.is_empty() && rest.known().is_none() {
            // All elements that use it would each compute it, and a stream could not know where it is.
            let stage =
                Node::stage(Work::Pick, &self.shape, self.term.nodes().cloned().chain([rest]));
            let term = self.term.of_stage(&stage);
            return Self {
                term: Term { valid: all([&valid, &term.valid]), ..term },
                shape: Shape::default(),
            };
        }
        self.at_inside(rest, valid, &index.shape)
    }

    /// The element at each row-major index, a `u64` that is inside. The result has this `shape`.
    pub fn at_inside(&self, mut rest: Node, valid: Option<Node>, shape: &Shape) -> Self {
        let mut positions = Vec::new();
        for &len in self.shape.iter().skip(1).rev() {
            let Divisor { multiplier, shift, .. } = Divisor::new(len as u64);
            let [multiplier, back] = [multiplier, (len as u64).wrapping_neg()].map(Node::number);
            let quotient =
                Node::apply(&table::quotient, [&rest, &multiplier, &Node::number(shift)]);
            positions.push(Node::apply(&table::advance, [&rest, &quotient, &back]));
            rest = quotient;
        }
        positions.push(rest);
        let axes = self.shape.len();
        let remap = Remap::new(axes, shape.clone(), |own, _| pick_of(&positions, axes - 1 - own));
        self.gathered(remap, &positions, valid)
    }

    /// NumPy's `take_along_axis` with that axis dropped, or nodata outside it. The other axes
    /// broadcast with those of `index`.
    pub fn at_axis(&self, index: &Self, axis: isize) -> Result<Self> {
        let taken = axis_of(&self.shape, axis)?;
        let rest = [&self.shape[..taken], &self.shape[taken + 1..]].concat();
        let shape = broadcast(&rest, &index.shape)?;
        let Some((position, valid)) = held_inside(&index.term, self.shape[taken]) else {
            return Ok(Self { term: Term::nodata(self.term.dtype()), shape });
        };
        let (positions, added) = ([position], shape.len() - rest.len());
        let remap = Remap::new(self.shape.len(), shape, |own, axis| match own {
            _ if own == taken => pick_of(&positions, 0),
            _ if self.shape[own] == 1 => Pick::Fixed(0),
            _ => Pick::Same { axis: axis(added + own - usize::from(own > taken)) },
        });
        Ok(self.gathered(remap, &positions, valid))
    }

    fn gathered(&self, remap: Remap, positions: &[Node], valid: Option<Node>) -> Self {
        let term = self.term.remapped(&remap.picks, positions);
        Self { term: Term { valid: all([&valid, &term.valid]), ..term }, shape: remap.shape }
    }

    /// `parts`, which have one type and broadcast together, along a new first axis.
    pub fn stack(parts: &[Self]) -> Result<Self> {
        let Some((first, others)) = parts.split_first() else {
            fail!(Shape, "a stack needs at least one part");
        };
        let each = others
            .iter()
            .try_fold(first.shape.clone(), |all, part| broadcast(&all, &part.shape))?;
        let stacked = |node: fn(&Term) -> Node| {
            Node::stack(each.len(), parts.iter().map(|part| node(&part.term)))
        };
        let may_be_nodata = parts.iter().any(|part| part.term.valid.is_some());
        let valid = may_be_nodata.then(|| stacked(Term::validity));
        let term = Term { value: stacked(|term| term.value.clone()), valid };
        Ok(Self { term, shape: checked_shape([&[parts.len()], &each[..]].concat())? })
    }
}

/// The offset nearest to 0 that gives the same neighbours on an axis of `len`.
fn shortest(offset: isize, len: usize, edge: Edge) -> isize {
    let (offset, len) = (offset as i128, len as i128);
    let in_period = |period: i128| (offset + period / 2).rem_euclid(period) - period / 2;
    (match edge {
        Edge::Nodata | Edge::Nearest => offset.clamp(-len, len),
        Edge::Reflect => in_period(2 * len),
        Edge::Wrap => in_period(len),
    }) as isize
}

/// An integer as a position that is inside `len`, and where it was so already. None if none can be.
fn held_inside(index: &Term, len: usize) -> Option<(Node, Option<Node>)> {
    // A negative index wraps to one past any axis.
    let (position, last) = (index.value.cast(DType::U64), Node::number(len.checked_sub(1)? as u64));
    let inside = Node::apply(&table::le, [&position, &last]);
    let is_always = inside.known().is_some_and(Raw::get);
    let valid = all([&index.valid, &(!is_always).then_some(inside)]);
    Some((Node::apply(&table::min, [&position, &last]), valid))
}

fn pick_of(positions: &[Node], nth: usize) -> Pick {
    positions[nth]
        .known()
        .map_or(Pick::Computed { nth }, |raw| Pick::Fixed(raw.get::<u64>() as usize))
}
