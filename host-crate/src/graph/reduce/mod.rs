//! The reducers, in each scope, as formulas and stages.
//!
//! [`Merger`] says what a reducer keeps of some values, how two such states merge, and what the
//! result is. A short axis and a window merge those states in the formula itself. Any other scope
//! has a table, whose stages give the same states.

mod exact;
mod merger;
mod running;
mod tables;
mod window;

pub(crate) use running::cumsum;
pub(crate) use tables::expect_whole;
pub(crate) use window::slide;

use self::tables::Tables;
use super::operations::table;
pub use super::reducer::QuantileMethod;
pub(crate) use super::reducer::{Merger, Reducer};
use super::{Edge, Keys, Node, Pick, Remap, Shape, Shaped, Term, Work, axis_of};
use crate::error::fail;
use crate::{DType, Result};

/// The most slots of a reduction by keys or labels.
pub(crate) const MOST_GROUPS: usize = 1 << 24;
/// A longer axis is not unrolled, and nor is one that would then read more arrays than the second.
const MOST_UNROLLED: [usize; 2] = [32, 200];
/// The result of a longer axis is stored, so that using it at many places does not repeat it.
const MOST_FUSED: usize = 4;

#[derive(Clone)]
pub(crate) enum Scope {
    /// All axes, unless some are named.
    Axes {
        axes: Option<Vec<isize>>,
        keeps_axes: bool,
    },
    Keys(Shaped),
    Labels(Shaped, usize),
    /// A side for each of the last axes.
    Window(Vec<usize>, Edge),
}

/// `real` is the type of a mean or a quantile of integers.
pub(crate) fn reduce(x: &Shaped, reducer: Reducer, scope: &Scope, real: DType) -> Result<Shaped> {
    let (own, dtype) = (x.term.dtype(), reducer.dtype(x.term.dtype(), real));
    let with = |term: Term, reducer| reduce(&Shaped { term, ..x.clone() }, reducer, scope, real);
    let found = match reducer {
        Reducer::Count | Reducer::Any | Reducer::All if own != DType::Bool => {
            fail!(Type, "this takes a condition, and is given {own}")
        }
        Reducer::Count => with(x.term.clone(), Reducer::Sum)?,
        Reducer::Any | Reducer::All => {
            // Nodata counts as the answer for no values, which each slot then has at least.
            let is_all = reducer == Reducer::All;
            let decides =
                x.term.with_value(if is_all { x.term.value.not() } else { x.term.value.clone() });
            let found = with(decides.holds().into(), Reducer::Max)?;
            let value = if is_all { found.term.holds().not() } else { found.term.holds() };
            Shaped { term: Term { value, valid: scope.has_result() }, ..found }
        }
        Reducer::Sum | Reducer::Mean if own.is_complex() => {
            by_parts(x, |part| with(part, reducer))?
        }
        Reducer::Quantile(probability, _) if !(0.0..=1.0).contains(&probability) => {
            fail!(Argument, "a quantile must be from 0 to 1, and {probability} is not")
        }
        _ => {
            let keys = Keys::of(own)?;
            let x = Shaped { term: x.term.widened(), ..x.clone() };
            let merger =
                Merger { reducer, keys, dtype, most: 0, may_be_empty: x.term.valid.is_some() };
            match scope {
                Scope::Axes { axes, keeps_axes } => along(x, merger, axes.as_deref(), *keeps_axes)?,
                Scope::Keys(keys) => Tables::by_keys(&x, keys, None)?.reduce(&x.term, merger)?,
                Scope::Labels(labels, count) => {
                    Tables::by_labels(&x, labels, *count)?.reduce(&x.term, merger)?
                }
                Scope::Window(sides, edge) => window::reduce(&x, merger, sides, *edge)?,
            }
        }
    };
    Ok(Shaped { term: found.term.cast(dtype), ..found })
}

/// Each element's place among the `known` keys, which rise and have its key.
pub(crate) fn label_of(keys: &Shaped, known: std::sync::Arc<[u64]>) -> Result<Term> {
    Ok(Tables::by_keys(keys, keys, Some(known))?.label())
}

impl Scope {
    /// Where there is a result even of no values.
    fn has_result(&self) -> Option<Node> {
        match self {
            Self::Keys(keys) => keys.term.valid.clone(),
            _ => None,
        }
    }
}

/// What `of_part` makes of the real and the imaginary part, as one complex value.
fn by_parts(x: &Shaped, of_part: impl Fn(Term) -> Result<Shaped>) -> Result<Shaped> {
    let [re, im] = [&table::real, &table::imag]
        .map(|row| of_part(x.term.with_value(Node::apply(row, [&x.term.value]))));
    let (re, im) = (re?, im?);
    let value = Node::apply(&table::complex, [&re.term.value, &im.term.value]);
    Ok(Shaped { term: re.term.with_value(value), ..re })
}

/// Each element's row-major index among the axes that `is_counted`, as an `i64`.
pub(crate) fn flat_index(shape: &[usize], is_counted: impl Fn(usize) -> bool) -> Node {
    let axes = (0..shape.len()).filter(|&axis| is_counted(axis) && shape[axis] > 1);
    let positions =
        axes.map(|axis| (Node::coordinate(shape.len() - 1 - axis, shape[axis]), shape[axis]));
    let advance = |(index, _): (Node, usize), (position, len): (Node, usize)| {
        let start = Node::apply(&table::wrapping_mul, [&index, &Node::number(len as i64)]);
        (Node::apply(&table::wrapping_add, [&start, &position]), len)
    };
    positions.reduce(advance).map_or(Node::constant(0i64), |(index, _)| index)
}

fn along(
    mut x: Shaped,
    mut merger: Merger,
    axes: Option<&[isize]>,
    keeps_axes: bool,
) -> Result<Shaped> {
    let mut is_reduced = vec![axes.is_none(); x.shape.len()];
    for &axis in axes.unwrap_or_default() {
        if std::mem::replace(&mut is_reduced[axis_of(&x.shape, axis)?], true) {
            fail!(Shape, "the axis {axis} of the shape {:?} is named twice", x.shape);
        }
    }
    let lens = || x.shape.iter().copied().zip(is_reduced.iter().copied());
    let kept = super::kept_shape(&x.shape, &is_reduced);
    let rest: Shape = lens().filter(|&(_, is_reduced)| !is_reduced).map(|(len, _)| len).collect();
    merger.most = lens().filter(|&(_, is_reduced)| is_reduced).map(|(len, _)| len).product();
    if merger.most == 0 {
        x = Shaped { term: Term::nodata(x.term.dtype()), shape: kept.clone() };
        (merger.most, merger.may_be_empty) = (1, true);
    }
    let shaped =
        |kept: Shaped| match keeps_axes {
            true => kept,
            false => kept.remapped(Remap::new(is_reduced.len(), rest.clone(), |own, axis| {
                match is_reduced[own] {
                    true => Pick::Fixed(0),
                    false => Pick::Same {
                        axis: axis(is_reduced[..own].iter().filter(|&&it| !it).count()),
                    },
                }
            })),
        };

    let reads: usize = x.term.nodes().map(Node::reads).sum();
    let is_short = merger.most <= MOST_UNROLLED[0] && merger.most * reads <= MOST_UNROLLED[1];
    if !(is_short && merger.is_exact_in_a_formula()) {
        return Tables::along(&x, is_reduced.clone(), kept).reduce(&x.term, merger).map(shaped);
    }
    let part = |nth: usize| {
        let after = |own: usize| {
            (own + 1..is_reduced.len()).filter(|&axis| is_reduced[axis]).map(|axis| x.shape[axis])
        };
        let remap = Remap::new(is_reduced.len(), kept.clone(), |own, axis| match is_reduced[own] {
            true => Pick::Fixed(nth / after(own).product::<usize>() % x.shape[own]),
            false => Pick::Same { axis: axis(own) },
        });
        merger.start(&x.remapped(remap).term, &Node::constant(nth as i64))
    };
    let state = merger.merge_exactly((0..merger.most).map(part).collect());
    let found = shaped(checked(merger.finish(&state), &kept));
    Ok(if merger.most > MOST_FUSED { found.stored() } else { found })
}

/// A result, or an error once it runs if it overflows anywhere.
fn checked((term, overflows): (Term, Option<Node>), shape: &Shape) -> Shaped {
    let Some(overflows) = overflows else { return Shaped { term, shape: shape.clone() } };
    let stage =
        Node::stage(Work::Store { checks: true }, shape, term.nodes().cloned().chain([overflows]));
    Shaped { term: term.of_stage(&stage), shape: shape.clone() }
}
