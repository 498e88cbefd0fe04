//! Every sample type, on each edge and beside it.

use astro_float::{BigFloat, RoundingMode};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use selp::histogram::Bins;
use selp::{DType, Value};
use selp_tests::{Sample, samples};

use crate::oracle::{assert_everywhere, count, count_reals, real};

const RANGES: &[(f64, f64)] = &[
    (0.0, 1.0),
    (0.9, 1.0),
    (-1.0, 1.0),
    (-0.3, 1e-200),
    (5e-324, 7.0),
    (16_777_210.0, 16_777_230.0),
    (1.0, 1.0 + 8.0 * f64::EPSILON),
    (-3e-45, 2e-43),
    (-1e-323, 4e-322),
    (-3e38, 3.4e38),
    (-1e39, 1e40),
    (1e39, 1e40),
    (f64::MIN, f64::MAX),
];

/// The ranges above, then some with `f32` limits, whose edges often tie, and some of any size.
fn ranges() -> Vec<(f64, f64)> {
    let limits = samples::<f32>(24, 1).into_iter().map(f64::from).chain(samples(16, 2));
    let limits: Vec<f64> = limits.filter(|limit| limit.is_finite()).collect();
    let drawn =
        limits.windows(2).step_by(2).map(|pair| (pair[0].min(pair[1]), pair[0].max(pair[1])));
    RANGES.iter().copied().chain(drawn.filter(|(lo, hi)| lo < hi)).collect()
}

fn either_end(bins: Bins, nth: usize) -> Bins {
    if nth.is_multiple_of(2) { bins } else { bins.half_open() }
}

macro_rules! real_tests {
    ($($real:ident: $module:ident),*) => {$(
        mod $module {
            use super::*;

            fn check(bins: &Bins) {
                let edges = bins.edges(<$real as selp::Element>::DTYPE).map(|edge| real(edge) as $real);
                let mut samples = samples::<$real>(200, 3);
                samples.extend(edges.flat_map(|edge| [edge.next_down(), edge, edge.next_up()]));
                assert_everywhere(&samples, bins, &count_reals(samples.clone(), bins));
            }

            #[test]
            fn even_edges_are_the_nearest_to_the_exact_ones() {
                const BITS: usize = 2304;
                const EXACT: RoundingMode = RoundingMode::None;
                // Subnormals are built from normal numbers. Infinity is where the next value would be.
                let big = |x: f64| match x.abs() {
                    ..1e-300 => BigFloat::from_f64(x * 2f64.powi(100), 64)
                        .mul(&BigFloat::from_f64(0.5f64.powi(100), 64), BITS, EXACT),
                    f64::INFINITY => BigFloat::from_f64(2.0f64.copysign(x), 64).mul(
                        &BigFloat::from_f64(2f64.powi($real::MAX_EXP - 1), 64), BITS, EXACT),
                    _ => BigFloat::from_f64(x, 64),
                };
                let times = |x: f64, factor: usize| big(x).mul(&big(factor as f64), BITS, EXACT);
                for (lo, hi) in ranges() {
                    for count in [1, 6, 16] {
                        let bins = Bins::even(count, lo..hi).unwrap();
                        for (nth, edge) in bins.edges(<$real as selp::Element>::DTYPE).enumerate() {
                            let exact = times(lo, count - nth).add(&times(hi, nth), BITS, EXACT);
                            let error = |x: $real| exact.sub(&times(x.into(), count), BITS, EXACT).abs();
                            let edge = real(edge) as $real;
                            for other in [edge.next_down(), edge.next_up()] {
                                let wins_tie = edge.to_bits() % 2 == 0 && error(edge) == error(other);
                                assert!(error(edge) < error(other) || wins_tie, "edge {nth} of {bins:?}");
                            }
                        }
                    }
                }
            }

            #[test]
            fn even_bins() {
                for (nth, (lo, hi)) in ranges().into_iter().enumerate() {
                    for count in [1, 10, 64, 777] {
                        check(&either_end(Bins::even(count, lo..=hi).unwrap(), nth + count));
                    }
                }
            }

            #[test]
            fn given_edges() {
                for (seed, len) in [2, 3, 4, 5, 9, 40, 300, 1500].into_iter().enumerate() {
                    let mut edges = samples::<f64>(len + 1, seed as u64);
                    edges.retain(|edge| !edge.is_nan());
                    edges.sort_by(f64::total_cmp);
                    let bins = either_end(Bins::with_edges(edges.clone()).unwrap(), seed);
                    let rounded = edges.iter().map(|&edge| f64::from(edge as $real));
                    assert!(bins.edges(<$real as selp::Element>::DTYPE).map(real).eq(rounded));
                    check(&bins);
                }
                check(&Bins::with_edges((0..=256).map(|root| f64::from(root * root) / 65536.0)).unwrap());
                check(&Bins::with_edges((-30..30).map(|power| 10f64.powi(power))).unwrap());
                for edge in [f64::NEG_INFINITY, 0.0, f64::INFINITY] {
                    check(&Bins::with_edges([edge, edge]).unwrap());
                    check(&Bins::with_edges([edge; 3]).unwrap().half_open());
                }
            }
        }
    )*};
}
real_tests!(f32: single, f64: double);

/// Limits are in quarters, so that some are not whole. All numbers are multiplied by `4 * bins`.
fn check_integers<T: Sample + Into<i128> + TryFrom<i128>>(bins: &Bins, scaled_edges: &[i128]) {
    let scale = 4 * bins.count() as i128;
    let beside =
        scaled_edges.iter().flat_map(|edge| (-1..=1).map(move |by| edge.div_euclid(scale) + by));
    let mut samples = samples::<T>(200, 4);
    samples.extend(beside.filter_map(|x| T::try_from(x).ok()));
    let scaled = samples.iter().map(|&x| x.into() * scale);
    assert_everywhere(&samples, bins, &count(scaled, scaled_edges, bins.is_closed()));
}

fn limit(quarters: i128) -> Value {
    if quarters % 4 == 0 {
        Value::Integer(quarters / 4)
    } else {
        Value::Real(quarters as f64 / 4.0)
    }
}

fn integers<T: Sample + Into<i128> + TryFrom<i128>>() {
    let (least, greatest) = T::DTYPE.integer_range().map(|(lo, hi)| (4 * lo, 4 * hi)).unwrap();
    let mut random = SmallRng::seed_from_u64(5);
    let mut ranges = vec![
        (least, greatest),
        (least, greatest + 4),
        (-4 << 64, 4 << 64),
        (greatest - 400, greatest),
        (greatest, greatest + 4),
        (-2, 402),
        (1, 3),
        (-4000, -2000),
    ];
    let mut draw = || 4 * T::draw(&mut random).into();
    ranges.extend(
        (0..4)
            .map(|_| (draw(), draw()))
            .map(|(a, b)| (a.min(b) - 4 * i128::from(a == b), a.max(b))),
    );
    for (nth, (lo, hi)) in ranges.into_iter().enumerate() {
        for count in [1, 7, 100, 256] {
            let bins = either_end(Bins::even(count, limit(lo)..=limit(hi)).unwrap(), nth + count);
            let edges = (0..=count as i128).map(|edge| lo * count as i128 + edge * (hi - lo));
            check_integers::<T>(&bins, &edges.collect::<Vec<_>>());
        }
    }
    for len in [2, 3, 8, 200] {
        let mut edges: Vec<i128> = (0..len).map(|_| 4 * T::draw(&mut random).into()).collect();
        edges.extend((1..len / 2).map(|_| random.random_range(-2000..2000)));
        edges.sort();
        let bins =
            either_end(Bins::with_edges(edges.iter().map(|&edge| limit(edge))).unwrap(), len);
        let scaled: Vec<_> = edges.iter().map(|edge| edge * bins.count() as i128).collect();
        check_integers::<T>(&bins, &scaled);
    }
}

macro_rules! integer_tests {
    ($($name:ident: $type:ty),*) => {$(
        #[test]
        fn $name() {
            integers::<$type>();
        }
    )*};
}
integer_tests!(of_u8: u8, of_i8: i8, of_u16: u16, of_i16: i16);
integer_tests!(of_u32: u32, of_i32: i32, of_u64: u64, of_i64: i64);

#[test]
fn edges_of_integers_are_whole_where_they_can_be() {
    let edges = |bins: Bins| bins.edges(DType::U64).collect::<Vec<_>>();
    let big = u64::MAX - 2;
    let expected = [big, big + 1, big + 2].map(Value::from);
    assert_eq!(edges(Bins::even(2, big..=u64::MAX).unwrap()), expected);
    let expected = [Value::Integer(0), Value::Real(0.5), Value::Integer(1)];
    assert_eq!(edges(Bins::even(2, 0..1).unwrap()), expected);
}

/// One window of shared memory, several, and more than the GPU keeps there.
#[test]
fn many_bins() {
    let skewed: Vec<f32> =
        samples::<u16>(70_000, 6).iter().map(|&x| f32::from(x) / 60_000.0).collect();
    for count in [20_000, 100_000, 500_000] {
        let bins = Bins::even(count, 0.0..=1.0).unwrap();
        assert_everywhere(&skewed, &bins, &count_reals(skewed.clone(), &bins));
    }
    let words = samples::<i16>(70_000, 7);
    for bins in [Bins::even(65_536, -32_768..32_768), Bins::even(200_000, -1..=2)] {
        let bins = bins.unwrap();
        assert_everywhere(&words, &bins, &count_reals(words.clone(), &bins));
    }
}
