use proptest::prelude::*;
use selp::prelude::*;
use selp::reduce::{Ranked, Stats};
use selp::scalar::Number;
use selp::{Element, ErrorKind, Value};
use selp_tests::exact::Exact;
use selp_tests::{Sample, devices, samples, seeded};

use crate::{for_types, mixed_scales};

fn stats_of<T: Element + Ranked>(device: &Device, values: &[T]) -> Stats {
    device.upload(values).unwrap().into_any().stats().unwrap()
}

#[track_caller]
fn check_reals<T: Element + Ranked + Into<f64>>(values: &[T]) {
    let exact = Exact::of_reals(values.iter().copied());
    for device in devices() {
        let what = format!("{} like {:?} on {device}", values.len(), values[0]);
        let stats = stats_of(device, values);
        assert_eq!(
            (stats.sum().unwrap(), stats.mean()),
            (exact.sum.into(), Some(exact.mean)),
            "{what}"
        );
        assert_eq!(
            [stats.variance(), stats.std()],
            [exact.variance, exact.std].map(Some),
            "{what}"
        );
    }
}

#[test]
fn moments_of_reals_are_right_whatever_the_mean() {
    for (len, spread) in [(1, 0), (3, 0), (700, 15), (9001, 0), (9001, 15)] {
        let noise = mixed_scales(len, spread, len as u64);
        for mean in [0.0, -3.0, 1e6, -1e9, 1e15] {
            let wide: Vec<f64> = noise.iter().map(|x| x + mean).collect();
            check_reals(&wide);
            check_reals(&wide.iter().map(|&x| x as f32).collect::<Vec<_>>());
        }
    }
}

#[test]
fn one_value_that_differs_in_its_last_bit_is_seen() {
    let (mut wide, mut narrow) = (vec![0.1f64; 9001], vec![0.1f32; 9001]);
    for device in devices() {
        assert_eq!(
            [stats_of(device, &wide).std(), stats_of(device, &narrow).std()],
            [Some(0.0); 2]
        );
    }
    (wide[4000], narrow[4000]) = (0.1f64.next_down(), 0.1f32.next_up());
    check_reals(&wide);
    check_reals(&narrow);
}

#[test]
fn mean_and_std_hold_where_sums_and_squares_leave_the_range() {
    for (device, unit) in devices().iter().flat_map(|d| [2f64.powi(1021), 5e-324].map(|u| (d, u))) {
        let stats = stats_of(device, &[1.0, 7.0].map(|x| x * unit).repeat(4500));
        assert_eq!((stats.mean(), stats.std()), (Some(4.0 * unit), Some(3.0 * unit)), "{device}");
    }
}

#[test]
fn moments_of_integers_are_right_over_the_whole_range() {
    fn check_integers<T: Element + Ranked + Into<i128>>(values: &[T]) {
        let integers = || values.iter().map(|&x| x.into());
        let exact = Exact::of_integers(integers());
        for device in devices() {
            let stats = stats_of(device, values);
            assert_eq!(stats.sum().unwrap(), Value::Integer(integers().sum()), "{}", T::DTYPE);
            assert_eq!(stats.mean(), Some(exact.mean), "{}", T::DTYPE);
            let spread = [exact.variance, exact.std].map(Some);
            assert_eq!([stats.variance(), stats.std()], spread, "{}", T::DTYPE);
        }
    }
    fn check<T: Sample + Ranked + Into<i128>>() {
        check_integers(&samples::<T>(9001, 4));
    }
    for_types!(check: bool u8 i8 u16 i16 u32 i32 u64 i64);
    check_integers(&[4, 7, 13, 16].map(|x| (1i64 << 60) + x));
    check_integers(&[vec![u64::MAX; 9000], vec![u64::MAX - 1]].concat());
}

#[test]
fn stats_skip_nan_where_variance_keeps_it() {
    for device in devices() {
        let x = device.upload(&[1.0f32, f32::NAN, 5.0]).unwrap();
        assert_eq!(x.stats().unwrap().variance(), Some(4.0));
        assert!(x.variance().unwrap().is_nan() && x.std().unwrap().is_nan());
        let numbers = x.with_nodata(f32::NAN);
        assert_eq!((numbers.variance().unwrap(), numbers.std().unwrap()), (4.0, 2.0));
    }
}

#[test]
fn stats_of_nothing_and_of_infinities() {
    let inf = f64::INFINITY;
    for device in devices() {
        for none in [stats_of::<f32>(device, &[]), stats_of(device, &[f64::NAN; 9000])] {
            assert_eq!((none.count(), none.sum().unwrap()), (0, Value::Real(0.0)));
            assert_eq!(
                (none.min(), none.argmax(), none.mean(), none.std()),
                (None, None, None, None)
            );
        }
        assert_eq!(stats_of::<i16>(device, &[]).sum().unwrap(), Value::Integer(0));
        let one = stats_of(device, &[1.0, -inf]);
        assert_eq!((one.sum().unwrap(), one.mean()), (Value::Real(-inf), Some(-inf)));
        assert!(one.std().unwrap().is_nan());
        assert!(stats_of(device, &[inf, -inf]).mean().unwrap().is_nan());
    }
}

#[test]
fn stats_of_different_types_do_not_merge() {
    let cpu = Device::cpu();
    let error = stats_of(&cpu, &[1u8]).merge(&stats_of(&cpu, &[1i8])).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Type);
}

fn assert_pieces_merge<T: Element + Ranked>(values: &[T], cuts: &[usize]) {
    let mut merged = stats_of::<T>(&Device::cpu(), &[]);
    for (cut, device) in cuts.windows(2).zip(devices().iter().cycle()) {
        merged.merge(&stats_of(device, &values[cut[0]..cut[1]])).unwrap();
    }
    assert_eq!(format!("{merged:?}"), format!("{:?}", stats_of(&Device::cpu(), values)));
}

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn pieces_from_any_device_merge_into_the_stats_of_the_whole(
        seed: u64,
        mean in prop::sample::select(vec![0.0, 5.0, -1e12]),
        mut cuts in prop::collection::vec(0..3000usize, 1..5),
    ) {
        cuts.extend([0, 3000]);
        cuts.sort();
        let mut wide: Vec<f64> = mixed_scales(3000, 6, seed).iter().map(|x| x + mean).collect();
        wide[cuts[1]..cuts[2]].fill(f64::NAN);
        assert_pieces_merge(&wide, &cuts);
        assert_pieces_merge(&wide.iter().map(|&x| x as f32).collect::<Vec<_>>(), &cuts);
        assert_pieces_merge(&samples::<i64>(3000, seed), &cuts);
    }
}

/// On a GPU, such a formula takes each reduction's kernel with fewer lanes.
#[test]
fn a_formula_of_many_arrays_reduces_as_its_stored_values_do() {
    fn check<T: Sample + Number>() {
        for device in devices() {
            let upload = |seed| device.upload(&mixed_scales(9001, 20, seed)).unwrap();
            let [a, b, c] = [1, 2, 3].map(upload);
            let formula = (&a * &b + &c).cast::<T>().into_any();
            let stored = formula.eval().unwrap();
            let results = |x: Expr| format!("{:?}", (x.sum(), x.argmax(), x.stats()));
            assert_eq!(results(formula), results(stored.expr()), "{} on {device}", T::DTYPE);
        }
    }
    for_types!(check: i16 i32 i64 f32 f64);
}
