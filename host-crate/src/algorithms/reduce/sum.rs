//! Sums and means, of every type through `f64`.

use selp_kernels::scalar::sums::{Total, Wide};

use crate::graph::Node;
use crate::graph::operations::table;
use crate::sink::reduce::reduce;
use crate::value::Raw;
use crate::{Complex, DType, Expr, Result, Value};

pub(super) struct Sum {
    pub sum: Value,
    pub mean: Value,
}

pub(super) fn sum(expr: &Expr<'_>) -> Result<Sum> {
    let (dtype, present) = (expr.dtype(), expr.term.validity());
    let terms = expr.term.fill(&Node::raw_constant(Raw::zero(dtype)).into()).value;
    if dtype.is_complex() {
        let Total::<Complex<f64>> { count, real, imag, .. } =
            reduce(expr.domain()?, &terms.cast(DType::ComplexF64), &present)?;
        let sum = Value::Complex(Complex::new(real.nearest(), imag.nearest()));
        let mean = Value::Complex(Complex::new(real.over(count as f64), imag.over(count as f64)));
        return Ok(Sum { sum, mean });
    }
    if matches!(dtype, DType::U64 | DType::I64) {
        // Each half fits an `f64`, so the two are summed as the parts of a complex number.
        let high = Node::apply(&table::shr, [&terms, &Node::constant(32u32)]).cast(DType::F64);
        let halves =
            Node::apply(&table::complex, [&terms.cast(DType::U32).cast(DType::F64), &high]);
        let total: Total<Complex<f64>> = reduce(expr.domain()?, &halves, &present)?;
        return Ok(Sum::of_integers(whole(total.real) + (whole(total.imag) << 32), total.count));
    }
    let Total::<f64> { count, real, .. } =
        reduce(expr.domain()?, &terms.cast(DType::F64), &present)?;
    Ok(match dtype.is_real() || dtype.is_half() {
        true => Sum::of_reals(real.nearest(), real.over(count as f64)),
        false => Sum::of_integers(whole(real), count),
    })
}

impl Sum {
    pub fn of_reals(sum: f64, mean: f64) -> Self {
        Self { sum: Value::Real(sum), mean: Value::Real(mean) }
    }

    pub fn of_integers(sum: i128, count: u64) -> Self {
        let rounded = sum as f64;
        let wide = Wide { rounded, error: (sum - rounded as i128) as f64 };
        Self { sum: Value::Integer(sum), mean: Value::Real(wide.over(count as f64)) }
    }
}

/// A sum of 32-bit integers. It is exact: its errors are integers too, and far below 2⁵³.
fn whole(sum: Wide) -> i128 {
    sum.rounded as i128 + sum.error as i128
}
