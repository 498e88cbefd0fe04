//! Formulas over chunks that another program schedules, in any order and in any process.
//!
//! Stages become *rounds*, in which each chunk gives states that merge exactly. A chunk is told the
//! merged states of the earlier rounds, its *history*, and works out their results for itself.

mod rounds;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use rounds::{Round, rounds};
use selp_kernels::scalar::sums::Merge;

use super::needs::{Carry, Needs};
use super::picks;
use super::pieces::{Need, Window};
use crate::error::fail;
use crate::graph::{Domain, Finished, Node, Over, Reach, Results, Shape, Term, Work};
use crate::lock::lock;
use crate::stage::{Feed, Part, State, Task, Team, label, results_of, task};
use crate::value::Raw;
use crate::{Device, Expr, Result};

/// The passes of some formulas of [`input`](super::input)s: the rounds, and then one for each group of outputs.
pub struct Chunks {
    device: Device,
    rounds: Vec<Round>,
    outputs: Vec<Vec<Term>>,
    passes: Vec<Needs>,
    /// The results of the last history, with its hash.
    replayed: Mutex<Option<(u64, Arc<Results>)>>,
}

/// How a pass reads one axis of an input.
pub enum Along {
    /// Near the element's own position on this axis of the pass.
    Axis(usize),
    /// At a few places, the same for each element, or at none.
    Fixed,
    /// Anywhere.
    Whole,
}

/// One box of one pass.
pub struct Chunk<'h, 'a> {
    /// Which pass.
    pub pass: usize,
    /// For each axis of its shape.
    pub ranges: Vec<Range<usize>>,
    /// The merged states of each earlier round.
    pub history: Vec<&'h [u8]>,
    /// The box of each input that is [`held`](Chunks::held), if any.
    pub inputs: Vec<Option<Expr<'a>>>,
}

/// A team's task after its passes in a history, and its results if those were all.
struct Resumed {
    task: Box<dyn Task>,
    found: Option<Vec<Finished>>,
}

fn window(ranges: &[Range<usize>]) -> Window {
    Window { ranges: ranges.into(), elements: 0..0 }
}

impl Chunks {
    /// `inputs` are the inputs' shapes. The outputs of a group have one shape.
    pub fn new(
        device: &Device,
        inputs: &[Vec<usize>],
        outputs: &[Vec<Expr<'static>>],
    ) -> Result<Self> {
        let nodes = |group: &[Expr<'_>]| {
            Vec::from_iter(group.iter().flat_map(|own| own.term.nodes()).cloned())
        };
        let needs = |roots: &[Node], shape: &Shape, finished: Results| {
            Needs::new(roots, shape, Arc::new(finished), |read| {
                let mut needs =
                    Vec::from_iter(inputs.iter().map(|shape| Need::unread(&shape[..].into())));
                for (input, need) in read {
                    needs[input] = needs[input].join(&need).expect("it has its own shape");
                }
                Ok(needs)
            })
        };
        let (rounds, mut finished, mut passes) =
            (rounds(&nodes(&outputs.concat()))?, Results::default(), Vec::new());
        for round in &rounds {
            let roots = Vec::from_iter(round.teams().flat_map(Team::operands).cloned());
            let mut with_picks = finished.clone();
            round.chains.iter().flatten().for_each(|pick| pick.mark_finished(&mut with_picks));
            passes.push(needs(&roots, &round.shape, with_picks)?);
            round.mark_finished(&mut finished);
        }
        for group in outputs {
            passes.push(needs(&nodes(group), &group[0].shape()?.into(), finished.clone())?);
        }
        let outputs = outputs
            .iter()
            .map(|group| group.iter().map(|own| own.term.clone()).collect())
            .collect();
        Ok(Self { device: device.clone(), rounds, outputs, passes, replayed: Mutex::default() })
    }

    /// The number of passes that give states.
    pub fn rounds(&self) -> usize {
        self.rounds.len()
    }

    /// The shape of each pass.
    pub fn shapes(&self) -> Vec<Vec<usize>> {
        self.passes.iter().map(|pass| pass.shape.to_vec()).collect()
    }

    /// For each input, how a pass reads each of its axes.
    pub fn reading(&self, pass: usize) -> Vec<Vec<Along>> {
        let pass = &self.passes[pass];
        let along = |reach: &Reach| match *reach {
            Reach::Near { axis, .. } => Along::Axis(pass.shape.len() - 1 - axis),
            Reach::Whole => Along::Whole,
            _ => Along::Fixed,
        };
        pass.inputs.iter().map(|need| need.reach.iter().rev().map(along).collect()).collect()
    }

    /// For each input that a chunk reads: the range of each axis. One that wraps may pass either end.
    pub fn held(
        &self,
        pass: usize,
        ranges: &[Range<usize>],
    ) -> Result<Vec<Option<Vec<Range<isize>>>>> {
        let (pass, window) = (&self.passes[pass], window(ranges));
        if let Some(stage) = pass.continued(&window) {
            fail!(
                Argument,
                "{} cannot be done by chunks that cut its axis: rechunk that axis to one chunk",
                label(stage)
            );
        }
        let held = |need: &Need| {
            let held = need.held(&window);
            let ranges = held
                .first
                .iter()
                .zip(held.shape.iter())
                .map(|(&first, &len)| first..first + len as isize);
            (!need.reach.contains(&Reach::Nowhere)).then(|| ranges.collect())
        };
        Ok(pass.inputs.iter().map(held).collect())
    }

    /// The states of a chunk of a round.
    pub fn reduce(&self, chunk: &Chunk<'_, '_>) -> Result<Vec<u8>> {
        let (round, domain) = (&self.rounds[chunk.pass], self.domain(chunk)?);
        let roots =
            Vec::from_iter(round.tasks.iter().flat_map(|(team, _)| team.operands()).cloned());
        let ready = with_stages(&domain, &roots, &round.shape, &chunk.ranges)?;
        let mut states = Vec::new();
        for (team, _) in &round.tasks {
            let mut task = self.resume(team, &domain, &chunk.history)?.task;
            for ranges in with_consecutive_slots(team, &chunk.ranges) {
                task.add(&Part::new(&ready, &round.shape, &ranges))?;
            }
            states.push(task.take_state()?);
        }
        for chain in &round.chains {
            states.extend(run_chain(chain, domain.clone(), &chunk.ranges)?);
        }
        Ok(State::encode(&states))
    }

    /// The states of all of some chunks of a round, of which there is at least one.
    pub fn merge(&self, round: usize, states: &[&[u8]]) -> Result<Vec<u8>> {
        let mut all = self.decode(round, states[0])?;
        for more in &states[1..] {
            all.iter_mut().zip(self.decode(round, more)?).for_each(|(all, more)| all.merge(more));
        }
        Ok(State::encode(&all))
    }

    /// A chunk of each output of a group.
    pub fn cut<'a>(&self, chunk: &Chunk<'_, 'a>) -> Result<Vec<Expr<'a>>> {
        let (terms, shape) =
            (&self.outputs[chunk.pass - self.rounds()], &self.passes[chunk.pass].shape);
        let roots = Vec::from_iter(terms.iter().flat_map(Term::nodes).cloned());
        let part = Part::new(
            &with_stages(&self.domain(chunk)?, &roots, shape, &chunk.ranges)?,
            shape,
            &chunk.ranges,
        );
        let cut = |term: &Term| Term {
            value: part.cut(&term.value),
            valid: term.valid.as_ref().map(|valid| part.cut(valid)),
        };
        Ok(terms.iter().map(|term| Expr::new(cut(term), Ok(part.domain.clone()))).collect())
    }

    fn decode(&self, round: usize, states: &[u8]) -> Result<Vec<State>> {
        State::decode(states, self.rounds[round].teams().count())
    }

    /// That with the chunk's inputs, and the results of its history.
    fn domain(&self, chunk: &Chunk<'_, '_>) -> Result<Domain> {
        let (needs, window) = (&self.passes[chunk.pass].inputs, window(&chunk.ranges));
        let whole = |(need, input): (&Need, &Option<Expr<'_>>)| {
            let (Some(input), held) = (input, need.held(&window)) else {
                return Ok(Node::constant(false));
            };
            if *input.shape()? != *held.shape {
                fail!(
                    Shape,
                    "a chunk has the shape {:?}, and its array says {:?}",
                    input.shape()?,
                    held.shape
                );
            }
            Ok(held.as_whole(input.term.value.clone()))
        };
        let streamed = Some(needs.iter().zip(&chunk.inputs).map(whole).collect::<Result<_>>()?);
        Ok(Domain {
            streamed,
            results: Some(self.replay(&chunk.history)?),
            ..Domain::on(&self.device)
        })
    }

    fn replay(&self, history: &[&[u8]]) -> Result<Arc<Results>> {
        let mut hasher = DefaultHasher::new();
        history.hash(&mut hasher);
        let hash = hasher.finish();
        if let Some((_, results)) =
            lock(&self.replayed).as_ref().filter(|(known, _)| *known == hash)
        {
            return Ok(results.clone());
        }
        let mut domain = Domain::on(&self.device);
        for (nth, round) in self.rounds[..history.len()].iter().enumerate() {
            for (team, _) in round.tasks.iter().filter(|(_, is_last)| *is_last) {
                let found = self.resume(team, &domain, &history[..=nth])?.found;
                team.record(found.expect("it has had its passes"), results_of(&mut domain));
            }
            for (pick, state) in
                round.teams().zip(self.decode(nth, history[nth])?).skip(round.tasks.len())
            {
                pick.record(vec![picked(pick, &state)?], results_of(&mut domain));
            }
        }
        let results = domain.results.unwrap_or_default();
        *lock(&self.replayed) = Some((hash, results.clone()));
        Ok(results)
    }

    fn resume(&self, team: &Team, domain: &Domain, history: &[&[u8]]) -> Result<Resumed> {
        let (mut task, mut found) =
            (task(domain, &team.0, team.operands(), &team.stage().shape, Feed::Chunks)?, None);
        for (nth, states) in history.iter().enumerate() {
            if let Some(own) =
                self.rounds[nth].teams().position(|own| own.0[0].id() == team.0[0].id())
            {
                task.set_state(&self.decode(nth, states)?[own])?;
                found = task.end_pass()?;
            }
        }
        Ok(Resumed { task, found })
    }
}

/// `domain`, with the results of the stages that a box of `roots` runs for itself.
fn with_stages(
    domain: &Domain,
    roots: &[Node],
    shape: &Shape,
    ranges: &[Range<usize>],
) -> Result<Domain> {
    let (mut domain, finished) = (domain.clone(), domain.results.clone().unwrap_or_default());
    let needs = Needs::new(roots, shape, finished, |_| Ok(Vec::new()))?;
    needs.run_stages(&window(ranges), &mut domain, &mut Carry::default())?;
    Ok(domain)
}

/// A box, cut into boxes whose lines have consecutive slots.
fn with_consecutive_slots(team: &Team, ranges: &[Range<usize>]) -> Vec<Vec<Range<usize>>> {
    let (mut boxes, stage) = (vec![ranges.to_vec()], team.stage());
    if let Work::Reduce(_, Over::Axes(is_reduced)) = &stage.work {
        let kept = || (0..ranges.len()).filter(|&axis| !is_reduced[axis]);
        let last_cut = kept().rfind(|&axis| ranges[axis].len() < stage.shape[axis]);
        for axis in kept().filter(|&axis| Some(axis) < last_cut && ranges[axis].len() > 1) {
            let slices = |own: Vec<Range<usize>>| {
                ranges[axis].clone().map(move |at| {
                    [&own[..axis], std::slice::from_ref(&(at..at + 1)), &own[axis + 1..]].concat()
                })
            };
            boxes = boxes.into_iter().flat_map(slices).collect();
        }
    }
    boxes
}

/// The bits of each pick of a chain, or none where the element is in another chunk.
fn run_chain(chain: &[Team], mut domain: Domain, ranges: &[Range<usize>]) -> Result<Vec<State>> {
    let finish = |stage: Node, domain: &Domain| {
        let mut ready = with_stages(domain, std::slice::from_ref(&stage), &Shape::default(), &[])?;
        Ok(results_of(&mut ready).get(&stage).expect("it has run").clone())
    };
    let position = picks::position(&chain[0], &finish(picks::index_of(&chain[0]), &domain)?)?;
    let is_here = ranges.iter().zip(&position).all(|(range, at)| range.contains(at));
    let state = |pick: &Team| {
        let mut words = Vec::new();
        if is_here {
            let found = finish(picks::element(pick, &position)?, &domain)?;
            for array in &found.arrays {
                let mut bits = [0u64; 2];
                array.download_bytes(
                    &mut bytemuck::bytes_of_mut(&mut bits)[..array.dtype().size()],
                )?;
                words.extend(bits);
            }
            pick.record(vec![found], results_of(&mut domain));
        }
        Ok(State::dense(Merge::Greatest, words))
    };
    chain.iter().map(state).collect()
}

fn picked(pick: &Team, state: &State) -> Result<Finished> {
    let values = picks::operands(pick).0;
    let words = state.to_dense(2 * values.len())?;
    let output = |(value, bits): (&Node, &[u64])| {
        Node::scalar(Raw {
            dtype: value.dtype(),
            bits: u128::from(bits[1]) << 64 | u128::from(bits[0]),
        })
    };
    Ok(Finished {
        outputs: values.iter().zip(words.chunks(2)).map(output).collect(),
        ..Finished::default()
    })
}
