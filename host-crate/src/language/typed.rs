//! A value on its way through a program.

use super::Precision;
use super::lexer::Literal;
use super::source::Span;
use crate::DType;
use crate::graph::{Node, Shape, Shaped, Term};
use crate::value::{Raw, Value};

#[derive(Clone)]
pub(super) struct Typed {
    pub term: Term,
    /// The text that it comes from.
    pub span: Span,
    /// The exact value of a literal or a scalar that is a whole number, however it is written.
    /// An integer that has one takes whatever type its partner needs.
    pub whole: Option<i128>,
    /// None for what is made of literals and scalars alone, which fits any shape.
    pub shape: Option<Shape>,
    /// Whether it is an integer whose values are known to fit an `f32`, whatever its type is.
    pub is_small: bool,
    /// For a selection: where its elements are kept. It has the shape that they are taken from.
    pub kept: Option<Node>,
}

/// The narrowest integer type that holds `lo..=hi`.
pub(super) fn type_holding((lo, hi): (i128, i128)) -> Option<DType> {
    let holds =
        |dtype: &DType| dtype.integer_range().is_some_and(|(min, max)| min <= lo && hi <= max);
    DType::ALL.iter().copied().find(holds)
}

/// The value, if some integer type holds it.
fn whole_in_range(value: Value) -> Option<i128> {
    value.whole().filter(|whole| (i64::MIN.into()..=u64::MAX.into()).contains(whole))
}

impl Typed {
    /// Its value, if it is made of literals and scalars alone.
    pub fn known(&self) -> Option<Value> {
        let is_plain = self.term.valid.is_none() && self.shape.is_none();
        self.term.value.known().filter(|_| is_plain).map(|raw| raw.value())
    }

    pub fn new(term: impl Into<Term>, span: &Span) -> Self {
        Self {
            term: term.into(),
            span: span.clone(),
            whole: None,
            shape: None,
            is_small: false,
            kept: None,
        }
    }

    pub fn shaped(Shaped { term, shape }: Shaped, span: &Span) -> Self {
        Self { shape: Some(shape), ..Self::new(term, span) }
    }

    /// A literal's or a scalar's value. `node` makes it a constant, or a parameter.
    pub fn number(value: Value, precision: Precision, node: fn(Raw) -> Node, span: &Span) -> Self {
        let dtype = match value {
            Value::Bool(_) => DType::Bool,
            Value::Integer(integer) => type_holding((integer, integer)).unwrap_or(precision.real()),
            Value::Real(_) => precision.real(),
            Value::Complex(_) => precision.complex(),
        };
        let raw = Raw::from_value(value, dtype).expect("the type was chosen to hold the value");
        let whole = whole_in_range(value).filter(|_| !dtype.is_complex());
        Self { whole, ..Self::new(node(raw), span) }
    }

    pub fn literal(literal: Literal, precision: Precision, span: &Span) -> Self {
        let number = |value| Self::number(value, precision, Node::raw_constant, span);
        match (literal, precision) {
            (Literal::Whole(whole), _) => number(whole.into()),
            (Literal::Real(narrow, wide), Precision::F32) => Self {
                whole: whole_in_range(wide.into()),
                ..Self::new(Node::constant(narrow), span)
            },
            (Literal::Real(_, wide), Precision::F64) => number(wide.into()),
        }
    }

    /// A whole number that was computed from this literal or scalar, and is as constant as it.
    pub fn derived_whole(&self, whole: i128, precision: Precision) -> Self {
        let node = if self.term.value.is_constant() { Node::raw_constant } else { Node::scalar };
        let number = Self::number(Value::Integer(whole), precision, node, &self.span);
        Self { term: self.term.with_value(number.term.value.clone()), ..number }
    }

    pub fn dtype(&self) -> DType {
        self.term.dtype()
    }

    /// The values that a condition or an integer can have. A real or a complex number has none.
    pub fn range(&self) -> Option<(i128, i128)> {
        let of_type =
            if self.dtype() == DType::Bool { Some((0, 1)) } else { self.dtype().integer_range() };
        of_type.map(|of_type| self.whole.map_or(of_type, |whole| (whole, whole)))
    }

    /// As a condition: true where it is not zero.
    pub fn condition(&self) -> Term {
        self.term.cast(DType::Bool)
    }
}
