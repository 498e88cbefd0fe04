//! Which stages can run next, and which of them run together.

use rustc_hash::{FxHashMap, FxHashSet};
use selp_kernels::kernels::tables::narrowing::MOST_QUANTILES;

use crate::graph::{Finished, Measure, Node, Results, Source, Stage, Work, numbered, walk};

/// Stages that share their passes and their kernels. There is at least one.
#[derive(Clone)]
pub(crate) struct Team(pub Vec<Node>);

impl Team {
    /// The first, whose shape and operands are those of all.
    pub fn stage(&self) -> &Stage {
        self.0[0].as_stage().expect("a team is of stages")
    }

    pub fn operands(&self) -> &[Node] {
        self.0[0].operands()
    }

    pub fn record(&self, found: Vec<Finished>, results: &mut Results) {
        self.0.iter().zip(found).for_each(|(stage, finished)| results.insert(stage, finished));
    }

    /// Records stand-ins for its results, for planning what comes after it.
    pub fn mark_finished(&self, results: &mut Results) {
        self.record(vec![Finished::default(); self.0.len()], results);
    }

    pub fn has(&self, stage: &Node) -> bool {
        self.0.iter().any(|own| own.id() == stage.id())
    }

    /// The distinct probabilities of its quantiles.
    pub fn probabilities(&self) -> Vec<f64> {
        let stages = self.0.iter().filter_map(Node::as_stage);
        distinct(stages.filter_map(|stage| match stage.work {
            Work::Reduce(Measure::Ranks { probability, .. }, _) => Some(probability),
            _ => None,
        }))
    }

    /// Whether a stage with the same operands can join.
    fn takes(&self, other: &Stage) -> bool {
        let is_alike = match (&self.stage().work, &other.work) {
            (Work::Reduce(own, over), Work::Reduce(its, its_over)) if over == its_over => {
                match (own, its) {
                    (Measure::Sums(_, real), Measure::Sums(_, its_real)) => real == its_real,
                    (
                        Measure::Ranks { key_bits, .. },
                        Measure::Ranks { probability, key_bits: its_bits },
                    ) => {
                        let known = self.probabilities();
                        key_bits == its_bits
                            && (known.len() < MOST_QUANTILES || known.contains(probability))
                    }
                    _ => own == its,
                }
            }
            (Work::Keys(None), Work::Keys(None)) => true,
            _ => false,
        };
        is_alike && self.stage().shape == other.shape
    }
}

/// What some roots need next.
pub(crate) struct Frontier {
    /// The stages that wait for no other.
    pub teams: Vec<Team>,
    /// All chosen stages that can run outside a loop, whether they wait or not.
    pub pending: Vec<Node>,
    /// The finished stages that are still read.
    read: FxHashSet<usize>,
}

impl Frontier {
    /// Stages that are not `chosen` are passed through, as if they were operations.
    pub fn of<'g>(
        roots: impl Iterator<Item = &'g Node>,
        results: &Results,
        is_chosen: impl Fn(&Stage) -> bool,
    ) -> Self {
        let operands = |node: &'g Node| match node.has_stages() {
            true if results.has(node) => node.lasting_operands(),
            true => node.operands(),
            false => &[],
        };
        // For each node: whether it waits for a stage, and the outermost loop whose round it needs.
        let mut needs = FxHashMap::<usize, (bool, u64)>::default();
        let (mut ready, mut pending, mut read) = (Vec::new(), Vec::new(), FxHashSet::default());
        for node in walk(roots, operands) {
            let below = operands(node).iter().map(|operand| needs[&operand.id()]);
            let (mut waits, mut round) =
                below.fold((false, u64::MAX), |all, own| (all.0 | own.0, all.1.min(own.1)));
            match node.source() {
                _ if results.has(node) => _ = read.insert(node.id()),
                Source::Carried(id) => round = *id,
                Source::Stage(stage, _) => {
                    if matches!(&stage.work, Work::Repeat(own) if round >= own.id) {
                        round = u64::MAX;
                    }
                    if round == u64::MAX && is_chosen(stage) {
                        ready.extend((!waits).then_some(node));
                        pending.push(node.clone());
                        waits = true;
                    }
                }
                _ => {}
            }
            needs.insert(node.id(), (waits, round));
        }
        Self { teams: teams(&ready), pending, read }
    }

    pub fn reads(&self, stage: &Node) -> bool {
        self.read.contains(&stage.id())
    }
}

fn teams(ready: &[&Node]) -> Vec<Team> {
    let may_share = |node: &&&Node| {
        ready.len() > 1
            && node
                .as_stage()
                .is_some_and(|stage| matches!(stage.work, Work::Reduce(..) | Work::Keys(_)))
    };
    let mut numbers =
        numbered(ready.iter().filter(may_share).flat_map(|node| node.operands())).into_iter();
    let mut teams = Vec::<(Vec<usize>, Team)>::new();
    for node in ready {
        let own = Vec::from_iter(numbers.by_ref().take(if may_share(&node) {
            node.operands().len()
        } else {
            0
        }));
        let takes = |(known, team): &&mut (Vec<usize>, Team)| {
            *known == own && node.as_stage().is_some_and(|stage| team.takes(stage))
        };
        match teams.iter_mut().find(takes) {
            Some((_, team)) => team.0.push((*node).clone()),
            None => teams.push((own, Team(vec![(*node).clone()]))),
        }
    }
    teams.into_iter().map(|(_, team)| team).collect()
}

/// Each of the items once, in the order in which they first come.
pub(super) fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.fold(Vec::new(), |mut found, item| {
        found.extend((!found.contains(&item)).then_some(item));
        found
    })
}
