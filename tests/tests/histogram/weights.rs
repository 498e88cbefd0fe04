//! Weighted sums, against exact integer arithmetic.

use std::collections::BTreeMap;

use selp::histogram::{Bins, Region, Samples};
use selp::prelude::*;
use selp::{DType, Element, ErrorKind, Result};
use selp_tests::exact::{ALL_F32, ALL_F64, cancelling, exact_sum};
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
fn a_large_weight_erases_no_other_bin() -> Result<()> {
    for device in devices() {
        let (x, weights) =
            (device.upload(&[0u8, 1, 1, 2])?, device.upload(&[1e30, 2.0, 3.0, 4.0])?);
        let sums = Samples::new(&x).weigh(&weights, &Bins::even(3, 0..3)?)?;
        assert_eq!(sums.bins, [1e30, 5.0, 4.0]);
    }
    Ok(())
}

/// A weight and its negation share a bin, and there are at most 64 bins in use among `count`.
fn check_weights<T: Element + Into<f64>>(weights: &[T], count: usize) -> Result<()> {
    let bin = |&weight: &T| {
        let mixed = weight.into().abs().to_bits().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 58;
        (mixed * (count as u64 - 1) / 63) as u32
    };
    let mut of_bins = BTreeMap::<u32, Vec<f64>>::new();
    weights
        .iter()
        .for_each(|weight| of_bins.entry(bin(weight)).or_default().push((*weight).into()));
    let mut expected = vec![0.0; count];
    of_bins.into_iter().for_each(|(bin, terms)| expected[bin as usize] = exact_sum(terms));

    // In the order of their bins, the weights come in runs.
    let mut sorted = weights.to_vec();
    sorted.sort_by_key(bin);
    let bins = Bins::even(count, 0..count as u32)?;
    for (device, weights) in devices().iter().flat_map(|d| [(d, weights), (d, &sorted)]) {
        let x = device.upload(&Vec::from_iter(weights.iter().map(bin)))?;
        let sums = Samples::new(&x).weigh(&device.upload(weights)?, &bins)?;
        assert_same(
            &sums.bins,
            &expected,
            format_args!("{count} bins of {} on {device}", T::DTYPE),
        );
    }
    Ok(())
}

#[test]
fn weights_of_any_range_and_type_are_summed_exactly() -> Result<()> {
    let ranges = [ALL_F64, 0..=0, 0..=40, 2000..=2046, 1023..=1023, 1000..=1031, 1000..=1032];
    for (seed, fields) in (0..).zip(ranges) {
        check_weights(&cancelling(9001, fields, seed), [1, 7, 1000][seed as usize % 3])?;
    }
    for fields in [ALL_F32, 1000..=1028, 1000..=1029] {
        check_weights(&Vec::from_iter(cancelling(9001, fields, 9).iter().map(|&x| x as f32)), 7)?;
    }
    check_weights(&samples::<i8>(9001, 1), 7)?;
    check_weights(&samples::<u16>(9001, 2), 7)?;
    check_weights(&samples::<i32>(9001, 3), 7)
}

/// The digits of these sums are too many for one pass, and for a GPU's shared memory.
#[test]
fn many_bins_of_wide_sums_take_several_passes() -> Result<()> {
    check_weights(&cancelling(9001, ALL_F64, 1), 40_000)
}

#[test]
fn a_tally_of_pairs_is_rounded_once() -> Result<()> {
    let bins = Bins::even(1, 0..1)?;
    for device in devices() {
        let x = device.upload(&[-1.0, 0.5, 2.0, f32::NAN, 0.5, 2.0])?;
        let y = device.upload(&[0.5, -1.0, 2.0, -1.0, f32::NAN, f32::NAN])?;
        let weights = device.upload(&[1e300, 1.0, -1e300, 1e300, 2.0, -1e300])?;
        let sums = Samples::new(&x).weigh_2d(&y, &weights, [&bins, &bins])?;
        assert_eq!((sums.bins, sums.outside, sums.missing), (vec![0.0], 1.0, 2.0));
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
