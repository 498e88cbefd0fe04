//! Fusing a product into the sum that takes it.

use super::operations::{Op, table};
use super::{Node, Source};

/// `sum` as an `fma`, if it adds or subtracts a real product. It looks at nothing but the sum and
/// its two terms, so a value has the same bits whatever else uses it.
pub(crate) fn contracted(sum: Node) -> Node {
    fused(&sum).unwrap_or(sum)
}

fn fused(sum: &Node) -> Option<Node> {
    let (first, second, is_difference) = match (applied(sum, Op::add), applied(sum, Op::sub)) {
        (Some([first, second]), _) => (first, second, false),
        (_, Some([first, second])) => (first, second, true),
        _ => return None,
    };
    let (row, [a, b], c) = match (applied(first, Op::mul), is_difference) {
        (Some(factors), false) => (&table::fma, factors, second),
        (Some(factors), true) => (&table::product_minus, factors, second),
        (None, false) => (&table::fma, applied(second, Op::mul)?, first),
        (None, true) => (&table::minus_product, applied(second, Op::mul)?, first),
    };
    Some(Node::apply(row, [a, b, c]))
}

/// The operands of a node that is this operation on two reals.
fn applied(node: &Node, op: Op) -> Option<&[Node; 2]> {
    let Source::Apply(operation, operands) = node.source() else { return None };
    operands.first_chunk().filter(|_| operation.op == op && operation.key.is_real())
}
