//! An element that needs the full bodies gets them in every sink, and changes no other's bits.

use selp::histogram::Bins;
use selp::prelude::*;
use selp::scalar::{cast, sin, sqrt};
use selp::text::Csv;
use selp::{Edge, Pass, Real};
use selp_tests::{Sample, assert_same, devices};

const SIDE: usize = 260;
/// From one odd element to the next. It is prime, so that each lane has its turn.
const GAP: usize = 1031;

fn formula<'a, T: Real>(x: impl Formula<'a, T> + Copy) -> Expr<'a, T> {
    x.expr().sin() + x.expr().sqrt() / (x.expr() * T::from_f64(3.0))
}

fn plain<T: Real>(x: T) -> T {
    sin(x) + sqrt(x) / (x * T::from_f64(3.0))
}

/// Ordinary values, with a huge one or a subnormal here and there.
fn values<T: Real>() -> Vec<T> {
    let value = |index: usize| match (index % GAP, index / GAP % 3) {
        (0, 0) => T::MIN_POSITIVE / T::from_f64(7.0),
        (0, _) => T::from_f64(1e25 * index as f64),
        _ => T::from_f64(0.1 + index as f64 / 977.0),
    };
    (0..SIDE * SIDE).map(value).collect()
}

fn in_arrays<T: Real + Sample>(device: &Device) -> selp::Result<()> {
    let values = values::<T>();
    let expected = Vec::from_iter(values.iter().map(|&x| plain(x)));
    let x = device.upload(&values)?.reshape(&[SIDE, SIDE])?;
    let check = |what: &str, found: Expr<'_, T>, source: &dyn Fn(usize, usize) -> usize| {
        let expected = (0..values.len()).map(|index| expected[source(index / SIDE, index % SIDE)]);
        assert_same(
            &found.eval()?.download()?,
            &Vec::from_iter(expected),
            format!("{what}, {device}"),
        );
        Ok::<(), selp::Error>(())
    };
    check("flat", formula(&x), &|row, column| row * SIDE + column)?;
    check("transposed", formula(&x).transpose(), &|row, column| column * SIDE + row)?;
    check("reversed", formula(&x).flip(1), &|row, column| row * SIDE + SIDE - 1 - column)?;
    check("neighbour", formula(&x).neighbor(&[1, -1], Edge::Wrap), &|row, column| {
        (row + 1) % SIDE * SIDE + (column + SIDE - 1) % SIDE
    })?;

    let mut updated = x.try_clone()?;
    updated.update(|x| formula(x))?;
    assert_same(&updated.download()?, &expected, format!("in place, {device}"));

    let (result, mut is_high) = (formula(&x), device.zeros(&[SIDE, SIDE])?);
    let pass = Pass::new().store(-&result, &mut updated).store(result.gt(T::ONE), &mut is_high);
    let tallies = pass.tally(result.gt(T::ONE)).tally(x.gt(T::ONE)).run()?;
    let count = |values: &[T]| values.iter().filter(|&&x| x > T::ONE).count() as u64;
    assert_eq!(tallies, [count(&expected), count(&values)]);
    assert!(is_high.download()?.into_iter().eq(expected.iter().map(|&x| x > T::ONE)));
    assert!(updated.download()?.into_iter().eq(expected.iter().map(|&x| -x)));
    Ok(())
}

#[test]
fn an_odd_element_in_any_lane_changes_no_other() -> selp::Result<()> {
    devices().iter().try_for_each(|device| in_arrays::<f32>(device).and(in_arrays::<f64>(device)))
}

/// Each sink gives for the formula what it gives for an array of the formula's values.
fn in_sinks<T: Real>(device: &Device) -> selp::Result<()> {
    let values = values::<T>();
    let (x, known) = (device.upload(&values)?, Vec::from_iter(values.iter().map(|&x| sin(x))));
    let (fused, known) = (x.sin(), device.upload(&known)?);
    assert_eq!(fused.gt(T::ZERO).count()?, known.gt(T::ZERO).count()?);
    assert_eq!(cast::<_, f64>(fused.sum()?), cast::<_, f64>(known.sum()?));
    let bins = Bins::even(1000, -1.0..=1.0)?;
    assert_eq!(fused.histogram(&bins)?.download()?, known.histogram(&bins)?.download()?);
    assert!(Csv::new().format(&fused)?.download()? == Csv::new().format(&known)?.download()?);
    Ok(())
}

#[test]
fn every_sink_repairs() -> selp::Result<()> {
    devices().iter().try_for_each(|device| in_sinks::<f32>(device).and(in_sinks::<f64>(device)))
}
