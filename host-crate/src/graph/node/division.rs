//! Cheaper forms of a division, one of whose operands is the same for every element.

use std::slice;

use selp_kernels::scalar::{abs, cast};

use super::magnitude::Magnitude;
use super::reciprocal::Reciprocal;
use super::{Node, Source};
use crate::graph::operations::{Op, Operation, table};
use crate::value::{Raw, Value};
use crate::{DType, Real};

/// The operation as a reciprocal or as products, if it is a real division that equals those.
pub(super) fn without_dividing(operation: &Operation, operands: &[Node]) -> Option<Node> {
    let (Op::div | Op::div_or_zero, [dividend, divisor]) = (operation.op, operands) else {
        return None;
    };
    let is_one = dividend.is_constant() && dividend.known()?.value() == Value::Real(1.0);
    match operation.key {
        _ if is_one && operation.op == Op::div => Some(Node::apply(&table::recip, [divisor])),
        _ if is_one => Some(Node::apply(&table::recip_or_zero, [divisor])),
        DType::F32 => by_products::<f32>(dividend, divisor),
        DType::F64 => by_products::<f64>(dividend, divisor),
        _ => None,
    }
}

fn by_products<T: Real>(dividend: &Node, divisor: &Node) -> Option<Node> {
    let value: T = divisor.known()?.get();
    let division = table::div.of(T::DTYPE);
    let factor = |part: T| Node::derived(Raw::of(part), division, slice::from_ref(divisor));
    // A scalar does not go this way, so that passing through a power of two assembles nothing.
    if divisor.is_constant() && is_power_of_two(value) {
        return Some(Node::apply(&table::mul, [dividend, &factor(T::ONE / value)]));
    }

    let Reciprocal { high, low } = Reciprocal::prove(value, dividend.0.magnitude.least)?;
    let correction = Node::apply(&table::mul, [dividend, &factor(low)]);
    let operands = [dividend.clone(), factor(high), correction].into();
    // The bound on a quotient is far tighter than one on an FMA could be.
    let bound = Magnitude::of_operation(division, &[dividend.clone(), divisor.clone()]);
    Some(Node::bounded(T::DTYPE, Source::Apply(table::fma.of(T::DTYPE), operands), bound))
}

/// Whether `x` is a normal power of two, of either sign, so that `1 / x` is exact.
fn is_power_of_two<T: Real>(x: T) -> bool {
    let fraction_bits = cast::<T, f64>(x).to_bits() << 12;
    fraction_bits == 0 && (T::MIN_POSITIVE..=T::MAX).contains(&abs(x))
}

#[cfg(test)]
mod tests {
    use super::Op;
    use crate::plan::{Action, Job};
    use crate::{Bindings, Device, Program};

    #[test]
    fn only_divisions_that_are_proved_are_replaced() {
        let (n, x) =
            (Device::cpu().zeros::<u16>(&[1]).unwrap(), Device::cpu().zeros::<f32>(&[1]).unwrap());
        let bindings = Bindings::new().input("n", &n).input("x", &x).scalar("sun", 0.7955021);
        for (text, expected) in [
            ("(2e-5 * n - 0.1) / sun", 0),
            ("n / 3 / sun ** 2 / 7", 0),
            ("-ln((0.69 - x) / 0.59) / 0.91", 0),
            ("div_or_zero(n, sun)", 0),
            ("x / -0.25", 0),
            ("x / sun", 1),
            ("n * 1e-35 / sun", 1),
            ("n / 0", 1),
            ("n / 3e38", 1),
            ("sun / n", 1),
        ] {
            let expr = Program::parse(text).unwrap().bind(&bindings).unwrap().last().expr();
            let job = Job::new(expr.domain().unwrap(), &[&expr.term.value]).unwrap();
            let divisions = job.plan.general.steps.iter().filter(|step| {
                matches!(step.action, Action::Apply { operation, .. } if matches!(operation.op, Op::div | Op::div_short | Op::div_or_zero | Op::div_or_zero_short))
            });
            assert_eq!(divisions.count(), expected, "{text}");
        }
    }
}
