//! What functions ask of their arguments.

use super::source::{Outcome, Span, fault};
use super::typed::Typed;

pub(super) fn expect_count(
    name: &str,
    count: usize,
    arguments: &[&Typed],
    at: &Span,
) -> Outcome<()> {
    if arguments.len() == count {
        return Ok(());
    }
    let plural = if count == 1 { "" } else { "s" };
    fault(at, format!("`{name}` takes {count} argument{plural}, not {}", arguments.len()))
}

pub(super) fn expect_integers(name: &str, operands: &[&Typed]) -> Outcome<()> {
    let Some(operand) = operands.iter().find(|operand| operand.range().is_none()) else {
        return Ok(());
    };
    let advice = "arithmetic gives reals, which a cast such as `i32(x)` makes whole";
    fault(
        &operand.span,
        format!("`{name}` needs integers or conditions, and this is {}; {advice}", operand.dtype()),
    )
}

pub(super) fn expect_real(name: &str, operands: &[&Typed]) -> Outcome<()> {
    let Some(operand) = operands.iter().find(|operand| operand.dtype().is_complex()) else {
        return Ok(());
    };
    fault(
        &operand.span,
        format!(
            "`{name}` needs a real number, and this is complex: take its `abs`, `real` or `imag`"
        ),
    )
}
