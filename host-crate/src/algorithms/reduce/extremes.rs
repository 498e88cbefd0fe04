//! The least and the greatest value.

use selp_kernels::scalar::sums::Extremes;

use crate::graph::operations::table;
use crate::graph::{Keys, not_nan, real_constant};
use crate::graph::{Node, all};
use crate::sink::reduce::reduce;
use crate::value::Raw;
use crate::{DType, Expr, Result};

#[derive(Clone, Copy)]
pub(super) enum End {
    Least,
    Greatest,
}

/// A value, and the first index that has it.
pub(super) type Extreme = (Raw, usize);

/// One end of the values, where NaN beats every number.
pub(super) fn extreme(expr: &Expr<'_>, end: End) -> Result<Option<Extreme>> {
    let keys = Keys::of(expr.dtype())?;
    let mut key = keys.node(&expr.term.value);
    if let Some(is_number) = not_nan(&expr.term.value) {
        // Both of these keys are those of a NaN.
        let winner = [0, (1 << keys.bits()) - 1][end as usize];
        key = is_number.select(&key, &Node::whole(winner, keys.word()));
    }
    Ok(both_ends(expr, keys, &key, &expr.term.validity())?.map(|ends| ends[end as usize]))
}

pub(super) fn finite_ends(expr: &Expr<'_>) -> Result<Option<[Extreme; 2]>> {
    let (keys, value) = (Keys::of(expr.dtype())?, &expr.term.value.widened());
    let is_finite = value.dtype().is_real().then(|| {
        let infinity = real_constant(f64::INFINITY, value.dtype());
        Node::apply(&table::lt, [&Node::apply(&table::abs, [value]), &infinity])
    });
    let present = all([&expr.term.valid, &is_finite]).unwrap_or_else(|| Node::constant(true));
    both_ends(expr, keys, &keys.node(value), &present)
}

fn both_ends(
    expr: &Expr<'_>,
    keys: Keys,
    key: &Node,
    present: &Node,
) -> Result<Option<[Extreme; 2]>> {
    let found: Extremes<u64> = match keys.word() {
        DType::U32 => reduce::<Extremes<u32>>(expr.domain()?, key, present)?.state.widened(),
        _ => reduce(expr.domain()?, key, present)?.state,
    };
    Ok(ends(found, keys))
}

/// The two ends, in the order of [`End`].
pub(super) fn ends(found: Extremes<u64>, keys: Keys) -> Option<[Extreme; 2]> {
    let ends = [(found.least, found.least_at), (found.greatest, found.greatest_at)];
    (found.count > 0).then(|| ends.map(|(key, at)| (keys.value(key), at as usize)))
}
