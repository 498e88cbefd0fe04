//! The one definition of each reducer: its state for one value, how states merge, and its result.

use selp_kernels::scalar::sums::quantile_position;

use super::exact::{Parts, sum_of_singles};
use super::{Merger, QuantileMethod, Reducer};
use crate::DType;
use crate::graph::operations::{Row, table};
use crate::graph::{Node, Term, not_nan, without_nan};

/// The index of no element, which loses every tie.
pub(super) const NOWHERE: i64 = i64::MAX;

/// What a [`Merger`] keeps of some values:
///
/// | reducer | state |
/// |---|---|
/// | sum | the sum, or the sums of an integer's [`Parts`] |
/// | mean | the sum and the count |
/// | var, std | one of the values, the count, and the sums of the distances from that value and of their squares |
/// | min, max | the best [score](Merger::score), and whether there is any value |
/// | argmin, argmax | the best score, and its first index |
/// | quantile | the keys in rising order, and the count |
pub(super) type State = Vec<Node>;

fn on<const N: usize>(row: &Row, operands: [&Node; N]) -> Node {
    Node::apply(row, operands)
}

/// A condition as a term's validity, which it is not if it always holds.
pub(super) fn unless_certain(condition: Node) -> Option<Node> {
    (!condition.known().is_some_and(|raw| raw.get())).then_some(condition)
}

pub(super) fn is_positive(count: &Node) -> Node {
    on(&table::gt, [count, &Node::whole(0, count.dtype())])
}

/// The value, or 0 where it is nodata.
pub(super) fn or_zero(term: &Term) -> Node {
    term.fill(&Node::whole(0, term.dtype()).into()).value
}

impl Merger {
    pub(super) fn is_real(&self) -> bool {
        self.keys.dtype().is_real()
    }

    pub(super) fn parts(&self) -> Parts {
        Parts::new(self.keys.dtype(), self.most)
    }

    /// Whether [`merge_exactly`](Self::merge_exactly) gives what a table would.
    pub(super) fn is_exact_in_a_formula(&self) -> bool {
        match self.reducer {
            Reducer::Var | Reducer::Std => false,
            Reducer::Sum => self.keys.dtype() != DType::F64,
            Reducer::Mean => self.keys.bits() <= 32,
            _ => true,
        }
    }

    /// The type in which a sum of reals, or a mean, is added up. It holds small integers' exactly.
    fn sum_dtype(&self) -> DType {
        let is_small = (self.most as u128) << self.keys.bits() <= 1 << f32::MANTISSA_DIGITS;
        if self.is_real() || is_small { self.dtype } else { DType::F64 }
    }

    /// An unsigned integer that is greatest for the value that wins, which a NaN does. It is 0 for
    /// nodata, and for no real.
    pub(super) fn score(&self, term: &Term) -> Node {
        let key = self.keys.narrow_node(&term.value);
        let key = if self.seeks_least() { key.not() } else { key };
        let best = Node::whole(0, key.dtype()).not();
        or_zero(&term.with_value(
            not_nan(&term.value).map_or(key.clone(), |is_number| is_number.select(&key, &best)),
        ))
    }

    fn seeks_least(&self) -> bool {
        matches!(self.reducer, Reducer::Min | Reducer::ArgMin)
    }

    /// The state of one element, which has this index.
    pub(super) fn start(&self, term: &Term, index: &Node) -> State {
        let count = |dtype| term.validity().cast(dtype);
        match self.reducer {
            Reducer::Sum if self.is_real() => vec![or_zero(term)],
            Reducer::Sum => self.parts().of(&or_zero(term)),
            Reducer::Mean => vec![or_zero(term).cast(self.sum_dtype()), count(self.sum_dtype())],
            Reducer::Var | Reducer::Std => {
                let value = or_zero(term).cast(DType::F64);
                // A value that is not finite makes the variance NaN, even by itself.
                let square = on(&table::sub, [&value, &value]);
                vec![value, count(DType::F64), Node::constant(0.0), square]
            }
            Reducer::Min | Reducer::Max => {
                let is_needed = self.may_be_empty && !self.is_real();
                vec![
                    self.score(term),
                    if is_needed { term.validity() } else { Node::constant(true) },
                ]
            }
            Reducer::ArgMin | Reducer::ArgMax => {
                let index = term.with_value(index.clone()).fill(&Node::constant(NOWHERE).into());
                vec![self.score(term), index.value]
            }
            _ => {
                let (number, key) = (without_nan(term), self.keys.narrow_node(&term.value));
                let last = Node::whole(0, key.dtype()).not();
                vec![
                    number.with_value(key).fill(&last.into()).value,
                    number.validity().cast(DType::U32),
                ]
            }
        }
    }

    /// The state of the values of both. Reals are added in this order.
    pub(super) fn merge(&self, a: &[Node], b: &[Node]) -> State {
        let add = |a: &Node, b: &Node| {
            on(if a.dtype().is_real() { &table::add } else { &table::wrapping_add }, [a, b])
        };
        match (self.reducer, a, b) {
            (Reducer::Sum | Reducer::Mean, ..) => a.iter().zip(b).map(|(a, b)| add(a, b)).collect(),
            (
                Reducer::Var | Reducer::Std,
                [origin, count, sum, squares],
                [other, more, its_sum, its_squares],
            ) => {
                // Distances from one of the values stay small, however large the mean is.
                let origin = is_positive(count).select(origin, other);
                let shift = is_positive(more)
                    .select(&on(&table::sub, [other, &origin]), &Node::constant(0.0));
                let moved = on(&table::fma, [more, &shift, its_sum]);
                let its_squares = on(&table::fma, [&shift, &add(&moved, its_sum), its_squares]);
                vec![origin, add(count, more), add(sum, &moved), add(squares, &its_squares)]
            }
            (Reducer::Min | Reducer::Max, ..) => {
                vec![on(&table::max, [&a[0], &b[0]]), a[1].or(&b[1])]
            }
            (Reducer::ArgMin | Reducer::ArgMax, ..) => {
                let is_earlier =
                    on(&table::eq, [&a[0], &b[0]]).and(&on(&table::lt, [&a[1], &b[1]]));
                let wins = on(&table::gt, [&a[0], &b[0]]).or(&is_earlier);
                vec![on(&table::max, [&a[0], &b[0]]), wins.select(&a[1], &b[1])]
            }
            (_, [keys @ .., count], [others @ .., more]) => {
                merge_sorted(keys, others).into_iter().chain([add(count, more)]).collect()
            }
            _ => unreachable!("no state is empty"),
        }
    }

    /// The state of all of these, at least one, with a sum that is not rounded on the way.
    pub(super) fn merge_exactly(&self, states: Vec<State>) -> State {
        fn halves(merger: &Merger, states: &[State]) -> State {
            let (front, back) = states.split_at(states.len() / 2);
            if front.is_empty() {
                back[0].clone()
            } else {
                merger.merge(&halves(merger, front), &halves(merger, back))
            }
        }
        let mut state = halves(self, &states);
        if self.is_real() && matches!(self.reducer, Reducer::Sum | Reducer::Mean) {
            state[0] =
                sum_of_singles(&Vec::from_iter(states.iter().map(|own| own[0].cast(DType::F64))));
        }
        state
    }

    /// The result, and where it overflows, if it can.
    pub(super) fn finish(&self, state: &[Node]) -> (Term, Option<Node>) {
        let (value, is_filled) = match (self.reducer, state) {
            (Reducer::Sum, [sum]) if self.is_real() => return (sum.cast(self.dtype).into(), None),
            (Reducer::Sum, _) => {
                let (sum, overflows) = self.parts().join(state);
                return (sum.cast(self.dtype).into(), overflows);
            }
            (Reducer::Mean, [sum, count]) => {
                (on(&table::div, [sum, &count.cast(sum.dtype())]), is_positive(count))
            }
            (Reducer::Var | Reducer::Std, [_, count, sum, squares]) => {
                let mean = on(&table::div, [sum, count]);
                let spread = on(&table::minus_product, [&mean, sum, squares]);
                let variance =
                    on(&table::max, [&on(&table::div, [&spread, count]), &Node::constant(0.0)]);
                let is_std = self.reducer == Reducer::Std;
                (if is_std { on(&table::sqrt, [&variance]) } else { variance }, is_positive(count))
            }
            (Reducer::Min | Reducer::Max, [score, is_filled]) => {
                let key = if self.seeks_least() { score.not() } else { score.clone() };
                (
                    self.keys.value_node(&key),
                    if self.is_real() { is_positive(score) } else { is_filled.clone() },
                )
            }
            (Reducer::ArgMin | Reducer::ArgMax, [_, index]) => {
                (index.clone(), on(&table::ne, [index, &Node::constant(NOWHERE)]))
            }
            (Reducer::Quantile(probability, _), [keys @ .., count]) => {
                let [lower, upper] = [f64::floor, f64::ceil].map(|round| {
                    pick(keys, count, |count| round(quantile_position(count, probability)) as usize)
                });
                return (self.quantile(probability, [lower, upper, count.clone()]), None);
            }
            _ => unreachable!("each reducer has its own state"),
        };
        (Term { value: value.cast(self.dtype), valid: self.validity(is_filled) }, None)
    }

    pub(super) fn validity(&self, is_filled: Node) -> Option<Node> {
        let skips_nan = matches!(self.reducer, Reducer::Quantile(..)) && self.is_real();
        unless_certain(is_filled).filter(|_| self.may_be_empty || skips_nan)
    }

    /// A quantile, from the keys of the ranks below and above it, and the number of keys.
    pub(super) fn quantile(&self, probability: f64, [lower, upper, count]: [Node; 3]) -> Term {
        let [low, high] = [lower, upper].map(|key| self.keys.value_node(&key).cast(DType::F64));
        let method = if let Reducer::Quantile(_, method) = self.reducer { method } else { None };
        let value = if method == Some(QuantileMethod::Lower) {
            low
        } else if method == Some(QuantileMethod::Higher) {
            high
        } else if probability == 0.5 && self.keys.bits() <= 32 && method.is_none() {
            on(&table::mul, [&on(&table::add, [&low, &high]), &Node::constant(0.5)])
        } else {
            let position = on(
                &table::quantile_position,
                [&count.cast(DType::U64), &Node::number(probability)],
            );
            let fraction = on(&table::sub, [&position, &on(&table::floor, [&position])]);
            on(&table::between, [&low, &high, &fraction])
        };
        Term { value: value.cast(self.dtype), valid: self.validity(is_positive(&count)) }
    }
}

/// The key whose rank `count` calls for. Only the ranks that some count does are ever worked out.
fn pick(keys: &[Node], count: &Node, rank: impl Fn(u64) -> usize) -> Node {
    if let Some(count) = count.known() {
        return keys[rank(count.get::<u32>().into())].clone();
    }
    let rises = (2..=keys.len() as u64).filter(|&least| rank(least) > rank(least - 1));
    rises.fold(keys[0].clone(), |lower, least| {
        on(&table::ge, [count, &Node::constant(least as u32)]).select(&keys[rank(least)], &lower)
    })
}

/// Batcher's odd-even merge of two rising lists.
fn merge_sorted(a: &[Node], b: &[Node]) -> Vec<Node> {
    let ordered = |a: &Node, b: &Node| [&table::min, &table::max].map(|row| on(row, [a, b]));
    match (a, b) {
        ([], rest) | (rest, []) => rest.to_vec(),
        ([a], [b]) => ordered(a, b).into(),
        _ => {
            let half = |list: &[Node], skipped| {
                Vec::from_iter(list.iter().skip(skipped).step_by(2).cloned())
            };
            let [even, odd] =
                [0, 1].map(|skipped| merge_sorted(&half(a, skipped), &half(b, skipped)));
            let pairs = odd.len().min(even.len() - 1);
            let middle = odd.iter().zip(&even[1..]).flat_map(|(odd, even)| ordered(odd, even));
            let rest = odd[pairs..].iter().chain(&even[pairs + 1..]).cloned();
            [even[0].clone()].into_iter().chain(middle).chain(rest).collect()
        }
    }
}
