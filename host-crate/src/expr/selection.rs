//! Keeping the elements where a condition holds.

use super::pass::storable;
use super::{Expr, Operand};
use crate::graph::reduce::flat_index;
use crate::sink::compress::compress;
use crate::stage::resolve;
use crate::{Array, Kind, Result};

/// Several arrays under one condition: the elements of each where it holds, in row-major order.
///
/// They and the condition broadcast together. One kernel keeps up to 32 bytes of each element, in
/// one pass. [`Formula::compress`](crate::Formula::compress) is the short form for one array.
///
/// ```
/// use selp::{Selection, prelude::*};
///
/// let x = Device::auto()?.upload(&[0.5f32, -1.0, 2.0])?;
/// let [values, places] = &Selection::new(x.gt(0.0)).keep(&x * 2.0).keep_indices().run()?[..] else { unreachable!() };
/// assert_eq!(values.view().into_typed::<f32>()?.download()?, [1.0, 4.0]);
/// assert_eq!(places.view().into_typed::<i64>()?.download()?, [0, 2]);
/// # Ok::<(), selp::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "a selection does nothing until it is run"]
pub struct Selection<'a> {
    condition: Expr<'a, bool>,
    /// None stands for the indices.
    kept: Vec<Option<Expr<'a>>>,
}

impl<'a> Selection<'a> {
    /// The elements where `condition` holds, and is not nodata.
    pub fn new(condition: impl Operand<'a, bool>) -> Self {
        Self { condition: condition.expr(), kept: Vec::new() }
    }

    /// Adds an array of these values. Nodata is written as [`eval`](crate::Formula::eval) writes it.
    pub fn keep<T: Kind>(mut self, values: impl Operand<'a, T>) -> Self {
        self.kept.push(Some(values.expr().into_any()));
        self
    }

    /// Adds an array of the elements' row-major indices, as `i64`s.
    pub fn keep_indices(mut self) -> Self {
        self.kept.push(None);
        self
    }

    /// The arrays, each of one axis, in the order in which they were added. It waits for the GPU.
    pub fn run(self) -> Result<Vec<Array>> {
        let mut domain = self.condition.domain()?.clone();
        self.kept.iter().flatten().try_for_each(|values| domain.include(values.domain()?))?;
        let node = |values: &Option<Expr<'_>>| match values {
            Some(values) => storable(values.term.clone(), values.dtype()),
            None => Ok(flat_index(domain.shape(), |_| true)),
        };
        let (nodes, condition) =
            (self.kept.iter().map(node).collect::<Result<Vec<_>>>()?, self.condition.term.holds());
        compress(&*resolve(&domain, nodes.iter().chain([&condition]))?, &condition, &nodes)
    }
}
