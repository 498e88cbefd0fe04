//! Small inputs that reducers easily get wrong, and large ones that take other kernels.

use selp::prelude::*;
use selp::reduce::QuantileMethod;
use selp::{Complex, Edge, ErrorKind, Result, f16};
use selp_tests::exact::{ALL_F32, ALL_F64, Exact, cancelling, exact_sum, shuffled};
use selp_tests::{assert_same, devices};

#[test]
fn a_large_term_erases_no_other() -> Result<()> {
    for device in devices() {
        let (x, labels) =
            (device.upload(&[1e30f32, 2.0, 3.0, 4.0])?, device.upload(&[0u8, 1, 1, 2])?);
        assert_eq!(x.over_labels(&labels, 3).sum().eval()?.download()?, [1e30, 5.0, 4.0]);
        for seed in 0..6 {
            let x = device.upload(&shuffled(&[1e300, 1.0, -1e300], seed))?;
            assert_eq!(x.over_all().sum().eval()?.download()?, [1.0]);
            assert_eq!(x.over_groups(true).sum().eval()?.download()?, [1.0; 3]);
        }
    }
    Ok(())
}

#[test]
fn a_window_takes_only_its_own_values() -> Result<()> {
    for device in devices() {
        let means = device
            .upload(&[1.0, f32::NAN, 1.0, 1.0, 1.0, 1.0])?
            .over_window(&[3], Edge::Nodata)
            .mean()
            .eval()?;
        assert_same(
            &means.download()?,
            &[f32::NAN, f32::NAN, f32::NAN, 1.0, 1.0, 1.0],
            "beside a NaN",
        );
        let gap = device.upload(&[2u8, 0, 6])?;
        assert_eq!(
            gap.with_nodata(0).over_window(&[3], Edge::Nodata).mean().eval()?.download()?,
            [2.0, 4.0, 6.0]
        );
        assert_eq!(
            device
                .upload(&[1i32; 9])?
                .over_window(&[7], Edge::Reflect)
                .mean()
                .eval()?
                .download()?,
            [1.0; 9]
        );
        let far = device.upload(&[1e15, 1e15 + 3.0, 1e15 + 6.0])?;
        assert_eq!(far.over_window(&[3], Edge::Wrap).var().eval()?.download()?, [6.0; 3]);
    }
    Ok(())
}

#[test]
fn the_largest_window_counts_what_is_inside() -> Result<()> {
    let inside = |at: i64, len: i64| (at + 128).min(len) - (at - 127).max(0);
    let expected =
        Vec::from_iter((0..300 * 270).map(|nth| inside(nth / 270, 300) * inside(nth % 270, 270)));
    for device in devices() {
        let all = device.zeros::<u8>(&[300, 270])?;
        assert_eq!(
            all.eq(0).over_window(&[255, 255], Edge::Nodata).count().eval()?.download()?,
            expected
        );
    }
    Ok(())
}

#[test]
fn other_types_reduce_too() -> Result<()> {
    for device in devices() {
        assert_eq!(
            device.upload(&[5.0, 1.0, 3.0, f32::NAN])?.over_all().median().eval()?.download()?,
            [3.0]
        );
        let z = device.upload(&[Complex::new(1.0f32, -2.0), Complex::new(3.0, 8.0)])?;
        assert_eq!(z.over_all().mean().eval()?.download()?, [Complex::new(2.0, 3.0)]);
        assert_eq!(z.cumsum().eval()?.get(&[1])?, Complex::new(4.0, 6.0));
        let halves = device.upload(&[60_000.0, 0.5, 60_000.0].map(f16::from_f32))?;
        assert_eq!(halves.over_all().sum().eval()?.download()?, [120_000.5f32]);
        assert_eq!(halves.over_all().min().eval()?.download()?, [f16::from_f32(0.5)]);

        let rows = device.upload(&[1u8, 1, 1, 2, 2, 2, 0, 1, 0, 0])?.reshape(&[5, 2])?;
        let over = rows.with_nodata(0).eq(1).over_axis(1);
        assert_eq!(over.count().eval()?.download()?, [2, 1, 0, 1, 0]);
        assert_eq!(over.any().eval()?.download()?, [true, true, false, true, false]);
        assert_eq!(over.all().eval()?.download()?, [true, false, false, true, true]);
        let over = rows.over_all();
        let quantiles = [QuantileMethod::Lower, QuantileMethod::Higher]
            .map(|method| over.quantile_by(0.25, method));
        assert_eq!(selp::stack(quantiles).eval()?.download()?, [0.0, 1.0]);
    }
    Ok(())
}

#[test]
fn terms_of_the_whole_range_cancel_exactly_along_any_axis() -> Result<()> {
    for (lines, len) in [(700, 3), (300, 24), (40, 333), (2, 40_001)] {
        let terms = |fields: &std::ops::RangeInclusive<u64>| {
            Vec::from_iter((0..lines).flat_map(|line| cancelling(len, fields.clone(), line as u64)))
        };
        let (doubles, singles) =
            (terms(&ALL_F64), Vec::from_iter(terms(&ALL_F32).into_iter().map(|x| x as f32)));
        let sums = Vec::from_iter(doubles.chunks(len).map(|line| exact_sum(line.iter().copied())));
        let means = Vec::from_iter(
            singles.chunks(len).map(|line| Exact::of_singles(line.iter().copied()).mean as f32),
        );
        for device in devices() {
            let (doubles, singles) = (
                device.upload(&doubles)?.reshape(&[lines, len])?,
                device.upload(&singles)?.reshape(&[lines, len])?,
            );
            let (turned, line) = (singles.transpose().eval()?, doubles.row());
            for found in [
                doubles.over_axis(1).sum(),
                doubles.transpose().over_axis(0).sum(),
                doubles.over_labels(&line, lines).sum(),
            ] {
                assert_same(
                    &found.eval()?.download()?,
                    &sums,
                    format_args!("{device}, sums of {len}"),
                );
            }
            for found in [
                singles.over_axis(1).mean(),
                turned.over_axis(0).mean(),
                singles.over_labels(&line, lines).mean(),
            ] {
                assert_same(
                    &found.eval()?.download()?,
                    &means,
                    format_args!("{device}, means of {len}"),
                );
            }
        }
    }
    Ok(())
}

/// Each line is a permutation of its positions, plus its own number.
#[test]
fn quantiles_serve_many_short_lines_and_a_few_long_ones() -> Result<()> {
    for (lines, len) in [(2000, 365), (3, 1_000_003)] {
        for device in devices() {
            let x = (device.index(&[len, lines], 0) * 7919 % len as i64
                + device.index(&[len, lines], 1))
            .cast::<f32>();
            let expected = Vec::from_iter((0..lines).map(|line| (line + len / 2) as f32));
            assert_eq!(x.over_axis(0).median().eval()?.download()?, expected, "{device}");
        }
    }
    Ok(())
}

#[test]
fn each_wrong_scope_is_explained() -> Result<()> {
    let x = Device::cpu().zeros::<f32>(&[4, 4])?;
    let z = Device::cpu().zeros::<Complex<f32>>(&[4])?.into_any();
    for (expr, kind, words) in [
        (
            x.over_window(&[4, 3], Edge::Nodata).sum().into_any(),
            ErrorKind::Argument,
            "odd and at most 255, and 4",
        ),
        (x.over_window(&[257], Edge::Nodata).max().into_any(), ErrorKind::Argument, "and 257"),
        (
            x.over_window(&[33, 33], Edge::Wrap).median().into_any(),
            ErrorKind::Argument,
            "may have 1024 elements",
        ),
        (
            x.over_window(&[3, 3, 3], Edge::Wrap).sum().into_any(),
            ErrorKind::Shape,
            "needs more axes",
        ),
        (
            x.over_groups(&x).mean().into_any(),
            ErrorKind::Type,
            "keys are integers or conditions, and these are f32",
        ),
        (
            x.over_labels(0u8, (1 << 24) + 1).sum().into_any(),
            ErrorKind::Argument,
            "16777216 groups",
        ),
        (x.over_axes(&[1, -1]).sum().into_any(), ErrorKind::Shape, "named twice"),
        ((x.over_axis(2).argmin() + 1).into_any(), ErrorKind::Shape, "axis 2 is out of range"),
        (x.over_all().quantile(1.5).into_any(), ErrorKind::Argument, "from 0 to 1"),
        (z.over_all().max(), ErrorKind::Type, "no order"),
    ] {
        let error = expr.eval().unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(words), "{error}");
    }
    Ok(())
}

#[test]
fn every_eager_result_takes_a_formula_with_stages() -> Result<()> {
    for device in devices() {
        let x = device.upload(&[1.0f64, 2.0, 3.0, 10.0])?;
        let y = &x - x.over_all().mean();
        assert_eq!((y.sum()?, y.gt(0.0).count()?, y.argmax()?), (0.0, 1, Some(3)));
        assert_eq!(
            (y.stats()?.min(), y.quantiles(&[0.5], QuantileMethod::Lower)?),
            (Some(-3.0), vec![-2.0])
        );
        assert_eq!(y.histogram(&Bins::even(2, -8..8)?)?.download()?.bins, [3, 1]);
        assert_eq!(selp::text::Csv::new().format(y.cast::<i8>())?.download()?, b"-3\n-2\n-1\n6\n");
        let mut x = x.try_clone()?;
        x.update(|x| x.cumsum() / x.over_all().sum())?;
        assert_eq!(x.download()?, [0.0625, 0.1875, 0.375, 1.0]);
    }
    Ok(())
}

#[cfg(feature = "cuda")]
#[test]
fn a_z_score_shares_one_pass_and_never_visits_the_host() -> Result<()> {
    if !selp_tests::is_alone(&[]) {
        return Ok(());
    }
    let gpu = selp_tests::gpu();
    let x = gpu.linspace(0.0f32, 1.0, 1000).eval()?;
    let before = gpu.activity();
    let median = x.broadcast_to(&[9, 1000]).over_all().median();
    let _score = ((&x - x.over_all().mean()) / x.over_all().std() + median).eval()?;
    // One kernel for both moments, two for each digit of the median, and the result's.
    assert_eq!(gpu.activity().launches - before.launches, 1 + 2 * 3 + 1);
    assert_eq!(gpu.activity().bytes_transferred, before.bytes_transferred);
    Ok(())
}

/// Each term fills a digit, so a word would wrap unless its carries were passed on.
#[cfg(feature = "cuda")]
#[test]
fn billions_of_terms_share_one_slot() -> Result<()> {
    let (len, term) = (5 << 30, 1.0 - f64::EPSILON);
    let terms = selp_tests::gpu().upload(&[term])?;
    let sum = terms.broadcast_to(&[len]).over_labels(0u8, 1).sum();
    assert_eq!(sum.eval()?.download()?, [len as f64 * term]);
    Ok(())
}
