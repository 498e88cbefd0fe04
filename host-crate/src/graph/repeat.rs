//! Loops.
//!
//! A loop's body is built from *stand-ins* for its carried values. A loop in which each element
//! needs only its own is a loop in a kernel. Any other has stages in each round: a short one is
//! unrolled, which a stream can run in pieces, and a long one runs round by round on whole arrays.

use std::sync::atomic::{AtomicU64, Ordering};

use rustc_hash::FxHashSet;

use super::{Loop, Node, Pick, Remap, Shape, Shaped, Source, Term, Work, broadcast, walk};
use crate::{DType, Error, ErrorKind};

/// A loop of more rounds is not unrolled.
const MOST_UNROLLED: u32 = 32;
/// The times that a body may be built before its carried values must have settled.
const MOST_TRIES: usize = 12;

/// What a body makes of the carried values.
pub(crate) struct Round {
    /// Where it holds or is nodata, an element keeps its values.
    pub until: Option<Shaped>,
    /// Each in a type that holds the carried value too.
    pub next: Vec<Shaped>,
}

/// The carried values after at most `count` rounds. `body` may be called any number of times.
pub(crate) fn repeat<E: From<Error>>(
    mut first: Vec<Shaped>,
    count: u32,
    mut body: impl FnMut(&[Shaped]) -> Result<Round, E>,
) -> Result<Vec<Shaped>, E> {
    static NEXT_ID: AtomicU64 = AtomicU64::new(0);
    for _ in 0..MOST_TRIES {
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        let stand_in = |Shaped { term, shape }: &Shaped| {
            let valid = term.valid.as_ref().map(|_| Node::carried(id, DType::Bool));
            Shaped {
                term: Term { value: Node::carried(id, term.dtype()), valid },
                shape: shape.clone(),
            }
        };
        let carried = Vec::from_iter(first.iter().map(stand_in));
        let (is_done, next) = advance(&carried, body(&carried)?)?;
        if !widen(&mut first, &next) {
            let reads = Reads::of(id, next.iter().chain([&is_done]));
            let common =
                next.iter().try_fold(is_done.shape.clone(), |all, own| broadcast(&all, &own.shape));
            let common = common.ok().filter(|shape| reads == Reads::Own && !shape.contains(&0));
            if count == 0 || common.is_none() && count <= MOST_UNROLLED {
                return unrolled(first, count, reads, body);
            }
            let shapes = next.iter().chain([&is_done]).map(|own| own.shape.clone()).collect();
            let own = Loop { id, count, shapes, is_elementwise: common.is_some() };
            return Ok(staged(
                own,
                common.unwrap_or_default(),
                [carried, first, next],
                is_done.term.value,
            ));
        }
    }
    let message = "a value that the loop carries changes its type or its shape in every round";
    Err(Error::new(ErrorKind::Shape, message).into())
}

/// Where elements keep their values, and the values after a round.
fn advance(
    carried: &[Shaped],
    Round { until, next }: Round,
) -> crate::Result<(Shaped, Vec<Shaped>)> {
    let is_done = until
        .map_or(Shaped { term: Node::constant(false).into(), shape: Shape::default() }, |until| {
            Shaped { term: until.term.fill(&Node::constant(true).into()), ..until }
        });
    let step = |(old, new): (&Shaped, Shaped)| {
        let shape = broadcast(&broadcast(&old.shape, &new.shape)?, &is_done.shape)?;
        let term = is_done.term.select(&old.term.cast(new.term.dtype()), &new.term);
        Ok(Shaped { term, shape })
    };
    let next = carried.iter().zip(next).map(step).collect::<crate::Result<_>>()?;
    Ok((is_done, next))
}

/// Gives the first values the types and shapes of the next, and says whether that changed any.
fn widen(first: &mut [Shaped], next: &[Shaped]) -> bool {
    let form = |own: &Shaped| (own.term.dtype(), own.shape.clone(), own.term.valid.is_some());
    let is_changed = !first.iter().map(form).eq(next.iter().map(form));
    for (first, next) in first.iter_mut().zip(next) {
        let valid = next.term.valid.as_ref().map(|_| first.term.validity());
        *first = Shaped {
            term: Term { valid, ..first.term.cast(next.term.dtype()) },
            shape: next.shape.clone(),
        };
    }
    is_changed
}

/// Which of the carried elements an element of a round reads.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Reads {
    Own,
    /// Others too, but only through stages.
    Stages,
    Neighbors,
}

impl Reads {
    fn of<'a>(id: u64, values: impl Iterator<Item = &'a Shaped>) -> Self {
        let roots = values.flat_map(|own| own.term.nodes());
        let (mut reads, mut following) = (Self::Own, FxHashSet::default());
        for node in walk(roots, |node| if node.has_stages() { node.operands() } else { &[] }) {
            let follows = |node: &Node| following.contains(&node.id());
            let own = match node.source() {
                Source::Carried(own) if *own == id => Self::Own,
                _ if !node.operands().iter().any(follows) => continue,
                Source::Stage(..) => Self::Stages,
                Source::Stack(..) => Self::Neighbors,
                Source::Remapped(_, operands) if follows(&operands[0]) => Self::Neighbors,
                _ => Self::Own,
            };
            reads = if own > reads { own } else { reads };
            // What a stage gives costs its readers no more than an array does.
            following.extend((own != Self::Stages).then_some(node.id()));
        }
        reads
    }
}

fn unrolled<E: From<Error>>(
    mut values: Vec<Shaped>,
    count: u32,
    reads: Reads,
    mut body: impl FnMut(&[Shaped]) -> Result<Round, E>,
) -> Result<Vec<Shaped>, E> {
    for round in 1..=count {
        values = advance(&values, body(&values)?)?.1;
        // Neighbours of neighbours would multiply, and a kernel can read only so many stages.
        let is_stored =
            reads == Reads::Neighbors || reads == Reads::Stages && round.is_multiple_of(8);
        if is_stored && round < count {
            values = values.iter().map(Shaped::stored).collect();
        }
    }
    Ok(values)
}

/// `values` are the stand-ins, the first values and the next.
fn staged(mut own: Loop, shape: Shape, values: [Vec<Shaped>; 3], is_done: Node) -> Vec<Shaped> {
    let of_nodes = values[0].iter().flat_map(|own| own.term.nodes().map(|_| own.shape.clone()));
    own.shapes = of_nodes.chain(own.shapes.pop()).collect();
    let operands =
        values.iter().flatten().flat_map(|own| own.term.nodes()).cloned().chain([is_done]);
    let is_elementwise = own.is_elementwise;
    let (stage, mut places) = (Node::stage(Work::Repeat(own), &shape, operands), 0..);
    let mut output = |node: &Node| stage.output(places.next().unwrap_or_default(), node.dtype());
    let result = |carried: &Shaped| {
        let term = Term {
            value: output(&carried.term.value),
            valid: carried.term.valid.as_ref().map(&mut output),
        };
        if !is_elementwise || carried.shape == shape {
            return Shaped { term, ..carried.clone() };
        }
        // A smaller value is the same all along the axes that it lacks.
        let lacking = shape.len() - carried.shape.len();
        let remap = Remap::new(shape.len(), carried.shape.clone(), |own, axis| {
            match own.checked_sub(lacking) {
                Some(own) => Pick::Same { axis: axis(own) },
                None => Pick::Fixed(0),
            }
        });
        Shaped { term, shape: shape.clone() }.remapped(remap)
    };
    values[0].iter().map(result).collect()
}
