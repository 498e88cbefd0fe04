//! The elements of a reduction, and the slot that each belongs to.

use std::sync::Arc;

use selp_kernels::scalar::bins::NO_SLOT;

use super::{Feed, Part};
use crate::graph::reduce::flat_index;
use crate::graph::{Domain, Finished, Node, Over, Remap, Shape, kept_shape};
use crate::plan::Job;
use crate::sink::tables::Lines;
use crate::{Array, DType, Device, Result};

pub(super) struct Slots {
    pub device: Device,
    pub feed: Feed,
    pub value: Node,
    pub present: Node,
    /// That, or a wider condition that reads no key.
    pub valid: Node,
    pub count: usize,
    /// That of the elements.
    pub shape: Shape,
    /// For a reduction along axes: which those are.
    is_reduced: Option<Vec<bool>>,
    /// Each element's slot, a `u32` that is below the count wherever it is present.
    pub slot: Node,
}

impl Slots {
    pub fn new(domain: &Domain, over: &Over, operands: &[Node], shape: &Shape, feed: Feed) -> Self {
        let (count, slot, is_reduced) = match over {
            Over::Axes(is_reduced) => {
                let count = kept_shape(shape, is_reduced).iter().product();
                (
                    count,
                    flat_index(shape, |axis| !is_reduced[axis]).cast(DType::U32),
                    Some(is_reduced.clone()),
                )
            }
            Over::Labels(count) => (*count, operands[2].clone(), None),
            Over::Keys => {
                let keys = domain.results.as_ref().and_then(|results| results.get(&operands[3]));
                (keys.expect("an operand has finished").slots, operands[2].clone(), None)
            }
        };
        let (device, value, present) = (domain.device(), operands[0].clone(), operands[1].clone());
        Self {
            device,
            feed,
            value,
            present,
            valid: operands[operands.len() - 1].clone(),
            count,
            shape: shape.clone(),
            is_reduced,
            slot,
        }
    }

    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// The elements of each slot, if slots are lines along axes.
    pub fn line_len(&self) -> Option<usize> {
        self.is_reduced.as_ref().map(|_| self.len() / self.count.max(1))
    }

    pub fn is_all(&self, part: &Part) -> bool {
        self.feed != Feed::Chunks && *part.domain.shape() == *self.shape
    }

    /// `slot`, but none for an element that is not present.
    pub fn if_present(&self, slot: &Node) -> Node {
        self.present.select(slot, &Node::constant(NO_SLOT))
    }

    /// The job that gives `value` and its presence, with the reduced axes side by side. Also its
    /// lines, and the slot of the first. The part's slots are consecutive.
    pub fn lines(&self, part: &Part, value: &Node) -> Result<(Job, Lines, u32)> {
        let (is_reduced, shape) =
            (self.is_reduced.as_ref().expect("slots are lines"), part.domain.shape());
        let inner =
            is_reduced.iter().rposition(|&is_reduced| is_reduced).map_or(0, |axis| axis + 1);
        let side = |axis: usize| {
            if is_reduced[axis] {
                1
            } else if axis < inner {
                0
            } else {
                2
            }
        };
        let mut order = Vec::from_iter(0..shape.len() as isize);
        order.sort_by_key(|&axis| side(axis as usize));
        let Remap { shape: ordered, picks } = Remap::permute(shape, &order)?;
        let arranged = |node: &Node| {
            if order.is_sorted() { part.cut(node) } else { part.cut(node).remapped(&picks, &[]) }
        };
        let job = Job::masked(
            &part.domain.with_shape(Some(ordered)),
            &arranged(value),
            &arranged(&self.present),
        )?;

        let [outer, len, inner] = [0, 1, 2].map(|own| {
            (0..shape.len())
                .filter(|&axis| side(axis) == own)
                .map(|axis| shape[axis] as u64)
                .product()
        });
        let kept = (0..shape.len()).filter(|&axis| !is_reduced[axis]);
        let first = kept.fold(0, |slot, axis| slot * self.shape[axis] + part.first[axis]);
        Ok((job, Lines { outer, len, inner }, first as u32))
    }

    /// An array for so many rows of an element for each slot. Even where there is no slot, one is read.
    pub fn allocate(&self, dtype: DType, rows: usize) -> Result<Arc<Array>> {
        match self.count {
            0 => self.device.zeros_of(dtype, &[1]),
            count => Array::allocate(&self.device, dtype, &[rows * count]),
        }
        .map(Arc::new)
    }

    /// The result whose outputs are these rows of arrays.
    pub fn finished(&self, rows: &[(&Arc<Array>, usize)]) -> Result<Finished> {
        let output = |&(array, row): &(&Arc<Array>, usize)| {
            let own = array.raw.slice(row * self.count..(row + 1) * self.count)?;
            let Some(is_reduced) = &self.is_reduced else { return Ok(Node::table(own.bytes())) };
            Ok(Node::array(own.reshape(&kept_shape(&self.shape, is_reduced))?.strided()))
        };
        let (outputs, arrays) = (
            rows.iter().map(output).collect::<Result<_>>()?,
            rows.iter().map(|row| row.0.clone()).collect(),
        );
        Ok(Finished { outputs, arrays, ..Finished::default() })
    }
}
