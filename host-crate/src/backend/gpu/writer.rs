//! The only PTX that the host writes: register moves, parameter loads, constants and jumps.

use std::fmt::{self, Write};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::bodies::BODIES;
use crate::value::{Raw, Value};
use crate::{DType, Error, ErrorKind, Result};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Word {
    Register { bits: u32, number: usize },
    Constant { bits: u32, value: u64 },
}

impl Word {
    pub fn wide(value: i64) -> Self {
        Self::Constant { bits: 64, value: value as u64 }
    }

    pub fn narrow(value: u32) -> Self {
        Self::Constant { bits: 32, value: value.into() }
    }

    fn bits(self) -> u32 {
        let (Self::Register { bits, .. } | Self::Constant { bits, .. }) = self;
        bits
    }
}

impl fmt::Display for Word {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Register { bits, number } => write!(formatter, "%b{bits}_{number}"),
            Self::Constant { value, .. } => write!(formatter, "{value:#x}"),
        }
    }
}

/// One value is a word, or two for a complex number.
pub(super) type Words = SmallVec<[Word; 2]>;

pub(super) fn constant(raw: Raw) -> Words {
    let (count, bits) = word_shape(raw.dtype);
    // A narrow integer is extended, as the bodies expect.
    let extended = match raw.value() {
        Value::Integer(integer) => integer as u128,
        _ => raw.bits,
    };
    let part = |nth: u32| ((extended >> (nth * bits)) & ((1 << bits) - 1)) as u64;
    (0..count).map(|nth| Word::Constant { bits, value: part(nth) }).collect()
}

/// The number of words in a value, and their width.
pub(super) fn word_shape(dtype: DType) -> (u32, u32) {
    let count = if dtype.is_complex() { 2 } else { 1 };
    (count, (8 * dtype.size() as u32 / count).max(32))
}

pub(super) fn mismatch(what: &str) -> Error {
    Error::new(
        ErrorKind::Driver,
        format!("the embedded PTX does not fit this build of selp: {what}"),
    )
}

/// A marker's kind, and the register that it names.
pub(super) fn marker(line: &str) -> Option<(&str, &str)> {
    line.strip_prefix("// selp.")?.split_once(' ')
}

#[derive(Default)]
pub(super) struct Writer {
    pub code: String,
    pub registers: usize,
    /// What has been worked out since the last marker. Lanes share it, and so share all that
    /// follows from one row, or from one neighbour.
    results: FxHashMap<(*const u8, SmallVec<[Word; 4]>), Words>,
    pub arguments: FxHashMap<(usize, DType), Words>,
    /// Each body that was copied, with its operands and its results.
    #[cfg(test)]
    pub trace: Vec<(String, Vec<Word>, Words)>,
}

impl Writer {
    pub fn line(&mut self, line: fmt::Arguments<'_>) {
        writeln!(self.code, "{line}").expect("writing to a string cannot fail");
    }

    fn register(&mut self, bits: u32) -> Word {
        self.registers += 1;
        Word::Register { bits, number: self.registers - 1 }
    }

    /// Starts the code for a marker, which may run without any that came before. Gives the index
    /// in its register.
    pub fn start(&mut self, register: &str) -> Word {
        self.forget();
        self.give(64, register)
    }

    /// Makes later code work out again what it needs.
    pub fn forget(&mut self) {
        self.results.clear();
        self.arguments.clear();
    }

    /// A word with the value of a sink's or a body's register.
    pub fn give(&mut self, bits: u32, register: &str) -> Word {
        let word = self.register(bits);
        self.line(format_args!("mov.b{bits} {word}, {register};"));
        word
    }

    /// A register that starts as `word`, and that [`assign`](Self::assign) may change.
    pub fn variable(&mut self, word: Word) -> Word {
        self.give(word.bits(), &word.to_string())
    }

    pub fn assign(&mut self, variable: Word, word: Word) {
        self.line(format_args!("mov.b{} {variable}, {word};", variable.bits()));
    }

    /// Writes code that is skipped where `condition` holds, on which the warp agrees.
    pub fn unless(
        &mut self,
        condition: Word,
        write: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let (end, known) = (self.label(), (self.results.clone(), self.arguments.clone()));
        self.jump_if(condition, &end);
        write(self)?;
        (self.results, self.arguments) = known;
        self.line(format_args!("{end}:"));
        Ok(())
    }

    /// Writes a loop of `count` rounds, at least one. `write` is given the round's number, a `u64`.
    pub fn repeat(
        &mut self,
        count: u32,
        write: impl FnOnce(&mut Self, Word) -> Result<()>,
    ) -> Result<()> {
        let (start, round) = (self.label(), self.variable(Word::wide(0)));
        self.line(format_args!("{start}:\n.pragma \"nounroll\";"));
        write(self, round)?;
        let next = self.advance(round, Word::wide(1), Word::wide(1))?;
        let goes_on = self.compute("lt_u64", &[next, Word::wide(count.into())])?[0];
        self.assign(round, next);
        self.jump_if(goes_on, &start);
        Ok(())
    }

    /// Writes a loop that takes `step` from the `u32` variable `left` for as long as it has that
    /// much. `write` gives a condition, on which the warp agrees, that ends it sooner.
    pub fn count_down(
        &mut self,
        left: Word,
        step: u32,
        write: impl FnOnce(&mut Self) -> Result<Word>,
    ) -> Result<()> {
        let (start, end, known) =
            (self.label(), self.label(), (self.results.clone(), self.arguments.clone()));
        let step = Word::narrow(step);
        self.line(format_args!("{start}:\n.pragma \"nounroll\";"));
        let is_short = self.compute("lt_u32", &[left, step])?[0];
        self.jump_if(is_short, &end);
        let is_done = write(self)?;
        let rest = self.compute("wrapping_sub_u32", &[left, step])?[0];
        self.assign(left, rest);
        let goes_on = self.compute("not_bool", &[is_done])?[0];
        self.jump_if(goes_on, &start);
        (self.results, self.arguments) = known;
        self.line(format_args!("{end}:"));
        Ok(())
    }

    fn label(&mut self) -> String {
        self.registers += 1;
        format!("$selp_{}", self.registers)
    }

    fn jump_if(&mut self, condition: Word, label: &str) {
        self.line(format_args!(
            "{{ .reg .pred p; setp.ne.u32 p, {condition}, 0; @p bra {label}; }}"
        ));
    }

    /// Answers a `take` marker with `word`.
    pub fn take(&mut self, marker: &str, register: &str, word: Option<Word>) -> Result<()> {
        let fits = |word: &Word| {
            marker.strip_prefix("take.b").and_then(|bits| bits.parse().ok()) == Some(word.bits())
        };
        let word = word.filter(fits).ok_or_else(|| mismatch(marker))?;
        self.line(format_args!("mov.b{} {register}, {word};", word.bits()));
        Ok(())
    }

    /// Copies a body, in a scope of its own, and gives the words of its result.
    pub fn copy(&mut self, name: &str, operands: &[Word]) -> Result<Words> {
        let (mut untaken, mut result) = (operands.iter().copied(), Words::new());
        let body = BODIES.get(name).ok_or_else(|| mismatch(name))?;
        // Only a warp's own bodies branch, and so may return before their last line.
        let end = name.starts_with("warp_").then(|| self.label());
        for line in body.lines() {
            match marker(line) {
                Some(("give.b32", register)) => result.push(self.give(32, register)),
                Some(("give.b64", register)) => result.push(self.give(64, register)),
                Some((take, register)) => self.take(take, register, untaken.next())?,
                None if line == "ret;" => {
                    end.iter().for_each(|end| self.line(format_args!("bra {end};")))
                }
                None => self.line(format_args!("{line}")),
            }
        }
        end.iter().for_each(|end| self.line(format_args!("{end}:")));
        #[cfg(test)]
        self.trace.push((name.into(), operands.into(), result.clone()));
        untaken.next().map_or(Ok(result), |_| Err(mismatch(name)))
    }

    /// The result of a body that has no other effect. It is copied once for the same operands.
    pub fn compute(&mut self, name: &str, operands: &[Word]) -> Result<Words> {
        let key = (BODIES.get(name).ok_or_else(|| mismatch(name))?.as_ptr(), operands.into());
        if let Some(known) = self.results.get(&key) {
            return Ok(known.clone());
        }
        let result = self.copy(name, operands)?;
        self.results.insert(key, result.clone());
        Ok(result)
    }

    /// `base + count * stride`.
    pub fn advance(&mut self, base: Word, count: Word, stride: Word) -> Result<Word> {
        if count == Word::wide(0) || stride == Word::wide(0) {
            return Ok(base);
        }
        let name = if base.bits() == 32 { "advance_u32" } else { "advance_u64" };
        Ok(self.compute(name, &[base, count, stride])?[0])
    }

    pub fn argument(&mut self, argument: usize, dtype: DType) -> Words {
        if let Some(known) = self.arguments.get(&(argument, dtype)) {
            return known.clone();
        }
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
        let words: Words = (0..count as usize).map(load).collect();
        self.arguments.insert((argument, dtype), words.clone());
        words
    }
}
