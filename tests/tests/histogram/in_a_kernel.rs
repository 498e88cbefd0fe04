//! The even bins of `selp.cuh`, against the edges that the library works out in integers.

use selp::histogram::Bins;
use selp::scalar::{Number, Real, cast, nextafter};
use selp_kernels::kernels::even_bins::*;
use selp_tests::{Sample, samples};

use crate::oracle::{real, slot};

const COUNTS: [u32; 6] = [1, 2, 3, 10, 255, 1000];

fn check_reals<T: Sample + Real<Bits: Number> + Number>() {
    let random = samples::<T>(2000, 1).into_iter().map(cast::<T, f64>);
    let limits: Vec<f64> = random.chain(samples::<f64>(2000, 2)).collect();
    let near = limits.iter().step_by(9).flat_map(|&lo| {
        [[lo, lo.next_up()], [lo, lo + lo.abs() * 1e-6], [lo, lo + lo.abs() * 1e-14]]
    });
    let ranges =
        limits.as_chunks().0.iter().copied().chain(near).chain([[0.9, 1.0], [-1.0, 1e-40]]);
    let (mut checked, mut repaired) = (0, 0);
    for (nth, [a, b]) in ranges.enumerate() {
        let (lo, hi, count, closed) = (a.min(b), a.max(b), COUNTS[nth % 6], nth % 5 == 0);
        let scale = real_scale::<T>(count, lo, hi);
        let largest = cast::<T, f64>(T::MAX).min(1e290);
        if !(-largest < lo && hi < largest && hi - lo > 1e-290) {
            continue;
        }
        let edges = Bins::even(count as usize, lo..hi).unwrap();
        let edges: Vec<T> = edges.edges(T::DTYPE).map(|edge| cast(real(edge))).collect();
        let around = |&edge| [nextafter(edge, -T::INFINITY), edge, nextafter(edge, T::INFINITY)];
        for x in
            edges.iter().step_by(1 + count as usize / 40).flat_map(around).chain(samples(30, 3))
        {
            let (expected, case) = (slot(x, &edges, closed) as u32, (x, count, lo, hi, closed));
            assert_eq!(exact_slot(x, count, lo, hi, closed, scale), expected, "{case:?}");
            let estimate = estimated_slot(x, count, lo, hi, closed, scale);
            assert!([expected, UNSURE].contains(&estimate), "{case:?}");
            (checked, repaired) = (checked + 1, repaired + usize::from(estimate == UNSURE));
        }
    }
    assert!(repaired > 10_000 && checked - repaired > 10_000, "{repaired} of {checked}");
}

#[test]
fn reals_get_the_librarys_slots() {
    check_reals::<f32>();
    check_reals::<f64>();
}

#[test]
fn integers_get_the_slots_of_exact_division() {
    macro_rules! check {
        ($($type:ty)*) => {$(
            for (nth, &[a, b]) in samples::<$type>(4000, 4).as_chunks().0.iter().enumerate() {
                let (lo, hi, closed) = (a.min(b), a.max(b), nth % 5 == 0);
                let count = if nth % 7 == 0 { 1 << 28 } else { COUNTS[nth % 6] };
                let (start, width, bins) = (i128::from(lo), i128::from(hi) - i128::from(lo), count.into());
                let edges = [0, 1, bins / 3, bins - 1, bins].map(|edge: i128| start + edge * width / bins);
                let around = edges.into_iter().flat_map(|edge| edge - 1..=edge + 1);
                for x in around.filter_map(|x| x.try_into().ok()).chain(samples::<$type>(9, 5)) {
                    let expected = match width {
                        0 => bins + 2,
                        _ if closed && x == hi => bins,
                        _ => (((i128::from(x) - start) * bins).div_euclid(width) + 1).clamp(0, bins + 1),
                    };
                    let found = integer_slot(x, count, lo, hi, closed, integer_scale(count, lo, hi));
                    assert_eq!(i128::from(found), expected, "{x} in {count} of {lo}..{hi}");
                }
            }
        )*};
    }
    check!(i64 u64);
}

#[test]
fn bins_that_are_not_allowed_make_every_sample_missing() {
    let (nan, infinity) = (f64::NAN, f64::INFINITY);
    let ranges = [(1.0, 1.0), (2.0, 1.0), (nan, 1.0), (0.0, infinity), (0.0, 1e39), (0.0, 1e-320)];
    let counts = [(0, (0.0, 1.0)), ((1 << 28) + 1, (0.0, 1.0))];
    for (count, (lo, hi)) in ranges.map(|range| (4, range)).into_iter().chain(counts) {
        let scale = real_scale::<f32>(count, lo, hi);
        for x in [0.0f32, 0.5, 1.0, f32::INFINITY] {
            assert_eq!(estimated_slot(x, count, lo, hi, true, scale), count + 2, "{lo}..{hi}");
        }
    }
}
