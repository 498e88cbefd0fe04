//! Exact sums that a formula can hold: of a few `f32`s, and of integers.

use crate::DType;
use crate::graph::operations::table;
use crate::graph::{Keys, Node};

/// The sum of `f32`s that are given as `f64`s. It rounds to `f32` as the exact sum would, and so does
/// its quotient by a small count.
///
/// Plain additions nearly always lose nothing. Where one does, each term is added to an expansion:
/// numbers whose bits lie apart, and whose sum is exact (Shewchuk, 1997).
pub(super) fn sum_of_singles(terms: &[Node]) -> Node {
    let (mut plain, mut is_exact) = (Node::constant(0.0), Node::constant(true));
    let mut expansion = Vec::<Node>::new();
    for term in terms {
        is_exact = is_exact.and(&Node::apply(&table::adds_exactly, [&plain, term]));
        plain = Node::apply(&table::add, [&plain, term]);
        let mut rising = term.clone();
        for part in &mut expansion {
            let [sum, error] =
                [&table::add, &table::sum_error].map(|row| Node::apply(row, [&rising, part]));
            (rising, *part) = (sum, error);
        }
        expansion.push(rising);
    }
    let add = |sum: Node, part: &Node| Node::apply(&table::add_to_odd, [&sum, part]);
    let exact = expansion.iter().fold(Node::constant(0.0), add);
    let general = Node::apply(&table::isfinite, [&plain]).select(&exact, &plain);
    Node::apply(&table::likely, [&is_exact, &plain, &general])
}

/// How integers are cut into parts, none of whose sums can overflow.
#[derive(Clone, Copy)]
pub(super) struct Parts {
    count: u32,
    /// The bits of each part but the last.
    bits: u32,
    /// That of a part, and of its sum.
    pub dtype: DType,
}

impl Parts {
    /// For at most so many terms.
    pub fn new(dtype: DType, most: usize) -> Self {
        let own = if dtype == DType::Bool { 1 } else { 8 * dtype.size() as u32 };
        let bits = 63u32.saturating_sub(usize::BITS - most.leading_zeros()).clamp(1, 32);
        let is_narrow = (most.max(1) as u128) << own < 1 << 31;
        let wide = if Keys::is_signed(dtype) { DType::I64 } else { DType::U64 };
        Self { count: own.div_ceil(bits), bits, dtype: if is_narrow { DType::I32 } else { wide } }
    }

    /// Whether the whole sum may.
    pub fn may_overflow(self) -> bool {
        self.count > 1
    }

    fn shifted(self, value: &Node, parts: u32) -> Node {
        Node::apply(&table::shr, [value, &Node::constant(parts * self.bits)])
    }

    /// The lowest first.
    pub fn of(self, value: &Node) -> Vec<Node> {
        let value = value.cast(self.dtype);
        let part = |nth| match nth + 1 {
            _ if self.count == 1 => value.clone(),
            next if next == self.count => self.shifted(&value, nth),
            _ => self.shifted(&value, nth).and(&Node::whole((1 << self.bits) - 1, self.dtype)),
        };
        (0..self.count).map(part).collect()
    }

    /// The sum from those of the parts, and where it overflows, if it can.
    pub fn join(self, sums: &[Node]) -> (Node, Option<Node>) {
        let add = |a: &Node, b: &Node| Node::apply(&table::wrapping_add, [a, b]);
        let (mut whole, mut top) = (sums[0].clone(), sums[0].clone());
        for (nth, sum) in (1..).zip(&sums[1..]) {
            whole = add(&whole, &Node::apply(&table::shl, [sum, &Node::constant(nth * self.bits)]));
            top = add(sum, &self.shifted(&top, 1));
        }
        let differs = || Node::apply(&table::ne, [&top, &self.shifted(&whole, self.count - 1)]);
        (whole.clone(), self.may_overflow().then(differs))
    }
}
