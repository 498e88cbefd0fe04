use std::cmp::Ordering;

use selp::prelude::*;
use selp::reduce::Ranked;
use selp::{Complex, ErrorKind, Kind, Real, Value};
use selp_tests::{Sample, devices, samples};

use crate::{LENGTHS, for_types, selected};

/// The order of numbers, with -0 below +0.
pub fn order(a: impl Into<Value>, b: impl Into<Value>) -> Ordering {
    match (a.into(), b.into()) {
        (Value::Real(a), Value::Real(b)) => a.total_cmp(&b),
        (Value::Integer(a), Value::Integer(b)) => a.cmp(&b),
        (Value::Bool(a), Value::Bool(b)) => a.cmp(&b),
        other => panic!("{other:?} have no order"),
    }
}

pub fn is_nan(x: impl Into<Value>) -> bool {
    matches!(x.into(), Value::Real(x) if x.is_nan())
}

/// The first least and the first greatest.
fn ends<T: Sample>(values: &[(usize, T)]) -> [Option<(usize, T)>; 2] {
    [Ordering::Less, Ordering::Greater].map(|better| {
        let keep_best =
            |a: (usize, T), b: (usize, T)| if order(b.1, a.1) == better { b } else { a };
        values.iter().copied().reduce(keep_best)
    })
}

/// As text, in which -0 differs from 0 and NaN equals NaN.
fn show(found: impl std::fmt::Debug) -> String {
    format!("{found:?}")
}

#[test]
fn extremes_are_those_of_a_plain_loop() {
    fn check<T: Sample + Ranked + Kind<Value = T>>() {
        for len in LENGTHS {
            let (host, kept) = (samples::<T>(len + 1, len as u64), samples::<bool>(len, 9));
            let all = selected(&host[1..], &kept);
            let (nans, numbers): (Vec<_>, Vec<_>) = all.iter().partition(|(_, x)| is_nan(*x));
            let mut finite = numbers.clone();
            finite.retain(|&(_, x)| !matches!(x.into(), Value::Real(x) if x.is_infinite()));
            let keeping_nan = nans.first().map_or(ends(&numbers), |&nan| [Some(nan); 2]);
            let [lowest, highest] = ends(&finite).map(|end| end.map(|(_, x)| x));

            for device in devices() {
                let what = format!("{len} of {} on {device}", T::DTYPE);
                let (x, kept) = (device.upload(&host).unwrap(), device.upload(&kept).unwrap());
                let x = x.slice(1..).unwrap().only_where(&kept);
                let least = x.argmin().unwrap().zip(x.min_value().unwrap());
                let greatest = x.argmax().unwrap().zip(x.max_value().unwrap());
                assert_eq!(show([least, greatest]), show(keeping_nan), "{what}");
                assert_eq!(show(x.finite_range().unwrap()), show(lowest.zip(highest)), "{what}");

                let stats = x.stats().unwrap();
                let found = [stats.argmin().zip(stats.min()), stats.argmax().zip(stats.max())];
                assert_eq!(show(found), show(ends(&numbers)), "{what}");
                let count = numbers.len() as u64;
                assert_eq!((stats.count(), stats.missing()), (count, len as u64 - count), "{what}");
            }
        }
    }
    for_types!(check: bool u8 i8 u16 i16 u32 i32 u64 i64 f32 f64);
}

#[test]
fn a_tie_goes_to_the_first_index_wherever_it_is() {
    fn check<T: Real + Ranked>() {
        const LEN: usize = 70_001;
        for first in [1, 2050, 9001, 69_999] {
            let mut host = vec![T::ZERO; LEN + 1];
            host[1 + first..].fill(-T::ZERO);
            for device in devices() {
                let x = device.upload(&host).unwrap();
                let x = x.slice(1..).unwrap();
                let (stats, mirrored) = (x.stats().unwrap(), (-&x).stats().unwrap());
                let found = [x.argmin().unwrap(), stats.argmin(), mirrored.argmax()];
                assert_eq!(found, [Some(first); 3], "{} on {device}", T::DTYPE);
                let found = [x.argmax().unwrap(), stats.argmax(), mirrored.argmin()];
                assert_eq!(found, [Some(0); 3], "{} on {device}", T::DTYPE);
            }
        }
    }
    for_types!(check: f32 f64);
}

#[test]
fn a_complex_type_that_is_known_only_at_run_time_is_an_error() {
    let z = Device::cpu().upload(&[Complex::new(1f32, 2.0)]).unwrap().into_any();
    for error in [z.min_value().unwrap_err(), z.stats().unwrap_err(), z.std().unwrap_err()] {
        assert_eq!(error.kind(), ErrorKind::Type);
        assert!(error.to_string().contains("no order"), "{error}");
    }
}
