//! From an expression to the values that a file stores.

use super::Expr;
use crate::error::fail;
use crate::graph::operations::table;
use crate::graph::{Node, Term, all, differs_from, marker};
use crate::value::Raw;
use crate::{DType, Result, Value};

/// What [`Formula::encode`](super::Formula::encode) gives: values to store, and what they lose.
///
/// [`Pass::tally`](crate::Pass::tally) counts the losses in the kernel that stores the values.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Encoded<'a> {
    /// The values, in the type that was asked for. None of them is nodata.
    pub values: Expr<'a>,
    /// Where NaN or nodata became 0, as the integer type was given no nodata. None if nowhere can.
    pub zeroed: Option<Expr<'a, bool>>,
    /// Where a valid value equals the given nodata, and will be read back as that. None if nowhere can.
    pub collisions: Option<Expr<'a, bool>>,
    /// Where a valid value is beyond the type's range, and became its nearest end or an infinity.
    /// None if nowhere can.
    pub saturated: Option<Expr<'a, bool>>,
}

impl<'a> Encoded<'a> {
    pub(super) fn new(expr: &Expr<'a>, dtype: DType, nodata: Option<Value>) -> Result<Self> {
        if expr.dtype().is_complex() && !dtype.is_complex() {
            fail!(Type, "a complex value cannot be stored as {dtype}: take its real, imag or abs");
        }
        let is_inexact = dtype.is_real() || dtype.is_half() || dtype.is_complex();
        let nodata = nodata.or(is_inexact.then_some(Value::Real(f64::NAN)));
        let stored_nodata = match nodata.map(|nodata| (nodata, marker(nodata, dtype))) {
            Some((nodata, None)) => {
                fail!(Argument, "{dtype} cannot hold the nodata value {nodata}")
            }
            Some((_, marker)) => marker,
            None => None,
        };

        let Term { value, valid } = match is_inexact {
            true => expr.term.cast(dtype),
            false => rounded(&expr.term.widened(), dtype),
        };
        let condition = |node: Node| expr.with_term(node.into());
        // A NaN that is stored as NaN has lost nothing.
        let collisions = stored_nodata
            .filter(|raw| raw.value() == raw.value())
            .and_then(|raw| all([&Some(differs_from(&value, raw).not()), &valid]).map(condition));
        let zeroed =
            valid.as_ref().filter(|_| nodata.is_none()).map(|valid| condition(valid.not()));
        let filler = Node::scalar(stored_nodata.unwrap_or(Raw::zero(dtype)));
        let values = expr.with_term(Term { value, valid }.fill(&filler.into()));
        let saturated = beyond(&expr.term.widened().value, dtype)
            .and_then(|beyond| all([&Some(beyond), &expr.term.valid]).map(condition));
        Ok(Self { values, zeroed, collisions, saturated })
    }
}

/// The nearest value of an integer type, NaN becoming nodata.
fn rounded(term: &Term, dtype: DType) -> Term {
    if term.dtype().is_real() {
        let term = term.with_nodata(Value::Real(f64::NAN));
        return term.with_value(Node::apply(&table::round, [&term.value]).cast(dtype));
    }
    let mut value = term.value.clone();
    if let (Some(from), Some(to)) = (term.dtype().integer_range(), dtype.integer_range()) {
        for (is_narrower, row, limit) in
            [(from.0 < to.0, &table::max, to.0), (from.1 > to.1, &table::min, to.1)]
        {
            if is_narrower {
                value = Node::apply(row, [&value, &Node::whole(limit, term.dtype())]);
            }
        }
    }
    term.with_value(value.cast(dtype))
}

/// Where `dtype` has no value near this one, unless it has one for all.
fn beyond(value: &Node, dtype: DType) -> Option<Node> {
    let own = value.dtype();
    let Some((least, greatest)) = dtype.integer_range() else {
        let is_real = own.is_real() || own.is_complex();
        let part_size = |dtype: DType| dtype.size() >> u8::from(dtype.is_complex());
        let is_narrower = part_size(dtype) < part_size(own) && dtype != DType::Bool;
        let overflows = || Node::apply(&table::isinf, [&value.cast(dtype).widened()]);
        return match is_real {
            true => is_narrower.then(|| overflows().and(&Node::apply(&table::isfinite, [value]))),
            false => (dtype == DType::F16 && own.size() > 1).then(overflows),
        };
    };
    let compared = |row, value: &Node, limit| Node::apply(row, [value, &Node::whole(limit, own)]);
    if own.is_real() {
        // The limits are zero or powers of two, which a real holds exactly.
        let whole = Node::apply(&table::round, [value]);
        return Some(compared(&table::lt, &whole, least).or(&compared(
            &table::ge,
            &whole,
            greatest + 1,
        )));
    }
    let (lo, hi) = own.integer_range()?;
    let below = (lo < least).then(|| compared(&table::lt, value, least));
    let above = (hi > greatest).then(|| compared(&table::gt, value, greatest));
    below.into_iter().chain(above).reduce(|below, above| below.or(&above))
}
