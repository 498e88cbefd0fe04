//! What each piece of one pass must hold, and the stages that it runs for itself.

use std::sync::Arc;

use super::pieces::{Held, Need, Window};
use crate::error::fail;
use crate::graph::{Domain, Finished, Node, Read, Results, Shape, Source, Stage, Work, reads};
use crate::sink::running::{Continuation, LEVELS_BYTES};
use crate::sink::store::store;
use crate::stage::{self, Frontier, Part, Team, lines_of, results_of};
use crate::{Array, Result};

/// One pass over a stream.
pub(super) struct Needs {
    pub shape: Shape,
    /// One for each input.
    pub inputs: Vec<Need>,
    /// The stages that have had their own passes.
    finished: Arc<Results>,
    /// The others, each with what its operands are needed for.
    stages: Vec<(Node, Need)>,
    /// Those again, in an order in which they can run. The last has none left.
    order: Vec<Frontier>,
}

/// What the stages of one piece leave for the next.
#[derive(Default)]
pub(super) struct Carry(rustc_hash::FxHashMap<usize, Left>);

#[derive(Default)]
struct Left {
    held: Option<Held>,
    /// The results for that box, once two pieces in a row have needed it.
    found: Option<Vec<Finished>>,
    /// Those of a running sum's lines.
    levels: Option<Array<u64>>,
}

/// The number of the input that is read, if it is one, and how much of it each element needs.
pub(super) fn need_of(Read { node, shape, reach }: Read<'_>) -> (Option<usize>, Need) {
    let input =
        if let Source::Streamed { input, .. } = node.source() { Some(*input) } else { None };
    (input, Need { shape, reach })
}

impl Needs {
    /// `of_inputs` is given what `roots` read of each input, and completes that.
    pub fn new(
        roots: &[Node],
        shape: &Shape,
        finished: Arc<Results>,
        of_inputs: impl FnOnce(Vec<(usize, Need)>) -> Result<Vec<Need>>,
    ) -> Result<Self> {
        let (mut inputs, mut stages) = (Vec::new(), Vec::new());
        for read in reads(roots, shape, |node| finished.has(node)) {
            let node = read.node.clone();
            match need_of(read) {
                (Some(input), need) => inputs.push((input, need)),
                (None, need) => stages.push((node, need)),
            }
        }
        let (mut order, mut so_far) = (Vec::<Frontier>::new(), Results::clone(&finished));
        while order.last().is_none_or(|last| !last.teams.is_empty()) {
            let frontier = Frontier::of(roots.iter(), &so_far, |_| true);
            frontier.teams.iter().for_each(|team| team.mark_finished(&mut so_far));
            order.push(frontier);
        }
        Ok(Self { shape: shape.clone(), inputs: of_inputs(inputs)?, finished, stages, order })
    }

    /// A running sum whose lines `window` cuts, so that it must go on from an earlier piece.
    pub fn continued(&self, window: &Window) -> Option<&Stage> {
        self.stages.iter().find_map(|(node, need)| {
            node.as_stage().filter(|stage| is_continued(stage, &need.held(window)))
        })
    }

    fn of_stage(&self, stage: &Node) -> Option<&Need> {
        self.stages.iter().find(|(own, _)| own.id() == stage.id()).map(|(_, need)| need)
    }

    /// An error unless a piece has all that `roots` read, and `check_input` passes each input.
    pub fn check<'g>(
        &self,
        roots: impl Iterator<Item = &'g Node>,
        check_input: impl Fn(usize, &Node) -> Result<()>,
    ) -> Result<()> {
        for read in reads(roots, &self.shape, |node| self.finished.has(node)) {
            let node = read.node;
            let (held, need, what) = match need_of(read) {
                (Some(input), need) => (
                    check_input(input, node).map(|()| self.inputs.get(input))?,
                    need,
                    format!("input {input}"),
                ),
                (None, need) => (self.of_stage(node), need, "a stage".into()),
            };
            if held.is_none_or(|held| held.join(&need).as_ref() != Some(held)) {
                fail!(
                    Shape,
                    "the formula reads more of {what}, of the shape {:?}, than a piece holds: \
                     give it to `Stream::holding`",
                    need.shape
                );
            }
        }
        Ok(())
    }

    /// Gives `domain`, which has a piece's inputs, the results of all stages for that piece.
    pub fn run_stages(
        &self,
        window: &Window,
        domain: &mut Domain,
        carry: &mut Carry,
    ) -> Result<()> {
        domain.results = Some(self.finished.clone());
        for frontier in self.order.iter().filter(|_| !self.stages.is_empty()) {
            results_of(domain).retain(|node| frontier.reads(node) || self.finished.has(node));
            for team in &frontier.teams {
                let needs = team.0.iter().filter_map(|stage| self.of_stage(stage)).cloned();
                let held = needs
                    .reduce(|all, need| all.join(&need).unwrap_or(all))
                    .expect("it is read")
                    .held(window);
                let left = carry.0.entry(team.0[0].id()).or_default();
                let is_again = left.held.replace(held.clone()).as_ref() == Some(&held);
                let found = match left.found.take().filter(|_| is_again) {
                    Some(found) => found,
                    None => run(team, domain, &held, &mut left.levels)?,
                };
                left.found = is_again.then(|| found.clone());
                team.record(found, results_of(domain));
            }
        }
        Ok(())
    }
}

fn is_continued(stage: &Stage, held: &Held) -> bool {
    matches!(stage.work, Work::Running { axis, .. } if lines_of(&held.shape, axis).len < lines_of(&stage.shape, axis).len)
}

/// The results of a team for one box, as formulas of the whole.
fn run(
    team: &Team,
    domain: &Domain,
    held: &Held,
    levels: &mut Option<Array<u64>>,
) -> Result<Vec<Finished>> {
    let (whole, part) =
        (&team.stage().shape, Part::new(domain, &team.stage().shape, &held.ranges()));
    let mut found = match team.stage().work {
        Work::Running { axis, .. } if is_continued(team.stage(), held) => {
            let (all, own) = (lines_of(whole, axis), lines_of(&held.shape, axis));
            let start = part
                .first()
                .iter()
                .zip(whole.iter())
                .fold(0, |index, (first, len)| index * len + first) as u64;
            let words = |lines: u64| lines as usize * LEVELS_BYTES / size_of::<u64>();
            let device = domain.device();
            let kept = levels.take().map_or_else(|| device.zeros(&[words(all.inner)]), Ok)?;
            let (first, after) =
                (words(start % all.inner), device.zeros::<u64>(&[words(own.inner)])?);
            let (before, position) = (
                levels.insert(kept).raw.slice(first..first + after.len())?,
                start / all.inner % all.len,
            );
            let levels = [if position == 0 { 0 } else { before.address }, after.raw.address];
            let found = stage::run(team, &part, Continuation { position, levels })?;
            let copy = Domain::on(&device).with_shape(Some(before.shape.clone()));
            store(&copy, &[(Node::array(after.raw.strided()), before.strided())], &[])?;
            found
        }
        _ => stage::run(team, &part, Continuation::default())?,
    };
    if held.shape != *whole {
        found
            .iter_mut()
            .flat_map(|own| &mut own.outputs)
            .for_each(|output| *output = held.as_whole(output.clone()));
    }
    Ok(found)
}
