//! Pasting a plan's bodies into a sink, at each of its markers.

use std::collections::VecDeque;

use super::addresses::Thread;
use super::bodies::BODIES;
use super::lanes::Lanes;
use super::layout::Layout;
use super::writer::{Word, Words, Writer, marker, mismatch};
use super::{phases, repair};
use crate::Result;
use crate::cuda::Ptx;
use crate::plan::{Part, Plan};

/// A longer part runs its full bodies, as a copy for the repair would take seconds to assemble.
const MOST_STEPS_REPAIRED: usize = 2048;

/// The sink's module, with the plan at each of its markers, for so many words of arguments.
pub(super) fn paste(sink: Ptx, plan: &Plan, layout: &Layout, arguments: usize) -> Result<String> {
    let opening = format!(".entry {}(\n", sink.name);
    let parts = sink
        .text
        .split_once(&opening)
        .and_then(|(before, rest)| Some((before.rsplit_once('\n')?.0, rest.split_once("\n{\n")?)));
    let (before, (signature, code)) = parts.ok_or_else(|| mismatch(sink.name))?;

    let (mut writer, mut results, mut given) = (Writer::default(), VecDeque::new(), Vec::new());
    for line in code.lines() {
        let for_lanes = if layout.is_interior { plan.fastest() } else { &plan.general };
        let mut start =
            |lanes, register| Thread { layout, lanes, first: writer.start(register), given: &[] };
        match marker(line) {
            Some(("lanes", register)) if results.is_empty() => {
                let thread = start(layout.lanes, register);
                results = formula(&mut writer, &thread, for_lanes)?;
            }
            Some(("give.b32", register)) => given.push(writer.give(32, register)),
            Some(("give.b64", register)) => given.push(writer.give(64, register)),
            Some(("spaced", register)) if results.is_empty() => {
                let thread =
                    Thread { given: &std::mem::take(&mut given), ..start(layout.lanes, register) };
                match plan.general.reduces_rows() {
                    true => whole_rows(&mut writer, &thread, &plan.general)?,
                    false => results = formula(&mut writer, &thread, &plan.general)?,
                }
            }
            Some(("rule", form)) if results.is_empty() => {
                writer.forget();
                let thread = Thread {
                    layout,
                    lanes: layout.lanes,
                    first: Word::wide(0),
                    given: &std::mem::take(&mut given),
                };
                results = rule(&mut writer, &thread, &plan.general, form == "short")?;
            }
            Some(("attempt", register)) if results.is_empty() => {
                let thread = start(layout.lanes, register);
                results.push_back(attempt(&mut writer, &thread, for_lanes)?);
            }
            Some(("one", register)) if results.is_empty() => {
                let thread = start(Lanes::ONE, register);
                results = formula(&mut writer, &thread, &plan.general)?;
            }
            Some((take, register)) => writer.take(take, register, results.pop_front())?,
            None => writer.line(format_args!("{line}")),
        }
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

/// A part for a thread's lanes. Gives its results, lane by lane.
///
/// All loads come first and all stores last, so that loads overlap, and updates are in place.
pub(super) fn formula(
    writer: &mut Writer,
    thread: &Thread<'_>,
    part: &Part,
) -> Result<VecDeque<Word>> {
    let is_shortened = thread.lanes != Lanes::ONE && part.steps.len() <= MOST_STEPS_REPAIRED;
    let outputs = match is_shortened.then(|| part.shortened(|_| true)).flatten() {
        Some(short) => repair::outputs(writer, thread, part, &short)?,
        None => phases::outputs(part, &phases::values(writer, thread, part)?),
    };
    let (of_effects, results) = outputs.split_at(outputs.len() - part.results.len());
    phases::effects(writer, thread, part, of_effects)?;
    Ok(by_lanes(thread, results))
}

fn by_lanes(thread: &Thread<'_>, results: &[Vec<Words>]) -> VecDeque<Word> {
    let in_lane = |lane| results.iter().flat_map(move |result| result[lane as usize].clone());
    (0..thread.lanes.count()).flat_map(in_lane).collect()
}

/// A part for a sink that does its own repair. Gives its results, and then whether they are right.
fn rule(
    writer: &mut Writer,
    thread: &Thread<'_>,
    part: &Part,
    is_short: bool,
) -> Result<VecDeque<Word>> {
    let short = is_short.then(|| part.shortened(|_| true)).flatten();
    let part = short.as_ref().map_or(part, |short| &short.part);
    let values = phases::values(writer, thread, part)?;
    let mut words = by_lanes(thread, &phases::outputs(part, &values));
    words.push_back(
        short
            .as_ref()
            .map_or(Ok(Word::narrow(1)), |short| phases::all(writer, &values[short.is_ordinary]))?,
    );
    Ok(words)
}

/// A part that has only effects, for a sink that does its own repair. Gives whether it had them.
fn attempt(writer: &mut Writer, thread: &Thread<'_>, part: &Part) -> Result<Word> {
    match part.shortened(|_| true) {
        Some(short) => repair::attempt(writer, thread, &short),
        None => formula(writer, thread, part).map(|_| Word::narrow(1)),
    }
}

/// A part that has only effects, and that reduces rows. Its repair cannot go a lane at a time.
fn whole_rows(writer: &mut Writer, thread: &Thread<'_>, part: &Part) -> Result<()> {
    let full = |writer: &mut Writer| {
        // Sharing with the short form would keep its values in registers.
        writer.forget();
        let outputs = phases::outputs(part, &phases::values(writer, thread, part)?);
        phases::effects(writer, thread, part, &outputs)
    };
    let Some(short) = part.shortened(|_| true) else { return full(writer) };
    let is_done = repair::attempt(writer, thread, &short)?;
    writer.unless(is_done, full)
}
