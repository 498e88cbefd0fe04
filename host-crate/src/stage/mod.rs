//! Running a graph's stages, each after those that it is made of.
//!
//! A stage that reduces is a [`Task`]: it is given all elements, whole or in parts, for as many
//! passes as it asks for. Stages that reduce the same elements in the same way share one.

mod distinct;
mod explain;
mod exponents;
mod quantiles;
mod rounds;
#[cfg(feature = "cuda")]
mod rows;
mod schedule;
mod slots;
mod state;
mod sums;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

pub(crate) use distinct::Distinct;
pub use explain::Explanation;
pub(crate) use explain::{label, passes};
pub(crate) use exponents::{ExponentField, exponents_of};
#[cfg(all(test, feature = "cuda"))]
pub(crate) use rows::job_by_rows;
pub(crate) use schedule::{Frontier, Team};
pub(crate) use state::State;
pub(crate) use sums::term_bits;

use crate::Result;
use crate::array::Strided;
use crate::error::fail;
use crate::graph::reduce::{Merger, slide};
use crate::graph::{Domain, Finished, Measure, Node, Pick, Remap, Results, Shape, Shaped, Work};
use crate::sink::running::{Continuation, running_sums};
use crate::sink::store::{store, store_new};
use crate::sink::tables::Lines;

/// A box of a stage's operands.
pub(crate) struct Part {
    /// It has the box's shape.
    pub domain: Domain,
    /// Where the box starts on each axis.
    first: Vec<usize>,
    /// None if it is all of them.
    picks: Option<Arc<[Pick]>>,
}

impl Part {
    pub fn whole(domain: &Domain, shape: &Shape) -> Self {
        Self {
            domain: domain.with_shape(Some(shape.clone())),
            first: vec![0; shape.len()],
            picks: None,
        }
    }

    /// These ranges of `shape`.
    pub fn new(domain: &Domain, shape: &Shape, ranges: &[Range<usize>]) -> Self {
        let own: Shape = ranges.iter().map(Range::len).collect();
        if own == *shape {
            return Self::whole(domain, shape);
        }
        let pick = |own: usize, axis: &dyn Fn(usize) -> usize| Pick::Stepped {
            axis: axis(own),
            start: ranges[own].start as isize,
            step: 1,
        };
        let Remap { shape, picks } = Remap::new(ranges.len(), own, pick);
        Self {
            domain: domain.with_shape(Some(shape)),
            first: ranges.iter().map(|range| range.start).collect(),
            picks: Some(picks),
        }
    }

    pub fn first(&self) -> &[usize] {
        &self.first
    }

    /// The box's part of an operand.
    pub fn cut(&self, node: &Node) -> Node {
        self.picks.as_ref().map_or_else(|| node.clone(), |picks| node.remapped(picks, &[]))
    }

    fn shape(&self) -> Shape {
        self.domain.shape.clone().unwrap_or_default()
    }
}

/// How a task is given its elements.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Feed {
    Whole,
    /// One after another, in passes that cost far more than their kernels.
    Pieces,
    /// Each box to a task of its own, whose [`State`]s merge. The passes are fixed beforehand.
    Chunks,
}

/// Work that goes through all elements once or more.
pub(crate) trait Task {
    fn add(&mut self, part: &Part) -> Result<()>;

    /// Gives a result for each stage, or none if it needs another pass.
    fn end_pass(&mut self) -> Result<Option<Vec<Finished>>>;

    /// What this pass has found so far, for [`Feed::Chunks`].
    fn take_state(&mut self) -> Result<State>;

    /// In place of a pass's parts: the merged state of them all.
    fn set_state(&mut self, state: &State) -> Result<()>;
}

/// The task of a team of stages that reduce, given their operands and the shape of those.
pub(crate) fn task(
    domain: &Domain,
    team: &[Node],
    operands: &[Node],
    shape: &Shape,
    feed: Feed,
) -> Result<Box<dyn Task>> {
    let (works, device) =
        (team.iter().filter_map(Node::as_stage).map(|stage| &stage.work), domain.device());
    let measures = works
        .clone()
        .filter_map(|work| if let Work::Reduce(measure, _) = work { Some(*measure) } else { None });
    Ok(match works.clone().next() {
        Some(Work::Reduce(measure, over)) => {
            let slots = slots::Slots::new(domain, over, operands, shape, feed);
            match measure {
                Measure::Ranks { .. } => {
                    Box::new(quantiles::Quantiles::new(slots, measures.collect(), over))
                }
                _ => Box::new(sums::Sums::new(slots, measures.collect())),
            }
        }
        Some(Work::Keys(known)) => {
            Box::new(distinct::Numbering::new(&device, team, shape, known.as_deref(), feed))
        }
        _ => unreachable!("no other stage is a task"),
    })
}

/// The domain in which `roots` can be planned: that with the results of their stages. It holds
/// those, and must outlive the job.
pub(crate) fn resolve<'d, 'g>(
    domain: &'d Domain,
    roots: impl Iterator<Item = &'g Node> + Clone,
) -> Result<Cow<'d, Domain>> {
    if !roots.clone().any(Node::has_stages) {
        return Ok(Cow::Borrowed(domain));
    }
    let (given, mut domain) = (domain.results.clone().unwrap_or_default(), domain.clone());
    loop {
        let frontier = Frontier::of(roots.clone(), results_of(&mut domain), |_| true);
        // What only finished stages needed is freed before the next ones allocate.
        results_of(&mut domain).retain(|node| frontier.reads(node) || given.has(node));
        if frontier.teams.is_empty() {
            return Ok(Cow::Owned(domain));
        }
        for team in frontier.teams {
            crate::interrupt::check_interrupt()?;
            let found =
                run(&team, &Part::whole(&domain, &team.stage().shape), Continuation::default())?;
            team.record(found, results_of(&mut domain));
        }
    }
}

/// Runs the stages that `stores` and `tallies` read, and then the kernel of those.
pub(crate) fn resolve_and_store(
    domain: &Domain,
    stores: &[(Node, Strided)],
    tallies: &[Node],
) -> Result<Vec<u64>> {
    #[cfg(feature = "cuda")]
    if tallies.is_empty() && rows::store_if_by_rows(domain, stores)? {
        return Ok(Vec::new());
    }
    let roots = stores.iter().map(|(node, _)| node).chain(tallies);
    store(&*resolve(domain, roots)?, stores, tallies)
}

pub(crate) fn results_of(domain: &mut Domain) -> &mut Results {
    Arc::make_mut(domain.results.get_or_insert_default())
}

/// The results of a team for one box of its operands, as if that were all.
pub(crate) fn run(team: &Team, part: &Part, continuation: Continuation) -> Result<Vec<Finished>> {
    let (domain, shape) = (&part.domain, part.shape());
    let operands = Vec::from_iter(team.operands().iter().map(|operand| part.cut(operand)));
    let finished = match &team.stage().work {
        Work::Reduce(..) | Work::Keys(_) => {
            let (mut task, whole) = (
                task(domain, &team.0, &operands, &shape, Feed::Whole)?,
                Part::whole(domain, &shape),
            );
            loop {
                task.add(&whole)?;
                if let Some(found) = task.end_pass()? {
                    return Ok(found);
                }
            }
        }
        Work::Store { checks } => {
            let (values, overflows) = operands.split_at(operands.len() - usize::from(*checks));
            let (arrays, counts) = store_new(domain, values, overflows)?;
            if counts.iter().any(|&count| count > 0) {
                fail!(Overflow, "a sum passes what {} can hold", values[0].dtype());
            }
            Finished::of_arrays(arrays)
        }
        Work::Pick => {
            let (index, values) = operands.split_last().expect("it has an index");
            let pick = |value: &Node| {
                Shaped { term: value.clone().into(), shape: shape.clone() }
                    .at_inside(index.clone(), None, &Shape::default())
                    .term
                    .value
            };
            Finished::of_arrays(
                store_new(&domain.with_shape(None), &Vec::from_iter(values.iter().map(pick)), &[])?
                    .0,
            )
        }
        Work::Window(merger, sides) => window(domain, &operands, merger, sides)?,
        &Work::Running { axis, may_overflow } => {
            // SAFETY: the lines are the domain's, and the caller vouches for its continuation.
            Finished::of_arrays([unsafe {
                running_sums(
                    domain,
                    &operands[0],
                    lines_of(&shape, axis),
                    continuation,
                    may_overflow,
                )?
            }])
        }
        Work::Repeat(own) if own.is_elementwise => {
            rounds::in_a_kernel(domain, own, team.operands(), &operands)?
        }
        Work::Repeat(own) => rounds::one_by_one(domain, own, &operands)?,
    };
    Ok(vec![finished])
}

/// Those along an axis, or else the one line of all elements.
pub(crate) fn lines_of(shape: &[usize], axis: Option<usize>) -> Lines {
    let own = axis.map_or(0..shape.len(), |axis| axis..axis + 1);
    let [outer, len, inner] = [&shape[..own.start], &shape[own.clone()], &shape[own.end..]]
        .map(|axes| axes.iter().product::<usize>() as u64);
    Lines { outer, len, inner }
}

fn window(
    domain: &Domain,
    operands: &[Node],
    merger: &Merger,
    sides: &[usize],
) -> Result<Finished> {
    let padded =
        Shaped { term: Merger::operand(operands), shape: domain.shape.clone().unwrap_or_default() };
    let found = slide(&padded, &operands[2], *merger, sides, true)?.term;
    let outputs = [found.value.clone(), found.validity()];
    let mut ready = resolve(domain, outputs.iter())?.into_owned();
    let results = results_of(&mut ready);
    results.retain(|node| domain.results.as_ref().is_none_or(|given| !given.has(node)));
    Ok(Finished {
        outputs: outputs.into(),
        inner: Some(Arc::new(std::mem::take(results))),
        ..Finished::default()
    })
}
