//! The range of exponents that exact sums of some reals need digits for.

use std::ops::Range;

use selp_kernels::scalar::sums::Extremes;

use crate::graph::operations::table;
use crate::graph::{Domain, Node};
use crate::sink::reduce::reduce;
use crate::{DType, Result};

/// The exponent field of an `f32` or an `f64`.
pub(crate) struct ExponentField {
    pub node: Node,
    /// That of NaN and the infinities, which is the greatest.
    pub not_finite: u32,
    /// The bits of the type's significand.
    pub digits: u32,
}

impl ExponentField {
    pub fn of(value: &Node) -> Self {
        let (digits, not_finite) = if value.dtype() == DType::F32 { (24, 255) } else { (53, 2047) };
        let [shift, mask] = [digits - 1, not_finite].map(Node::constant);
        let bits = Node::apply(&table::to_bits, [value]);
        Self { node: Node::apply(&table::digit, [&bits, &shift, &mask]), not_finite, digits }
    }

    /// The exponents of all bits of values that have so many `digits`, and fields between these.
    pub fn span(&self, [least, greatest]: [u32; 2], digits: u32) -> Range<i32> {
        let top = |field: u32| field.max(1) as i32 - self.not_finite as i32 / 2 + 1;
        top(least) - digits as i32..top(greatest)
    }
}

/// The exponents of all bits of the finite reals that are `present`, unless there are none but zeros.
pub(crate) fn exponents_of(
    domain: &Domain,
    value: &Node,
    present: &Node,
) -> Result<Option<Range<i32>>> {
    let field = ExponentField::of(value);
    let is_finite = Node::apply(&table::ne, [&field.node, &Node::constant(field.not_finite)]);
    let counts = present.and(&is_finite.and(&value.cast(DType::Bool)));
    let found = reduce::<Extremes<u32>>(domain, &field.node, &counts)?.state;
    Ok((found.count > 0).then(|| field.span([found.least, found.greatest], field.digits)))
}
