//! Running sums.

use super::exact::Parts;
use super::merger::or_zero;
use super::{Reducer, by_parts};
use crate::graph::{Node, Shaped, Work, axis_of};
use crate::{DType, Result};

/// The running sums along an axis, or else in row-major order. Nodata stays nodata.
pub(crate) fn cumsum(x: &Shaped, axis: Option<isize>) -> Result<Shaped> {
    let (own, dtype) = (x.term.dtype(), Reducer::Sum.dtype(x.term.dtype(), DType::F64));
    if own.is_complex() {
        return by_parts(x, |term| cumsum(&Shaped { term, ..x.clone() }, axis));
    }
    let axis = axis.map(|axis| axis_of(&x.shape, axis)).transpose()?;
    let len = axis.map_or(x.shape.iter().product(), |axis| x.shape[axis]);
    let may_overflow = dtype.is_integer() && Parts::new(own, len).may_overflow();
    let stage =
        Node::stage(Work::Running { axis, may_overflow }, &x.shape, [or_zero(&x.term.cast(dtype))]);
    Ok(Shaped { term: x.term.with_value(stage.output(0, dtype)), ..x.clone() })
}
