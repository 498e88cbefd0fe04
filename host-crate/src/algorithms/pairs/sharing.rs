//! Which operations of the pair (j, i) have the very bits of one of the pair (i, j).
//!
//! Two identities are used, and both are exact: some operations commute, and `a - b` has the
//! magnitude of `b - a`, which is all that a square, an `abs` or a `hypot` sees of it.

use rustc_hash::FxHashMap;

use crate::graph::operations::{Op, Operation};
use crate::graph::{Node, Source};

/// A value, or only its magnitude.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Seen {
    Value(usize),
    Magnitude(usize),
}

/// Makes operations, and gives an earlier one wherever that is equal.
#[derive(Default)]
pub(super) struct Sharing {
    made: FxHashMap<(&'static Operation, Vec<Seen>), Node>,
    /// For some nodes' ids: the id of the first node that has the same magnitude.
    magnitudes: FxHashMap<usize, usize>,
    firsts: FxHashMap<(&'static Operation, [Seen; 2]), usize>,
}

impl Sharing {
    /// The operations that were made.
    pub fn count(&self) -> usize {
        self.made.len()
    }

    fn magnitude(&self, node: &Node) -> Seen {
        Seen::Magnitude(self.magnitudes.get(&node.id()).copied().unwrap_or(node.id()))
    }

    /// The operation of `node`, on `operands`, which outlive this.
    pub fn apply(&mut self, node: &Node, operands: Vec<Node>) -> Node {
        let Source::Apply(operation, _) = *node.source() else {
            unreachable!("it is an operation")
        };
        let (op, is_real) = (operation.op, operation.key.is_real());
        let is_product = matches!(op, Op::mul | Op::fma | Op::product_minus | Op::minus_product);
        let is_even =
            is_product && operands[0].id() == operands[1].id() || matches!(op, Op::abs | Op::hypot);
        let seen = |(nth, operand): (usize, &Node)| {
            if is_real && is_even && nth < 2 {
                self.magnitude(operand)
            } else {
                Seen::Value(operand.id())
            }
        };
        let mut key = Vec::from_iter(operands.iter().enumerate().map(seen));
        let commutes = is_product
            || matches!(op, Op::add | Op::min | Op::max | Op::eq | Op::ne | Op::and | Op::or);
        if commutes && !operation.key.is_complex() {
            key[..2].sort();
        }
        let of_magnitude = match op {
            Op::sub if is_real => Some([0, 1].map(|nth| Seen::Value(operands[nth].id())))
                .map(|[a, b]| [a.min(b), a.max(b)]),
            Op::mul | Op::div | Op::div_short if is_real => {
                Some([0, 1].map(|nth| self.magnitude(&operands[nth])))
            }
            _ => None,
        };
        let made = self
            .made
            .entry((operation, key))
            .or_insert_with(|| node.with_operands(operands))
            .clone();
        if let Some(key) = of_magnitude {
            self.magnitudes
                .insert(made.id(), *self.firsts.entry((operation, key)).or_insert(made.id()));
        }
        made
    }
}
