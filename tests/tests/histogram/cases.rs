//! Small inputs that are easy to get wrong, bad arguments, and the largest inputs.

use selp::histogram::{Bins, Histogram, Histogram2d, Histograms, Region, Samples};
use selp::prelude::*;
use selp::{Complex, ErrorKind, Result, Value};
use selp_tests::devices;

use crate::oracle::{assert_everywhere, slots};

/// Slots that are zero but for these bins.
fn ones(bins: usize, at: &[usize]) -> Vec<u64> {
    (0..bins + 3).map(|slot| at.iter().filter(|&&bin| bin + 1 == slot).count() as u64).collect()
}

#[test]
fn reported_mistakes() -> Result<()> {
    let samples = [2, 6, 7, 2, 3, 0, 2, 2, 6, 999];
    assert_everywhere(&samples, &Bins::even(7, 0..12)?, &[0, 1, 5, 0, 2, 1, 0, 0, 1, 0]);
    let bins = Bins::even(100, -32_768..32_767)?;
    assert_everywhere(&[-32_768i16, 0, 32_766], &bins, &ones(100, &[0, 50, 99]));
    assert_everywhere(&[-60i8, -1, 10, 63], &Bins::even(4, -60..64)?, &ones(4, &[0, 1, 2, 3]));
    assert_everywhere(&[f32::NAN, 0.5], &Bins::even(2, 0..=1)?, &[0, 0, 1, 0, 1]);
    for count in [10, 256, 1000] {
        assert_everywhere(
            &[0.999_999_94f32],
            &Bins::even(count, -1..1)?,
            &ones(count, &[count - 1]),
        );
    }
    assert_everywhere(&[41f32], &Bins::even(2, 0..82)?, &ones(2, &[1]));
    assert_everywhere(&[0.7f32], &Bins::with_edges([0.0, 0.7, 1.0])?, &ones(2, &[1]));
    assert_everywhere(&[true, false, true], &Bins::even(2, 0..2)?, &ones(2, &[0, 1, 1]));
    assert_everywhere::<f64>(&[], &Bins::even(3, 0..1)?, &[0; 6]);
    Ok(())
}

#[test]
fn a_range_covers_constant_data() -> Result<()> {
    fn check<T: selp::Element>(only: T) -> Result<()> {
        let bins = Bins::covering(3, Some((only.into(), only.into())))?;
        let counts = Device::cpu().upload(&[only; 3])?.histogram(&bins)?.download()?;
        assert_eq!(counts.bins.iter().sum::<u64>(), 3, "{bins:?}");
        Ok(())
    }
    assert_eq!(Bins::covering(3, Some((5.into(), 5.into())))?, Bins::even(3, 4.5..=5.5)?);
    assert_eq!(Bins::covering(3, None)?, Bins::even(3, 0..=1)?);
    check(5u8)?;
    check(u64::MAX)?;
    check(i64::MIN)?;
    check(1e30f32)?;
    check(f64::MAX)?;
    check(f64::MIN)
}

#[test]
fn a_range_spans_the_finite_samples_that_are_counted() -> Result<()> {
    for device in devices() {
        let x = device.upload(&[-9.0, 2.0, f32::NAN, 50.0, f32::INFINITY, 7.0, 60.0, 70.0])?;
        assert_eq!(Bins::spanning(4, &x)?, Bins::even(4, -9..=70)?);
        let region = Samples::new(&x).region(Region { start: 1, width: 2, rows: 2, stride: 3 });
        assert_eq!(Bins::spanning(4, &region)?, Bins::even(4, 2..=7)?);
        assert_eq!(Bins::spanning(4, region.filter(x.gt(3.0)))?, Bins::even(4, 6.5..=7.5)?);
        assert_eq!(Bins::spanning(4, &device.zeros::<i64>(&[0])?)?, Bins::even(4, 0..=1)?);
        let fives = device.upload(&[5u8; 3])?;
        assert_eq!(fives.histogram(&Bins::spanning(3, &fives)?)?.download()?.bins, [0, 3, 0]);
    }
    Ok(())
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T>, kind: ErrorKind, words: &str) {
    let error = result.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?}");
}

#[test]
fn bad_bins_are_refused() {
    use ErrorKind::{Argument, OutOfMemory};
    assert_fails(Bins::even(0, 0..1), Argument, "at least one bin");
    assert_fails(Bins::even(4, Value::Integer(176)..Value::Integer(8)), Argument, "reversed");
    assert_fails(Bins::even(4, 1.5..=1.5), Argument, "empty");
    assert_fails(Bins::even(4, 0.0..f64::INFINITY), Argument, "not finite");
    assert_fails(Bins::even(4, f64::NAN..1.0), Argument, "not finite");
    assert_fails(Bins::even(4, 0..), Argument, "both limits");
    assert_fails(Bins::even(4, Value::Integer(0)..Value::Integer(1 << 80)), Argument, "within");
    assert_fails(Bins::even(1 << 40, 0..1), OutOfMemory, "too much memory");
    assert_fails(Bins::with_edges([0, 2, 1]), Argument, "not sorted");
    assert_fails(Bins::with_edges([(1u64 << 60) + 1, 1 << 60]), Argument, "not sorted");
    assert_fails(Bins::with_edges([0.0, f64::NAN]), Argument, "NaN");
    assert_fails(Bins::with_edges([0]), Argument, "two edges");
}

#[test]
fn bad_samples_are_refused_before_any_launch() -> Result<()> {
    use ErrorKind::{Argument, OutOfMemory, Shape, Type};
    let (bins, many) = (Bins::even(4, 0..4)?, Bins::even(1 << 20, 0..4)?);
    for device in devices() {
        let (x, short) = (device.zeros::<u8>(&[10])?, device.zeros::<bool>(&[9])?);
        let within = |start, width, rows, stride| {
            Samples::new(&x).region(Region { start, width, rows, stride }).histogram(&bins)
        };
        assert_fails(within(0, 4, 2, 3), Shape, "shorter");
        assert_fails(within(2, 4, 2, 5), Shape, "ends at sample 11");
        assert_fails(within(1, 2, usize::MAX, usize::MAX), Shape, "ends at");
        assert_fails(Samples::new(&x).filter(&short).histogram(&bins), Shape, "shapes differ");
        assert_fails(device.zeros::<Complex<f32>>(&[1])?.histogram(&bins), Type, "order");
        assert_fails(Histogram::interleaved(device, &[None, None]), Argument, "has bins");
        assert_fails(Histogram::interleaved(device, &[Some(&bins); 5]), Argument, "4 channels");
        assert_fails(Histogram2d::new(device, &many, &many), OutOfMemory, "too much memory");

        let mut rgb = Histogram::interleaved(device, &[Some(&bins); 3])?;
        assert_fails(rgb.add(&x), Shape, "whole pixels");
        assert_fails(rgb.download(), Argument, "several channels");
        assert_fails(rgb.to_array::<u32>(3), Argument, "no active channel");
        assert_fails(rgb.merge(&x.histogram(&bins)?), Argument, "different bins");
        if device.is_gpu() {
            assert_fails(
                rgb.add(&Device::cpu().zeros::<u8>(&[3])?),
                Argument,
                "samples are on cpu",
            );
        }
    }
    Ok(())
}

#[test]
fn counts_never_wrap_silently() -> Result<()> {
    let bins = Bins::even(2, 0..2)?;
    for device in devices() {
        let mut histogram = device.upload(&[1u8])?.histogram(&bins)?;
        let double = |histogram: &mut Histogram| {
            let mut copy = Histogram::new(&Device::cpu(), &bins)?;
            copy.merge(histogram)?;
            histogram.merge(&copy)
        };
        (0..31).try_for_each(|_| double(&mut histogram))?;
        assert_eq!(histogram.to_array::<u32>(0)?.download()?, [0, 1 << 31]);
        double(&mut histogram)?;
        assert_fails(histogram.to_array::<u32>(0), ErrorKind::Overflow, "u32 cannot hold");
        (32..63).try_for_each(|_| double(&mut histogram))?;
        assert_fails(double(&mut histogram), ErrorKind::Overflow, "2⁶⁴");
        assert_eq!(histogram.to_array::<u64>(0)?.download()?, [0, 1 << 63]);
        histogram.clear()?;
        assert_eq!(slots(&histogram.download()?), [0; 5]);
    }
    Ok(())
}

#[test]
fn more_zeros_than_f32_counts_huge() -> Result<()> {
    for device in devices() {
        let counts = device.zeros::<f32>(&[(1 << 24) + 1])?.histogram(&Bins::even(2, 0..1)?)?;
        assert_eq!(counts.download()?.bins, [16_777_217, 0]);
    }
    Ok(())
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimised")]
fn millions_of_bins_huge() -> Result<()> {
    let (units, fine) = (Bins::even(14_234_160, 0..14_234_160)?, Bins::even(1 << 24, 0.1..=0.7)?);
    let reals = selp_tests::samples::<f64>(1 << 20, 8);
    assert_everywhere(&reals, &fine, &crate::oracle::count_reals(reals.clone(), &fine));
    // More samples than bins, which the GPU counts in several passes.
    let reals = selp_tests::samples::<f32>(17_000_000, 9);
    assert_everywhere(&reals, &fine, &crate::oracle::count_reals(reals.clone(), &fine));
    for device in devices() {
        let counts = device.zeros::<i64>(&[822_702])?.histogram(&units)?.download()?;
        assert_eq!((counts.bins[0], slots(&counts).iter().sum::<u64>()), (822_702, 822_702));
    }
    Ok(())
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimised")]
fn more_than_u32_counts_in_one_bin_huge() -> Result<()> {
    const LEN: usize = (1 << 32) + 12_345;
    for device in devices() {
        let zeros = device.zeros::<u8>(&[LEN])?;
        let histogram = zeros.histogram(&Bins::even(2, 0..2)?)?;
        assert_eq!(histogram.download()?.bins, [LEN as u64, 0]);
        assert_fails(histogram.to_array::<u32>(0), ErrorKind::Overflow, "cannot hold");
        let spread = zeros.cast::<u32>().histogram(&Bins::even(1 << 20, 0..1 << 20)?)?;
        assert_eq!(spread.download()?.bins[0], LEN as u64);
    }
    Ok(())
}
