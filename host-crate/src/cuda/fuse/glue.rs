//! The only PTX that the host writes: register moves, parameter loads and constants.

use std::collections::VecDeque;
use std::fmt::{self, Write};

use super::Layout;
use super::bodies::BODIES;
use crate::cuda::Ptx;
use crate::plan::{Action, Job, Plan, Step};
use crate::value::{Raw, Value};
use crate::{DType, Error, ErrorKind, Result};

/// Lanes that go through the steps together: enough to overlap their latencies, and few enough
/// to leave registers free.
const LANES_TOGETHER: usize = 4;

/// A register or a constant.
#[derive(Clone)]
struct Word {
    bits: u32,
    name: String,
}

impl fmt::Display for Word {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.name)
    }
}

/// One value: a word, or two for a complex number.
type Words = Vec<Word>;

fn constant(raw: Raw) -> Words {
    let (count, bits) = word_shape(raw.dtype);
    // A narrow integer is extended, as the bodies expect.
    let extended = match raw.value() {
        Value::Integer(integer) => integer as u128,
        _ => raw.bits,
    };
    let part = |nth: u32| (extended >> (nth * bits)) & ((1 << bits) - 1);
    (0..count).map(|nth| Word { bits, name: format!("{:#x}", part(nth)) }).collect()
}

fn integer(value: impl Into<u64>) -> Words {
    constant(Raw::of(value.into()))
}

/// The number of words in a value, and their width.
fn word_shape(dtype: DType) -> (u32, u32) {
    let count = if dtype.is_complex() { 2 } else { 1 };
    (count, (8 * dtype.size() as u32 / count).max(32))
}

fn mismatch(what: &str) -> Error {
    Error::new(
        ErrorKind::Driver,
        format!("the embedded PTX does not fit this build of selp: {what}"),
    )
}

/// The sink's module, with the job's plan at each of its markers.
pub(super) fn paste(sink: Ptx, job: &Job, layout: &Layout) -> Result<String> {
    let opening = format!(".entry {}(\n", sink.name);
    let parts = sink
        .text
        .split_once(&opening)
        .and_then(|(before, rest)| Some((before.rsplit_once('\n')?.0, rest.split_once("\n{\n")?)));
    let (before, (signature, code)) = parts.ok_or_else(|| mismatch(sink.name))?;

    let mut glue = Glue { job, code: String::new(), registers: 0 };
    let mut results = VecDeque::new();
    for line in code.lines() {
        let Some((marker, register)) = marker(line) else {
            glue.line(format_args!("{line}"));
            continue;
        };
        let index = vec![Word { bits: 64, name: register.to_owned() }];
        match marker {
            "lanes" if results.is_empty() => results = glue.formula(&index, layout)?,
            "one" if results.is_empty() => results = glue.formula(&index, &layout.of_one())?,
            _ => glue.take(marker, register, results.pop_front().as_ref())?,
        }
    }
    if !results.is_empty() {
        return Err(mismatch("a sink takes too few results"));
    }

    let Glue { code, registers, .. } = glue;
    let tables: Vec<_> = BODIES.tables_for(&code, before).collect();
    let (tables, bytes) = (tables.join("\n"), 8 * job.arguments.len().max(1));
    Ok(format!(
        "{before}\n{tables}\n.visible {opening}.param .align 8 .b8 selp_arguments[{bytes}],\n{signature}\n{{\n\
         .reg .b32 %b32_<{registers}>;\n.reg .b64 %b64_<{registers}>;\n{code}"
    ))
}

/// A marker's kind, and the register that it names.
fn marker(line: &str) -> Option<(&str, &str)> {
    line.strip_prefix("// selp.")?.split_once(' ')
}

/// An earlier lane in which `step` is known to have the same value. The assembler cannot see that
/// channels repeat, but once lanes share that register it shares all that follows from it.
fn same_lane(plan: &Plan, step: &Step, layout: &Layout, lane: usize) -> Option<usize> {
    let Action::Apply { operation, operands } = &step.action else { return None };
    let ("channel_of", &[index, channels]) = (operation.name, &operands[..]) else { return None };
    let (Action::Index, Action::Constant(channels)) =
        (&plan.steps[index].action, &plan.steps[channels].action)
    else {
        return None;
    };
    let channel = |lane| layout.lane_offset(lane) % channels.get::<u32>();
    (0..lane).find(|&earlier| channel(earlier) == channel(lane))
}

struct Glue<'job> {
    job: &'job Job,
    code: String,
    registers: usize,
}

impl Glue<'_> {
    fn line(&mut self, line: fmt::Arguments<'_>) {
        writeln!(self.code, "{line}").expect("writing to a string cannot fail");
    }

    fn register(&mut self, bits: u32) -> Word {
        self.registers += 1;
        Word { bits, name: format!("%b{bits}_{}", self.registers - 1) }
    }

    /// Answers a `take` marker with `word`.
    fn take(&mut self, marker: &str, register: &str, word: Option<&Word>) -> Result<()> {
        let fits = |word: &&Word| {
            marker.strip_prefix("take.b").and_then(|bits| bits.parse().ok()) == Some(word.bits)
        };
        let word = word.filter(fits).ok_or_else(|| mismatch(marker))?;
        self.line(format_args!("mov.b{} {register}, {word};", word.bits));
        Ok(())
    }

    /// Copies a body, in a scope of its own, and gives the words of its result.
    fn body(&mut self, name: &str, operands: &[&Words]) -> Result<Words> {
        let mut operands = operands.iter().copied().flatten();
        let mut result = Words::new();
        for line in BODIES.get(name).ok_or_else(|| mismatch(name))?.lines() {
            match marker(line) {
                Some((give @ ("give.b32" | "give.b64"), register)) => {
                    let word = self.register(if give == "give.b32" { 32 } else { 64 });
                    self.line(format_args!("mov.b{} {word}, {register};", word.bits));
                    result.push(word);
                }
                Some((take, register)) => self.take(take, register, operands.next())?,
                None if line == "ret;" => {}
                None => self.line(format_args!("{line}")),
            }
        }
        operands.next().map_or(Ok(result), |_| Err(mismatch(name)))
    }

    fn argument(&mut self, argument: usize, dtype: DType) -> Words {
        let (count, bits) = word_shape(dtype);
        let part_bytes = dtype.size() / count as usize;
        let is_signed = dtype.integer_range().is_some_and(|(lo, _)| lo < 0);
        let load = |nth| {
            let (word, offset) = (self.register(bits), 8 * argument + nth * part_bytes);
            let kind = if is_signed { 's' } else { 'u' };
            self.line(format_args!(
                "ld.param.{kind}{} {word}, [selp_arguments+{offset}];",
                8 * part_bytes
            ));
            word
        };
        (0..count as usize).map(load).collect()
    }

    /// The address of an array's element `first`.
    fn address(&mut self, argument: usize, dtype: DType, first: &Words) -> Result<Words> {
        let base = self.argument(argument, DType::U64);
        self.body("advance_u64", &[&base, first, &integer(dtype.size() as u64)])
    }

    /// The plan for the lanes that start at element `first`. Gives its results, lane by lane.
    ///
    /// All loads come first and all stores last, so that loads overlap, and updates are in place.
    fn formula(&mut self, first: &Words, layout: &Layout) -> Result<VecDeque<Word>> {
        let (plan, lanes) = (&*self.job.plan, layout.lanes as usize);
        let offset = |lane| integer(layout.lane_offset(lane));
        let mut widths = layout.widths.iter().map(|&width| usize::from(width));
        let mut stores = Vec::new();
        // For each step, its value in each lane.
        let mut values: Vec<Vec<Words>> = vec![Vec::new(); plan.steps.len()];

        for (step, values) in plan.steps.iter().zip(&mut values) {
            let dtype = step.dtype;
            match step.action {
                Action::Constant(raw) => *values = vec![constant(raw); lanes],
                Action::Scalar { argument } => {
                    *values = vec![self.argument(argument, dtype); lanes]
                }
                Action::Load { argument } => {
                    let (address, width) =
                        (self.address(argument, dtype, first)?, widths.next().unwrap_or(1));
                    for lane in (0..lanes).step_by(width) {
                        let packet = self
                            .body(&format!("load_{dtype}x{width}"), &[&address, &offset(lane)])?;
                        values.extend(
                            packet.chunks(word_shape(dtype).0 as usize).map(<[Word]>::to_vec),
                        );
                    }
                }
                Action::Store { argument, value } => {
                    stores.push((argument, dtype, value, widths.next().unwrap_or(1)))
                }
                Action::Index | Action::Apply { .. } | Action::Tally { .. } => {}
            }
        }

        for group in (0..lanes).step_by(LANES_TOGETHER) {
            for (id, step) in plan.steps.iter().enumerate() {
                for lane in group..lanes.min(group + LANES_TOGETHER) {
                    let operands: Vec<&Words> =
                        step.operands().iter().map(|&operand| &values[operand][lane]).collect();
                    let value = match step.action {
                        _ if let Some(earlier) = same_lane(plan, step, layout, lane) => {
                            values[id][earlier].clone()
                        }
                        Action::Index => {
                            self.body("advance_u64", &[first, &offset(lane), &integer(1u64)])?
                        }
                        Action::Apply { operation, .. } => {
                            self.body(&format!("{}_{}", operation.name, operation.key), &operands)?
                        }
                        Action::Tally { argument, .. } => {
                            let counter = self.argument(argument, DType::U64);
                            self.body("tally", &[&counter, operands[0]])?
                        }
                        _ => continue,
                    };
                    values[id].push(value);
                }
            }
        }

        for (argument, dtype, value, width) in stores {
            let address = self.address(argument, dtype, first)?;
            for (nth, packet) in values[value].chunks(width).enumerate() {
                self.body(
                    &format!("store_{dtype}x{width}"),
                    &[&address, &offset(nth * width), &packet.concat()],
                )?;
            }
        }
        let values = &values;
        let in_lane =
            |lane| plan.results.iter().flat_map(move |&result| Words::clone(&values[result][lane]));
        Ok((0..lanes).flat_map(in_lane).collect())
    }
}
