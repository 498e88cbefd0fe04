//! Sums and means, each rounded once.

use selp_kernels::scalar::sums::{KeyTotal, Total, mean};
use selp_kernels::scalar::{ExactSum, Field};

use crate::graph::Keys;
use crate::graph::Node;
use crate::sink::reduce::{Compiled, Reduced, reduce};
use crate::value::Raw;
use crate::{Complex, DType, Expr, Result, Value};

pub(super) struct Sum {
    pub sum: Value,
    pub mean: Value,
}

pub(super) fn sum(expr: &Expr<'_>) -> Result<Sum> {
    match expr.term.widened().dtype() {
        DType::F32 => field_sum::<f32, f64>(expr),
        DType::F64 => field_sum::<f64, f64>(expr),
        DType::ComplexF32 | DType::ComplexF64 => field_sum::<Complex<f64>, Complex<f64>>(expr),
        integer => integer_sum(expr, Keys::of(integer)?),
    }
}

/// The sum of the values as `T`s, rounded to an `R`.
fn field_sum<T: Field, R: Field>(expr: &Expr<'_>) -> Result<Sum>
where
    Total<T>: Compiled<Sums = ExactSum<T>>,
{
    let terms = expr.term.cast(T::DTYPE).fill(&Node::raw_constant(Raw::zero(T::DTYPE)).into());
    let Reduced::<Total<T>> { state, sums } =
        reduce(expr.domain()?, &terms.value, &expr.term.validity())?;
    Ok(Sum::of_field::<T, R>(&sums, state.count))
}

fn integer_sum(expr: &Expr<'_>, keys: Keys) -> Result<Sum> {
    let (domain, key, present) =
        (expr.domain()?, keys.node(&expr.term.value), expr.term.validity());
    Ok(if keys.word() == DType::U32 {
        let KeyTotal::<u32> { count, sum, .. } = reduce(domain, &key, &present)?.state;
        Sum::of_keys(sum, keys, count)
    } else {
        let KeyTotal::<u64> { count, sum, .. } = reduce(domain, &key, &present)?.state;
        Sum::of_keys(sum, keys, count)
    })
}

impl Sum {
    pub fn of_field<T: Field, R: Field>(sum: &ExactSum<T>, count: u64) -> Self {
        Self { sum: sum.nearest::<R>().into(), mean: sum.mean::<R>(count).into() }
    }

    /// Of `count` integers, whose keys have a sum with these digits.
    pub fn of_keys(digits: [u64; 3], keys: Keys, count: u64) -> Self {
        let of_keys = digits.iter().rfold(0, |number, &digit| (number << 32) + u128::from(digit));
        let sum = (i128::from(count) * keys.origin()).saturating_add_unsigned(of_keys);
        let digits = [sum as u32 as i64, (sum >> 32) as u32 as i64, (sum >> 64) as i64];
        Self { sum: Value::Integer(sum), mean: Value::Real(mean(&digits, 0, count)) }
    }
}
