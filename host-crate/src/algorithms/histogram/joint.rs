//! The histogram of pairs of samples.

use std::fmt;

use super::bins::MOST_BINS;
use super::samples::{Checked, numbers};
use super::totals::Totals;
use super::{Bins, Counts2d, Samples};
use crate::error::fail;
use crate::graph::Node;
use crate::graph::operations::table;
use crate::sink::slots::unmapped;
use crate::value::Raw;
use crate::{Device, Expr, Formula, Kind, Result};

/// Counts of pairs on a device, to which more can be added.
///
/// ```
/// use selp::histogram::{Bins, Histogram2d};
/// use selp::prelude::*;
///
/// let device = Device::auto()?;
/// let (x, y) = (device.upload(&[0u8, 1, 1, 7])?, device.upload(&[0.1, 0.5, 0.6, 0.9])?);
///
/// let mut joint = Histogram2d::new(&device, &Bins::even(2, 0..2)?, &Bins::even(3, 0.0..=1.0)?)?;
/// joint.add(&x, &y)?;
///
/// let counts = joint.download()?;
/// assert_eq!((counts.bins, counts.outside), (vec![1, 0, 0, 0, 2, 0], 1));
/// # Ok::<(), selp::Error>(())
/// ```
pub struct Histogram2d {
    axes: [Bins; 2],
    totals: Totals,
}

impl Histogram2d {
    /// A histogram with a row for each bin of `x` and a column for each of `y`, and no pairs yet.
    pub fn new(device: &Device, x: &Bins, y: &Bins) -> Result<Self> {
        Ok(Self {
            totals: Totals::new(device, slots([x, y])? as usize)?,
            axes: [x.clone(), y.clone()],
        })
    }

    /// The device that holds the counts.
    pub fn device(&self) -> &Device {
        self.totals.counts.device()
    }

    /// Counts each sample of `x` with the value of `y` in the same place, in one kernel. It does
    /// not wait for the GPU.
    pub fn add<'a, T: Kind>(
        &mut self,
        x: impl Into<Samples<'a>>,
        y: impl Formula<'a, T>,
    ) -> Result<()> {
        let y = y.expr().into_any();
        let samples = x.into().check(&[&y])?.on(self.device())?;
        let job = samples.job(slot(&samples, &y, self.axes.each_ref())?, None)?;
        let (slots, counters) =
            (self.totals.counts.len() as u32, unmapped(&mut self.totals.counts));
        // SAFETY: the rows were checked, and there is a counter for each slot.
        unsafe { self.totals.add(&job, samples.rows, slots, counters) }
    }

    /// Adds the counts of a histogram with equal bins, which may be on another device.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        if self.axes != other.axes {
            fail!(Argument, "histograms with different bins cannot merge: {self:?}, and {other:?}");
        }
        self.totals.merge(&other.totals)
    }

    /// Sets every count to zero. It does not wait for the GPU.
    pub fn clear(&mut self) -> Result<()> {
        self.totals.clear()
    }

    /// The counts. It waits for the GPU.
    pub fn download(&self) -> Result<Counts2d> {
        Ok(Counts2d::from_slots(&self.totals.counts.download()?, &self.axes[1]))
    }
}

/// A slot for each pair of the axes' slots.
pub(super) fn slots([x, y]: [&Bins; 2]) -> Result<u32> {
    if x.count() as u64 * y.count() as u64 > MOST_BINS as u64 {
        let (x, y) = (x.count(), y.count());
        fail!(OutOfMemory, "{x} by {y} bins need too much memory: the most is {MOST_BINS} in all");
    }
    Ok(x.slots() * y.slots())
}

fn slot(x: &Checked, y: &Expr<'_>, axes: [&Bins; 2]) -> Result<Node> {
    let (row, column) = (x.slot(&x.values, axes[0])?, x.slot(&numbers(y)?, axes[1])?);
    Ok(Node::apply(&table::place_slot, [&row, &Node::scalar(Raw::of(axes[1].slots())), &column]))
}

impl fmt::Debug for Histogram2d {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:?} by {:?} on {}", self.axes[0], self.axes[1], self.device())
    }
}
