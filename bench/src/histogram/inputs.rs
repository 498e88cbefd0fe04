//! Samples to count, and their counts by a plain search.

use anyhow::{Result, ensure};
use rand::Rng;
use rayon::prelude::*;
use selp::Value;
use selp::histogram::{Bins, Counts};
use selp::prelude::*;
use selp::scalar::{Number, cast};

use crate::harness::random;

/// A long input repeats this many samples, which keeps the reference quick.
pub const PATTERN: usize = 1 << 24;

/// Takes a uniform number in [0, 1) to a sample in that range.
pub type Shape = (&'static str, fn(f64) -> f64);

pub const UNIFORM: Shape = ("uniform", |unit| unit);
pub const SKEWED: Shape = ("skewed", |unit| unit.powi(8));
pub const SHAPES: [Shape; 3] = [UNIFORM, ("constant", |_| 0.3), SKEWED];

/// Samples from 0 up to `end`.
pub fn drawn<T: Number>(shape: Shape, end: f64, seed: u64) -> Vec<T> {
    random(PATTERN, seed, |random| cast(end * shape.1(random.random::<f32>().into())))
}

/// `len` samples on a device, which repeat a pattern.
pub struct Input<T> {
    pub pattern: Vec<T>,
    pub array: Array<T>,
}

impl<T: Number> Input<T> {
    pub fn new(device: &Device, pattern: Vec<T>, len: usize) -> Result<Self> {
        let repeats = pattern.repeat((PATTERN / pattern.len()).max(1));
        let (once, mut array) = (device.upload(&repeats)?, device.zeros(&[len])?);
        for start in (0..len).step_by(once.len()) {
            let end = len.min(start + once.len());
            once.slice(..end - start)?.eval_into(array.slice_mut(start..end)?)?;
        }
        Ok(Self { pattern, array })
    }

    /// The slots of one channel of the first `len` samples.
    pub fn expected(&self, len: usize, bins: &Bins, channel: usize, channels: usize) -> Vec<u64> {
        let count = |samples: &[T]| {
            let of_channel = samples.par_iter().skip(channel).step_by(channels);
            reference::<T>(of_channel.map(|&x| cast(x)), bins)
        };
        let (repeats, rest) = (len / self.pattern.len(), len % self.pattern.len());
        let mut counts = count(&self.pattern[..rest]);
        if repeats > 0 {
            let whole = count(&self.pattern);
            counts.iter_mut().zip(whole).for_each(|(count, each)| *count += repeats as u64 * each);
        }
        counts
    }
}

/// Below, each bin, above, and missing, of which there is none.
pub fn reference<T: Number>(samples: impl ParallelIterator<Item = f64>, bins: &Bins) -> Vec<u64> {
    let real = |edge| match edge {
        Value::Integer(whole) => whole as f64,
        Value::Real(real) => real,
        _ => f64::NAN,
    };
    let edges: Vec<f64> = bins.edges(T::DTYPE).map(real).collect();
    let is_on_closed_end = |x| bins.is_closed() && x == edges[bins.count()];
    let slot = |x| edges.partition_point(|&edge| edge <= x) - usize::from(is_on_closed_end(x));
    let mut counts = vec![0; edges.len() + 2];
    samples.map(slot).collect::<Vec<_>>().into_iter().for_each(|slot| counts[slot] += 1);
    counts
}

pub fn check(work: &str, found: &Counts, expected: &[u64]) -> Result<()> {
    let slots = [&[found.below], &found.bins[..], &[found.above, found.missing]].concat();
    ensure!(slots == expected, "{work}: the counts are wrong");
    Ok(())
}
