//! Nodata: how it is found, how it spreads, and how it is written.

use selp::prelude::*;
use selp::{DType, ErrorKind, Pass, Precision, Value};
use selp_tests::devices;

use crate::run::run;

const NAN: f32 = f32::NAN;

#[test]
fn it_spreads_through_every_operation() {
    let with_a = |text| run(text).input("a", &[-9999i16, 4]).nodata(-9999);
    with_a("a + 1").gives(&[NAN, 5.0]);
    with_a("a > 0 ? 1 : 0").writes(Some(255.into()), &[255u8, 1]);
    with_a("div_or_zero(a, 0)").gives(&[NAN, 0.0]);
    with_a("nanmax(a, 0.5)").gives(&[NAN, 4.0]);
    with_a("a ** 0").gives(&[NAN, 1.0]);
    with_a("0 && a").writes(Some(9.into()), &[9u8, 0]);
}

#[test]
fn a_select_takes_it_from_its_condition_and_its_chosen_arm() {
    let inputs = |text| {
        run(text).input("cloud", &[true, false, true, false]).input("x", &[1u16, 2, 0, 0]).nodata(0)
    };
    inputs("cloud ? nodata : x").writes(Some(99.into()), &[99u16, 2, 99, 99]);
    inputs("cloud ? 7 : x").writes(Some(99.into()), &[7u16, 2, 7, 99]);
    assert_eq!(inputs("cloud ? nodata : x").dtype().unwrap(), DType::U16);
}

#[test]
fn a_program_can_handle_it() {
    let with_a = |text| run(text).input("a", &[-9999f32, 30.0]).nodata(-9999);
    with_a("max(fill(a, 25), 25)").gives(&[25f32, 30.0]);
    with_a("isnodata(a * 2)").gives(&[true, false]);
    with_a("isnodata(a) ? -1 : a").gives(&[-1f32, 30.0]);
    with_a("isnodata(fill(a, nodata))").gives(&[true, false]);
}

#[test]
fn it_is_found_before_any_narrowing() {
    let inputs = run("isnodata(a)").input("a", &[-1.7e308, -1.6e308]).nodata(-1.7e308);
    inputs.with(|b| b.precision(Precision::F32)).gives(&[true, false]);
    run("isnodata(a + 0)")
        .input("a", &[i64::MAX, i64::MAX - 1])
        .nodata(i64::MAX)
        .gives(&[true, false]);
    run("isnodata(a)").input("a", &[0.1f32, 0.2]).nodata(0.1f64).gives(&[true, false]);
}

#[test]
fn nan_is_nodata_only_where_it_is_declared() {
    run("isnodata(a)").input("a", &[NAN, 1.0]).nodata(1).gives(&[false, true]);
    run("isnodata(a)").input("a", &[NAN, 1.0]).nodata(NAN).gives(&[true, false]);
}

#[test]
fn a_value_that_the_type_cannot_hold_matches_nothing() {
    for nodata in [Value::from(-1), 511.into(), 0.5.into(), NAN.into()] {
        run("isnodata(a)").input("a", &[0u8, 255]).nodata(nodata).gives(&[false, false]);
    }
    run("isnodata(a)").input("a", &[f32::NEG_INFINITY]).nodata(-1.7e308).gives(&[false]);
}

#[test]
fn a_lookup_is_nodata_outside_its_table() {
    let table = |text| run(text).table(&[10u8, 20, 30]);
    table("fill(lookup(t, i), 0)")
        .input("i", &[-1i64, 0, 2, 3, i64::MIN])
        .gives(&[0u8, 10, 30, 0, 0]);
    table("fill(lookup(t, i), 0)")
        .input("i", &[-0.5, 0.0, 2.9, 3.0, NAN, 1e30])
        .gives(&[0u8, 10, 30, 0, 0, 0]);
    table("lookup(t, 1) / 8").gives(&[2.5f32]);
    run("isnodata(lookup(t, i))").table::<f32>(&[]).input("i", &[0u8]).gives(&[true]);
}

#[test]
fn an_output_counts_what_it_loses() {
    for device in devices() {
        let array = device.upload(&[-1.0, NAN, 0.2, 7.0]).unwrap();
        let losses = |dtype, nodata| {
            let encoded = array.with_nodata(-1).encode(dtype, nodata)?;
            let count = |condition: Option<Expr<'_, bool>>| {
                condition.map(|it| Pass::new().tally(it).run().unwrap()[0])
            };
            Ok::<_, selp::Error>((count(encoded.zeroed), count(encoded.collisions)))
        };
        assert_eq!(losses(DType::U8, None).unwrap(), (Some(2), None));
        assert_eq!(losses(DType::U8, Some(0.into())).unwrap(), (None, Some(1)));
        assert_eq!(losses(DType::F32, None).unwrap(), (None, None));
        assert_eq!(losses(DType::F64, Some(7.into())).unwrap(), (None, Some(1)));
        assert_eq!(
            losses(DType::U8, Some((-9999).into())).unwrap_err().to_string(),
            "u8 cannot hold the nodata value -9999"
        );

        let is_positive = array.with_nodata(7).gt(0.0);
        assert_eq!(is_positive.count().unwrap(), 1);
        assert_eq!(is_positive.eval().unwrap_err().kind(), ErrorKind::Type);
    }
}

#[test]
fn a_nodata_that_rounds_to_zero_does_not_mask_zeros() {
    for device in devices() {
        let array = device.upload(&[0f32, 1.0]).unwrap();
        assert_eq!(array.with_nodata(1e-50).ge(0.0).count().unwrap(), 2);
        assert_eq!(array.with_nodata(0.0).ge(0.0).count().unwrap(), 1);
    }
}
