//! The nodes that put values in order: those of their [`Keys`], and those that leave out NaN.

use super::operations::table;
use super::{Keys, Node, Term, all};
use crate::DType;

impl Keys {
    pub fn node(self, value: &Node) -> Node {
        if self.dtype().is_real() {
            return Node::apply(&table::order_key, [&value.widened()]);
        }
        if self.origin() == 0 {
            return value.cast(self.word());
        }
        // In whole words, a GPU flips and masks with one instruction.
        let [sign, mask] =
            [-self.origin(), (1 << self.bits()) - 1].map(|bits| Node::whole(bits, self.word()));
        Node::apply(&table::xor, [&value.cast(self.word()), &sign]).and(&mask)
    }

    /// The key in an unsigned type that is no wider than the value.
    pub fn narrow_node(self, value: &Node) -> Node {
        let narrow = match self.dtype().size() {
            1 => DType::U8,
            2 => DType::U16,
            _ => self.word(),
        };
        match self.origin() {
            _ if self.dtype().is_real() => self.node(value),
            0 => value.cast(narrow),
            origin => {
                Node::apply(&table::xor, [&value.cast(narrow), &Node::whole(-origin, narrow)])
            }
        }
    }

    /// The value of a key, which is of any unsigned type.
    pub fn value_node(self, key: &Node) -> Node {
        match self.origin() {
            _ if self.dtype().is_real() => {
                Node::run(table::from_order_key.of(self.dtype()), [&key.cast(self.word())])
            }
            0 => key.cast(self.dtype()),
            origin => Node::apply(
                &table::xor,
                [&key.cast(self.dtype()), &Node::whole(origin, self.dtype())],
            ),
        }
    }
}

/// Where a value is a number, unless its type has no NaN.
pub(crate) fn not_nan(value: &Node) -> Option<Node> {
    (value.dtype().is_real() || value.dtype().is_half())
        .then(|| Node::apply(&table::eq, [value, value]))
}

/// The same term, but nodata where it is NaN.
pub(crate) fn without_nan(term: &Term) -> Term {
    Term { value: term.value.clone(), valid: all([&term.valid, &not_nan(&term.value)]) }
}

/// A real number as a constant of a real type.
pub(crate) fn real_constant(real: f64, dtype: DType) -> Node {
    Node::constant(real).cast(dtype)
}
