//! Bins, as the user describes them.

mod exact;
mod guide;
mod rule;
mod thresholds;

use std::fmt;
use std::ops::{Bound, RangeBounds};
use std::sync::{Arc, Mutex};

use exact::{Exact, Scale, compare, real};
pub(super) use rule::{Method, Parameters, Rule};
use selp_kernels::scalar::bins::TALLIES;
use thresholds::Thresholds;

use crate::error::fail;
use crate::{DType, Result, Value};

/// Their counts take 2 GiB, and the slots of four channels still fit in a `u32`.
pub(super) const MOST_BINS: usize = 1 << 28;

/// The bins of a histogram. A sample is in bin `i` exactly when `edges[i] <= x < edges[i + 1]`.
/// If the last bin is closed, it also takes its upper edge.
///
/// Integer samples are compared with the exact edges. For real samples, each edge is first rounded
/// to the nearest value of their type, so neighbouring edges may coincide.
///
/// The first use with a sample type prepares a rule, in time proportional to the number of bins.
/// Clones share what was prepared, so keep the bins for the next histogram.
///
/// ```
/// use selp::histogram::Bins;
///
/// let closed = Bins::even(256, 0.9..=1.0)?;
/// let half_open = Bins::even(4096, 0..65_536)?;
/// let uneven = Bins::with_edges([0.0, 0.1, 0.5, f64::INFINITY])?;
/// assert!(Bins::even(10, 176..8).is_err());
/// # Ok::<(), selp::Error>(())
/// ```
#[derive(Clone)]
pub struct Bins {
    count: u32,
    /// Every edge, or for even bins the first and the last.
    limits: Arc<[Value]>,
    is_closed: bool,
    rules: Arc<Mutex<Vec<Prepared>>>,
}

type Prepared = ((DType, Method), Arc<Rule>);

impl Bins {
    /// `count` bins of equal width. The range `lo..=hi` closes the last bin, and `lo..hi` does not.
    /// Its limits are finite reals, or integers.
    pub fn even<L: Into<Value> + Copy>(count: usize, range: impl RangeBounds<L>) -> Result<Self> {
        let (Bound::Included(&lo), Bound::Included(&hi) | Bound::Excluded(&hi)) =
            (range.start_bound(), range.end_bound())
        else {
            fail!(Argument, "the range of even bins needs both limits: `lo..hi` or `lo..=hi`");
        };
        let (lo, hi) = (limit(lo.into())?, limit(hi.into())?);
        if !real(lo).is_finite() || !real(hi).is_finite() {
            fail!(Argument, "the range from {lo} to {hi} is not finite");
        }
        if compare(lo, hi).is_ge() {
            let fault = if compare(lo, hi).is_eq() { "empty" } else { "reversed" };
            fail!(Argument, "the range from {lo} to {hi} is {fault}");
        }
        Self::new(count, [lo, hi].into(), matches!(range.end_bound(), Bound::Included(_)))
    }

    /// The bins between `edges`, the last of them closed. Edges are reals or integers that never
    /// fall. They may be infinite, and equal neighbours make an empty bin.
    pub fn with_edges(edges: impl IntoIterator<Item: Into<Value>>) -> Result<Self> {
        let edges = edges.into_iter().map(|edge| limit(edge.into()));
        let edges: Arc<[Value]> = edges.collect::<Result<_>>()?;
        if let Some(nth) = edges.iter().position(|&edge| real(edge).is_nan()) {
            fail!(Argument, "edge {} of the bins is NaN", nth + 1);
        }
        if let Some([a, b]) = edges.windows(2).find(|pair| compare(pair[0], pair[1]).is_gt()) {
            fail!(Argument, "the edges are not sorted: {a} comes before {b}");
        }
        if edges.len() < 2 {
            fail!(Argument, "a bin needs two edges, and there are {}", edges.len());
        }
        Self::new(edges.len() - 1, edges, true)
    }

    /// `count` even bins that cover the least and the greatest sample, the last bin closed.
    ///
    /// Where the two are equal the range is widened, by a half on each side if that changes them.
    /// Where there is no sample it is 0 to 1.
    pub fn covering(count: usize, extremes: Option<(Value, Value)>) -> Result<Self> {
        let (lo, hi) = extremes.unwrap_or((Value::Integer(0), Value::Integer(1)));
        let (lo, hi) = (limit(lo)?, limit(hi)?);
        let (lo, hi) = match lo {
            _ if lo != hi || !real(lo).is_finite() => (lo, hi),
            Value::Integer(only) if only.abs() >= 1 << 52 => {
                (Value::Integer(only - 1), Value::Integer(only + 1))
            }
            _ => {
                let only = real(lo);
                let lo = (only - 0.5).min(only.next_down()).max(f64::MIN);
                (lo.into(), (only + 0.5).max(only.next_up()).min(f64::MAX).into())
            }
        };
        Self::even(count, lo..=hi)
    }

    fn new(count: usize, limits: Arc<[Value]>, is_closed: bool) -> Result<Self> {
        if count == 0 {
            fail!(Argument, "a histogram needs at least one bin");
        }
        if count > MOST_BINS {
            fail!(OutOfMemory, "{count} bins need too much memory: the most is {MOST_BINS}");
        }
        Ok(Self { count: count as u32, limits, is_closed, rules: Arc::default() })
    }

    /// The same bins, but a sample on the last edge is above them.
    #[must_use]
    pub fn half_open(self) -> Self {
        Self { is_closed: false, rules: Arc::default(), ..self }
    }

    /// The number of bins.
    pub fn count(&self) -> usize {
        self.count as usize
    }

    /// Whether the last bin takes its upper edge.
    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// The edges that samples of this type are compared with. For a type that is not real, an edge
    /// is an integer where it is whole, and else the nearest `f64`.
    pub fn edges(&self, samples: DType) -> impl ExactSizeIterator<Item = Value> {
        let scale = Scale::of(if samples.is_real() { samples } else { DType::F64 });
        (0..self.count + 1).map(move |nth| match (self.edge(nth), self.edge(nth).floor()) {
            (_, (whole, true)) if !samples.is_real() && whole.abs() <= 1 << 64 => {
                Value::Integer(whole)
            }
            (edge, _) => scale.sample(edge.nearest(scale.dtype)).value(),
        })
    }

    fn edge(&self, nth: u32) -> Exact {
        match self.range() {
            Some([lo, hi]) => Exact::even_edge(Exact::of(lo), Exact::of(hi), nth, self.count),
            None => Exact::of(self.limits[nth as usize]),
        }
    }

    /// The limits of even bins.
    fn range(&self) -> Option<[Value; 2]> {
        self.limits[..].try_into().ok()
    }

    pub(super) fn slots(&self) -> u32 {
        self.count + TALLIES
    }

    /// The rule for samples of an integer or real type.
    pub(super) fn rule(&self, samples: DType, method: Method) -> Result<Arc<Rule>> {
        // The lock is not held while preparing, as `rayon` may run another caller on this thread.
        let rules = || crate::lock(&self.rules);
        if let Some((_, rule)) = rules().iter().find(|(key, _)| *key == (samples, method)) {
            return Ok(rule.clone());
        }
        crate::fork::revive_threads();
        let rule = Arc::new(Rule::prepare(self, samples, method)?);
        rules().push(((samples, method), rule.clone()));
        Ok(rule)
    }
}

fn limit(value: Value) -> Result<Value> {
    match value {
        Value::Real(_) => Ok(value),
        Value::Integer(integer) if integer.unsigned_abs() <= 1 << 64 => Ok(value),
        _ => fail!(Argument, "a bin's limit is a real or an integer within ±2⁶⁴, not {value}"),
    }
}

/// Bins are equal if they were described by the same numbers.
impl PartialEq for Bins {
    fn eq(&self, other: &Self) -> bool {
        let [limits, others] = [self, other].map(|bins| &bins.limits);
        (self.count, self.is_closed, limits.len()) == (other.count, other.is_closed, others.len())
            && limits.iter().zip(others.iter()).all(|(&a, &b)| compare(a, b).is_eq())
    }
}

impl fmt::Debug for Bins {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spacing = if self.range().is_some() { "even" } else { "given" };
        let (lo, hi) = (self.limits[0], self.limits[self.limits.len() - 1]);
        let end = if self.is_closed { ']' } else { ')' };
        write!(formatter, "{} {spacing} bins on [{lo}, {hi}{end}", self.count)
    }
}
