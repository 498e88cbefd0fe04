//! Sums of weights. One pass finds the largest weight's exponent, and a second adds the weights
//! as integers on that scale, so the sums do not depend on the order of adding.

use selp_kernels::scalar::bins::fixed::WEIGHT_BITS;

use super::samples::{Checked, numbers};
use super::{Bins, Counts, Counts2d, Samples, joint};
use crate::error::fail;
use crate::graph::Node;
use crate::graph::operations::table;
use crate::sink::slots::{count_rows, weigh};
use crate::value::Raw;
use crate::{DType, Expr, Formula, Kind, Result};

/// The values of an `f64`'s exponent. The last is that of the infinities and NaN.
const EXPONENTS: u32 = 2048;

impl<'a> Samples<'a> {
    /// The sum of the weights of the samples in each bin. It reads the weights twice, and waits for
    /// the GPU.
    ///
    /// Each weight is taken as an `f64`, and rounded by at most 2⁻⁸⁶ of the largest weight's
    /// magnitude. The adding is exact, and each sum is rounded once. So the sums are the same in
    /// every run, and on every device.
    ///
    /// A sample whose weight is nodata is left out. A weight that is NaN or infinite is an error.
    ///
    /// ```
    /// use selp::histogram::{Bins, Samples};
    /// use selp::prelude::*;
    ///
    /// let device = Device::auto()?;
    /// let (x, mass) = (device.upload(&[1u8, 1, 1, 9])?, device.upload(&[1e20, 1.0, -1e20, 2.5])?);
    /// let sums = Samples::new(&x).weigh(&mass, &Bins::even(2, 0..10)?)?;
    /// assert_eq!(sums.bins, [1.0, 2.5]);
    /// # Ok::<(), selp::Error>(())
    /// ```
    pub fn weigh<W: Kind>(&self, weights: impl Formula<'a, W>, bins: &Bins) -> Result<Counts<f64>> {
        let weights = weights.expr().into_any();
        let samples = self.check(&[&weights])?;
        let slot = samples.slot(&samples.values, bins)?;
        let (sums, scale) = sums(samples, &weights, slot, bins.slots())?;
        Ok(Counts::from_slots(sums.into_iter().map(|sum| scale.undo(sum)).collect()))
    }

    /// As [`weigh`](Self::weigh), for the pairs of these samples and `y`, with the bins of each.
    pub fn weigh_2d<Y: Kind, W: Kind>(
        &self,
        y: impl Formula<'a, Y>,
        weights: impl Formula<'a, W>,
        bins: [&Bins; 2],
    ) -> Result<Counts2d<f64>> {
        let (y, weights) = (y.expr().into_any(), weights.expr().into_any());
        let (samples, slots) = (self.check(&[&y, &weights])?, joint::slots(bins)?);
        let slot = joint::slot(&samples, &y, bins)?;
        let (sums, scale) = sums(samples, &weights, slot, slots)?;
        Ok(Counts2d::from_slots(&sums, bins[1], |sum| scale.undo(sum)))
    }
}

fn sums(
    mut samples: Checked,
    weights: &Expr<'_>,
    slot: Node,
    slots: u32,
) -> Result<(Vec<i128>, Scale)> {
    if samples.len() >= 1 << (127 - WEIGHT_BITS) {
        fail!(Overflow, "{} weights are too many to add exactly", samples.len());
    }
    let weights = numbers(weights)?.cast(DType::F64);
    samples.filter(&weights.valid);
    let job = samples.job(Node::apply(&table::exponent_slot, [&weights.value]), None)?;
    let exponents = count_rows(&job, samples.rows, EXPONENTS)?;
    if let Some(count @ 1..) = exponents.last() {
        fail!(
            Argument,
            "{count} of the weights are NaN or infinite: mark them as nodata, or filter"
        );
    }
    let scale = Scale::below(exponents.iter().rposition(|&count| count > 0).unwrap_or(0));
    let scaled = scale.0.iter().fold(weights.value, |weight, &factor| {
        Node::apply(&table::mul, [&weight, &Node::scalar(Raw::of(factor))])
    });
    // SAFETY: the rows were checked.
    let sums = unsafe { weigh(&samples.job(slot, Some(&scaled))?, samples.rows, slots)? };
    Ok((sums, scale))
}

/// A power of two, in two factors, since it may be beyond an `f64`.
struct Scale([f64; 2]);

impl Scale {
    /// The one that brings weights with these bits of exponent to just below 2^[`WEIGHT_BITS`].
    fn below(exponent: usize) -> Self {
        let power = i64::from(WEIGHT_BITS) + 1022 - exponent as i64;
        Self(
            [power / 2, power - power / 2].map(|part| f64::from_bits(((1023 + part) as u64) << 52)),
        )
    }

    fn undo(&self, sum: i128) -> f64 {
        sum as f64 / self.0[0] / self.0[1]
    }
}
