//! Programs that mislead, and names from other languages.

use selp::prelude::*;
use selp::{DType, Value};

use crate::run::run;

fn warnings(text: &str, nodata: f32) -> String {
    let run = run(text).input("a", &[1f32]).nodata(nodata).input("b", &[2f32]);
    run.bound(&Device::cpu(), |layers| layers.warnings().join("\n")).unwrap()
}

#[test]
fn a_program_that_misleads_is_told_the_cure() {
    for (text, nodata, cure) in [
        ("a == nodata ? 0 : a", -1.0, "isnodata(a)"),
        ("isnodata(a) || a < 0 ? 0 : a", -1.0, "fill(condition, 1)"),
        ("!isnodata(a) && a < 0", -1.0, "fill(condition, 0)"),
        ("nanmax(a, b)", f32::NAN, "max(fill(a, b), fill(b, a))"),
        ("isnan(a)", f32::NAN, "isnodata(a)"),
        ("nan_to_num(a)", f32::NAN, "fill(a, 0)"),
        ("rn = 0.8 * a\n- 0.5 * a\nrn", -1.0, "a statement of its own"),
    ] {
        let found = warnings(text, nodata);
        assert!(found.contains(cure), "`{text}` gave: {found}");
    }
}

#[test]
fn a_program_that_means_what_it_says_has_no_warning() {
    for text in ["isnan(a)", "isnodata(a) || b < 0", "a < 0 ? nodata : a", "x = 2 * a\n-x"] {
        assert_eq!(warnings(text, -1.0), "", "{text}");
    }
}

#[test]
fn numpy_spellings_work_and_other_names_get_a_hint() {
    let with = |text| run(text).input("a", &[-7f32, 1.0]).input("b", &[2f32, f32::NAN]);
    with("fmod(a, b)").gives(&[-1.0, f32::NAN]);
    with("remainder(a, b)").gives(&[1.0, f32::NAN]);
    with("maximum(a, b)").gives(&[2.0, f32::NAN]);
    with("fmax(a, b)").gives(&[2f32, 1.0]);
    with("arctan2(0, a)").gives(&[std::f32::consts::PI, 0.0]);
    for (text, hint) in [
        ("if(a, a, b)", "where("),
        ("Con(a, a, b)", "where("),
        ("isnull(a)", "isnodata("),
        ("float(a)", "f32("),
    ] {
        with(text).fails(&[hint]);
    }
}

#[test]
fn values_that_saturate_are_counted() -> selp::Result<()> {
    for device in selp_tests::devices() {
        let x = device.upload(&[32767.4f32, 32767.6, -32768.5, -32769.0, f32::NAN, 5e9, -1.0])?;
        let encoded = x.with_nodata(5e9).encode(DType::I16, Some(Value::Integer(0)))?;
        assert_eq!(encoded.saturated.unwrap().count()?, 2);
    }
    Ok(())
}
