//! The task that merges each slot's words, or adds its values exactly.
//!
//! Lines along axes are folded, unless they are of 64-bit integers. Other elements are scattered,
//! reals after a pass that finds the digits which their records need.

use std::ops::Range;
use std::sync::Arc;

use selp_kernels::scalar::sums::{
    Form, GreatestWord, Merge, RealSums, Record, Statistic, Statistics, WordSum,
};

use super::slots::Slots;
use super::{Part, State, Task, exponents_of};
use crate::graph::operations::table;
use crate::graph::{Finished, Measure, Node, not_nan};
use crate::plan::Job;
use crate::sink::slots::Rows;
use crate::sink::tables::{CompiledFold, Records, fold_whole};
use crate::{Array, DType, Result};

/// It makes any exponent, and its negative, a word above 0.
const EXPONENT_BIAS: i32 = 1 << 12;

type Folder = fn(&mut Sums, &Part) -> Result<()>;

pub(super) struct Sums {
    slots: Slots,
    /// One for each stage.
    measures: Vec<Measure>,
    /// Those of the values' bits, once they are known. While they are not, those seen so far.
    exponents: Result<Range<i32>, Option<Range<i32>>>,
    records: Option<Records>,
    /// For each [`Statistic`].
    outputs: [Option<Arc<Array>>; 5],
}

/// Whether the sums of values of this type, in such slots, take a pass to find their range.
pub(super) fn needs_survey(measure: Measure, dtype: DType, is_along_axes: bool) -> bool {
    matches!(measure, Measure::Sums(..)) && dtype.is_real() && !is_along_axes
}

/// A value as the bits that a scatter takes, and what they stand for.
pub(crate) fn term_bits(value: &Node) -> (Node, Form) {
    match value.dtype() {
        dtype if dtype.is_real() => {
            (Node::apply(&table::to_bits, [&value.cast(DType::F64)]), Form::Real)
        }
        DType::U64 => (value.clone(), Form::Unsigned),
        _ => (value.cast(DType::U64), Form::Signed),
    }
}

/// The exponent of a unit and the value as a [`Form::Whole`] of it, if one holds these exponents.
fn whole_bits(value: &Node, exponents: &Range<i32>) -> Option<(i32, Node)> {
    let exponent = Some(exponents.end - 63).filter(|&own| own <= exponents.start && own > -1000)?;
    let real = if value.dtype() == DType::F32 && exponent > -127 { DType::F32 } else { DType::F64 };
    let scale = Node::number(2f64.powi(-exponent)).cast(real);
    let whole = Node::apply(&table::mul, [&value.cast(real), &scale]).cast(DType::I64);
    let whole = not_nan(value)
        .map_or(whole.clone(), |is_number| is_number.select(&whole, &Node::constant(Form::NAN)));
    Some((exponent, whole.cast(DType::U64)))
}

impl Sums {
    pub fn new(slots: Slots, measures: Vec<Measure>) -> Self {
        let (dtype, is_along_axes) = (slots.value.dtype(), slots.line_len().is_some());
        let of_integers = 0..8 * dtype.size() as i32;
        let exponents = if needs_survey(measures[0], dtype, is_along_axes) {
            Err(None)
        } else {
            Ok(of_integers)
        };
        Self { slots, measures, exponents, records: None, outputs: Default::default() }
    }

    fn statistic(measure: &Measure) -> Statistic {
        if let Measure::Sums(statistic, _) = measure { *statistic } else { Statistic::Head }
    }

    fn has_squares(&self) -> bool {
        self.measures
            .iter()
            .map(Self::statistic)
            .any(|own| matches!(own, Statistic::Variance | Statistic::Deviation))
    }

    /// Allocates the outputs.
    fn statistics(&mut self) -> Result<Statistics> {
        let real = if let Measure::Sums(_, real) = self.measures[0] { real } else { DType::U64 };
        for statistic in self.measures.iter().map(Self::statistic) {
            if self.outputs[statistic as usize].is_none() {
                let dtype = if statistic == Statistic::Head { DType::U64 } else { real };
                self.outputs[statistic as usize] = Some(self.slots.allocate(dtype, 1)?);
            }
        }
        let addresses = self
            .outputs
            .each_ref()
            .map(|array| array.as_ref().map_or(0, |array| array.raw.address));
        Ok(Statistics { addresses, is_single: real == DType::F32 })
    }

    fn records(&mut self, record: Record) -> Result<&mut Records> {
        let records = self
            .records
            .take()
            .map_or_else(|| Records::new(&self.slots.device, self.slots.count, record), Ok)?;
        Ok(self.records.insert(records))
    }

    fn fold<F: CompiledFold>(&mut self, part: &Part) -> Result<()> {
        let (dtype, Slots { value, present, .. }) =
            (<F::Value as crate::Element>::DTYPE, &self.slots);
        let value = present.select(&value.cast(dtype), &Node::whole(0, dtype));
        let (job, lines, first_slot) = self.slots.lines(part, &value)?;
        // SAFETY: the lines are the job's, and the outputs and the table have a slot for each.
        unsafe {
            match self.slots.is_all(part) {
                true => fold_whole::<F>(&job, lines, self.statistics()?),
                false => self.records(F::RECORD)?.fold::<F>(&job, lines, first_slot),
            }
        }
    }

    /// The record of lines that are folded, and the fold. An integer is folded as the real that
    /// holds it, if there is one.
    fn folding(&self) -> Option<(Record, Folder)> {
        fn by<F: CompiledFold>() -> Option<(Record, Folder)> {
            Some((F::RECORD, Sums::fold::<F>))
        }
        let dtype = self.slots.value.dtype();
        let bytes = dtype.size() * if dtype.is_real() { 1 } else { 2 };
        match (self.measures[0], bytes, self.has_squares()) {
            _ if self.slots.line_len().is_none() => None,
            (Measure::Words(Merge::Add), ..) => by::<WordSum>(),
            (Measure::Words(Merge::Greatest), ..) => by::<GreatestWord>(),
            (_, ..=4, false) => by::<RealSums<f32, false>>(),
            (_, ..=4, true) => by::<RealSums<f32, true>>(),
            (_, 8, false) => by::<RealSums<f64, false>>(),
            (_, 8, true) => by::<RealSums<f64, true>>(),
            _ => None,
        }
    }

    /// The record of values that are scattered, and their bits.
    fn scattering(&self, exponents: Range<i32>) -> (Record, (Node, Form)) {
        let (value, terms) = (&self.slots.value, self.slots.len() as u64);
        match self.measures[0] {
            Measure::Words(merge) => (Record::head(merge), term_bits(value)),
            _ if !self.has_squares()
                && let Some((exponent, bits)) = whole_bits(value, &exponents) =>
            {
                (Record::spanning(exponent..exponent + 64, terms, false), (bits, Form::Whole))
            }
            _ => (Record::spanning(exponents, terms, self.has_squares()), term_bits(value)),
        }
    }

    fn scatter(&mut self, part: &Part, exponents: Range<i32>) -> Result<()> {
        let (record, (bits, form)) = self.scattering(exponents);
        let job = Job::new(
            &part.domain,
            &[&part.cut(&self.slots.if_present(&self.slots.slot)), &part.cut(&bits)],
        )?;
        let counts = self.measures.iter().any(|measure| Self::statistic(measure) != Statistic::Sum);
        // SAFETY: the rows are the whole job.
        unsafe { self.records(record)?.scatter(&job, Rows::whole(job.len as u64), 0, form, counts) }
    }
}

impl Task for Sums {
    fn add(&mut self, part: &Part) -> Result<()> {
        let exponents = match &mut self.exponents {
            Ok(exponents) => exponents.clone(),
            Err(seen) => {
                let own = exponents_of(
                    &part.domain,
                    &part.cut(&self.slots.value),
                    &part.cut(&self.slots.valid),
                )?;
                *seen = seen
                    .take()
                    .into_iter()
                    .chain(own)
                    .reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
                return Ok(());
            }
        };
        match self.folding() {
            Some((_, fold)) => fold(self, part),
            None => self.scatter(part, exponents),
        }
    }

    fn take_state(&mut self) -> Result<State> {
        if let Err(seen) = &self.exponents {
            let ends = seen.iter().flat_map(|seen| [-seen.start, seen.end]);
            return Ok(State::dense(Merge::Greatest, ends.map(|end| (end + EXPONENT_BIAS) as u64)));
        }
        let records = self.records.take().expect("a part was added");
        Ok(State::dense(
            records.table.record.merge,
            records.download()?.into_iter().map(|word| word as u64),
        ))
    }

    fn set_state(&mut self, state: &State) -> Result<()> {
        let Ok(exponents) = self.exponents.clone() else {
            let ends = state.to_dense(2)?;
            let end = |nth: usize| ends[nth] as i32 - EXPONENT_BIAS;
            self.exponents = Err((ends[0] > 0).then(|| -end(0)..end(1)));
            return Ok(());
        };
        let record =
            self.folding().map_or_else(|| self.scattering(exponents).0, |(record, _)| record);
        let words = &mut self.records(record)?.words;
        let merged = state.to_dense(words.len())?;
        words.view_mut().copy_from(bytemuck::cast_slice(&merged))
    }

    fn end_pass(&mut self) -> Result<Option<Vec<Finished>>> {
        if let Err(seen) = &self.exponents {
            self.exponents = Ok(seen.clone().unwrap_or(0..0));
            return Ok(None);
        }
        if let Some(records) = self.records.take() {
            // SAFETY: the outputs have an element for each slot.
            unsafe { records.round(self.statistics()?)? };
        }
        let finished = |measure| {
            self.slots.finished(&[(
                self.outputs[Self::statistic(measure) as usize].as_ref().expect("a part was added"),
                0,
            )])
        };
        self.measures.iter().map(finished).collect::<Result<_>>().map(Some)
    }
}
