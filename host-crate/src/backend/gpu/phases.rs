//! The phases of a part for a thread's lanes: its loads, its operations and its effects.

use super::addresses::{Packets, Thread};
use super::lanes::Lanes;
use super::writer::{Word, Words, Writer, constant};
use crate::graph::operations::Op;
use crate::plan::{Action, Part, Step, StepId};
use crate::{DType, Result};

/// Lanes that go through the steps together: enough to overlap their latencies, and few enough
/// to leave registers free.
const LANES_TOGETHER: u32 = 4;

/// For each of some steps, its value in each lane.
pub(super) type Values = Vec<Vec<Words>>;

/// The values of all steps.
pub(super) fn values(writer: &mut Writer, thread: &Thread<'_>, part: &Part) -> Result<Values> {
    let mut values = load(writer, thread, part)?;
    compute(writer, thread, part, &mut values)?;
    Ok(values)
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
) -> Result<()> {
    let lanes = thread.lanes.count();
    for group in (0..lanes).step_by(LANES_TOGETHER as usize) {
        for (id, step) in part.steps.iter().enumerate() {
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
                    _ => continue,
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
