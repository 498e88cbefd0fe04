//! What running some formulas will take, worked out without running them.

use std::fmt;

use super::quantiles::{digit_bits, groups_assumed};
use super::schedule::distinct;
use super::sums::needs_survey;
use super::{Feed, Frontier, Team};
use crate::graph::{Measure, Node, Over, Results, Shape, Source, Stage, Work, kept_shape, walk};

/// The stages of some formulas, what each reads, and the passes over the elements that they take.
/// It prints as a line for each stage.
///
/// ```
/// use selp::prelude::*;
///
/// let x = Device::auto()?.upload(&[1.0f32, 2.0, 6.0])?;
/// let score = (&x - x.over_all().mean()) / x.over_all().std();
/// assert_eq!(score.explain()?.passes(), 2);
/// println!("{}", score.explain()?);
/// # Ok::<(), selp::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Explanation {
    /// When each stage runs, and what it does.
    lines: Vec<[String; 2]>,
    stages: usize,
    passes: usize,
    is_estimate: bool,
}

impl Explanation {
    /// `name` gives what a user calls an input, and `results` are the stages that have run.
    pub(crate) fn of(
        roots: &[(Vec<Node>, Shape)],
        results: &Results,
        name: &dyn Fn(&Node) -> Option<String>,
    ) -> Self {
        let nodes = || roots.iter().flat_map(|(nodes, _)| nodes);
        let is_streamed = walk(nodes(), Node::operands)
            .iter()
            .any(|node| matches!(node.source(), Source::Streamed { .. }));
        let (mut found, mut results) =
            (Self { lines: Vec::new(), stages: 0, passes: 0, is_estimate: false }, results.clone());
        // Each team under way, with its line, its first pass, and the passes that it has left.
        let mut running = Vec::<(Team, usize, usize, usize)>::new();
        loop {
            for team in Frontier::of(nodes(), &results, Stage::is_global).teams {
                if !running.iter().any(|(own, ..)| own.has(&team.0[0])) {
                    let what =
                        format!("{}{}", labels(&team), reading(team.operands(), &results, name));
                    found.lines.push([String::new(), what]);
                    found.is_estimate |= matches!(team.stage().work, Work::Keys(None));
                    let passes =
                        passes(&team, if is_streamed { Feed::Pieces } else { Feed::Whole });
                    running.push((team, found.lines.len() - 1, found.passes + 1, passes));
                }
            }
            if running.is_empty() {
                break;
            }
            if running.iter().all(|own| own.3 > 0) {
                found.passes +=
                    distinct(running.iter().map(|(team, ..)| &team.stage().shape)).len();
                running.iter_mut().for_each(|own| own.3 -= 1);
            }
            for (team, line, first, _) in running.extract_if(.., |own| own.3 == 0) {
                found.lines[line][0] = match found.passes {
                    last if last < first => "one element".into(),
                    last if last == first => format!("pass {first}"),
                    last => format!("passes {first} to {last}"),
                };
                team.mark_finished(&mut results);
            }
        }
        found.stages = found.lines.len();
        for shape in distinct(roots.iter().map(|(_, shape)| shape)) {
            let own = Vec::from_iter(
                roots.iter().filter(|root| root.1 == *shape).flat_map(|root| root.0.clone()),
            );
            found.passes += usize::from(!shape.is_empty());
            let when = if shape.is_empty() {
                "at the end".into()
            } else {
                format!("pass {}", found.passes)
            };
            found
                .lines
                .push([when, format!("the result, {shape:?}{}", reading(&own, &results, name))]);
        }
        found
    }

    /// How many of its steps need all elements before the result can begin.
    pub fn stages(&self) -> usize {
        self.stages
    }

    /// How often the elements are gone through, counting the result's own pass. Keys that lie far
    /// apart add one, and the quantiles of many groups a few. The quantiles of short lines that are
    /// all in memory take only one.
    pub fn passes(&self) -> usize {
        self.passes
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.lines.iter().map(|[when, _]| when.len()).max().unwrap_or(0);
        self.lines
            .iter()
            .try_for_each(|[when, what]| writeln!(formatter, "{when:width$}  {what}"))?;
        let (plural, caveat) = (
            if self.passes == 1 { "" } else { "es" },
            if self.is_estimate { ", or more for sparse or many keys" } else { "" },
        );
        write!(formatter, "{} pass{plural} in all{caveat}", self.passes)
    }
}

pub(crate) fn passes(team: &Team, feed: Feed) -> usize {
    let Stage { work, shape, .. } = team.stage();
    match work {
        Work::Pick | Work::Keys(Some(_)) => 0,
        Work::Reduce(Measure::Ranks { key_bits, .. }, over) => {
            let slots = match over {
                Over::Axes(is_reduced) => kept_shape(shape, is_reduced).iter().product(),
                Over::Labels(count) => *count,
                Over::Keys => groups_assumed(feed),
            };
            let after = |unknown: u32, ranks: usize| {
                Some(unknown - digit_bits(unknown, slots * ranks, feed)).filter(|&left| left > 0)
            };
            1 + std::iter::successors(after(*key_bits, 1), |&left| {
                after(left, 2 * team.probabilities().len())
            })
            .count()
        }
        Work::Reduce(measure, over) => {
            1 + usize::from(needs_survey(
                *measure,
                team.operands()[0].dtype(),
                matches!(over, Over::Axes(_)),
            ))
        }
        _ => 1,
    }
}

pub(crate) fn label(stage: &Stage) -> String {
    let kind = match &stage.work {
        Work::Reduce(Measure::Words(_), _) => "counts or extremes",
        Work::Reduce(Measure::Sums(..), _) => "exact sums",
        Work::Reduce(Measure::Ranks { .. }, _) => "quantiles",
        Work::Keys(_) => "the keys",
        Work::Window(..) => "a window",
        Work::Running { .. } => "running sums",
        Work::Store { .. } => "a stored array",
        Work::Pick => "an element",
        Work::Repeat(_) => "a loop",
    };
    match stage.label.get() {
        Some(label) if matches!(stage.work, Work::Keys(_)) => format!("{kind} of `{label}`"),
        Some(label) => format!("`{label}`"),
        None => format!("{kind} of {:?}", stage.shape),
    }
}

fn labels(team: &Team) -> String {
    distinct(team.0.iter().filter_map(Node::as_stage).map(label)).join(", ")
}

/// The inputs that `roots` read, and the stages that run on the way.
fn reading(roots: &[Node], results: &Results, name: &dyn Fn(&Node) -> Option<String>) -> String {
    let nodes =
        walk(
            roots,
            |node| if results.has(node) { node.lasting_operands() } else { node.operands() },
        );
    let input = |node: &&Node| match node.source() {
        Source::Array(array) => {
            Some(name(node).unwrap_or_else(|| format!("{}{:?}", array.dtype, array.shape)))
        }
        Source::Streamed { input, .. } => {
            Some(name(node).unwrap_or_else(|| format!("input {input}")))
        }
        _ => None,
    };
    let mut inputs = distinct(nodes.iter().filter_map(input));
    inputs.sort();
    let within = distinct(
        nodes
            .iter()
            .filter(|node| !results.has(node))
            .filter_map(|node| node.as_stage())
            .map(label),
    );
    let list = |words: &str, items: Vec<String>| {
        if items.is_empty() { String::new() } else { format!("; {words} {}", items.join(", ")) }
    };
    list("reads", inputs) + &list("computes on the way", within)
}
