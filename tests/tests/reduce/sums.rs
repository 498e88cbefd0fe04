use selp::prelude::*;
use selp::reduce::Summable;
use selp::{Complex, ErrorKind, Value};
use selp_tests::exact::Exact;
use selp_tests::{Sample, devices, samples};

use crate::{LENGTHS, for_types, mixed_scales, selected};

#[test]
fn real_sums_and_means_are_rounded_once() {
    for len in LENGTHS.into_iter().skip(1) {
        let wide = mixed_scales(len + 3, 20, len as u64);
        let narrow: Vec<f32> = wide.iter().map(|&x| x as f32).collect();
        let of_wide = Exact::of_reals(wide[3..].iter().copied());
        let of_narrow = Exact::of_reals(narrow[3..].iter().copied());
        for device in devices() {
            let (wide, narrow) = (device.upload(&wide).unwrap(), device.upload(&narrow).unwrap());
            let (wide, narrow) = (wide.slice(3..).unwrap(), narrow.slice(3..).unwrap());
            let found = [wide.sum(), wide.mean(), narrow.sum(), narrow.mean()].map(Result::unwrap);
            let expected = [of_wide.sum, of_wide.mean, of_narrow.sum, of_narrow.mean];
            assert_eq!(found, expected, "{len} on {device}");
        }
    }
}

#[test]
fn ten_million_tenths_huge() {
    for device in devices() {
        let tenths = device.upload(&vec![0.1f32; 10_000_000]).unwrap();
        assert_eq!(format!("{:.3}", tenths.sum().unwrap()), "1000000.015");
    }
}

#[test]
fn a_small_term_survives_large_ones_that_cancel() {
    for device in devices() {
        let mut terms = vec![0.0f32; 9000];
        (terms[0], terms[1], terms[8500]) = (1e30, 1.0, -1e30);
        let terms = device.upload(&terms).unwrap();
        assert_eq!((terms.sum().unwrap(), terms.stats().unwrap().sum().unwrap()), (1.0, 1.0));
    }
}

#[test]
fn a_formula_is_summed_under_a_condition() {
    let mut host: Vec<f32> = mixed_scales(20_011, 8, 1).iter().map(|&x| x as f32).collect();
    host.iter_mut().step_by(7).for_each(|x| *x = 0.0);
    let terms = host.iter().filter(|&&x| x < 3.0).map(|&x| if x == 0.0 { 0.0 } else { 1.0 / x });
    let expected = Exact::of_reals(terms);
    for device in devices() {
        let x = device.upload(&host).unwrap();
        let terms = x.recip_or_zero().only_where(x.lt(3.0));
        assert_eq!((terms.sum().unwrap(), terms.mean().unwrap()), (expected.sum, expected.mean));
    }
}

#[test]
fn complex_sums_keep_their_parts_apart() {
    let [re, im] = [1, 2].map(|seed| mixed_scales(9001, 10, seed));
    let host: Vec<_> = re.iter().zip(&im).map(|(&re, &im)| Complex::new(re, im)).collect();
    let [re, im] = [re, im].map(Exact::of_reals);
    for device in devices() {
        let z = device.upload(&host).unwrap();
        assert_eq!(z.sum().unwrap(), Complex::new(re.sum, im.sum));
        assert_eq!(z.mean().unwrap(), Complex::new(re.mean, im.mean));
        let z = device.upload(&[Complex::new(1f32, f32::NAN), Complex::new(2.0, 1.0)]).unwrap();
        let sum = z.sum().unwrap();
        assert!(sum.re == 3.0 && sum.im.is_nan());
    }
}

#[test]
fn integer_sums_are_exact() {
    fn check<T: Sample + Summable + Into<i128>>() {
        let (host, kept) = (samples::<T>(9001, 1), samples::<bool>(9001, 2));
        let terms = || selected(&host, &kept).into_iter().map(|(_, x)| x.into());
        let expected = [Value::Integer(terms().sum()), Exact::of_integers(terms()).mean.into()];
        for device in devices() {
            let (x, kept) = (device.upload(&host).unwrap(), device.upload(&kept).unwrap());
            let x = x.only_where(&kept).into_any();
            assert_eq!([x.sum().unwrap(), x.mean().unwrap()], expected, "{}", T::DTYPE);
        }
    }
    for_types!(check: bool u8 i8 u16 i16 u32 i32 u64 i64);
}

#[test]
fn an_integer_sum_fails_only_if_it_does_not_fit_in_the_end() {
    for device in devices() {
        let fits = device.upload(&[i64::MAX, i64::MAX, i64::MIN, -1]).unwrap();
        assert_eq!(fits.sum().unwrap(), i64::MAX - 2);
        let too_large = device.upload(&[u64::MAX, 1]).unwrap();
        for error in [too_large.sum(), too_large.stats().unwrap().sum()].map(Result::unwrap_err) {
            assert_eq!(error.kind(), ErrorKind::Overflow);
            assert!(error.to_string().contains("18446744073709551616"), "{error}");
        }
    }
}

#[test]
fn sums_keep_nan_and_infinities_but_not_nodata() {
    let (nan, inf) = (f64::NAN, f64::INFINITY);
    let cases: [(&[f64], f64, f64); 6] = [
        (&[], 0.0, nan),
        (&[1.0, nan], nan, nan),
        (&[1.0, inf], inf, inf),
        (&[-inf, inf], nan, nan),
        (&[1.0, -9999.0, 2.0], 3.0, 1.5),
        (&[-9999.0], 0.0, nan),
    ];
    for (device, (values, sum, mean)) in devices().iter().flat_map(|d| cases.map(|case| (d, case)))
    {
        let x = device.upload(values).unwrap();
        let x = x.with_nodata(-9999);
        assert!(x.sum().unwrap().same(sum) && x.mean().unwrap().same(mean), "{values:?}");
    }
}

#[test]
fn any_and_all_skip_nodata() {
    for device in devices() {
        let x = device.upload(&[3u8, 0, 5]).unwrap();
        let both = |condition: Expr<bool>| (condition.any().unwrap(), condition.all().unwrap());
        assert_eq!(both(x.gt(0)), (true, false));
        assert_eq!(both(x.gt(5)), (false, false));
        assert_eq!(both(x.with_nodata(0).gt(0)), (true, true));
        assert_eq!(both(x.gt(0).only_where(false)), (false, true));
    }
}

#[test]
fn a_condition_of_another_shape_is_an_error() {
    let (x, kept) = (Device::cpu().upload(&[1.0; 3]).unwrap(), Device::cpu().zeros(&[2]).unwrap());
    assert_eq!(x.only_where(&kept).sum().unwrap_err().kind(), ErrorKind::Shape);
}
