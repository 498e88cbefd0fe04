//! Pasting a plan's bodies into a sink, at each of its markers.

use std::collections::VecDeque;

use super::addresses::{Packets, Thread};
use super::bodies::BODIES;
use super::lanes::Lanes;
use super::layout::Layout;
use super::writer::{Word, Words, Writer, constant, marker, mismatch};
use crate::cuda::Ptx;
use crate::graph::operations::Op;
use crate::plan::{Action, Part, Plan, Step};
use crate::{DType, Result};

/// Lanes that go through the steps together: enough to overlap their latencies, and few enough
/// to leave registers free.
const LANES_TOGETHER: u32 = 4;

/// The sink's module, with the plan at each of its markers, for so many words of arguments.
pub(super) fn paste(sink: Ptx, plan: &Plan, layout: &Layout, arguments: usize) -> Result<String> {
    let opening = format!(".entry {}(\n", sink.name);
    let parts = sink
        .text
        .split_once(&opening)
        .and_then(|(before, rest)| Some((before.rsplit_once('\n')?.0, rest.split_once("\n{\n")?)));
    let (before, (signature, code)) = parts.ok_or_else(|| mismatch(sink.name))?;

    let (mut writer, mut results) = (Writer::default(), VecDeque::new());
    for line in code.lines() {
        let (part, lanes, register) = match marker(line) {
            Some(("lanes", register)) if results.is_empty() => (
                if layout.is_interior { plan.fastest() } else { &plan.general },
                layout.lanes,
                register,
            ),
            Some(("one", register)) if results.is_empty() => (&plan.general, Lanes::ONE, register),
            Some((take, register)) => {
                writer.take(take, register, results.pop_front())?;
                continue;
            }
            None => {
                writer.line(format_args!("{line}"));
                continue;
            }
        };
        let thread = Thread { layout, lanes, first: writer.start(register) };
        results = formula(&mut writer, &thread, part)?;
    }
    if !results.is_empty() {
        return Err(mismatch("a sink takes too few results"));
    }

    let Writer { code, registers, .. } = writer;
    let tables: Vec<_> = BODIES.tables_for(&code, before).collect();
    let (tables, bytes) = (tables.join("\n"), 8 * arguments);
    Ok(format!(
        "{before}\n{tables}\n.visible {opening}.param .align 8 .b8 selp_arguments[{bytes}],\n{signature}\n{{\n\
         .reg .b32 %b32_<{registers}>;\n.reg .b64 %b64_<{registers}>;\n{code}"
    ))
}

/// For each step, its value in each lane.
type Values = Vec<Vec<Words>>;

/// A part for a thread's lanes. Gives its results, lane by lane.
///
/// All loads come first and all stores last, so that loads overlap, and updates are in place.
pub(super) fn formula(
    writer: &mut Writer,
    thread: &Thread<'_>,
    part: &Part,
) -> Result<VecDeque<Word>> {
    let mut values = load(writer, thread, part)?;
    compute(writer, thread, part, &mut values)?;
    store(writer, thread, part, &values)?;
    let in_lane = |lane| part.results.iter().map(move |&result| (result, lane as usize));
    let results = (0..thread.lanes.count()).flat_map(in_lane);
    Ok(results.flat_map(|(result, lane)| values[result][lane].clone()).collect())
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
                    Action::Tally { argument, nth, .. } => {
                        let counters = writer.argument(argument, DType::U64)[0];
                        let counter =
                            writer.advance(counters, Word::wide(nth as i64), Word::wide(8))?;
                        writer.copy("tally", &[counter, operands[0]])?
                    }
                    _ => continue,
                };
                values[id].push(value);
            }
        }
    }
    Ok(())
}

fn store(writer: &mut Writer, thread: &Thread<'_>, part: &Part, values: &Values) -> Result<()> {
    let mut packets = Packets::default();
    for &Step { dtype, ref action } in &part.steps {
        if let Action::Store { access, value } = *action {
            for (lane, value) in (0..).zip(&values[value]) {
                let element = thread.element(writer, access, dtype, lane, &[])?;
                packets.add(access, dtype, element, value.clone());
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
