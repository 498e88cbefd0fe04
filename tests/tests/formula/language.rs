//! What programs mean: precision, types, names and functions.

use selp::prelude::*;
use selp::{Bindings, Complex, DType, Precision, Program};
use selp_tests::devices;

use crate::run::run;

#[test]
fn integer_bands_never_wrap_or_truncate() {
    run("(a-b)/(a+b)").input("a", &[1u16]).input("b", &[2u16]).gives(&[-0.333_333_34f32]);
    run("(2*a+1)**2").input("a", &[200u8]).gives(&[160_801f32]);
    run("-a").input("a", &[200u8]).gives(&[-200f32]);
}

#[test]
fn an_integer_output_is_made_last_and_rounds() {
    run("a > 0 ? 1 : 0").input("a", &[0.3f32]).writes(None, &[1u8]);
    let all: Vec<u16> = (0..=10_000).collect();
    run("a * 1e-4 * 1e4").input("a", &all).writes(None, &all);
    run("a")
        .input("a", &[-7.0, 0.5, 1.5, 2.6, 300.0, f64::INFINITY])
        .writes(None, &[0u8, 0, 2, 3, 255, 255]);
    run("a").input("a", &[i64::MIN, -5, 70_000]).writes(None, &[i16::MIN, -5, i16::MAX]);
    run("a").input("a", &[u64::MAX, 5]).writes(None, &[i64::MAX, 5]);
    run("a > 1").input("a", &[1u8, 2]).writes(None, &[0u8, 1]);
}

#[test]
fn the_other_arm_never_shows() {
    for select in ["where(x > 0, ln(x), 0)", "select(x > 0, log(x), 0)", "x > 0 ? ln(x) : 0"] {
        run(select).input("x", &[0f32, 10.0, -1.0]).gives(&[0.0, std::f32::consts::LN_10, 0.0]);
    }
}

#[test]
fn one_precision_follows_from_the_inputs() {
    let dtype = |run: crate::run::Run| run.input("narrow", &[1u16]).dtype().unwrap();
    assert_eq!(dtype(run("narrow + a").input("a", &[1f32])), DType::F32);
    assert_eq!(dtype(run("narrow + a").input("a", &[1i32])), DType::F64);
    assert_eq!(dtype(run("narrow + a").input("a", &[Complex::new(1f32, 0.0)])), DType::ComplexF32);
    assert_eq!(
        dtype(run("a").input("a", &[1f64]).with(|b| b.precision(Precision::F32))),
        DType::F32
    );
    run("x * (2.0 * h)")
        .input("x", &[3f32])
        .with(|b| b.scalar("h", 0.1))
        .gives(&[3.0 * (2.0 * 0.1f32)]);

    run("lai > 2.99").input("lai", &[2.99f32]).gives(&[false]);
    run("lai > 2.99").input("lai", &[2.99f32]).with(|b| b.precision(Precision::F64)).gives(&[true]);
    // Just above a tie between two f32s: by way of an f64 it would round down.
    run("1.00000005960464477539062500001").gives(&[1.0 + f32::EPSILON]);
}

#[test]
fn conditions_and_numbers_stand_for_each_other() {
    let with_x = |text| run(text).input("x", &[0f32, -0.0, 2.0, f32::NAN]);
    with_x("x ? 1 : 0").gives(&[0u8, 0, 1, 1]);
    with_x("!x").gives(&[true, true, false, false]);
    with_x("x && 1").gives(&[false, false, true, true]);
    with_x("(x > 1) + (x == 0) * 5").gives(&[5f32, 5.0, 1.0, 0.0]);
    with_x("(x > 1) | (x != x) & (x != 5)").gives(&[false, false, true, true]);
}

#[test]
fn whole_powers_keep_their_sign_and_range() {
    let with_x = |text| run(text).input("x", &[-2f32, 0.5]);
    with_x("x ** 0").gives(&[1f32, 1.0]);
    with_x("x ** 3").gives(&[-8f32, 0.125]);
    with_x("x ** 11").gives(&[-2048f32, 1.0 / 2048.0]);
    with_x("x ** -2.0").gives(&[0.25f32, 4.0]);
    with_x("x ** k").with(|b| b.scalar("k", 3)).gives(&[-8f32, 0.125]);
    run("x ** -140").input("x", &[2f32]).gives(&[f32::from_bits(1 << 9)]);
    run("z ** 2").input("z", &[Complex::new(1f32, 2.0)]).gives(&[Complex::new(-3f32, 4.0)]);
}

#[test]
fn the_zero_safe_switch_changes_every_product_and_quotient() {
    let inputs =
        |text| run(text).input("a", &[1f32, f32::INFINITY, 6.0]).input("b", &[0f32, -0.0, 2.0]);
    inputs("a / b + a * b").with(|b| b.zero_safe(true)).gives(&[0f32, 0.0, 15.0]);
    inputs("a / b + a * b").gives(&[f32::INFINITY, f32::NAN, 15.0]);
}

#[test]
fn reals_widen_to_complex_but_never_the_other_way() {
    let with_z = |text| run(text).input("z", &[Complex::new(3f32, 4.0)]).input("x", &[2u8]);
    with_z("x > 1 ? z * x + 1 : 0").gives(&[Complex::new(7f32, 8.0)]);
    with_z("z == complex(3, 2 * x)").gives(&[true]);
    with_z("abs(z)").with(|b| b.precision(Precision::F64)).gives(&[5f64]);
    for text in ["x < z", "max(z, 1)", "f32(z)", "z % 2", "complex(z, 1)"] {
        with_z(text).fails(&["needs a real number", "complex"]);
    }
    with_z("x <  z").fails(&["x <  z\n         ^"]);
    with_z("z ** 0.5").fails(&["whole exponent"]);
}

#[test]
fn a_name_is_shadowed_from_its_assignment_on() {
    let program =
        run("old = a; a = a + 1; a = a * 2; half = 0.5; a - old").input("a", &[1f32, 2.0]);
    program.gives(&[3f32, 4.0]);
    let layer = |name| {
        program
            .bound(&Device::cpu(), |layers| {
                layers.get(name)?.expr().into_typed::<f32>()?.eval()?.download()
            })
            .flatten()
    };
    assert_eq!((layer("a").unwrap(), layer("half").unwrap()), (vec![4.0, 6.0], vec![0.5, 0.5]));
    assert!(layer("hafl").unwrap_err().to_string().contains("did you mean `half`?"));
}

#[test]
fn unused_names_are_reported() {
    let program =
        run("b = 1; a + b").input("a", &[1u8]).input("b", &[1u8]).with(|b| b.scalar("s", 1));
    assert_eq!(
        program.bound(&Device::cpu(), |layers| layers.unused().to_vec()).unwrap(),
        ["s", "b"]
    );
}

#[test]
fn bad_bindings_name_their_cause() {
    run("a + b").input("a", &[1u8; 3]).input("b", &[1u8, 2]).fails(&["`a` and `b`", "[3] and [2]"]);
    run("a").input("a", &[1u8]).input("a", &[1u8]).fails(&["`a` is given twice"]);
    run("1").input("pi", &[1u8]).fails(&["`pi` is a constant"]);
    run("1").input("2a", &[1u8]).fails(&["`2a` is not a name"]);
    run("nan = 1").fails(&["cannot be assigned"]);
    run("t + 1").table(&[1u8]).fails(&["`t` is a table"]);
    run("lookup(u, 1)").table(&[1u8]).fails(&["`u` is not a table", "`t`"]);
    run("sqr(2)").fails(&["unknown function `sqr`; did you mean `sqrt`?"]);
    run("1 + hypot(2)").fails(&["`hypot` takes 2 arguments, not 1", "\n        ^^^^^"]);
}

#[test]
fn one_program_runs_on_piece_after_piece() {
    let program = Program::parse("x * gain").unwrap();
    for device in devices() {
        for (piece, gain) in [(vec![1u16, 2], 0.5), (vec![7; 3000], 3.0), (vec![], 1.5)] {
            let array = device.upload(&piece).unwrap();
            let layers =
                program.bind(&Bindings::new().input("x", &array).scalar("gain", gain)).unwrap();
            let found = layers.last().expr().into_typed::<f32>().unwrap().eval().unwrap();
            assert_eq!(
                found.download().unwrap(),
                piece.iter().map(|&x| f32::from(x) * gain).collect::<Vec<_>>()
            );
        }
    }
}
