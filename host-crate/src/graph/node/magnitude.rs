//! Bounds on the size of a real node's values, which let an operation take a cheaper body.
//!
//! A prepared division is exact only for dividends that are not tiny, and most formulas show that
//! theirs are not: a scaled integer cannot be, nor can a sum with a constant. In the same way, a
//! short body needs no condition where its operands are proved to be ordinary.

use super::{Node, Source};
use crate::graph::operations::{Op, Operation};
use crate::value::Value;
use crate::{DType, half};

/// Each value is zero, infinite or NaN, or else its magnitude is from `least` to `most`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Magnitude {
    pub least: f64,
    pub most: f64,
}

impl Magnitude {
    const ANY: Self = Self::new(0.0, f64::MAX);

    const fn new(least: f64, most: f64) -> Self {
        Self { least, most }
    }

    fn union(self, other: Self) -> Self {
        Self::new(self.least.min(other.least), self.most.max(other.most))
    }

    fn over(self, divisor: Self) -> Self {
        Self::new(self.least / divisor.most, self.most / divisor.least)
    }

    /// That of a node that applies no operation.
    pub fn of(dtype: DType, source: &Source) -> Self {
        Self::rounded(dtype, |_| match source {
            Source::Constant(raw) | Source::Scalar { raw, .. } => {
                let size = ordinary_size(raw.value());
                Self::new(size.unwrap_or(f64::INFINITY), size.unwrap_or(0.0))
            }
            Source::Remapped(_, operands) => operands[0].0.magnitude,
            _ => Self::ANY,
        })
    }

    pub fn of_operation(operation: &Operation, operands: &[Node]) -> Self {
        Self::rounded(operation.result, |epsilon| of_result(operation.op, operands, epsilon))
    }

    /// The bounds of a type. A real has those that `exact` gives, from its epsilon.
    #[inline]
    fn rounded(dtype: DType, exact: impl FnOnce(f64) -> Self) -> Self {
        let (epsilon, subnormal, greatest) = match dtype {
            DType::F32 => (f32::EPSILON.into(), f32::from_bits(1).into(), f32::MAX.into()),
            DType::F64 => (f64::EPSILON, f64::from_bits(1), f64::MAX),
            DType::F16 => return Self::new(half::f16::from_bits(1).into(), half::f16::MAX.into()),
            DType::BF16 => return Self::new(half::bf16::from_bits(1).into(), f32::MAX.into()),
            _ if dtype.is_complex() => return Self::ANY,
            _ => return Self::new(1.0, (1u128 << (8 * dtype.size())) as f64),
        };
        let Self { least, most } = exact(epsilon);
        // The margins allow for a rounding, which is coarse among the subnormals.
        Self::new((least / 2.0).max(subnormal), (most * 1.001 + subnormal).min(greatest))
    }
}

/// The operation's short body if these operands are proved to be ordinary, and else itself.
pub(super) fn shortest(operation: &'static Operation, operands: &[Node]) -> &'static Operation {
    let Some((short, _)) = operation.short() else { return operation };
    // These are well inside the domains that the conditions state.
    let (tiny, widest_angle) =
        if operation.key == DType::F32 { (1e-29, 1e5) } else { (1e-288, 1e12) };
    let is_moderate = |size: Magnitude| size.least > tiny && size.most < 1.0 / tiny;
    let (x, y) = (operands[0].0.magnitude, operands[operands.len() - 1].0.magnitude);
    let is_ordinary = match operation.op {
        Op::div | Op::div_or_zero => x.least > tiny && is_moderate(y) && is_moderate(x.over(y)),
        Op::recip | Op::recip_or_zero => is_moderate(x),
        Op::sqrt | Op::rsqrt_or_zero | Op::ln | Op::log2 | Op::log10 => x.least > tiny,
        Op::sin | Op::cos | Op::tan => x.most < widest_angle,
        Op::exp | Op::exp2 => super::sign::is_never_positive(&operands[0]),
        _ => false,
    };
    if is_ordinary { short } else { operation }
}

/// Bounds on the exact result.
fn of_result(op: Op, operands: &[Node], epsilon: f64) -> Magnitude {
    let of = |node: &Node| node.0.magnitude;
    let size = |node: &Node| ordinary_size(node.known()?.value());
    let product = |a, b| Magnitude::new(of(a).least * of(b).least, of(a).most * of(b).most);
    match (op, operands) {
        (Op::neg | Op::abs | Op::f32 | Op::f64, [x]) => of(x),
        (Op::select, [_, a, b]) | (Op::min | Op::max | Op::nanmin | Op::nanmax, [a, b]) => {
            of(a).union(of(b))
        }
        // Terms that cancel are of like size, and leave a multiple of the lesser's last bit.
        (Op::add | Op::sub, [a, b]) => {
            let term = size(a).or(size(b)).unwrap_or(of(a).least.min(of(b).least));
            Magnitude::new(term * epsilon / 4.0, of(a).most + of(b).most)
        }
        // A product that is not rounded has twice the bits.
        (Op::fma | Op::product_minus | Op::minus_product, [a, b, c]) => {
            let term = size(c).unwrap_or(product(a, b).least.min(of(c).least));
            Magnitude::new(term * epsilon * epsilon / 16.0, product(a, b).most + of(c).most)
        }
        (Op::mul | Op::mul_or_zero, [a, b]) => product(a, b),
        (Op::div | Op::div_or_zero, [a, b]) => of(a).over(of(b)),
        (Op::recip | Op::recip_or_zero, [x]) => Magnitude::new(1.0, 1.0).over(of(x)),
        (Op::sqrt, [x]) => Magnitude::new(of(x).least.sqrt(), of(x).most.sqrt()),
        // These are least at the float just below 1.
        (Op::ln | Op::log2 | Op::log10, _) => Magnitude::new(epsilon / 8.0, 1075.0),
        (Op::floor | Op::ceil | Op::round | Op::trunc | Op::sign, [x]) => {
            Magnitude::new(1.0, of(x).most + 1.0)
        }
        (Op::sin | Op::cos | Op::tanh | Op::erf, _) => Magnitude::new(0.0, 1.0),
        (Op::asin | Op::acos | Op::atan | Op::atan2, _) => Magnitude::new(0.0, 4.0),
        _ => Magnitude::ANY,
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
    fn no_value_is_outside_its_bounds() {
        let near = |x: f32| [x.next_down(), x, x.next_up(), -x];
        let reals = [0.0, 1e-20, 0.1, 0.5, 1.0, 1e20].map(near).concat();
        let wholes: Vec<u16> = (4990..).take(reals.len() - 2).chain([0, 1]).collect();
        let (x, n) =
            (Device::cpu().upload(&reals).unwrap(), Device::cpu().upload(&wholes).unwrap());
        let text =
            "x - 1; 0.5 - x; x + 0; a = 2e-5 * n - 0.1; a / 0.8; a * a; -abs(a); a - n * 2e-5
            sqrt(n * 1e-30); ln(x); log2(x); log10(x); ceil(x); max(x, 1e-30); x > 0 ? a : n * 1e-30
            n * 1e-30 * 1e-12; n / 3e38; f32(f64(x)); div_or_zero(n, 7); mul_or_zero(a, x - 1)
            abs(complex(x, 0)); n + 7; 1 / a; 1 / (x - 1); a / (n - 5000); fma(x, x, -1); sqrt(n)
            fma(n, 2e-5, -0.1); fma(a, a, -n); round(a); cos(x); atan2(x, -1); min(1 / a, 3)";
        let bindings = Bindings::new().input("x", &x).input("n", &n);
        let layers = Program::parse(text).unwrap().bind(&bindings).unwrap();
        for (nth, layer) in layers.all().iter().enumerate() {
            let expr = layer.expr().into_typed::<f32>().unwrap();
            let bounds = expr.term.value.0.magnitude;
            for value in expr.eval().unwrap().download().unwrap() {
                let is_inside = (bounds.least..=bounds.most).contains(&value.abs().into());
                let is_special = value == 0.0 || !value.is_finite();
                assert!(is_inside || is_special, "statement {nth} gives {value:e}: {bounds:?}");
            }
        }
    }
}
