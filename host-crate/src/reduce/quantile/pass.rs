//! One pass of a radix selection: a histogram of the next digit, for each prefix that is sought.

use super::Sought;
use crate::error::fail;
use crate::expr::Node;
use crate::histogram::count_slots;
use crate::operations::table;
use crate::reduce::key::{Keys, own_table, without_nan};
use crate::value::Raw;
use crate::{Array, DType, Expr, Result};

/// Up to this many prefixes are each compared with a key. More are searched in a table.
const MOST_COMPARED: usize = 12;
/// A slot past all the counters, with any digit.
const NO_SLOT: u32 = u32::MAX;

/// How wide digits may be.
#[derive(Clone, Copy)]
pub(super) struct Digits {
    most_bits: u32,
    /// The counters of all prefixes together, unless digits would get narrower than `LEAST_BITS`.
    most_counters: usize,
}

impl Digits {
    /// The counters fit a GPU's shared memory, so a pass runs at the speed of reading.
    pub const FAST_PASSES: Self = Self { most_bits: 12, most_counters: 1 << 14 };
    /// For elements that take longer to fetch than to count.
    pub const FEW_PASSES: Self = Self { most_bits: 16, most_counters: 1 << 20 };
    const LEAST_BITS: u32 = 4;

    /// The width of the next digit: the narrowest that adds no pass.
    fn width(self, unknown_bits: u32, prefixes: usize) -> u32 {
        let fitting = (self.most_counters / prefixes).max(1).ilog2();
        let widest = fitting.clamp(Self::LEAST_BITS, self.most_bits);
        unknown_bits.div_ceil(unknown_bits.div_ceil(widest))
    }
}

pub(super) struct Pass {
    pub keys: Keys,
    /// The low bits of a key that no prefix covers. The digit is the top `width` of them.
    unknown_bits: u32,
    width: u32,
    /// In rising order.
    prefixes: Vec<u64>,
    /// How many keys the pass before found with each prefix. The first pass has none.
    expected: Vec<u64>,
    /// For each prefix, a counter for each digit.
    counts: Vec<u64>,
}

impl Pass {
    pub fn first(keys: Keys, digits: Digits) -> Self {
        Self::new(keys, keys.bits(), vec![0], Vec::new(), digits)
    }

    fn new(
        keys: Keys,
        unknown_bits: u32,
        prefixes: Vec<u64>,
        expected: Vec<u64>,
        digits: Digits,
    ) -> Self {
        let width = digits.width(unknown_bits, prefixes.len());
        let counts = vec![0; prefixes.len() << width];
        Self { keys, unknown_bits, width, prefixes, expected, counts }
    }

    pub fn counted(&self) -> u64 {
        self.counts.iter().sum()
    }

    pub fn add(&mut self, piece: &Expr<'_>) -> Result<()> {
        let (own, given) = (self.keys.dtype(), piece.dtype());
        if own != given {
            fail!(Type, "the first piece was {own}, and this one is {given}");
        }
        let Ok(slots) = u32::try_from(self.counts.len()) else {
            fail!(Argument, "there are too many quantiles for one search");
        };
        let domain = piece.domain()?;
        let needs_table = self.prefixes.len() > MOST_COMPARED;
        let table = needs_table.then(|| domain.device().upload(&self.prefixes)).transpose()?;
        let counts = count_slots(domain, &self.slot(piece, table.as_ref()), slots)?;
        self.counts.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
        Ok(())
    }

    /// Each element's counter.
    fn slot(&self, piece: &Expr<'_>, table: Option<&Array<u64>>) -> Node {
        let (key, no_slot) = (self.keys.node(&piece.term.value), Node::constant(NO_SLOT));
        let [shift, mask] = [self.unknown_bits - self.width, (1 << self.width) - 1].map(scalar);
        let mut slot = Node::apply(&own_table::digit, [&key, &shift, &mask]);
        if self.unknown_bits < self.keys.bits() {
            let known = (1 << self.keys.bits()) - (1i128 << self.unknown_bits);
            let prefix = key.and(&self.key_scalar(known as u64));
            slot = slot.or(&match table {
                None => self.first_slot_by_comparing(&prefix),
                Some(table) => self.first_slot_by_searching(&prefix.cast(DType::U64), table),
            });
        }
        let present = without_nan(&piece.term).valid;
        present.map_or(slot.clone(), |present| present.select(&slot, &no_slot))
    }

    fn first_slot_by_comparing(&self, prefix: &Node) -> Node {
        self.prefixes.iter().zip(0u32..).fold(Node::constant(NO_SLOT), |other, (&sought, nth)| {
            let matches = Node::apply(&table::eq, [prefix, &self.key_scalar(sought)]);
            matches.select(&scalar(nth << self.width), &other)
        })
    }

    /// Finds the first of the table's prefixes that is not below `prefix`, a bit of its index at a
    /// time. Past its end, the table reads as its last entry.
    fn first_slot_by_searching(&self, prefix: &Node, table: &Array<u64>) -> Node {
        let entry =
            |nth: &Node| Node::gather(table.region.bytes(), DType::U64, &nth.cast(DType::U64));
        let bits = (0..table.len().next_power_of_two().ilog2()).rev();
        let nth = bits.fold(Node::constant(0u32), |nth, bit| {
            let last_of_half = entry(&nth.or(&Node::constant((1u32 << bit) - 1)));
            let is_above = Node::apply(&table::gt, [prefix, &last_of_half]);
            is_above.select(&nth.or(&Node::constant(1u32 << bit)), &nth)
        });
        let matches = Node::apply(&table::eq, [prefix, &entry(&nth)]);
        matches.select(
            &Node::apply(&table::shl, [&nth, &scalar(self.width)]),
            &Node::constant(NO_SLOT),
        )
    }

    fn key_scalar(&self, key: u64) -> Node {
        Node::scalar(Raw { dtype: self.keys.word(), bits: key.into() })
    }

    /// Adds this pass's digit to the prefixes of `ranks`, which rise. Gives the next pass, if any.
    pub fn advance(&self, ranks: &mut [Sought], digits: Digits) -> Result<Option<Self>> {
        let by_prefix = || self.counts.chunks(1 << self.width);
        if by_prefix().zip(&self.expected).any(|(counts, &all)| counts.iter().sum::<u64>() != all) {
            fail!(Argument, "the values changed between two passes of a search for quantiles");
        }
        let unknown_bits = self.unknown_bits - self.width;
        let (mut prefixes, mut expected) = (Vec::new(), Vec::new());
        for (ranks, counts) in ranks.chunk_by_mut(|a, b| a.prefix == b.prefix).zip(by_prefix()) {
            let (mut digit, mut below) = (0, 0);
            for sought in ranks {
                while below + counts[digit] <= sought.rank_in_prefix {
                    below += counts[digit];
                    digit += 1;
                }
                sought.prefix |= (digit as u64) << unknown_bits;
                sought.rank_in_prefix -= below;
                if prefixes.last() != Some(&sought.prefix) {
                    prefixes.push(sought.prefix);
                    expected.push(counts[digit]);
                }
            }
        }
        Ok((unknown_bits > 0)
            .then(|| Self::new(self.keys, unknown_bits, prefixes, expected, digits)))
    }
}

/// A parameter rather than a constant, so that passes share a kernel.
fn scalar(word: u32) -> Node {
    Node::scalar(Raw::of(word))
}
