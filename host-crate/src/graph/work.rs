//! What a stage is to do, apart from its operands.

use std::sync::{Arc, OnceLock};

use selp_kernels::scalar::sums::{Merge, Statistic};

use super::reducer::Merger;
use super::shape::Shape;
use crate::DType;

pub(crate) struct Stage {
    pub work: Work,
    pub shape: Shape,
    /// What a program calls it.
    pub label: OnceLock<String>,
}

#[derive(Clone)]
pub(crate) enum Work {
    /// Reduces a value, where a condition holds, into slots. Any further operands are those of the
    /// [`Over`], and then where the value is not nodata. The outputs of [`Over::Axes`] keep those axes, and the others' are the addresses
    /// of tables.
    Reduce(Measure, Over),
    /// Numbers the distinct values of a key, where a condition holds. Its output is each element's
    /// number, a `u32`. The rising keys may be known already.
    Keys(Option<Arc<[u64]>>),
    /// Reduces each window of a padded term: a value, a condition and an index. The outputs are a
    /// value and a condition.
    Window(Merger, Vec<usize>),
    /// Running sums of a value, along an axis or in row-major order.
    Running { axis: Option<usize>, may_overflow: bool },
    /// Gives its operands, so that they are computed once. If it `checks` them, the last is no
    /// output, but holds where an integer sum has overflowed.
    Store { checks: bool },
    /// Gives the elements of its other operands at one row-major index, which is the last.
    Pick,
    /// A loop. Its operands are the carried values' stand-ins, their first values, their next
    /// values, and the condition that ends it.
    Repeat(Loop),
}

/// What is kept of each slot.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Measure {
    /// Of `u64`s.
    Words(Merge),
    /// From exact sums, rounded to this type. The head is the count.
    Sums(Statistic, DType),
    /// Of keys with so many bits: the key below a quantile, that above it, and the count.
    Ranks { probability: f64, key_bits: u32 },
}

/// Which elements share a slot.
#[derive(Clone, PartialEq)]
pub(crate) enum Over {
    /// Those that differ only on the axes that are marked.
    Axes(Vec<bool>),
    /// Those with the same third operand, a `u32` below this count.
    Labels(usize),
    /// Likewise, with the count that the fourth operand finds, a [`Work::Keys`] stage.
    Keys,
}

#[derive(Clone)]
pub(crate) struct Loop {
    /// That of its stand-ins. A loop inside it has a greater one.
    pub id: u64,
    pub count: u32,
    /// Those of the carried values, and then that of the condition.
    pub shapes: Vec<Shape>,
    /// Whether each element needs only its own carried values. The outputs then have the stage's
    /// shape, and else their own.
    pub is_elementwise: bool,
}

impl Loop {
    /// The stand-ins, the first values and the next values among `operands`, and the condition.
    pub fn parts<'a, T>(&self, operands: &'a [T]) -> ([&'a [T]; 3], &'a T) {
        let len = self.shapes.len() - 1;
        ([0, 1, 2].map(|nth| &operands[nth * len..][..len]), &operands[3 * len])
    }
}

/// The shape with 1 for each axis that is reduced.
pub(crate) fn kept_shape(shape: &[usize], is_reduced: &[bool]) -> Shape {
    shape
        .iter()
        .zip(is_reduced)
        .map(|(&len, &is_reduced)| if is_reduced { 1 } else { len })
        .collect()
}

/// The results of an axis's reduction that a stream may hold all of.
const MOST_HELD: usize = 1 << 24;

impl Stage {
    /// Whether a stream must finish it in passes of its own. Any other runs within each piece.
    pub fn is_global(&self) -> bool {
        match &self.work {
            Work::Reduce(_, Over::Axes(is_reduced)) => {
                let kept: usize = kept_shape(&self.shape, is_reduced).iter().product();
                // A piece has some rows of all planes, such as dates.
                let is_local = match (&is_reduced[..], &self.shape[..]) {
                    ([.., false, false], _) => true,
                    ([.., false, true], &[.., columns]) => columns <= MOST_HELD,
                    _ => false,
                };
                !is_local && kept <= MOST_HELD
            }
            Work::Reduce(..) | Work::Keys(_) | Work::Pick => true,
            Work::Repeat(own) => !own.is_elementwise,
            Work::Window(..) | Work::Running { .. } | Work::Store { .. } => false,
        }
    }
}
