//! Formulas as trees, and the plainest way to evaluate one: an element at a time.

use selp::Edge;
use selp::scalar::Ordered;
use selp_tests::{Sample, across_edge};

/// A type that trees compute in.
pub trait Plain: Sample + Ordered {
    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    fn of(position: usize) -> Self;
}

macro_rules! plain {
    ($($type:ty: $plus:path, $times:path;)*) => {$(
        impl Plain for $type {
            fn plus(self, other: Self) -> Self {
                $plus(self, other)
            }
            fn times(self, other: Self) -> Self {
                $times(self, other)
            }
            fn of(position: usize) -> Self {
                position as Self
            }
        }
    )*};
}
plain! {
    u8: u8::wrapping_add, u8::wrapping_mul;
    i16: i16::wrapping_add, i16::wrapping_mul;
    i64: i64::wrapping_add, i64::wrapping_mul;
    f32: std::ops::Add::add, std::ops::Mul::mul;
}

#[derive(Debug)]
pub struct Tree {
    pub shape: Vec<usize>,
    pub kind: Box<Kind>,
}

#[derive(Debug)]
pub enum Kind {
    Input(usize),
    Coordinate(usize),
    Add(Tree, Tree),
    Multiply(Tree, Tree),
    Fill(Tree, Tree),
    Broadcast(Tree),
    Permute(Tree, Vec<usize>),
    Slice {
        of: Tree,
        axis: usize,
        start: usize,
        end: usize,
        step: isize,
    },
    IndexAxis {
        of: Tree,
        axis: usize,
        index: usize,
    },
    InsertAxis(Tree, usize),
    Neighbor(Tree, Vec<isize>, Edge),
    /// The index is the row-major index of the result, times the first number, less the second.
    At(Tree, [i64; 2]),
    /// Likewise, modulo two more than the axis's length.
    AtAxis(Tree, usize, [i64; 2]),
    Stack(Vec<Tree>),
}

pub fn coordinates(mut index: usize, shape: &[usize]) -> Vec<usize> {
    let mut at = vec![0; shape.len()];
    for axis in (0..shape.len()).rev() {
        (at[axis], index) = (index % shape[axis], index / shape[axis]);
    }
    at
}

fn flat(at: &[usize], shape: &[usize]) -> usize {
    at.iter().zip(shape).fold(0, |index, (at, len)| index * len + at)
}

impl Tree {
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    fn index(&self, nth: usize) -> i64 {
        match &*self.kind {
            Kind::At(_, [times, less]) => nth as i64 * times - less,
            Kind::AtAxis(of, axis, [times, less]) => {
                nth as i64 * times % (of.shape[*axis] as i64 + 2) - less
            }
            _ => unreachable!(),
        }
    }

    /// Each element, or `None` for nodata.
    pub fn values<T: Plain>(&self, inputs: &[Vec<T>]) -> Vec<Option<T>> {
        (0..self.len()).map(|nth| self.value(inputs, &coordinates(nth, &self.shape))).collect()
    }

    /// The element of an operand that is stretched to hold `at`.
    fn stretched<T: Plain>(&self, inputs: &[Vec<T>], at: &[usize]) -> Option<T> {
        let own = at[at.len() - self.shape.len()..].iter().zip(&self.shape);
        self.value(inputs, &Vec::from_iter(own.map(|(&at, &len)| if len == 1 { 0 } else { at })))
    }

    fn value<T: Plain>(&self, inputs: &[Vec<T>], at: &[usize]) -> Option<T> {
        let (mut inner, nth) = (at.to_vec(), flat(at, &self.shape));
        let operand = match &*self.kind {
            Kind::Input(input) => return Some(inputs[*input][nth]),
            Kind::Coordinate(axis) => return Some(T::of(at[*axis])),
            Kind::Add(a, b) => {
                return Some(a.stretched(inputs, at)?.plus(b.stretched(inputs, at)?));
            }
            Kind::Multiply(a, b) => {
                return Some(a.stretched(inputs, at)?.times(b.stretched(inputs, at)?));
            }
            Kind::Fill(a, b) => return a.stretched(inputs, at).or_else(|| b.stretched(inputs, at)),
            Kind::Broadcast(of) => return of.stretched(inputs, at),
            Kind::Stack(parts) => return parts[at[0]].stretched(inputs, &at[1..]),
            Kind::Permute(of, axes) => {
                axes.iter().zip(at).for_each(|(&axis, &at)| inner[axis] = at);
                of
            }
            Kind::Slice { of, axis, start, end, step } => {
                let distance = at[*axis] * step.unsigned_abs();
                inner[*axis] = if *step < 0 { end - 1 - distance } else { start + distance };
                of
            }
            Kind::IndexAxis { of, axis, index } => {
                inner.insert(*axis, *index);
                of
            }
            Kind::InsertAxis(of, axis) => {
                inner.remove(*axis);
                of
            }
            Kind::Neighbor(of, offsets, edge) => {
                for (axis, offset) in (0..at.len()).rev().zip(offsets.iter().rev()) {
                    inner[axis] =
                        across_edge(at[axis] as isize + offset, of.shape[axis] as isize, *edge)?;
                }
                of
            }
            Kind::At(of, _) => {
                let index =
                    usize::try_from(self.index(nth)).ok().filter(|&index| index < of.len())?;
                inner = coordinates(index, &of.shape);
                of
            }
            Kind::AtAxis(of, axis, _) => {
                let index = usize::try_from(self.index(nth))
                    .ok()
                    .filter(|&index| index < of.shape[*axis])?;
                inner.insert(*axis, index);
                of
            }
        };
        operand.value(inputs, &inner)
    }
}
