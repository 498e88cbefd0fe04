//! Weighted sums, against exact integer arithmetic.

use selp::histogram::{Bins, Region, Samples};
use selp::prelude::*;
use selp::{DType, ErrorKind, Result};
use selp_tests::{assert_same, devices, samples};

use crate::oracle::{real, slot, slots};

const LEN: usize = 70_001;

/// Whole numbers of every size, times a power of two. Their sums are rounded once.
#[test]
fn sums_are_exact_and_rounded_once() -> Result<()> {
    let x = samples::<f32>(LEN, 1);
    let whole: Vec<f64> = samples::<i64>(LEN, 2).iter().map(|&weight| weight as f64).collect();
    let region = Region { start: 3, width: 1000, rows: 60, stride: 1111 };
    for (count, unit) in [(1, 1.0), (50, 2f64.powi(900)), (20_000, f64::MIN_POSITIVE)] {
        let bins = Bins::even(count, -7..=7)?;
        let edges: Vec<_> = bins.edges(DType::F32).map(real).collect();
        let mut sums = vec![0i128; count + 3];
        for at in (0..60).flat_map(|row| 3 + row * 1111..1003 + row * 1111) {
            if whole[at] != 3.0 && x[at] != 1.0 {
                sums[slot(x[at].into(), &edges, true)] += whole[at] as i128;
            }
        }
        let expected: Vec<f64> = sums.iter().map(|&sum| sum as f64 * unit).collect();
        for device in devices() {
            let (x, whole) = (device.upload(&x)?, device.upload(&whole)?);
            let chosen = Samples::new(&x).filter(x.ne(1.0)).region(region);
            let found = chosen.weigh(&(whole.with_nodata(3) * unit), &bins)?;
            assert_same(&slots(&found), &expected, format_args!("{bins:?} on {device}"));
        }
    }
    Ok(())
}

#[test]
fn the_error_is_within_its_bound() -> Result<()> {
    let small: Vec<f64> = (1..1000).map(|nth| 1e-24 / f64::from(nth)).collect();
    let exact: f64 = small.iter().rev().sum();
    let weights = [&[1.0], &small[..]].concat();
    for device in devices() {
        let weights = device.upload(&weights)?;
        let sums = Samples::new(&weights).weigh(&weights, &Bins::even(2, 0..=1)?)?;
        assert_eq!(sums.bins[1], 1.0);
        assert!((sums.bins[0] - exact).abs() <= 999.0 * 0.5f64.powi(86) && sums.bins[0] > 0.0);
    }
    Ok(())
}

#[test]
fn pairs_and_odd_weights() -> Result<()> {
    let bins = Bins::even(2, 0..2)?;
    for device in devices() {
        let x = device.upload(&[0u8, 1, 1, 5, 0])?;
        let y = device.upload(&[1.0, 0.0, 0.5, 0.0, f32::NAN])?;
        let weights = device.upload(&[1i16, -2, 7, 16, 32])?;
        let sums = Samples::new(&x).weigh_2d(&y, &weights, [&bins, &bins])?;
        assert_eq!((sums.bins, sums.outside, sums.missing), (vec![0.0, 1.0, 5.0, 0.0], 16.0, 32.0));

        let tiny = Samples::new(&x).weigh(&5e-324.expr(), &bins)?;
        assert_eq!(slots(&tiny), [0.0, 1e-323, 1e-323, 5e-324, 0.0]);
        assert_eq!(Samples::new(&x).weigh(&f64::MAX.expr(), &bins)?.bins, [f64::INFINITY; 2]);
        assert_eq!(Samples::new(&x).weigh(&y, &bins).unwrap_err().kind(), ErrorKind::Argument);
        assert_eq!(Samples::new(&x).weigh(&y.with_nodata(f32::NAN), &bins)?.bins, [1.0, 0.5]);
        let none = device.zeros::<f32>(&[0])?;
        assert_eq!(Samples::new(&none).weigh(&none, &bins)?.bins, [0.0; 2]);
    }
    Ok(())
}
