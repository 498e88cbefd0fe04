//! The statistics of each group of elements, as a table that merges.

use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;

use selp_kernels::scalar::sums::{Extremes, Record, Reduction};

use super::kinds::Ranked;
use super::stats::Stats;
use crate::error::fail;
use crate::graph::reduce::{MOST_GROUPS, Reducer, Scope, expect_whole, label_of, reduce};
use crate::graph::{Domain, Keys, Node, Shaped, Term, all, without_nan};
use crate::plan::Job;
use crate::sink::slots::{Rows, count_slots};
use crate::sink::store::store_new;
use crate::sink::tables::Records;
use crate::stage::{Distinct, Part, exponents_of, resolve, term_bits};
use crate::{Any, DType, Expr, Kind, Operand, Result};

/// The [`Stats`] of each group of elements, by rising key, from
/// [`stats_by`](super::Reductions::stats_by).
///
/// A group's `argmin` and `argmax` are row-major indices among all elements.
///
/// ```
/// use selp::prelude::*;
///
/// let device = Device::auto()?;
/// let (x, zone) = (device.upload(&[1e30f32, 2.0, 3.0, f32::NAN])?, device.upload(&[9, -4, -4, 70_000])?);
/// let mut groups = x.stats_by(&zone)?;
/// groups.merge(&x.stats_by(&zone)?)?;
///
/// let means = Vec::from_iter(groups.iter().map(|(key, stats)| (key, stats.count(), stats.mean())));
/// assert_eq!(means, [(-4, 4, Some(2.5)), (9, 2, Some(1e30f32.into())), (70_000, 0, None)]);
/// # Ok::<(), selp::Error>(())
/// ```
pub struct Groups<T = Any> {
    /// Those of the values, and those of the groups.
    keys: [Keys; 2],
    /// The elements that it has seen, in a group or not.
    elements: u64,
    rows: Vec<Row>,
    /// Each row's record, one after another. Those of integers are of their keys.
    record: Record,
    words: Vec<i64>,
    element: PhantomData<T>,
}

#[derive(Clone, Copy)]
struct Row {
    key: u64,
    elements: u64,
    extremes: Extremes<u64>,
}

impl<T: Ranked> Groups<T> {
    pub(super) fn of(values: &Expr<'_>, keys: &Expr<'_>) -> Result<Self> {
        expect_whole("keys", &keys.shaped()?)?;
        let (own, kinds) = (
            without_nan(&values.term.widened()),
            [Keys::of(values.dtype())?, Keys::of(keys.dtype())?],
        );
        let domain = Domain::join(&values.domain, &keys.domain)?;
        let domain = resolve(&domain, own.nodes().chain(keys.term.nodes()))?;
        let (shape, key) =
            (domain.shape.clone().unwrap_or_default(), kinds[1].node(&keys.term.value));
        let distinct = Distinct::of(&Part::whole(&domain, &shape), &key, &keys.term.validity())?;
        let (slots, count) =
            (distinct.slots(&domain.device(), [&key].into_iter())?, distinct.len());
        let slot = keys.term.with_value(slots.outputs[0].clone());
        let or_none = |valid: Option<Node>| {
            Term { valid, ..slot.clone() }.fill(&Node::constant(u32::MAX).into()).value
        };

        let (scope, x) = (
            Scope::Labels(Shaped { term: slot.clone(), shape: shape.clone() }, count),
            Shaped { term: own.clone(), shape },
        );
        let mut columns = Vec::new();
        for reducer in [Reducer::ArgMin, Reducer::ArgMax] {
            let index = reduce(&x, reducer, &scope, DType::F64)?;
            let value = x.at(&index).term.value;
            columns.extend(
                [index.term.value, kinds[0].node(&value)].map(|column| column.cast(DType::U64)),
            );
        }
        let ready = resolve(&domain, columns.iter())?.with_shape(Some([count].into()));
        let columns = store_new(&ready, &columns, &[])?
            .0
            .into_iter()
            .map(|column| column.into_typed::<u64>()?.download());
        let columns = columns.collect::<Result<Vec<_>>>()?;

        let present = all([&own.valid, &slot.valid]);
        let (value, exponents) = match own.dtype().is_real() {
            true => (
                own.value.clone(),
                exponents_of(
                    &domain,
                    &own.value,
                    &present.clone().unwrap_or(Node::constant(true)),
                )?,
            ),
            false => (kinds[0].node(&own.value).cast(DType::U64), Some(0..kinds[0].bits() as i32)),
        };
        // Digits are those of the type's whole range, so that tables merge digit by digit.
        let (unit, exponents) = (unit_exponent(kinds[0]), exponents.unwrap_or(0..0));
        let record = Record::spanning(
            exponents.start..unit + ((exponents.end - unit) as u32).next_multiple_of(32) as i32,
            u64::MAX,
            true,
        );
        let ((bits, form), mut records) =
            (term_bits(&value), Records::new(&domain.device(), count, record)?);
        let job = Job::new(&domain, &[&or_none(present), &bits])?;
        // SAFETY: the rows are the whole job.
        unsafe { records.scatter(&job, Rows::whole(job.len as u64), 0, form, true)? };
        let all_words = records.words.download()?;

        let elements = if count == 0 {
            Vec::new()
        } else {
            count_slots(&domain, &or_none(slot.valid.clone()), count as u32)?
        };
        let (mut rows, mut words) = (Vec::new(), Vec::new());
        for (slot, elements) in
            elements.into_iter().enumerate().filter(|&(_, elements)| elements > 0)
        {
            let [least_at, least, greatest_at, greatest] =
                [0, 1, 2, 3].map(|nth| columns[nth][slot]);
            let found =
                Extremes { count: all_words[slot] as u64, least_at, greatest_at, least, greatest };
            rows.push(Row {
                key: distinct.key(slot),
                elements,
                extremes: if found.count > 0 { found } else { Extremes::EMPTY },
            });
            words.extend(all_words[slot..].iter().step_by(count));
        }
        words
            .chunks_mut(record.words() as usize)
            .for_each(|words| record.carry(&Cell::from_mut(words).as_slice_of_cells()));
        Ok(Self {
            keys: kinds,
            elements: domain.len() as u64,
            rows,
            record,
            words,
            element: PhantomData,
        })
    }

    /// The number of groups.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether there is no group.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Each key and its group's statistics, by rising key. A condition is 0 or 1.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (i128, Stats<T>)> {
        (0..self.len())
            .map(|nth| (i128::from(self.rows[nth].key) + self.keys[1].origin(), self.stats(nth)))
    }

    /// The statistics of the group with this key, if there is one.
    pub fn get(&self, key: impl Into<i128>) -> Option<Stats<T>> {
        let key = u64::try_from(key.into().checked_sub(self.keys[1].origin())?).ok()?;
        self.rows.binary_search_by_key(&key, |row| row.key).ok().map(|nth| self.stats(nth))
    }

    /// The place of each key's group, for [`over_labels`](super::Scopes::over_labels). `keys` are
    /// among those that the table was made from.
    #[doc(hidden)]
    pub fn labels<'a, K: Kind>(&self, keys: impl Operand<'a, K>) -> Expr<'a, u32> {
        let keys = keys.expr();
        keys.with_term(Term::nodata(DType::U32)).reshaped(|Shaped { shape, .. }| {
            self.expect_keys(Keys::of(keys.dtype())?, 1)?;
            Ok(Shaped {
                term: label_of(&keys.shaped()?, self.rows.iter().map(|row| row.key).collect())?,
                shape,
            })
        })
    }

    fn expect_keys(&self, other: Keys, nth: usize) -> Result<()> {
        if other != self.keys[nth] {
            let (what, own, other) =
                (["values", "keys"][nth], self.keys[nth].dtype(), other.dtype());
            fail!(Type, "the groups' {what} are {own}, and these are {other}");
        }
        Ok(())
    }

    /// Takes in the groups of the elements that follow these, from any device.
    ///
    /// # Errors
    /// If the types of the values or of the keys differ, or there would be more than 2²⁴ groups.
    pub fn merge(&mut self, next: &Self) -> Result<()> {
        (0..2).try_for_each(|nth| self.expect_keys(next.keys[nth], nth))?;
        let Some(elements) = self.elements.checked_add(next.elements) else {
            fail!(Overflow, "merged groups would have 2⁶⁴ elements or more");
        };
        let mut keys = Vec::from_iter(self.rows.iter().chain(&next.rows).map(|row| row.key));
        keys.sort();
        keys.dedup();
        if keys.len() > MOST_GROUPS {
            fail!(Argument, "there may be {MOST_GROUPS} groups, and these would be {}", keys.len());
        }
        let record = self.record.covering(&next.record);
        let mut rows = Vec::from_iter(keys.into_iter().map(|key| Row {
            key,
            elements: 0,
            extremes: Extremes::EMPTY,
        }));
        let mut words = vec![0; rows.len() * record.words() as usize];
        for (groups, distance) in [(&*self, 0), (next, self.elements)] {
            let mut merged = rows.iter_mut().zip(words.chunks_mut(record.words() as usize));
            for (nth, own) in groups.rows.iter().enumerate() {
                let (row, words) =
                    merged.find(|(row, _)| row.key == own.key).expect("all keys are there");
                (row.elements, row.extremes) =
                    (row.elements + own.elements, row.extremes.merge(own.extremes.moved(distance)));
                record.add(words, &groups.record, groups.words_of(nth));
            }
        }
        (self.elements, self.rows, self.record, self.words) = (elements, rows, record, words);
        Ok(())
    }

    fn words_of(&self, nth: usize) -> &[i64] {
        &self.words[nth * self.record.words() as usize..][..self.record.words() as usize]
    }

    fn stats(&self, nth: usize) -> Stats<T> {
        let Row { elements, extremes, .. } = self.rows[nth];
        Stats::of_record(self.keys[0], elements, extremes, &self.record, self.words_of(nth))
    }
}

/// That of the lowest digit of the type's exact sums.
fn unit_exponent(keys: Keys) -> i32 {
    match keys.dtype() {
        DType::F32 => Record::full::<f32>(false).exponent,
        DType::F64 => Record::full::<f64>(false).exponent,
        _ => 0,
    }
}

impl<T> Clone for Groups<T> {
    fn clone(&self) -> Self {
        Self { rows: self.rows.clone(), words: self.words.clone(), element: PhantomData, ..*self }
    }
}

impl<T: Ranked> fmt::Debug for Groups<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_map().entries(self.iter()).finish()
    }
}
