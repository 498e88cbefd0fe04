//! Values as unsigned integers of the same order, so that one kernel ranks every type.

use selp_kernels::scalar::sums::from_order_key;

use crate::error::fail;
use crate::graph::operations::table;
use crate::graph::{Node, Term, all};
use crate::value::Raw;
use crate::{DType, Result};

/// The keys of one type. An integer's key is its distance from the least of its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Keys(DType);

impl Keys {
    pub fn of(dtype: DType) -> Result<Self> {
        if dtype.is_complex() {
            fail!(
                Type,
                "complex numbers have no order: take `abs`, `real` or `imag` of them first"
            );
        }
        Ok(Self(if dtype.is_half() { DType::F32 } else { dtype }))
    }

    pub fn dtype(self) -> DType {
        self.0
    }

    /// Every key is below 2 to this power.
    pub fn bits(self) -> u32 {
        8 * self.0.size() as u32
    }

    /// The type of a key: `u32` or `u64`.
    pub fn word(self) -> DType {
        if self.bits() > 32 { DType::U64 } else { DType::U32 }
    }

    /// The integer whose key is 0.
    pub fn origin(self) -> i128 {
        self.0.integer_range().map_or(0, |(least, _)| least)
    }

    pub fn node(self, value: &Node) -> Node {
        if self.0.is_real() {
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
        let narrow = match self.0.size() {
            1 => DType::U8,
            2 => DType::U16,
            _ => self.word(),
        };
        match self.origin() {
            _ if self.0.is_real() => self.node(value),
            0 => value.cast(narrow),
            origin => {
                Node::apply(&table::xor, [&value.cast(narrow), &Node::whole(-origin, narrow)])
            }
        }
    }

    /// The value of a key, which is of any unsigned type.
    pub fn value_node(self, key: &Node) -> Node {
        match self.origin() {
            _ if self.0.is_real() => {
                Node::run(table::from_order_key.of(self.0), [&key.cast(self.word())])
            }
            0 => key.cast(self.0),
            origin => Node::apply(&table::xor, [&key.cast(self.0), &Node::whole(origin, self.0)]),
        }
    }

    pub fn is_signed(dtype: DType) -> bool {
        Self(dtype).origin() < 0
    }

    /// The value that has this key.
    pub fn value(self, key: u64) -> Raw {
        match self.0 {
            DType::F32 => Raw::of(from_order_key::<f32>(key as u32)),
            DType::F64 => Raw::of(from_order_key::<f64>(key)),
            dtype => Raw { dtype, bits: u128::from(key) ^ self.origin().unsigned_abs() },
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
