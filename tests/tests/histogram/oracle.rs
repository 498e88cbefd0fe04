//! The obvious way to count.

use selp::histogram::{Bins, Counts, Histograms};
use selp::{Element, Value};
use selp_tests::devices;

/// Below, each bin, above, and missing.
pub fn slots<C: Copy>(counts: &Counts<C>) -> Vec<C> {
    [&[counts.below], &counts.bins[..], &[counts.above, counts.missing]].concat()
}

/// The slot of `x` among sorted edges.
pub fn slot<T: PartialOrd>(x: T, edges: &[T], is_closed: bool) -> usize {
    let bins = edges.len() - 1;
    match x.partial_cmp(&edges[bins]) {
        None => bins + 2,
        Some(order) if order.is_eq() && is_closed => bins,
        Some(_) => edges.partition_point(|edge| *edge <= x),
    }
}

pub fn count<T: PartialOrd>(
    samples: impl IntoIterator<Item = T>,
    edges: &[T],
    is_closed: bool,
) -> Vec<u64> {
    let mut counts = vec![0; edges.len() + 2];
    samples.into_iter().for_each(|x| counts[slot(x, edges, is_closed)] += 1);
    counts
}

pub fn real(value: impl Into<Value>) -> f64 {
    match value.into() {
        Value::Real(real) => real,
        Value::Integer(integer) => integer as f64,
        other => panic!("{other} is no sample"),
    }
}

/// The counts of reals, or of integers that an `f64` compares rightly with the edges.
pub fn count_reals<T: Element>(samples: impl IntoIterator<Item = T>, bins: &Bins) -> Vec<u64> {
    let edges: Vec<f64> = bins.edges(T::DTYPE).map(real).collect();
    count(samples.into_iter().map(real), &edges, bins.is_closed())
}

#[track_caller]
pub fn assert_counts(found: &Counts, expected: &[u64], what: impl std::fmt::Debug) {
    selp_tests::assert_same(&slots(found), expected, format_args!("{what:?}"));
}

#[track_caller]
pub fn assert_everywhere<T: Element>(samples: &[T], bins: &Bins, expected: &[u64]) {
    for device in devices() {
        let histogram = device.upload(samples).unwrap().histogram(bins).unwrap();
        assert_counts(&histogram.download().unwrap(), expected, (T::DTYPE, &histogram));
    }
}
