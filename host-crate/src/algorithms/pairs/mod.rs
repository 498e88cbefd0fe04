//! Any rule over all pairs of a target and a source, reduced for each target.
//!
//! A rule is an ordinary expression with a row for each target and a column for each source. It is
//! never stored, so memory is linear in the points.
//!
//! ```
//! use selp::nalgebra::Point3;
//! use selp::nbody::upload_points;
//! use selp::pairs::{Pairs, source, squared_distance};
//! use selp::prelude::*;
//!
//! let device = Device::auto()?;
//! let points = upload_points(&device, &[Point3::origin(), Point3::new(0.0f32, 2.0, 0.0)])?;
//! let charges = device.upload(&[4.0f32, 8.0])?;
//!
//! let rule = source(&charges) * squared_distance(&points, &points).recip_or_zero();
//! assert_eq!(Pairs::new(rule).sum()?.download()?, [2.0, 1.0]);
//! # Ok::<(), selp::Error>(())
//! ```

mod cpu;
#[cfg(feature = "cuda")]
mod gpu;
mod reducers;
#[cfg(feature = "cuda")]
mod sharing;
mod split;

use std::fmt;
use std::ops::ControlFlow;

use self::reducers::Rule;
use crate::error::fail;
use crate::graph::reduce::Reducer;
use crate::graph::{Node, Shaped, operations::table};
use crate::histogram::{Bins, Histogram};
use crate::{Array, Device, Expr, Indexing, Kind, Operand, Real, Result};

/// The most points of a side. Their indices have 32 bits, with room to run past the last tile.
const MOST_POINTS: usize = (1 << 31) - 1;

fn expect_one_axis(x: Shaped) -> Result<Shaped> {
    if x.shape.len() != 1 {
        fail!(
            Shape,
            "the values of targets or of sources have one axis, and these have the shape {:?}",
            x.shape
        );
    }
    Ok(x)
}

/// In a rule, the target's element of `values`. Its [`row`](Indexing::row) is the target's index.
pub fn target<'a, T: Kind>(values: impl Operand<'a, T>) -> Expr<'a, T> {
    values.expr().reshaped(expect_one_axis).insert_axis(1)
}

/// In a rule, the source's element of `values`. Its [`col`](Indexing::col) is the source's index.
pub fn source<'a, T: Kind>(values: impl Operand<'a, T>) -> Expr<'a, T> {
    values.expr().reshaped(expect_one_axis).insert_axis(0)
}

/// In a rule, the target's coordinate on one axis, less the source's. Points have the shape
/// `[count, axes]`, as [`upload_points`](crate::nbody::upload_points) gives it.
pub fn difference<'a, T: Real>(
    targets: impl Operand<'a, T>,
    sources: impl Operand<'a, T>,
    axis: usize,
) -> Expr<'a, T> {
    target(targets.expr().index_axis(1, axis)) - source(sources.expr().index_axis(1, axis))
}

/// In a rule, the sum of the squares of all [`difference`]s. Each square after the first is added
/// by one `fma`.
pub fn squared_distance<'a, T: Real>(
    targets: impl Operand<'a, T>,
    sources: impl Operand<'a, T>,
) -> Expr<'a, T> {
    let (targets, sources) = (targets.expr(), sources.expr());
    let axes = || match (targets.shape()?, sources.shape()?) {
        (&[_, axes], &[_, its_axes]) if axes == its_axes && axes > 0 => Ok(axes),
        (a, b) => fail!(
            Shape,
            "points have the shape [count, axes] with as many axes, and these have {a:?} and {b:?}"
        ),
    };
    let first = difference(&targets, &sources, 0);
    let add = |sum: Expr<'a, T>, axis| {
        let own = difference(&targets, &sources, axis);
        let value = Node::apply(&table::fma, [&own.term.value, &own.term.value, &sum.term.value]);
        sum.with_term((&sum + &own).term.with_value(value))
    };
    match axes() {
        Ok(axes) => (1..axes).fold(&first * &first, add),
        Err(error) => Expr::new(first.term, Err(error)),
    }
}

type Report<'a> = Box<dyn FnMut(f64) -> ControlFlow<()> + 'a>;

/// Who is told how far the work is, and the part of all work that the present pass is.
struct Progress<'a>(Option<Report<'a>>, [f64; 2]);

impl Progress<'_> {
    fn report(&mut self, device: &Device, share: f64) -> Result<()> {
        let (Self(Some(report), [start, end]), share) = (self, share) else { return Ok(()) };
        let share = *start + (*end - *start) * share;
        device.synchronize()?;
        if report(share).is_break() {
            fail!(Cancelled, "the work on pairs was cancelled at {:.0}%", 100.0 * share);
        }
        Ok(())
    }
}

/// A rule of the shape `[targets, sources]`, and what to make of each target's terms.
///
/// The rule is real, and has no reducer in it. A term that is nodata is skipped. Each result has
/// the shape `[targets]`. A [`stack`](crate::stack) of `k` rules gives `[targets, k]`, and up to four
/// of its sums share a pass.
#[must_use = "nothing runs until a result is asked for"]
pub struct Pairs<'a, T = crate::Any> {
    rule: Expr<'a, T>,
    progress: Progress<'a>,
}

impl<'a, T: Kind> Pairs<'a, T> {
    /// All pairs of a rule that is made of [`target`]s and [`source`]s.
    pub fn new(rule: impl Operand<'a, T>) -> Self {
        Self { rule: rule.expr(), progress: Progress(None, [0.0, 1.0]) }
    }

    /// Calls `report` with the share of the work that is done, from 0 to 1, at short intervals.
    /// `Break` ends the work with [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled). The work
    /// then waits for the GPU.
    pub fn progress(self, report: impl FnMut(f64) -> ControlFlow<()> + 'a) -> Self {
        Self { progress: Progress(Some(Box::new(report)), [0.0, 1.0]), ..self }
    }

    fn run<R>(mut self, work: impl FnOnce(&Rule, &mut Progress<'a>) -> Result<R>) -> Result<R> {
        let rule = Rule::of(&self.rule.into_any())?;
        let found = work(&rule, &mut self.progress)?;
        self.progress.1 = [0.0, 1.0];
        self.progress.report(&rule.domain.device(), 1.0).map(|()| found)
    }

    /// The sum, or 0. It is the same from run to run, and its error does not grow with the count.
    pub fn sum(self) -> Result<Array<T>> {
        self.run(Rule::sums).map(Array::retyped)
    }

    /// The least term. It is NaN if any is, or if there is none.
    pub fn min(self) -> Result<Array<T>> {
        self.run(|rule, progress| rule.extremes(Reducer::Min, progress)).map(Array::retyped)
    }

    /// The greatest term. It is NaN if any is, or if there is none.
    pub fn max(self) -> Result<Array<T>> {
        self.run(|rule, progress| rule.extremes(Reducer::Max, progress)).map(Array::retyped)
    }

    /// The first source with the least term or with a NaN, or -1 if there is no term.
    pub fn argmin(self) -> Result<Array<i64>> {
        self.run(|rule, progress| rule.extremes(Reducer::ArgMin, progress))?.into_typed()
    }

    /// The first source with the greatest term or with a NaN, or -1 if there is no term.
    pub fn argmax(self) -> Result<Array<i64>> {
        self.run(|rule, progress| rule.extremes(Reducer::ArgMax, progress))?.into_typed()
    }

    /// The logarithm of the sum of the terms' exponentials, or -∞. None of those overflows.
    pub fn logsumexp(self) -> Result<Array<T>> {
        self.run(Rule::logsumexp).map(Array::retyped)
    }

    /// One histogram of the terms of all targets.
    pub fn histogram(self, bins: &Bins) -> Result<Histogram> {
        self.run(|rule, progress| rule.histogram(bins, progress))
    }
}

impl<T: Kind> fmt::Debug for Pairs<'_, T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Pairs").field("rule", &self.rule).finish_non_exhaustive()
    }
}
