//! `f16` and `bf16`, which are stored and not computed in.

use selp::prelude::*;
use selp::reduce::QuantileMethod;
use selp::scalar::Number;
use selp::text::Csv;
use selp::{Bindings, DType, Program, Result, bf16, f16};
use selp_tests::{assert_same, devices};

/// Every value widens exactly. Each midpoint between two goes to the even one, and whatever is
/// beside it to the nearer, however little beside it is.
fn check<H: Number>(
    of_bits: fn(u16) -> H,
    bits_of: fn(H) -> u16,
    wide: fn(H) -> f64,
) -> Result<()> {
    let all = Vec::from_iter((0..=u16::MAX).map(of_bits));
    let values = Vec::from_iter(all.iter().map(|&half| wide(half)));
    let greatest = values.iter().position(|value| value.is_infinite()).unwrap() - 1;
    // Past the greatest value, infinity stands where the next would be.
    let midpoint = |nth: usize| {
        values[nth] + (values[nth.min(greatest - 1) + 1] - values[nth.min(greatest - 1)]) / 2.0
    };
    let around = |nth: usize| [nth, nth + nth % 2, nth + 1].map(|bits| bits as u16);
    let expected = Vec::from_iter((0..=greatest).flat_map(around));
    let doubles =
        Vec::from_iter((0..=greatest).map(midpoint).flat_map(|x| [x.next_down(), x, x.next_up()]));
    let singles = (0..=greatest)
        .map(|nth| midpoint(nth) as f32)
        .flat_map(|x| [x.next_down(), x, x.next_up()]);
    let singles = Vec::from_iter(singles);
    let large = (0..=greatest).filter(|&nth| (4096.0..9e18).contains(&midpoint(nth)));
    let whole = Vec::from_iter(
        large.clone().flat_map(|nth| [-1, 0, 1].map(|by| midpoint(nth) as i64 + by)),
    );
    let of_whole = Vec::from_iter(large.flat_map(around));

    let bits = |expr: Expr<'_, H>| {
        Ok::<_, selp::Error>(Vec::from_iter(expr.eval()?.download()?.into_iter().map(bits_of)))
    };
    let negated = |bits: &[u16]| Vec::from_iter(bits.iter().map(|bits| bits | 0x8000));
    for device in devices() {
        assert_same(&device.upload(&all)?.cast::<f64>().eval()?.download()?, &values, "widened");
        assert_same(&bits(device.upload(&doubles)?.cast())?, &expected, "from f64");
        assert_same(&bits((-&device.upload(&singles)?).cast())?, &negated(&expected), "from f32");
        assert_same(&bits(device.upload(&whole)?.cast())?, &of_whole, "from i64");
        assert_same(
            &bits((-&device.upload(&whole)?).cast())?,
            &negated(&of_whole),
            "from negative i64",
        );
        assert_eq!(bits(device.upload(&[f64::NAN, -f64::NAN])?.cast())?, [0x7fff; 2]);
        assert_eq!(bits(device.upload(&[f32::from_bits(u32::MAX)])?.cast())?, [0x7fff]);
    }
    Ok(())
}

#[test]
fn every_half_widens_exactly_and_is_rounded_to_once() -> Result<()> {
    check(f16::from_bits, f16::to_bits, f16::to_f64)?;
    check(bf16::from_bits, bf16::to_bits, bf16::to_f64)
}

#[test]
fn a_program_computes_in_f32_and_rounds_when_it_stores() -> Result<()> {
    for device in devices() {
        let x = device.upload(&[2048.0, 0.0].map(f16::from_f32))?;
        let sum = Program::parse("x + 1 + 1")?
            .bind(&Bindings::new().input("x", x.with_nodata(0)))?
            .last()
            .expr();
        assert_eq!(sum.dtype(), DType::F32);
        let stored =
            sum.encode(DType::F16, None)?.values.into_typed::<f16>()?.eval()?.download()?;
        assert!(stored[0] == f16::from_f32(2050.0) && stored[1].is_nan());
    }
    Ok(())
}

#[test]
fn every_sink_takes_them() -> Result<()> {
    for device in devices() {
        let x = device.upload(&[0.5, -2.0, f32::NAN, 3.0].map(bf16::from_f32))?;
        let (stats, numbers) = (x.stats()?, x.with_nodata(f64::NAN));
        assert_eq!(
            (stats.count(), stats.min(), stats.argmax()),
            (3, Some(bf16::from_f32(-2.0)), Some(3))
        );
        assert_eq!((numbers.sum()?, numbers.max_value()?), (1.5, Some(bf16::from_f32(3.0))));
        assert!(x.max_value()?.unwrap().is_nan() && x.variance()?.is_nan());
        assert_eq!(x.finite_range()?, Some((bf16::from_f32(-2.0), bf16::from_f32(3.0))));
        assert_eq!(x.quantiles(&[0.5], QuantileMethod::Linear)?, [0.5]);
        assert_eq!(x.histogram(&Bins::even(2, -4..4)?)?.download()?.bins, [1, 2]);
        assert_eq!(Csv::new().format(&numbers)?.download()?, b"0.5\n-2.0\n\n3.0\n");
    }
    Ok(())
}
