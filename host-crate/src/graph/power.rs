//! Powers with a whole exponent that is known when the graph is built.

use super::Node;
use crate::graph::operations::table;

/// The exponents for which products stay within 2 ulp and overflow only where the power does.
const BY_PRODUCTS: std::ops::RangeInclusive<i32> = -1..=4;

/// `base`, which is real or complex, to the power `exponent`.
pub(crate) fn whole_power(base: &Node, exponent: i32) -> Node {
    let dtype = base.dtype();
    if dtype.is_real() && !BY_PRODUCTS.contains(&exponent) {
        return real_power(base, exponent);
    }
    let one = Node::whole(1, dtype);
    // The reciprocal comes first, so that a small result is not the reciprocal of an overflow.
    let base = if exponent < 0 { Node::apply(&table::div, [&one, base]) } else { base.clone() };
    let count = exponent.unsigned_abs();
    let Some(highest_bit) = count.checked_ilog2() else { return one };
    (0..highest_bit).rev().fold(base.clone(), |power, bit| {
        let square = Node::apply(&table::mul, [&power, &power]);
        if count >> bit & 1 == 1 { Node::apply(&table::mul, [&square, &base]) } else { square }
    })
}

fn real_power(base: &Node, exponent: i32) -> Node {
    let rounded = Node::whole(exponent.into(), base.dtype());
    if rounded.known().and_then(|raw| raw.value().whole()) == Some(exponent.into()) {
        return Node::apply(&table::pow, [base, &rounded]);
    }
    // An f32 would lose the exponent's last bit, and with it the result's sign.
    real_power(&base.cast(crate::DType::F64), exponent).cast(base.dtype())
}
