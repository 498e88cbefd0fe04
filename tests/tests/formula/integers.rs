//! Integers stay exact through comparisons, selects, `min`, `max` and bit operations.

use selp::prelude::*;
use selp::{DType, Pass, Precision, Value};
use selp_tests::{Sample, devices, samples};

use crate::run::{Run, run};

#[test]
fn a_quality_band_is_masked_exactly() {
    let with_qa = |text| run(text).input("qa", &[11u16]);
    with_qa("qa & 2").gives(&[2u16]);
    with_qa("qa & 4 == 0").gives(&[true]);
    with_qa("(qa >> 1) & (1 << 2 | 1)").gives(&[5u16]);
    with_qa("xor(qa, mask)").with(|b| b.scalar("mask", 3)).gives(&[8u16]);
    with_qa("qa << 15").gives(&[11u32 << 15]);
    with_qa("qa >> 200").gives(&[0u16]);
    with_qa("qa > 3 ? -1 : qa").gives(&[-1i32]);
    with_qa("clamp(qa, 2, 5)").gives(&[5u16]);
    with_qa("i8(qa * 20) & -128").gives(&[0i8]);
}

#[test]
fn what_cannot_be_exact_is_an_error_that_points_at_it() {
    let inputs = |text| run(text).input("qa", &[11u16]).input("x", &[1f32]).input("big", &[1u64]);
    inputs("qa & x").fails(&["`&` needs integers", "f64", "qa & x\n         ^"]);
    inputs("(qa + 1) >> 2").fails(&["`>>` needs integers", "\n    ^^^^^^^^"]);
    inputs("qa << -1").fails(&["cannot be negative"]);
    inputs("1 << 64").fails(&["passes 64 bits"]);
    inputs("x ? big : -1").fails(&["no integer type holds both"]);
}

#[test]
fn integers_past_2_to_the_53_are_told_apart() {
    const BIG: i64 = 1 << 60;
    let inputs = |text| run(text).input("a", &[BIG]).input("b", &[BIG + 1]);
    inputs("a == b").gives(&[false]);
    inputs("max(a, b)").gives(&[BIG + 1]);
    inputs("b == 1152921504606846977").gives(&[true]);
    inputs("b > 1.152921504606846976e18").gives(&[true]);
    inputs("b < 18446744073709551615 && a > -9223372036854775808").gives(&[true]);
}

type Reference = fn(i128, i128) -> i128;

/// Both orders of two types, against `i128`.
fn mix_exactly<A: Sample + Into<i128>, B: Sample + Into<i128>>() {
    let cases: [(&str, Reference); 10] = [
        ("a < b", |a, b| (a < b).into()),
        ("b <= a", |a, b| (b <= a).into()),
        ("b > a", |a, b| (b > a).into()),
        ("a >= b", |a, b| (a >= b).into()),
        ("a == b", |a, b| (a == b).into()),
        ("b != a", |a, b| (a != b).into()),
        ("min(a, b)", i128::min),
        ("max(b, a)", i128::max),
        ("a & b", |a, b| a & b),
        ("a >> b", |a, b| a >> if b < 0 { 127 } else { b.min(127) }),
    ];
    let (a, b) = (samples::<A>(120, 1), samples::<B>(120, 2));
    let program = run(&cases.map(|case| case.0).join(";")).input("a", &a).input("b", &b);
    for device in devices() {
        let check = |layers: selp::Layers<'_>| {
            for (layer, (text, reference)) in layers.all().iter().zip(cases) {
                let found = layer.expr().eval().unwrap();
                for (index, (&a, &b)) in a.iter().zip(&b).enumerate() {
                    let expected = reference(a.into(), b.into());
                    let expected = if found.dtype() == DType::Bool {
                        Value::Bool(expected == 1)
                    } else {
                        Value::Integer(expected)
                    };
                    assert_eq!(
                        found.get(&[index]).unwrap(),
                        expected,
                        "{device}: {text} of {a:?} and {b:?}"
                    );
                }
            }
        };
        program.bound(device, check).unwrap();
    }
}

#[test]
fn any_two_integer_types_mix_exactly() {
    mix_exactly::<u8, i8>();
    mix_exactly::<i16, u32>();
    mix_exactly::<i64, u64>();
    mix_exactly::<u64, i8>();
    mix_exactly::<i32, i64>();
}

#[test]
fn arithmetic_reports_the_integers_that_it_rounds() {
    let roundings = |program: Run| {
        let counted = |layers: selp::Layers<'_>| -> Vec<(String, u64)> {
            let count = |condition| Pass::new().tally(condition).run().unwrap()[0];
            layers
                .last()
                .roundings()
                .map(|(text, condition)| (text.into(), count(condition)))
                .collect()
        };
        program.bound(devices().last().unwrap(), counted).unwrap()
    };
    let with_a = |text| run(text).input("a", &[5, 1 << 60, (1 << 60) + 1, i64::MAX]);
    assert_eq!(roundings(with_a("b = a * 2; b + a")), [("a".into(), 2)]);
    assert_eq!(roundings(with_a("sqrt(max(a, 0))")), [("max(a, 0)".into(), 2)]);
    assert_eq!(roundings(with_a("unused = a * 2; f64(a) + (a > 1)")), []);
    assert_eq!(roundings(run("a + 1").input("a", &[u32::MAX])), []);
    let narrowed =
        run("a + 1").input("a", &[u32::MAX, 1 << 24]).with(|b| b.precision(Precision::F32));
    assert_eq!(roundings(narrowed), [("a".into(), 1)]);
}

#[test]
fn the_typed_bit_operations_are_rusts() {
    let values = samples::<i32>(1100, 3);
    let expected: Vec<i32> = values.iter().map(|x| (!x << 3 | x >> 5) ^ 0x55 & x).collect();
    for device in devices() {
        let x = device.upload(&values).unwrap();
        assert_eq!(
            ((!&x << 3 | &x >> 5) ^ 0x55 & &x).eval().unwrap().download().unwrap(),
            expected
        );
    }
}
