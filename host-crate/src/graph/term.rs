//! A value together with where it is valid. Nodata is tracked by ordinary nodes.

use std::ops::Range;
use std::sync::Arc;

use super::node::Node;
use super::pick::Pick;
use crate::DType;
use crate::graph::operations::{Operation, table};
use crate::value::{Raw, Value};

#[derive(Clone)]
pub(crate) struct Term {
    pub value: Node,
    /// A condition that fails where the value is nodata, unless it never is.
    pub valid: Option<Node>,
}

impl From<Node> for Term {
    fn from(value: Node) -> Self {
        Self { value, valid: None }
    }
}

/// Where all of some optional conditions hold.
pub(crate) fn all<'a>(conditions: impl IntoIterator<Item = &'a Option<Node>>) -> Option<Node> {
    let conditions = conditions.into_iter().flatten().cloned();
    conditions.reduce(|a, b| if a.id() == b.id() { a } else { a.and(&b) })
}

impl Term {
    /// Nodata everywhere.
    pub fn nodata(dtype: DType) -> Self {
        Self { value: Node::raw_constant(Raw::zero(dtype)), valid: Some(Node::constant(false)) }
    }

    /// An operation through which nodata spreads.
    pub fn run(operation: &'static Operation, operands: &[&Self]) -> Self {
        Self {
            value: Node::run(operation, operands.iter().map(|term| &term.value)),
            valid: all(operands.iter().map(|term| &term.valid)),
        }
    }

    pub fn dtype(&self) -> DType {
        self.value.dtype()
    }

    /// Another value, valid where this one is.
    pub fn with_value(&self, value: Node) -> Self {
        Self { value, valid: self.valid.clone() }
    }

    pub fn cast(&self, dtype: DType) -> Self {
        self.with_value(self.value.cast(dtype))
    }

    /// In `f32` if it is a 16-bit real.
    pub fn widened(&self) -> Self {
        self.with_value(self.value.widened())
    }

    /// As [`Node::remapped`].
    pub fn remapped(&self, picks: &Arc<[Pick]>, computed: &[Node]) -> Self {
        let remapped = |node: &Node| node.remapped(picks, computed);
        Self { value: remapped(&self.value), valid: self.valid.as_ref().map(remapped) }
    }

    pub fn validity(&self) -> Node {
        self.valid.clone().unwrap_or_else(|| Node::constant(true))
    }

    /// Where this condition is true, and not nodata.
    pub fn holds(&self) -> Node {
        self.valid.as_ref().map_or_else(|| self.value.clone(), |valid| valid.and(&self.value))
    }

    /// Takes nodata from the condition and from the chosen arm only.
    pub fn select(&self, a: &Self, b: &Self) -> Self {
        let chosen = match (&a.valid, &b.valid) {
            (None, None) => None,
            (Some(a), Some(b)) if a.id() == b.id() => Some(a.clone()),
            _ => Some(self.value.select(&a.validity(), &b.validity())),
        };
        Self { value: self.value.select(&a.value, &b.value), valid: all([&self.valid, &chosen]) }
    }

    pub fn is_nodata(&self) -> Self {
        self.validity().not().into()
    }

    pub fn fill(&self, filler: &Self) -> Self {
        let Some(valid) = &self.valid else { return self.clone() };
        let value = valid.select(&self.value, &filler.value);
        Self { value, valid: filler.valid.as_ref().map(|filler| valid.or(filler)) }
    }

    /// Also nodata where the value is `nodata`. One that the type cannot hold matches nothing.
    pub fn with_nodata(&self, nodata: Value) -> Self {
        let differs = marker(nodata, self.dtype()).map(|marker| differs_from(&self.value, marker));
        Self { value: self.value.clone(), valid: all([&self.valid, &differs]) }
    }

    /// The element of a table that this integer picks, or nodata outside the table.
    pub fn lookup(&self, bytes: Range<u64>, dtype: DType) -> Self {
        if bytes.is_empty() {
            return Self::nodata(dtype);
        }
        // A negative index wraps to one past any table.
        let index = self.value.cast(DType::U64);
        let len = Node::scalar(Raw::of((bytes.end - bytes.start) / dtype.size() as u64));
        let inside = Node::apply(&table::lt, [&index, &len]);
        Self { value: Node::gather(bytes, dtype, &index), valid: all([&self.valid, &Some(inside)]) }
    }
}

/// `nodata` as a `dtype`, unless that type has no such value.
pub(crate) fn marker(nodata: Value, dtype: DType) -> Option<Raw> {
    // It may round, but not to zero or to infinity.
    let limits = |value: Value| {
        let complex = value.to_complex();
        [complex.re, complex.im].map(|part| (part == 0.0, part.is_infinite()))
    };
    Raw::from_value(nodata, dtype).filter(|raw| limits(raw.value()) == limits(nodata))
}

/// Where `value` is not `marker`, NaN being equal to NaN.
pub(crate) fn differs_from(value: &Node, marker: Raw) -> Node {
    let is_nan = table::ne.of(marker.dtype).fold(&[marker, marker]).get();
    match is_nan {
        true => Node::apply(&table::eq, [value, value]),
        false => Node::apply(&table::ne, [value, &Node::scalar(marker)]),
    }
}
