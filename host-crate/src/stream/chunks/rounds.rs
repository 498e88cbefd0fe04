//! The passes over chunks that stages need, which are fixed before any element is read.

use crate::Result;
use crate::error::fail;
use crate::graph::{Node, Results, Shape, Stage, Work, numbered};
use crate::stage::{Feed, Frontier, Team, label, passes};
use crate::stream::picks;

/// One pass over one shape. Its states are those of the tasks, and then those of the chains.
pub(super) struct Round {
    pub shape: Shape,
    /// Each team, and whether this pass is its last.
    pub tasks: Vec<(Team, bool)>,
    /// Picks of one element. Each may need those before it, so the chunk that has it runs them all.
    pub chains: Vec<Vec<Team>>,
}

impl Round {
    pub fn teams(&self) -> impl Iterator<Item = &Team> {
        self.tasks.iter().map(|(team, _)| team).chain(self.chains.iter().flatten())
    }

    /// Records stand-ins for the results that it gives.
    pub fn mark_finished(&self, results: &mut Results) {
        let last = self.tasks.iter().filter(|(_, is_last)| *is_last).map(|(team, _)| team);
        last.chain(self.chains.iter().flatten()).for_each(|team| team.mark_finished(results));
    }
}

fn is_pick(team: &Team) -> bool {
    matches!(team.stage().work, Work::Pick)
}

fn picks_the_same(a: &Team, b: &Team) -> bool {
    let numbers = numbered([a, b].map(|pick| picks::operands(pick).1).into_iter());
    numbers[0] == numbers[1] && a.stage().shape == b.stage().shape
}

pub(super) fn rounds(roots: &[Node]) -> Result<Vec<Round>> {
    let ready = |results: &Results| Frontier::of(roots.iter(), results, Stage::is_global).teams;
    let (mut rounds, mut results) = (Vec::new(), Results::default());
    // Each team that is under way, with the passes that it has left.
    let mut running = Vec::<(Team, usize)>::new();
    loop {
        let (picks, others): (Vec<_>, Vec<_>) = ready(&results).into_iter().partition(is_pick);
        for mut team in others {
            if let Work::Repeat(_) = team.stage().work {
                fail!(
                    Argument,
                    "{} cannot be done by chunks: it has over 32 rounds, and reads other elements than its own",
                    label(team.stage())
                );
            }
            team.0.retain(|stage| !running.iter().any(|(own, _)| own.has(stage)));
            if !team.0.is_empty() {
                let left = passes(&team, Feed::Chunks).max(1);
                running.push((team, left));
            }
        }
        let Some(first) = running.first().map(|(team, _)| team).or(picks.first()) else {
            return Ok(rounds);
        };
        let mut round =
            Round { shape: first.stage().shape.clone(), tasks: Vec::new(), chains: Vec::new() };
        for (team, left) in running.iter_mut().filter(|(team, _)| team.stage().shape == round.shape)
        {
            *left -= 1;
            round.tasks.push((team.clone(), *left == 0));
        }
        running.retain(|(_, left)| *left > 0);
        for pick in picks.iter().filter(|pick| pick.stage().shape == round.shape) {
            if round.chains.iter().all(|chain| !picks_the_same(&chain[0], pick)) {
                let (mut chain, mut results) = (Vec::new(), results.clone());
                while let Some(next) = ready(&results)
                    .into_iter()
                    .find(|next| is_pick(next) && picks_the_same(next, pick))
                {
                    next.mark_finished(&mut results);
                    chain.push(next);
                }
                round.chains.push(chain);
            }
        }
        round.mark_finished(&mut results);
        rounds.push(round);
    }
}
