//! Selections keep what a plain filter does, in its order.

use selp::prelude::*;
use selp::{Complex, ErrorKind, Result, Selection, bf16};
use selp_tests::{Sample, assert_same, devices, samples};

fn filtered<T: Copy>(values: &[T], kept: &[bool]) -> Vec<T> {
    values.iter().zip(kept).filter(|own| *own.1).map(|own| *own.0).collect()
}

fn check<T: Sample>() -> Result<()> {
    for (len, every) in [
        (0, 1),
        (1, 1),
        (33, 2),
        (8192, 1),
        (8193, 3),
        (70_001, 2),
        (70_001, 997),
        (5000, usize::MAX),
    ] {
        let (values, kept) = (
            samples::<T>(len, 1),
            Vec::from_iter((1..=len).map(|nth| nth * nth / 7 % every == 0 && every <= len)),
        );
        for device in devices() {
            let found = device.upload(&values)?.compress(&device.upload(&kept)?)?;
            assert_same(
                &found.download()?,
                &filtered(&values, &kept),
                format_args!("{device}, {len}"),
            );
        }
    }
    Ok(())
}

#[test]
fn elements_of_each_size_are_kept_in_order() -> Result<()> {
    [check::<bool>, check::<i16>, check::<f32>, check::<i64>, check::<Complex<f64>>]
        .iter()
        .try_for_each(|check| check())
}

#[test]
fn several_arrays_share_a_condition() -> Result<()> {
    let (values, kept) = (samples::<f64>(3000, 2), samples::<bool>(3000, 3));
    for device in devices() {
        let (x, condition) = (
            device.upload(&values)?.reshape(&[60, 50])?,
            device.upload(&kept)?.reshape(&[60, 50])?,
        );
        // They are more than one kernel keeps.
        let selection = (1..=5)
            .fold(Selection::new(&condition), |all, factor| all.keep(&x * f64::from(factor)));
        let mut found = selection.keep(x.cast::<bf16>()).keep(x.row()).keep_indices().run()?;
        let indices = filtered(&Vec::from_iter(0..3000), &kept);
        assert_eq!(found.pop().unwrap().into_typed::<i64>()?.download()?, indices);
        assert!(
            found
                .pop()
                .unwrap()
                .into_typed::<i64>()?
                .download()?
                .into_iter()
                .eq(indices.iter().map(|index| index / 50))
        );
        let halves = found.pop().unwrap().into_typed::<bf16>()?.cast::<f32>().eval()?.download()?;
        assert_same(
            &halves,
            &filtered(&x.cast::<bf16>().cast::<f32>().eval()?.download()?, &kept),
            "halves",
        );
        for (array, factor) in found.into_iter().zip(1..) {
            let expected =
                Vec::from_iter(filtered(&values, &kept).into_iter().map(|x| x * f64::from(factor)));
            assert_same(&array.into_typed::<f64>()?.download()?, &expected, factor);
        }
    }
    Ok(())
}

#[test]
fn a_condition_that_is_nodata_keeps_nothing() -> Result<()> {
    for device in devices() {
        let x = device.upload(&[3u8, 9, 0, 4])?;
        assert_eq!(x.with_nodata(9).gt(0).nonzero()?.download()?, [0, 3]);
        assert_eq!(x.compress(x.cast::<f64>().gt(x.over_all().median()))?.download()?, [9, 4]);
        assert_eq!(x.with_nodata(9).compress(true).unwrap_err().kind(), ErrorKind::Type);
    }
    Ok(())
}
