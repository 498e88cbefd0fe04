//! The phases of a part for a thread's lanes: its loads, its operations and its effects.

use selp_kernels::kernels::rows;

use super::addresses::{Packets, Thread};
use super::lanes::Lanes;
use super::writer::{Word, Words, Writer, constant};
use crate::graph::operations::Op;
use crate::plan::{Action, Part, Rounds, Step, StepId};
use crate::value::Raw;
use crate::{DType, Result};

/// Lanes that go through the steps together: enough to overlap their latencies, and few enough
/// to leave registers free.
const LANES_TOGETHER: u32 = 4;

/// Short rounds of a loop are copied, up to so many steps, to share one count and one vote.
const STEPS_TOGETHER: u32 = 192;
const MOST_ROUNDS_TOGETHER: u32 = 8;

/// For each of some steps, its value in each lane.
pub(super) type Values = Vec<Vec<Words>>;

/// The values of all steps.
pub(super) fn values(writer: &mut Writer, thread: &Thread<'_>, part: &Part) -> Result<Values> {
    let mut values = load(writer, thread, part)?;
    let Some(rounds) = part.rounds() else {
        // The steps come in phases, each after the reducers of rows that it needs.
        let mut phases = Vec::with_capacity(part.steps.len());
        for step in &part.steps {
            let latest = step.operands().iter().map(|&operand| phases[operand]).max();
            phases.push(latest.unwrap_or(0) + usize::from(step.reduces_row()));
        }
        for phase in 0..=phases.iter().copied().max().unwrap_or(0) {
            for (id, step) in part
                .steps
                .iter()
                .enumerate()
                .filter(|&(id, step)| phases[id] == phase && step.reduces_row())
            {
                values[id] = reduce_row(writer, thread, part, step, &values)?;
            }
            compute(writer, thread, part, &mut values, |id| {
                phases[id] == phase && !part.steps[id].reduces_row()
            })?;
        }
        return Ok(values);
    };
    compute(writer, thread, part, &mut values, |id| !rounds.is_inside[id])?;
    repeat(writer, thread, part, &rounds, &mut values)?;
    Ok(values)
}

/// The value of a step that reduces a row, which is the same in each lane.
fn reduce_row(
    writer: &mut Writer,
    thread: &Thread<'_>,
    part: &Part,
    step: &Step,
    values: &Values,
) -> Result<Vec<Words>> {
    let Action::Apply { operation, operands } = &step.action else {
        unreachable!("it is an operation")
    };
    let (lanes, dtype) = (thread.lanes.count(), part.steps[operands[0]].dtype);
    let (zero, mut words) = (constant(Raw::zero(dtype))[0], Vec::new());
    for (lane, value) in (0..).zip(&values[operands[0]]) {
        let has = thread.has(writer, lane)?;
        words.extend(writer.compute(&format!("select_{dtype}"), &[has, value[0], zero])?);
    }
    let width = rows::LANES[usize::from(lanes > rows::LANES[0])];
    words.resize(width as usize, zero);
    let found =
        writer.copy(&format!("warp_{}_{dtype}_x{width}", operation.op.row().name), &words)?;
    Ok(vec![found; lanes as usize])
}

/// Whether a condition holds in every lane of the warp.
pub(super) fn vote(writer: &mut Writer, lanes: &[Words]) -> Result<Word> {
    let all = all(writer, lanes)?;
    Ok(writer.copy("vote", &[all])?[0])
}

/// Whether it holds in every lane of the thread.
pub(super) fn all(writer: &mut Writer, lanes: &[Words]) -> Result<Word> {
    let mut all = lanes[0][0];
    for lane in &lanes[1..] {
        all = writer.compute("and_bool", &[all, lane[0]])?[0];
    }
    Ok(all)
}

/// Runs a part's loop, until its count is reached or all lanes of the warp are done.
fn repeat(
    writer: &mut Writer,
    thread: &Thread<'_>,
    part: &Part,
    rounds: &Rounds,
    values: &mut Values,
) -> Result<()> {
    let mut carried = Vec::new();
    for step in &part.steps {
        if let Action::Again([own, next]) = step.action {
            values[own] = values[part.steps[own].operands()[0]].clone();
            values[own].iter_mut().flatten().for_each(|word| *word = writer.variable(*word));
            carried.push((own, next));
        }
    }
    let steps = rounds.is_inside.iter().filter(|&&is_inside| is_inside).count() as u32;
    let together =
        (STEPS_TOGETHER / (steps * thread.lanes.count()).max(1)).clamp(1, MOST_ROUNDS_TOGETHER);
    let left = writer.variable(values[rounds.count][0][0]);
    for together in
        [together].into_iter().filter(|&it| it > 1 && thread.lanes != Lanes::ONE).chain([1])
    {
        writer.count_down(left, together, |writer| {
            let (mut now, mut is_done) = (values.clone(), Vec::new());
            for _ in 0..together {
                compute(writer, thread, part, &mut now, |id| rounds.is_inside[id])?;
                is_done.clone_from(&now[rounds.is_done]);
                let next = Vec::from_iter(carried.iter().map(|&(_, next)| now[next].clone()));
                carried.iter().zip(next).for_each(|(&(own, _), next)| now[own] = next);
            }
            let is_done = vote(writer, &is_done)?;
            // One value may be another's next, so all are copied before any is replaced.
            let words = |values: &Values| -> Vec<Word> {
                Vec::from_iter(
                    carried.iter().flat_map(|&(own, _)| values[own].iter().flatten().copied()),
                )
            };
            let copies = Vec::from_iter(words(&now).into_iter().map(|word| writer.variable(word)));
            words(values)
                .into_iter()
                .zip(copies)
                .for_each(|(variable, word)| writer.assign(variable, word));
            Ok(is_done)
        })?;
    }
    Ok(())
}

/// The steps whose values leave a part: that of each effect, and then the results.
pub(super) fn output_steps(part: &Part) -> impl Iterator<Item = StepId> {
    let effects = part.steps[part.first_effect()..].iter();
    effects.flat_map(Step::operands).chain(&part.results).copied()
}

pub(super) fn outputs(part: &Part, values: &Values) -> Values {
    output_steps(part).map(|step| values[step].clone()).collect()
}

fn load(writer: &mut Writer, thread: &Thread<'_>, part: &Part) -> Result<Values> {
    let lanes = thread.lanes.count();
    let (mut packets, mut wanted) = (Packets::default(), Vec::new());
    let mut values = vec![Vec::new(); part.steps.len()];
    for (id, &Step { dtype, ref action }) in part.steps.iter().enumerate() {
        match *action {
            Action::Constant(raw) => values[id] = vec![constant(raw); lanes as usize],
            Action::Scalar { argument } => {
                values[id] = vec![writer.argument(argument, dtype); lanes as usize];
            }
            Action::Given(nth) => {
                let words = thread.given.len() / (lanes as usize + 1);
                let point = |lane| if nth < words { lane } else { lanes as usize };
                values[id] = (0..lanes as usize)
                    .map(|lane| [thread.given[point(lane) * words + nth % words]][..].into())
                    .collect();
            }
            Action::Load { access, ref shift } => {
                for lane in 0..lanes {
                    let element = thread.element(writer, access, dtype, lane, shift)?;
                    let stretch =
                        packets.add(thread.pattern(access).0, dtype, element, Words::new());
                    wanted.push((id, stretch, element));
                }
            }
            _ => {}
        }
    }
    packets.load(writer, thread)?;
    for (id, stretch, element) in wanted {
        values[id].push(packets.value(stretch, element));
    }
    Ok(values)
}

fn compute(
    writer: &mut Writer,
    thread: &Thread<'_>,
    part: &Part,
    values: &mut Values,
    is_due: impl Fn(StepId) -> bool,
) -> Result<()> {
    let lanes = thread.lanes.count();
    for group in (0..lanes).step_by(LANES_TOGETHER as usize) {
        for (id, step) in part.steps.iter().enumerate().filter(|&(id, _)| is_due(id)) {
            if !matches!(
                step.action,
                Action::Index | Action::Coordinate { .. } | Action::Apply { .. }
            ) {
                continue;
            }
            values[id].truncate(group as usize);
            for lane in group..lanes.min(group + LANES_TOGETHER) {
                let operands =
                    step.operands().iter().flat_map(|&operand| &values[operand][lane as usize]);
                let operands: Vec<Word> = operands.copied().collect();
                let value = match step.action {
                    _ if let Some(earlier) = same_channel(part, step, thread.lanes, lane) => {
                        values[id][earlier as usize].clone()
                    }
                    Action::Index => [thread.index(writer, lane)?][..].into(),
                    Action::Coordinate { axis } => {
                        [thread.coordinate(writer, lane, axis)?][..].into()
                    }
                    Action::Apply { operation, .. } => writer.compute(
                        &format!("{}_{}", operation.op.row().name, operation.key),
                        &operands,
                    )?,
                    _ => unreachable!("the other steps were passed over"),
                };
                values[id].push(value);
            }
        }
    }
    Ok(())
}

/// Tallies and stores. `values` has what each of them takes.
pub(super) fn effects(
    writer: &mut Writer,
    thread: &Thread<'_>,
    part: &Part,
    values: &[Vec<Words>],
) -> Result<()> {
    let mut packets = Packets::default();
    for (&Step { dtype, ref action }, values) in
        part.steps[part.first_effect()..].iter().zip(values)
    {
        for (lane, value) in (0..).zip(values) {
            match *action {
                Action::Store { access, .. } => {
                    let element = thread.element(writer, access, dtype, lane, &[])?;
                    packets.add(access, dtype, element, value.clone());
                }
                Action::Tally { argument, nth, .. } => {
                    let counters = writer.argument(argument, DType::U64)[0];
                    let counter =
                        writer.advance(counters, Word::wide(nth as i64), Word::wide(8))?;
                    writer.copy("tally", &[counter, value[0]])?;
                }
                _ => unreachable!("effects come last"),
            }
        }
    }
    packets.store(writer, thread)
}

/// An earlier lane in which `step` is known to have the same value. The assembler cannot see that
/// channels repeat, but once lanes share that register they share all that follows from it.
fn same_channel(part: &Part, step: &Step, lanes: Lanes, lane: u32) -> Option<u32> {
    let Action::Apply { operation, operands } = &step.action else { return None };
    let (Op::channel_of, &[index, channels]) = (operation.op, &operands[..]) else { return None };
    let (Action::Index, Action::Constant(channels)) =
        (&part.steps[index].action, &part.steps[channels].action)
    else {
        return None;
    };
    let channel = |lane| lanes.place(lane, true).across % channels.get::<u32>();
    (0..lane).find(|&earlier| channel(earlier) == channel(lane))
}
