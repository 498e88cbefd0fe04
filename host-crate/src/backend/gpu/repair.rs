//! Running the short form of a part, and then the full one if any lane of the warp needs it.
//!
//! The repair is a loop over the thread's lanes, so that the kernel has one more copy of the full
//! part, whatever their number. It loads each element again, which is safe as nothing has been
//! stored yet. The full part has the short one's bits for an ordinary element, so it replaces all.

use super::addresses::Thread;
use super::lanes::Lanes;
use super::phases::{self, Values, vote};
use super::writer::{Word, Writer};
use crate::Result;
use crate::plan::{Action, Part, Short, Step};

/// The short form's effects, if no repair is needed. Gives whether that is so.
pub(super) fn attempt(writer: &mut Writer, thread: &Thread<'_>, short: &Short) -> Result<Word> {
    let values = phases::values(writer, thread, &short.part)?;
    let is_ordinary = vote(writer, &values[short.is_ordinary])?;
    let needs_repair = writer.compute("not_bool", &[is_ordinary])?[0];
    let outputs = phases::outputs(&short.part, &values);
    writer.unless(needs_repair, |writer| phases::effects(writer, thread, &short.part, &outputs))?;
    Ok(is_ordinary)
}

/// The values of the part's [outputs](phases::outputs).
pub(super) fn outputs(
    writer: &mut Writer,
    thread: &Thread<'_>,
    full: &Part,
    short: &Short,
) -> Result<Values> {
    let values = phases::values(writer, thread, &short.part)?;

    // The outputs that a repair may change get registers that it can write.
    let has_short = |step: &Step| matches!(step.action, Action::Apply { operation, .. } if operation.has_short());
    let is_unsure = full.following(has_short);
    let unsure = phases::output_steps(full).enumerate().filter(|&(_, step)| is_unsure[step]);
    let (unsure, mut outputs) = (Vec::from_iter(unsure), phases::outputs(&short.part, &values));
    for &(nth, _) in &unsure {
        outputs[nth].iter_mut().flatten().for_each(|word| *word = writer.variable(*word));
    }

    let is_ordinary = vote(writer, &values[short.is_ordinary])?;
    writer.unless(is_ordinary, |writer| {
        writer.repeat(thread.lanes.count(), |writer, lane| {
            let one =
                Thread { lanes: Lanes::ONE, first: thread.index_of(writer, lane)?, ..*thread };
            let values = phases::values(writer, &one, full)?;
            // Each round moves the lanes down by one, so the last leaves all in their places.
            for &(nth, step) in &unsure {
                let later = outputs[nth][1..].iter().chain(&values[step]).flatten();
                let moves = outputs[nth].iter().flatten().zip(later);
                moves.for_each(|(&to, &from): (&Word, _)| writer.assign(to, from));
            }
            Ok(())
        })
    })?;
    Ok(outputs)
}
