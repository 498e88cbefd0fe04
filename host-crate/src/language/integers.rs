//! The operations through which integers stay exact, whatever their mix of types.

use super::source::{Outcome, fault};
use super::typed::{Typed, type_holding};
use crate::DType;
use crate::graph::operations::{Op, Role, Row, table};
use crate::graph::{Node, Term};
use crate::value::Raw;

/// The narrowest type that holds every operand, all of which are integers or conditions.
/// There is none for a `u64` and something negative.
pub(super) fn common_type(operands: &[&Typed]) -> Option<DType> {
    let ranges = operands.iter().filter_map(|operand| operand.range());
    type_holding(ranges.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?)
}

fn may_be_negative(operand: &Typed) -> bool {
    operand.range().is_some_and(|(lo, _)| lo < 0)
}

pub(super) fn no_common_type<T>(operands: &[&Typed]) -> Outcome<T> {
    let signed = operands.iter().find(|operand| may_be_negative(operand)).unwrap_or(&operands[0]);
    fault(
        &signed.span,
        "no integer type holds both this and a u64: cast one of them with `i64`, `u64` or `f64`",
    )
}

/// A row's operation on a `u64` and an integer that may be negative, in either order.
pub(super) fn across_signs(row: &Row, operands: &[&Typed]) -> Outcome<Term> {
    let (a, b) = match *operands {
        [a, b] => (a, b),
        _ => return no_common_type(operands),
    };
    let (signed, unsigned) = if may_be_negative(a) { (a, b) } else { (b, a) };
    let (signed, unsigned) = (signed.term.cast(DType::I64), unsigned.term.cast(DType::U64));
    let run = |row: &Row, a: &Term, b: &Term| Term::run(row.of(a.dtype()), &[a, b]);
    let zero = Node::constant(0i64).into();
    let wrapped = || run(row, &a.term.cast(DType::U64), &b.term.cast(DType::U64));
    Ok(match row.op {
        Op::and => wrapped(),
        Op::max | Op::nanmax => run(row, &run(row, &signed, &zero).cast(DType::U64), &unsigned),
        Op::min | Op::nanmin => {
            let most = Node::constant(i64::MAX as u64).into();
            run(row, &run(row, &unsigned, &most).cast(DType::I64), &signed)
        }
        _ if row.role == Role::comparison => {
            // Where the signed one is negative, the two compare as -1 and 0 do.
            let stand_ins = [a, b].map(|operand| Raw::of(-i8::from(may_be_negative(operand))));
            let if_negative = Node::raw_constant(row.of(DType::I8).fold(&stand_ins));
            let wrapped = wrapped();
            wrapped.with_value(
                run(&table::lt, &signed, &zero).value.select(&if_negative, &wrapped.value),
            )
        }
        _ => return no_common_type(operands),
    })
}

/// A row that wraps. A literal takes its partner's type, and two literals have 64 bits.
pub(super) fn wrapping(row: &Row, operands: &[&Typed]) -> Outcome<Term> {
    let typed = Vec::from_iter(operands.iter().copied().filter(|operand| operand.whole.is_none()));
    let dtype = match &typed[..] {
        [] if operands.iter().any(|operand| operand.whole > Some(i64::MAX.into())) => DType::U64,
        [] => DType::I64,
        _ => common_type(&typed).map_or_else(|| no_common_type(operands), Ok)?,
    };
    Ok(Term::run(row.of(dtype), &[&operands[0].term.cast(dtype), &operands[1].term.cast(dtype)]))
}

/// `x << count` or `x >> count`. A left shift widens its type to lose nothing, up to 64 bits.
pub(super) fn shift(row: &Row, x: &Typed, count: &Typed) -> Outcome<Term> {
    let [(lo, hi), (_, most)] = [x, count].map(|operand| operand.range().unwrap_or_default());
    if most < 0 {
        return fault(&count.span, "a shift's count cannot be negative");
    }
    let places = if row.op == Op::shl { most.min(64) as u32 } else { 0 };
    let shifted = |limit: i128| limit.saturating_mul(1 << places);
    let dtype = match type_holding((shifted(lo).min(lo), shifted(hi).max(hi))) {
        Some(dtype) => dtype,
        None if x.whole.and(count.whole).is_some() => {
            return fault(&count.span, "this shift passes 64 bits");
        }
        None if lo < 0 => DType::I64,
        None => DType::U64,
    };
    // Like any count of 64 or more, a negative one shifts everything out.
    let count = match count.dtype().size() {
        8 => Term::run(
            table::min.of(DType::U64),
            &[&count.term.cast(DType::U64), &Node::constant(64u64).into()],
        ),
        _ => count.term.clone(),
    };
    Ok(Term::run(row.of(dtype), &[&x.term.cast(dtype), &count.cast(DType::U32)]))
}

/// Where an integer changes on its way to the type `real`, unless none of its values can.
pub(super) fn rounding(integer: &Typed, real: DType) -> Option<Term> {
    let (_, most) = integer.dtype().integer_range()?;
    if integer.is_small
        || integer.dtype().size() < real.size()
        || integer.term.value.known().is_some()
    {
        return None;
    }
    let (exact, rounded) = (&integer.term.value, integer.term.value.cast(real));
    let changed = Node::apply(&table::ne, [&rounded.cast(exact.dtype()), exact]);
    // The cast back saturates, which would hide the greatest value's rounding up.
    let past_most = Node::apply(&table::ge, [&rounded, &Node::whole(most + 1, real)]);
    Some(integer.term.with_value(changed.or(&past_most)))
}
