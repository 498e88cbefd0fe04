//! How near to zero a real node's values can come, zero itself aside.
//!
//! A prepared division is exact only for dividends that are not tiny, and most formulas show that
//! theirs are not: a scaled integer cannot be, nor can a sum with a constant. A logarithm
//! of such a value need not look for subnormals either.

use super::{Node, Source};
use crate::graph::operations::{Op, Operation, table};
use crate::value::Value;
use crate::{DType, half};

/// A bound that no magnitude is below, but zero's. A factor of ½ allows for a rounding.
pub(super) fn of(dtype: DType, source: &Source) -> f64 {
    let (epsilon, subnormal) = match dtype {
        DType::F32 => (f32::EPSILON.into(), f32::from_bits(1).into()),
        DType::F64 => (f64::EPSILON, f64::from_bits(1)),
        DType::F16 => return half::f16::from_bits(1).into(),
        DType::BF16 => return half::bf16::from_bits(1).into(),
        _ if dtype == DType::Bool || dtype.is_integer() => return 1.0,
        _ => return 0.0,
    };
    let bound = match source {
        Source::Constant(raw) | Source::Scalar { raw, .. } => {
            ordinary_size(raw.value()).unwrap_or(f64::INFINITY)
        }
        Source::Apply(operation, operands) => of_result(operation.op, operands, epsilon),
        Source::Remapped(_, operands) => operands[0].0.min_magnitude,
        _ => 0.0,
    };
    bound.max(subnormal)
}

/// A faster operation that gives the same bits for these operands, or else the same one.
pub(super) fn specialised(operation: &'static Operation, operands: &[Node]) -> &'static Operation {
    let least_normal = match (operation.op, operation.key) {
        (Op::ln, DType::F32) => f32::MIN_POSITIVE.into(),
        (Op::ln, DType::F64) => f64::MIN_POSITIVE,
        _ => return operation,
    };
    if operands[0].0.min_magnitude >= least_normal {
        table::ln_unscaled.of(operation.key)
    } else {
        operation
    }
}

fn of_result(op: Op, operands: &[Node], epsilon: f64) -> f64 {
    let least = |node: &Node| node.0.min_magnitude;
    let size = |node: &Node| ordinary_size(node.known()?.value());
    match (op, operands) {
        (Op::neg | Op::abs, [x]) => least(x),
        (Op::f32 | Op::f64, [x]) => least(x) / 2.0,
        (Op::select, [_, a, b]) | (Op::min | Op::max | Op::nanmin | Op::nanmax, [a, b]) => {
            least(a).min(least(b))
        }
        // Terms that cancel are of like size, and leave a multiple of the lesser's last bit.
        (Op::add | Op::sub, [a, b]) => {
            size(a).or(size(b)).unwrap_or(least(a).min(least(b))) * epsilon / 4.0
        }
        (Op::mul | Op::mul_or_zero, [a, b]) => least(a) * least(b) / 2.0,
        (Op::div | Op::div_or_zero, [a, b]) => size(b).map_or(0.0, |size| least(a) / size / 2.0),
        (Op::sqrt, [x]) => least(x).sqrt() / 2.0,
        // These are least at the float just below 1.
        (Op::ln | Op::ln_unscaled | Op::log2 | Op::log10, _) => epsilon / 8.0,
        (Op::floor | Op::ceil | Op::round | Op::trunc | Op::sign, _) => 1.0,
        _ => 0.0,
    }
}

/// The magnitude of a real that is finite and not zero.
fn ordinary_size(value: Value) -> Option<f64> {
    let Value::Real(real) = value else { return None };
    (real.is_finite() && real != 0.0).then_some(real.abs())
}

#[cfg(test)]
mod tests {
    use crate::prelude::*;
    use crate::{Bindings, Program};

    #[test]
    fn no_value_is_below_its_bound() {
        let near = |x: f32| [x.next_down(), x, x.next_up(), -x];
        let reals = [0.0, 1e-20, 0.1, 0.5, 1.0, 1e20].map(near).concat();
        let wholes: Vec<u16> = (4990..).take(reals.len() - 2).chain([0, 1]).collect();
        let (x, n) =
            (Device::cpu().upload(&reals).unwrap(), Device::cpu().upload(&wholes).unwrap());
        let text =
            "x - 1; 0.5 - x; x + 0; a = 2e-5 * n - 0.1; a / 0.8; a * a; -abs(a); a - n * 2e-5
            sqrt(n * 1e-30); ln(x); log2(x); log10(x); ceil(x); max(x, 1e-30); x > 0 ? a : n * 1e-30
            n * 1e-30 * 1e-12; n / 3e38; f32(f64(x)); div_or_zero(n, 7); mul_or_zero(a, x - 1)
            abs(complex(x, 0))";
        let bindings = Bindings::new().input("x", &x).input("n", &n);
        let layers = Program::parse(text).unwrap().bind(&bindings).unwrap();
        for (nth, layer) in layers.all().iter().enumerate() {
            let expr = layer.expr().into_typed::<f32>().unwrap();
            let bound = expr.term.value.0.min_magnitude;
            for value in expr.eval().unwrap().download().unwrap() {
                let is_below = value != 0.0 && f64::from(value.abs()) < bound;
                assert!(!is_below, "statement {nth} gives {value:e}, below {bound:e}");
            }
        }
    }
}
