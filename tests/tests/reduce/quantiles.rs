use selp::prelude::*;
use selp::reduce::QuantileMethod::{self, Higher, Linear, Lower};
use selp::reduce::QuantileSearch;
use selp::{ErrorKind, Value};
use selp_tests::{Sample, assert_same, devices, samples};

use crate::extremes::{is_nan, order};
use crate::{for_types, mixed_scales, selected};

/// The values of the ranks at or next to each probability, by sorting.
fn by_sorting<T: Sample>(
    mut values: Vec<T>,
    probabilities: &[f64],
    round: fn(f64) -> f64,
) -> Vec<Value> {
    values.retain(|&x| !is_nan(x));
    values.sort_by(|&a, &b| order(a, b));
    probabilities
        .iter()
        .map(|p| values[round((values.len() - 1) as f64 * p) as usize].into())
        .collect()
}

#[test]
fn quantiles_on_a_rank_are_those_of_a_sort() {
    fn check<T: Sample>() {
        let probabilities = [0.5, 0.0, 1.0, 0.31, 0.5, 0.9];
        let (host, kept) = (samples::<T>(9001, 5), samples::<bool>(9001, 6));
        let values: Vec<T> = selected(&host, &kept).into_iter().map(|(_, x)| x).collect();
        for (method, round) in [(Lower, f64::floor as fn(f64) -> f64), (Higher, f64::ceil)] {
            let expected = by_sorting(values.clone(), &probabilities, round);
            for device in devices() {
                let (x, kept) = (device.upload(&host).unwrap(), device.upload(&kept).unwrap());
                let found =
                    x.only_where(&kept).into_any().quantiles(&probabilities, method).unwrap();
                assert_eq!(
                    format!("{found:?}"),
                    format!("{expected:?}"),
                    "{} on {device}",
                    T::DTYPE
                );
            }
        }
    }
    for_types!(check: bool u8 i8 u16 i16 u32 i32 u64 i64 f32 f64);
}

#[test]
fn any_number_of_quantiles_share_the_passes() {
    let host: Vec<f32> = mixed_scales(3000, 30, 3).iter().map(|&x| x as f32).collect();
    for count in [12, 13, 16, 101, 3000] {
        // Short of 1, so that some values lie above every prefix.
        let probabilities: Vec<f64> =
            (0..count).map(|nth| f64::from(nth) / f64::from(count)).collect();
        let expected = by_sorting(host.clone(), &probabilities, f64::floor);
        for device in devices() {
            let x = device.upload(&host).unwrap().into_any();
            assert_eq!(
                x.quantiles(&probabilities, Lower).unwrap(),
                expected,
                "{count} on {device}"
            );
        }
    }
}

#[test]
fn linear_quantiles_lie_between_their_neighbours() {
    let (nan, inf, max) = (f64::NAN, f64::INFINITY, f64::MAX);
    let cases: [(&[f64], [f64; 3]); 8] = [
        (&[], [nan; 3]),
        (&[nan, -nan], [nan; 3]),
        (&[7.0], [7.0; 3]),
        (&[10.0, nan, 2.0, 4.0, 1.0], [1.75, 3.0, 5.5]),
        (&[inf, 1.0, inf], [inf; 3]),
        (&[inf, 1.0, -inf], [-inf, 1.0, inf]),
        (&[inf, -inf], [nan; 3]),
        (&[-max / 2.0, max / 2.0, -max, max, 0.0], [-max / 2.0, 0.0, max / 2.0]),
    ];
    for device in devices() {
        for (values, expected) in cases {
            let found =
                device.upload(values).unwrap().quantiles(&[0.25, 0.5, 0.75], Linear).unwrap();
            assert_same(&found, &expected, format!("{values:?} on {device}"));
        }
        assert_eq!(device.upload(&[-max, max]).unwrap().quantiles(&[0.5], Linear).unwrap(), [0.0]);
        let large = device.upload(&[i64::MAX - 1, i64::MAX - 1, 0, 3]).unwrap();
        let expected = [Value::Real(2.25), Value::from(i64::MAX - 1)];
        assert_eq!(large.quantiles(&[0.25, 0.9], Linear).unwrap(), expected);
    }
}

#[test]
fn a_search_over_pieces_finds_the_same_in_a_pass_for_each_16_bits() {
    fn check<T: Sample>() {
        let (host, probabilities) = (samples::<T>(2000, 8), [0.2, 0.77]);
        let mut search = QuantileSearch::new(&probabilities, Lower).unwrap();
        let passes = size_of::<T>().div_ceil(2);
        for pass in 1..=passes {
            for (piece, device) in host.chunks(600 + 100 * pass).zip(devices().iter().cycle()) {
                search.add(&device.upload(piece).unwrap().into_any()).unwrap();
            }
            let expected =
                (pass == passes).then(|| by_sorting(host.clone(), &probabilities, f64::floor));
            assert_eq!(search.end_pass().unwrap(), expected, "{}", T::DTYPE);
        }
    }
    for_types!(check: u8 i16 f32 f64);
}

#[test]
fn a_search_notices_pieces_that_change() {
    let upload = |values: &[f32]| Device::cpu().upload(values).unwrap().into_any();
    let mut search = QuantileSearch::new(&[0.5], Linear).unwrap();
    search.add(&upload(&[1.0, 2.0, 3.0])).unwrap();
    let other_type = Device::cpu().upload(&[1u32]).unwrap().into_any();
    assert_eq!(search.add(&other_type).unwrap_err().kind(), ErrorKind::Type);
    assert_eq!(search.end_pass().unwrap(), None);
    search.add(&upload(&[1.0, 5.0, 3.0])).unwrap();
    assert!(search.end_pass().unwrap_err().to_string().contains("changed"));
}

#[test]
fn a_probability_outside_0_to_1_is_an_error() {
    let x = Device::cpu().upload(&[1.0f32]).unwrap();
    for outside in [-0.01, 1.01, f64::NAN] {
        let error = x.quantiles(&[0.5, outside], QuantileMethod::default()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Argument);
        assert!(error.to_string().contains(&outside.to_string()), "{error}");
    }
}
