//! One pass of a radix selection: a histogram of the next digit, for each prefix that is sought.

use super::Sought;
use crate::error::fail;
use crate::graph::Node;
use crate::graph::operations::table;
use crate::graph::{Keys, without_nan};
use crate::sink::slots::count_slots;
use crate::value::Raw;
use crate::{Array, DType, Expr, Result};

/// Up to this many prefixes are each compared with a key. More are looked up in tables.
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

    /// The top digit of the bits that are unknown: the narrowest that adds no pass.
    fn next(self, unknown_bits: u32, prefixes: usize) -> Digit {
        let fitting = (self.most_counters / prefixes).max(1).ilog2();
        let widest = fitting.clamp(Self::LEAST_BITS, self.most_bits);
        let width = unknown_bits.div_ceil(unknown_bits.div_ceil(widest));
        Digit { shift: unknown_bits - width, width }
    }
}

/// The `width` bits of a key from bit `shift` up.
#[derive(Clone, Copy)]
struct Digit {
    shift: u32,
    width: u32,
}

impl Digit {
    fn of(self, key: &Node) -> Node {
        Node::apply(&table::digit, [key, &scalar(self.shift), &scalar((1 << self.width) - 1)])
    }
}

/// A pass that is over.
#[derive(Clone)]
struct Earlier {
    digit: Digit,
    /// For each of its slots, and then for any slot past them, the first slot of the next pass.
    next_slots: Vec<u32>,
}

pub(super) struct Round {
    pub keys: Keys,
    digit: Digit,
    /// The bits above the digit that are sought, in rising order.
    prefixes: Vec<u64>,
    /// How many keys the pass before found with each prefix. The first pass has none.
    expected: Vec<u64>,
    /// For each prefix, a counter for each digit.
    counts: Vec<u64>,
    earlier: Vec<Earlier>,
}

impl Round {
    pub fn first(keys: Keys, digits: Digits) -> Self {
        let digit = digits.next(keys.bits(), 1);
        let counts = vec![0; 1 << digit.width];
        Self { keys, digit, prefixes: vec![0], expected: Vec::new(), counts, earlier: Vec::new() }
    }

    pub fn counted(&self) -> u64 {
        self.counts.iter().sum()
    }

    pub fn add(&mut self, piece: &Expr<'_>) -> Result<()> {
        let (own, given) = (self.keys.dtype(), Keys::of(piece.dtype())?.dtype());
        if own != given {
            fail!(Type, "the first piece was {own}, and this one is {given}");
        }
        let (domain, key) = (piece.domain()?, self.keys.node(&piece.term.value));
        let mut tables = Vec::new();
        let mut slot = if self.prefixes.len() > MOST_COMPARED {
            for earlier in &self.earlier {
                tables.push(domain.device().upload(&earlier.next_slots)?);
            }
            self.slot_by_tables(&key, &tables)
        } else {
            self.slot_by_comparing(&key)
        };
        if let Some(present) = without_nan(&piece.term).valid {
            slot = present.select(&slot, &Node::constant(NO_SLOT));
        }
        let counts = count_slots(domain, &slot, self.counts.len() as u32)?;
        self.counts.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
        Ok(())
    }

    fn slot_by_comparing(&self, key: &Node) -> Node {
        let Some(Earlier { digit: last, .. }) = self.earlier.last() else {
            return self.digit.of(key);
        };
        let known_bits = (1 << self.keys.bits()) - (1u128 << last.shift);
        let prefix = key.and(&self.key_scalar(known_bits as u64));
        let mut first_slot = Node::constant(NO_SLOT);
        for (&sought, nth) in self.prefixes.iter().zip(0u32..) {
            let matches = Node::apply(&table::eq, [&prefix, &self.key_scalar(sought)]);
            first_slot = matches.select(&scalar(nth << self.digit.width), &first_slot);
        }
        first_slot.or(&self.digit.of(key))
    }

    /// Follows the key through each earlier pass. Past its end, a table reads as its last entry.
    fn slot_by_tables(&self, key: &Node, tables: &[Array<u32>]) -> Node {
        let mut first_slot = Node::constant(0u32);
        for (earlier, table) in self.earlier.iter().zip(tables) {
            let slot = first_slot.or(&earlier.digit.of(key));
            first_slot = Node::gather(table.raw.bytes(), DType::U32, &slot.cast(DType::U64));
        }
        first_slot.or(&self.digit.of(key))
    }

    fn key_scalar(&self, key: u64) -> Node {
        Node::scalar(Raw { dtype: self.keys.word(), bits: key.into() })
    }

    /// Adds this pass's digit to the prefixes of `ranks`, which rise. Gives the next pass, if any.
    pub fn advance(&self, ranks: &mut [Sought], digits: Digits) -> Result<Option<Self>> {
        let Digit { shift, width } = self.digit;
        let totals = self.counts.chunks(1 << width).map(|counts| counts.iter().sum::<u64>());
        if totals.zip(&self.expected).any(|(total, &expected)| total != expected) {
            fail!(Argument, "the values changed between two passes of a search for quantiles");
        }
        // The prefixes that are still sought, and the slot of this pass that each came from.
        let (mut prefixes, mut slots) = (Vec::new(), Vec::new());
        for (nth, ranks) in ranks.chunk_by_mut(|a, b| a.prefix == b.prefix).enumerate() {
            let (mut slot, mut below) = (nth << width, 0);
            for sought in ranks {
                while below + self.counts[slot] <= sought.rank_in_prefix {
                    below += self.counts[slot];
                    slot += 1;
                }
                sought.prefix |= ((slot - (nth << width)) as u64) << shift;
                sought.rank_in_prefix -= below;
                if slots.last() != Some(&slot) {
                    prefixes.push(sought.prefix);
                    slots.push(slot);
                }
            }
        }
        Ok((shift > 0).then(|| self.next(prefixes, &slots, digits)))
    }

    fn next(&self, prefixes: Vec<u64>, slots: &[usize], digits: Digits) -> Self {
        let digit = digits.next(self.digit.shift, prefixes.len());
        let mut next_slots = vec![NO_SLOT; self.counts.len() + 1];
        for (&slot, nth) in slots.iter().zip(0u32..) {
            next_slots[slot] = nth << digit.width;
        }
        Self {
            keys: self.keys,
            digit,
            expected: slots.iter().map(|&slot| self.counts[slot]).collect(),
            counts: vec![0; prefixes.len() << digit.width],
            prefixes,
            earlier: [&self.earlier[..], &[Earlier { digit: self.digit, next_slots }]].concat(),
        }
    }
}

/// A parameter rather than a constant, so that passes share a kernel.
fn scalar(word: u32) -> Node {
    Node::scalar(Raw::of(word))
}
