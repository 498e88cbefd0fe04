//! The sign that all of a real node's values have, as a sum of squares does.

use super::{Node, Source};
use crate::Value;
use crate::graph::operations::Op;

/// So many operations deep. The signs that matter are near, and a node keeps none.
const DEPTH: u32 = 6;

/// Whether no value is above zero.
pub(super) fn is_never_positive(node: &Node) -> bool {
    is_negative(node, DEPTH) == Some(true)
}

/// Whether each value is negative, or else each is positive, zeros and NaN aside.
fn is_negative(node: &Node, depth: u32) -> Option<bool> {
    let deeper = depth.checked_sub(1)?;
    let of = |node| is_negative(node, deeper);
    let product = |a: &Node, b: &Node| match a.id() == b.id() {
        true => Some(false),
        false => Some(is_negative(a, deeper)? != is_negative(b, deeper)?),
    };
    let sum = |a: Option<bool>, b: Option<bool>| a.filter(|_| a == b);
    match node.source() {
        _ if !node.dtype().is_real() => None,
        // A scalar is left out, so that changing its sign assembles nothing.
        Source::Constant(raw) => match raw.value() {
            Value::Real(real) => Some(real < 0.0),
            _ => None,
        },
        Source::Apply(operation, operands) => match (operation.op, &operands[..]) {
            (Op::abs | Op::sqrt | Op::sqrt_short | Op::hypot, _) => Some(false),
            (Op::neg, [x]) => of(x).map(|is_negative| !is_negative),
            (Op::mul, [a, b]) => product(a, b),
            (Op::add, [a, b]) => sum(of(a), of(b)),
            (Op::fma, [a, b, c]) => sum(product(a, b), of(c)),
            _ => None,
        },
        _ => None,
    }
}

#[test]
fn only_squares_and_constants_give_a_sign() {
    use crate::graph::operations::table::{add, mul, neg};
    let [x, y] = [0, 1].map(|input| Node::streamed(input, crate::DType::F32, [9].into()));
    let [square, product] = [&x, &y].map(|other| Node::apply(&mul, [&x, other]));
    let scaled = |by: Node, sum: [&Node; 2]| Node::apply(&mul, [&by, &Node::apply(&add, sum)]);
    assert!(is_never_positive(&Node::apply(&neg, [&square])));
    assert!(is_never_positive(&scaled(Node::constant(-2f32), [&square, &square])));
    assert!(!is_never_positive(&scaled(Node::constant(2f32), [&square, &square])));
    assert!(!is_never_positive(&scaled(Node::constant(-2f32), [&square, &product])));
    assert!(!is_never_positive(&scaled(Node::number(-2f32), [&square, &square])));
}
