//! The tables' sinks on the CPU.

use std::cell::Cell;
use std::marker::PhantomData;

use selp_kernels::kernels::tables::ranks::Ranking;
use selp_kernels::kernels::tables::scatter::{LANES, Scattering};
use selp_kernels::scalar::sums::{Fold, Form, Key, Merge, Slices, quantile_position};

use super::lines::{self, Visitor};
use super::{Destination, Lines};
use crate::backend::cpu::Block;
use crate::plan::Job;
use crate::processor::with_wide_vectors;
use crate::sink::slots::SharedRows;

/// The elements that are tested together for one slot.
const RUN: usize = 16;

/// # Safety
/// As for [`Records::scatter`](super::Records::scatter).
pub(super) unsafe fn scatter(job: &Job, own: Scattering) {
    let record = own.table.record;
    // SAFETY: the caller's contract.
    unsafe {
        match (record.sum_len, record.squares_len) {
            (0, _) => scatter_parts::<0, false>(job, own),
            _ if own.form == Form::Whole => scatter_parts::<1, true>(job, own),
            (_, 0) => scatter_parts::<1, false>(job, own),
            _ => scatter_parts::<3, false>(job, own),
        }
    }
}

/// Each thread has a table of its own where memory allows, and else they share the result.
unsafe fn scatter_parts<const PARTS: usize, const IS_WHOLE: bool>(job: &Job, own: Scattering) {
    let (table, merge) = (own.table, if PARTS == 0 { own.table.record.merge } else { Merge::Add });
    // A launch on a GPU takes some strips. This takes the same share of the elements.
    let share = |strip: u64| u128::from(strip) * u128::from(own.rows.count * own.rows.width);
    let [start, end] =
        own.strips.map(|strip| (share(strip) / u128::from(own.rows.strips(LANES as u64))) as u64);
    let work = SharedRows { job, rows: own.rows, part: start..end };
    let add = |entry: u32, word: u64| {
        if word != 0 {
            // SAFETY: the caller's contract.
            unsafe { table.merge(merge, entry, word) };
        }
    };
    let take = |private: &mut Vec<u64>, block: &Block<'_>| {
        let private = &mut private[..];
        let mut put = |entry: u32, amount: u64| match private.get_mut(entry as usize) {
            Some(word) => *word = merge.of(*word, amount),
            None => add(entry, amount),
        };
        for (slots, terms) in
            block.result::<u32>(0).chunks(RUN).zip(block.result::<u64>(1).chunks(RUN))
        {
            if (PARTS == 0 || own.form == Form::Unsigned) && take_run(&own, slots, terms, &mut put)
            {
                continue;
            }
            for (&slot, &bits) in slots.iter().zip(terms) {
                own.for_each_part::<PARTS, IS_WHOLE>(
                    (slot, bits),
                    #[inline(always)]
                    |part, top, amounts| {
                        for (nth, &amount) in (0..)
                            .zip(&amounts[..if part == 0 { 1 } else { 3 - usize::from(IS_WHOLE) }])
                        {
                            put(top.wrapping_sub(nth * table.slots), amount as u64);
                        }
                    },
                );
            }
        }
    };
    let private_len =
        if work.repays_private(table.entries(), size_of::<u64>()) { table.entries() } else { 0 };
    work.share(
        || vec![0; private_len as usize],
        take,
        |private| (0..).zip(private).for_each(|(entry, word)| add(entry, word)),
    );
}

/// Merges elements that share a slot, as a zone's pixels do, before they reach the table. It gives
/// false, and does nothing, unless they do, and are heads or small whole numbers.
#[inline(always)]
fn take_run(own: &Scattering, slots: &[u32], terms: &[u64], mut put: impl FnMut(u32, u64)) -> bool {
    let (table, slot) = (own.table, slots[0].wrapping_sub(own.first_slot));
    if slots[0] != slots[slots.len() - 1]
        || slots.iter().fold(0, |all, own| all | own ^ slots[0]) != 0
    {
        return false;
    }
    let record = table.record;
    if slot >= table.slots {
        return true;
    }
    if record.sum_len == 0 {
        put(slot, terms.iter().fold(0, |all, &term| record.merge.of(all, term)));
        return true;
    }
    // The squares of a run then fit one word, which is two digits.
    if record.exponent != 0 || terms.iter().fold(0, |all, term| all | term) >> 24 != 0 {
        return false;
    }
    put(slot, if own.weight == 0 { 0 } else { terms.len() as u64 });
    let totals = terms
        .iter()
        .map(|&term| u64::from(term as u32))
        .fold([0; 2], |[sum, squares], term| [sum + term, squares + term * term]);
    for (digits, total) in record.digits().into_iter().zip(totals) {
        digits
            .zip([total & u64::from(u32::MAX), total >> 32])
            .for_each(|(word, digit)| put(table.entry(slot, word), digit));
    }
    true
}

struct Folding<F>(Destination, PhantomData<fn() -> F>);

impl<F: Fold> Visitor for Folding<F> {
    type Value = F::Value;
    type State = Vec<i64>;

    fn take(&self, words: &mut Vec<i64>, samples: &Slices<'_, F::Value>) {
        words.resize(F::RECORD.words() as usize, 0);
        let head = with_wide_vectors(
            #[inline(always)]
            || F::take(samples, &mut words[1..]),
        );
        words[0] = F::RECORD.merge.of(words[0] as u64, head) as i64;
    }

    fn end(&self, words: &mut Vec<i64>, line: u64) {
        let cells = Cell::from_mut(&mut words[..]).as_slice_of_cells();
        // SAFETY: the contract of `fold`.
        unsafe {
            match self.0 {
                Destination::Rounded(statistics) => statistics.write(line, &F::RECORD, &cells),
                Destination::Table(table, first_slot) => {
                    F::RECORD.for_each_word(&cells, |word, amount| {
                        table.merge(
                            F::RECORD.merge,
                            table.entry(first_slot + line as u32, word),
                            amount as u64,
                        );
                    })
                }
            }
        }
        words.fill(0);
    }
}

/// # Safety
/// The lines are the job's, and the destination has a slot for each.
pub(super) unsafe fn fold<F: Fold>(job: &Job, lines: Lines, destination: Destination) -> bool {
    let chunk_len = lines::chunk_len(lines);
    let can_run = chunk_len >= lines.len || matches!(destination, Destination::Table(..));
    if can_run {
        lines::visit(job, lines, chunk_len, &Folding::<F>(destination, PhantomData));
    }
    can_run
}

struct Selecting<K>(Ranking, PhantomData<K>);

impl<K: Key> Visitor for Selecting<K> {
    type Value = K;
    type State = Vec<K>;

    fn take(&self, keys: &mut Vec<K>, samples: &Slices<'_, K>) {
        let mut len = keys.len();
        keys.resize(len + samples.values.len(), K::LEAST);
        for (&key, &is_present) in samples.values.iter().zip(samples.present) {
            keys[len] = key;
            len += usize::from(is_present);
        }
        keys.truncate(len);
    }

    fn end(&self, keys: &mut Vec<K>, line: u64) {
        let count = keys.len() as u64;
        let (position, mut ranks) = (quantile_position(count, self.0.probability), [K::LEAST; 2]);
        if count > 0 {
            let (_, &mut lower, above) = keys.select_nth_unstable(position as usize);
            let upper = (position.fract() > 0.0).then(|| above.iter().copied().min()).flatten();
            ranks = [lower, upper.unwrap_or(lower)];
        }
        for (address, word) in
            self.0.results.into_iter().zip([ranks[0].into(), ranks[1].into(), count])
        {
            // SAFETY: the contract of `rank`, and each line ends once.
            unsafe { (address as *mut u64).add(line as usize).write(word) };
        }
        keys.clear();
    }
}

/// # Safety
/// As for [`super::rank`].
pub(super) unsafe fn rank<K: Key>(job: &Job, lines: Lines, ranking: Ranking) {
    lines::visit(job, lines, lines.len, &Selecting::<K>(ranking, PhantomData));
}
