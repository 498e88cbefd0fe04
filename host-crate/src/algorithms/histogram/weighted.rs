//! Sums of weights. One pass finds the range of the weights' exponents, and a second adds them to
//! exact sums that have just the digits for that range.

use std::ops::Range;

use selp_kernels::scalar::sums::{Form, Record, Statistics};

use super::samples::{Checked, numbers};
use super::{Bins, Counts, Counts2d, Samples, joint};
use crate::error::fail;
use crate::graph::Node;
use crate::graph::operations::table;
use crate::sink::slots::count_rows;
use crate::sink::tables::Records;
use crate::stage::{ExponentField, term_bits};
use crate::value::Raw;
use crate::{DType, Expr, Formula, Kind, Result};

/// One pass over the weights may have two words for each slot, but between so many in all. Where
/// the sums need more, the slots are shared among several passes.
const WORDS_IN_PASS: [usize; 2] = [1 << 22, 1 << 28];

impl<'a> Samples<'a> {
    /// The sum of the weights of the samples in each bin. It reads the weights at least twice, and
    /// waits for the GPU.
    ///
    /// Each weight is taken as an `f64`, and each sum is the exact one, rounded once. So the sums are
    /// the same in every run, and on every device.
    ///
    /// A sample whose weight is nodata is left out. A weight that is NaN or infinite is an error.
    ///
    /// ```
    /// use selp::histogram::{Bins, Samples};
    /// use selp::prelude::*;
    ///
    /// let device = Device::auto()?;
    /// let (x, mass) = (device.upload(&[1u8, 1, 1, 9])?, device.upload(&[1e300, 1.0, -1e300, 2.5])?);
    /// let sums = Samples::new(&x).weigh(&mass, &Bins::even(2, 0..10)?)?;
    /// assert_eq!(sums.bins, [1.0, 2.5]);
    /// # Ok::<(), selp::Error>(())
    /// ```
    pub fn weigh<W: Kind>(&self, weights: impl Formula<'a, W>, bins: &Bins) -> Result<Counts<f64>> {
        let weights = weights.expr().into_any();
        let samples = self.check(&[&weights])?;
        let slot = samples.slot(&samples.values, bins)?;
        Ok(Counts::from_slots(sums(samples, &weights, slot, bins.slots())?))
    }

    /// As [`weigh`](Self::weigh), for the pairs of these samples and `y`, with the bins of each.
    pub fn weigh_2d<Y: Kind, W: Kind>(
        &self,
        y: impl Formula<'a, Y>,
        weights: impl Formula<'a, W>,
        bins: [&Bins; 2],
    ) -> Result<Counts2d<f64>> {
        let (y, weights) = (y.expr().into_any(), weights.expr().into_any());
        let samples = self.check(&[&y, &weights])?;
        joint::slots(bins)?;
        let (slot, count) = (pair_slot(&samples, &y, bins)?, bins[0].count() * bins[1].count());
        let mut bins = sums(samples, &weights, slot, count as u32 + 2)?;
        let (outside, missing) = (bins[count], bins[count + 1]);
        bins.truncate(count);
        Ok(Counts2d { bins, outside, missing })
    }
}

/// A pair's bin, or one of the two slots after the bins: outside, and missing. Each tally has a
/// single slot, so that it too is rounded once.
fn pair_slot(x: &Checked, y: &Expr<'_>, axes: [&Bins; 2]) -> Result<Node> {
    let number = |number: usize| Node::scalar(Raw::of(number as u32));
    let axis = |slot: Node, bins: &Bins| {
        let bin = Node::apply(&table::wrapping_sub, [&slot, &Node::constant(1u32)]);
        let is_inside = Node::apply(&table::lt, [&bin, &number(bins.count())]);
        let is_missing = Node::apply(&table::eq, [&slot, &number(bins.slots() as usize - 1)]);
        (bin, is_inside, is_missing)
    };
    let (row, has_row, lacks_x) = axis(x.slot(&x.values, axes[0])?, axes[0]);
    let (column, has_column, lacks_y) = axis(x.slot(&numbers(y)?, axes[1])?, axes[1]);
    let bin = Node::apply(&table::place_slot, [&row, &number(axes[1].count()), &column]);
    let count = axes[0].count() * axes[1].count();
    let tally = lacks_x.or(&lacks_y).select(&number(count + 1), &number(count));
    Ok(has_row.and(&has_column).select(&bin, &tally))
}

fn sums(mut samples: Checked, weights: &Expr<'_>, slot: Node, slots: u32) -> Result<Vec<f64>> {
    if samples.len() >= Record::TERM_LIMIT {
        fail!(Overflow, "{} weights are too many to add exactly", samples.len());
    }
    let weights = numbers(weights)?;
    samples.filter(&weights.valid);
    let weight = weights.value.cast(DType::F64);
    let record =
        Record::spanning(exponents(&samples, &weight, weights.dtype())?, samples.len(), false);
    let (device, job) = (samples.domain.device(), samples.job(slot, Some(&term_bits(&weight).0))?);

    let mut sums = vec![0.0; slots as usize];
    let pass_len =
        (2 * sums.len()).clamp(WORDS_IN_PASS[0], WORDS_IN_PASS[1]) / record.words() as usize;
    for (first, sums) in (0..).step_by(pass_len).zip(sums.chunks_mut(pass_len)) {
        let (mut records, rounded) =
            (Records::new(&device, sums.len(), record)?, device.zeros::<f64>(&[sums.len()])?);
        // SAFETY: the rows were checked, and there is a sum for each slot.
        unsafe {
            records.scatter(&job, samples.rows, first, Form::Real, false)?;
            records.round(Statistics {
                addresses: [0, rounded.raw.address, 0, 0, 0],
                is_single: false,
            })?;
        }
        rounded.download_into(sums)?;
    }
    Ok(sums)
}

/// The exponents of all bits of the weights, which are `f64`s that were of the type `own`.
fn exponents(samples: &Checked, weight: &Node, own: DType) -> Result<Range<i32>> {
    let field = ExponentField::of(weight);
    let (fields, is_counted) = (field.not_finite + 1, weight.cast(DType::Bool));
    let job = samples.job(is_counted.select(&field.node, &Node::constant(fields)), None)?;
    let counts = count_rows(&job, samples.rows, fields)?;
    if let Some(count @ 1..) = counts.last() {
        fail!(
            Argument,
            "{count} of the weights are NaN or infinite: mark them as nodata, or filter"
        );
    }
    let digits = if own == DType::F32 {
        f32::MANTISSA_DIGITS
    } else {
        field.digits.min(8 * own.size() as u32)
    };
    let mut seen = (0..).zip(counts).filter(|&(_, count)| count > 0).map(|(own, _)| own);
    let least = seen.next().unwrap_or(1);
    Ok(field.span([least, seen.last().unwrap_or(least)], digits))
}
