//! Programs that are valid, but seldom mean what they say.

use rustc_hash::FxHashSet;

use super::parser::{ItemKind, Statement};
use super::source::{Fault, Sources, Span};
use super::typed::Typed;
use crate::DType;
use crate::graph::operations::Op;
use crate::graph::{Node, Source};

/// A search for a cause looks no further than this, so that binding stays linear in the program.
const MOST_CONDITIONS: usize = 64;

/// What is wrong with an operator or a call that is given nodata, if anything.
pub(super) fn of_operation(text: &str, at: &Span, operands: &[&Typed]) -> Option<Fault> {
    let valid = operands.iter().filter_map(|operand| operand.term.valid.as_ref());
    valid.clone().next()?;
    let is_nan_test = |test: &&Node| match test.source() {
        Source::Apply(operation, sides) => operation.op == Op::eq && sides[0].id() == sides[1].id(),
        _ => false,
    };
    let name = &text[at.clone()];
    let nan_is_nodata = |cure: &str| {
        valid.clone().flat_map(conditions).find(is_nan_test).map(|_| {
            format!("this input's NaN is nodata, for which `{name}` gives nodata: write `{cure}`")
        })
    };
    let message = match (name, operands) {
        ("==" | "!=", [a, b]) if [a, b].iter().any(|side| &text[side.span.clone()] == "nodata") => {
            Some("a comparison with `nodata` is nodata for every element: use `isnodata(a)`".into())
        }
        ("||" | "&&", [a, b]) if tests_nodata_of(a, b) || tests_nodata_of(b, a) => {
            let filler = u8::from(name == "||");
            Some(format!(
                "nodata spreads through `{name}`, whatever its other side says: \
                 use `fill(condition, {filler})` in place of the test for nodata"
            ))
        }
        ("isnan", _) => nan_is_nodata("isnodata(a)"),
        ("isfinite", _) => nan_is_nodata("fill(isfinite(a), 0)"),
        ("nan_to_num", _) => nan_is_nodata("fill(a, 0)"),
        ("nanmax" | "fmax", _) => nan_is_nodata("max(fill(a, b), fill(b, a))"),
        ("nanmin" | "fmin", _) => nan_is_nodata("min(fill(a, b), fill(b, a))"),
        _ => None,
    };
    message.map(|message| Fault { span: at.clone(), message })
}

/// A whole number, given or worked out from literals and scalars, that an operation rounds to `f32`.
pub(super) fn of_whole_numbers(
    text: &str,
    at: &Span,
    operands: &[&Typed],
    result: &Typed,
) -> Option<Fault> {
    let name = &text[at.clone()];
    let is_f32 = |value: &Typed| value.dtype() == DType::F32;
    if name == "f32" || !(is_f32(result) || operands.iter().any(|operand| is_f32(operand))) {
        return None;
    }
    let known = |value: &Typed| value.term.value.known()?.value().whole();
    let worked_out = match *operands {
        [a, b] => known(a).zip(known(b)).and_then(|(a, b)| match name {
            "+" => a.checked_add(b),
            "-" => a.checked_sub(b),
            "*" => a.checked_mul(b),
            _ => None,
        }),
        _ => None,
    };
    let integers = operands.iter().filter(|operand| operand.range().is_some());
    let given = integers.filter_map(|operand| Some((operand.whole?, &operand.span)));
    // Past 2⁵³ no precision holds every whole number. One such as 10¹² reads back, as 0.1 does.
    let is_rounded = |&(whole, _): &(i128, _)| {
        let narrow = whole as f32;
        whole.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS
            && narrow as i128 != whole
            && narrow.to_string() != whole.to_string()
    };
    let (whole, span) = given.chain(worked_out.map(|whole| (whole, at))).find(is_rounded)?;
    let message = format!(
        "the program runs in f32, which rounds {whole} to {}: use `--precision f64`",
        whole as f32 as i128
    );
    Some(Fault { span: span.clone(), message })
}

/// Whether `test` asks for nodata that `other` has.
fn tests_nodata_of(test: &Typed, other: &Typed) -> bool {
    let Some(valid) = &other.term.valid else { return false };
    let causes: FxHashSet<usize> = conditions(valid).map(Node::id).collect();
    // A condition that picks nodata, as in `c ? nodata : a`, may be used again without testing for it.
    let is_negated_cause = |condition: &Node| match condition.source() {
        Source::Apply(operation, operands) => {
            operation.op == Op::not && causes.contains(&operands[0].id())
        }
        _ => false,
    };
    conditions(&test.term.value).any(is_negated_cause)
}

/// A condition, and those that it joins.
fn conditions(root: &Node) -> impl Iterator<Item = &Node> {
    let mut waiting = vec![root];
    let next = move || {
        let condition = waiting.pop()?;
        if let Source::Apply(operation, operands) = condition.source() {
            match operation.op {
                Op::and | Op::or | Op::not => waiting.extend(operands),
                Op::select => waiting.extend(&operands[1..]),
                _ => {}
            }
        }
        Some(condition)
    };
    std::iter::from_fn(next).take(MOST_CONDITIONS)
}

/// Each line that starts with `-` and looks as if it went on from the line before.
pub(super) fn of_lines<'p>(
    sources: &'p Sources,
    statements: &'p [Statement],
) -> impl Iterator<Item = Fault> + 'p {
    let text = &sources.text;
    let part = |statement: &Statement| sources.part_of(statement.start).0;
    (1..statements.len()).filter_map(move |nth| {
        let (before, line) = (&statements[nth - 1], &statements[nth]);
        let starts_a_line = text[..line.start].trim_end_matches([' ', '\t']).ends_with('\n');
        if !(text[line.start..].starts_with('-') && starts_a_line && part(before) == part(line)) {
            return None;
        }
        // As the result, `-x` may well negate the `x` that was just assigned.
        let is_result = statements.get(nth + 1).is_none_or(|next| part(next) != part(line));
        let assigned = before.name.clone().map(|name| &text[name]);
        let mut names = line.items.iter().filter(|item| matches!(item.kind, ItemKind::Name));
        let is_meant = is_result && names.any(|name| Some(&text[name.span.clone()]) == assigned);
        let message = "this line is a statement of its own, and subtracts nothing from the line \
                       before: only parentheses continue a line";
        (!is_meant).then(|| Fault { span: line.start..line.start + 1, message: message.into() })
    })
}
