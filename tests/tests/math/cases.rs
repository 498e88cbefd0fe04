//! Small cases with known answers, most of them of zero-safe arithmetic.

use std::cmp::Ordering;

use selp::prelude::*;
use selp::scalar::ZeroSafe;
use selp::{Complex, Real};
use selp_tests::{Sample, assert_same, devices, samples};

use crate::evaluate;
use crate::samples::special;

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

/// Checks rows of `a`, `b` and the result, bit for bit, in both precisions.
fn check(formula: &str, rows: &[[f64; 3]]) {
    fn check_in<T: Real + Sample>(formula: &str, rows: &[[f64; 3]]) {
        let [a, b, expected]: [Vec<T>; 3] =
            [0, 1, 2].map(|column| rows.iter().map(|row| T::from_f64(row[column])).collect());
        assert_same(&evaluate(formula, &[&a, &b]), &expected, format!("{formula} in {}", T::DTYPE));
    }
    check_in::<f32>(formula, rows);
    check_in::<f64>(formula, rows);
}

#[test]
fn both_zeros_count_as_zero() {
    check("recip_or_zero(a)", &[[-0.0, 0.0, 0.0], [0.0, 0.0, 0.0], [-INF, 0.0, -0.0]]);
    check("rsqrt_or_zero(a)", &[[-0.0, 0.0, 0.0], [4.0, 0.0, 0.5], [-1.0, 0.0, NAN]]);
    check("div_or_zero(a, b)", &[[NAN, 0.0, 0.0], [-INF, -0.0, 0.0], [1.0, NAN, NAN]]);
    check("div_or_zero(a, 0)", &[[NAN, 0.0, 0.0], [-1.0, 0.0, 0.0]]);
    check("mul_or_zero(a, b)", &[[NAN, 2.0, 0.0], [-0.0, INF, 0.0], [-0.0, 2.0, -0.0]]);
    check("xlogy(a, b)", &[[0.0, NAN, NAN], [0.0, 0.0, 0.0], [-0.0, -1.0, 0.0], [1.0, 0.0, -INF]]);
}

#[test]
fn a_threshold_includes_its_end() {
    let rows = [[1.0, 0.25, 0.0], [1.0, -0.25, 0.0], [1.0, -0.5, -2.0], [1.0, NAN, NAN]];
    check("div_or_zero_within(a, b, 0.25)", &rows);
    check("recip_or_zero_within(b, 0.25)", &rows);
    // No threshold lets a zero through.
    check("recip_or_zero_within(a, b)", &[[0.0, -1.0, 0.0], [0.0, NAN, 0.0], [0.5, NAN, 2.0]]);
}

#[test]
fn a_subnormal_divided_by_itself_is_one() {
    for formula in ["a / a", "div_or_zero(a, a)"] {
        assert_eq!(evaluate::<f32, f32>(formula, &[&[1e-45, -1e-40]]), [1.0; 2]);
    }
}

/// The planner gives a sum with a constant a shorter `ln`, as it cannot be subnormal.
#[test]
fn a_logarithm_is_the_same_whatever_the_planner_knows() {
    fn check_in<T: Real + Sample>() {
        let a: Vec<T> = samples(2000, 9);
        let sums: Vec<T> = a.iter().map(|&a| a - T::ONE).collect();
        assert_same(&evaluate::<T, T>("ln(a - 1)", &[&a]), &evaluate("ln(a)", &[&sums]), T::DTYPE);
    }
    check_in::<f32>();
    check_in::<f64>();
}

#[test]
fn values_that_are_not_finite_are_told_and_replaced() {
    let kinds = "isnan(a) + 2 * isinf(a) + 4 * isfinite(a)";
    check(kinds, &[[NAN, 0.0, 1.0], [-INF, 0.0, 2.0], [-0.0, 0.0, 4.0]]);
    let rows = [[1.0, NAN, 1.0], [-INF, 1.0, 2.0], [NAN, INF, 3.0], [1.0, 2.0, 4.0]];
    check(&format!("a = complex(a, b); {kinds}"), &rows);
    check("arg(a)", &[[2.0, 0.0, 0.0], [-0.0, 0.0, std::f64::consts::PI], [NAN, 0.0, NAN]]);

    let found = evaluate::<f64, f64>("nan_to_num(a)", &[&[NAN, INF, -INF, -0.0]]);
    assert_same(&found, &[0.0, f64::MAX, f64::MIN, -0.0], "nan_to_num");
}

#[test]
fn the_sign_bit_tells_the_zeros_apart_but_not_the_nans() {
    let negative = [-0.0, -1e-40, -2.0, -INF].map(|a| [a, 0.0, 1.0]);
    let others = [0.0, 2.0, INF, NAN, -NAN].map(|a| [a, 0.0, 0.0]);
    check("signbit(a) ? 1 : b", &[&negative[..], &others].concat());
}

#[test]
fn the_next_value_is_one_step_towards_the_second_operand() {
    fn check_in<T: Real + Sample>(up: fn(T) -> T, down: fn(T) -> T) {
        let values = [special::<T>(), samples(30, 4)].concat();
        let pairs = || values.iter().flat_map(|&a| values.iter().map(move |&b| (a, b)));
        let next = |(a, b): (T, T)| match a.partial_cmp(&b) {
            Some(Ordering::Less) => up(a),
            Some(Ordering::Greater) => down(a),
            Some(Ordering::Equal) => b,
            None => T::NAN,
        };
        let (a, b): (Vec<T>, Vec<T>) = pairs().unzip();
        let expected: Vec<T> = pairs().map(next).collect();
        assert_same(&evaluate("nextafter(a, b)", &[&a, &b]), &expected, T::DTYPE);
    }
    check_in(f32::next_up, f32::next_down);
    check_in(f64::next_up, f64::next_down);
}

#[test]
fn the_error_and_inverse_hyperbolic_functions_reach_their_limits() {
    check("erf(a)", &[[-0.0, 0.0, -0.0], [7.0, 0.0, 1.0], [-INF, 0.0, -1.0], [NAN, 0.0, NAN]]);
    check("erfc(a)", &[[0.0, 0.0, 1.0], [28.0, 0.0, 0.0], [INF, 0.0, 0.0], [-INF, 0.0, 2.0]]);
    check("asinh(a)", &[[-0.0, 0.0, -0.0], [-INF, 0.0, -INF], [NAN, 0.0, NAN]]);
    check("acosh(a)", &[[1.0, 0.0, 0.0], [INF, 0.0, INF], [0.5, 0.0, NAN], [-1e30, 0.0, NAN]]);
    check("atanh(a)", &[[-0.0, 0.0, -0.0], [1.0, 0.0, INF], [-1.0, 0.0, -INF], [1.5, 0.0, NAN]]);
}

#[test]
fn the_wrapper_makes_operators_zero_safe() {
    let mut x = (ZeroSafe(6f32) + 2.0 - ZeroSafe(1.0)) * 2.0;
    assert_eq!((x.0, (-x / 4.0).0, (x / -0.0).0, (x * f32::NAN).0), (14.0, -3.5, 0.0, 0.0));
    x /= 0.0;
    x *= f32::INFINITY;
    assert_eq!(x, ZeroSafe(0.0));
    let z = ZeroSafe(Complex::new(1e-160, 1e-160));
    assert_eq!(((z / z).0, (z / (z - z)).0), (1.0.into(), 0.0.into()));
}

#[test]
fn the_typed_api_mixes_real_and_complex_operands() {
    for device in devices() {
        let x = device.upload(&[3f32, 0.0]).unwrap();
        let z = x.complex(&x + 1.0);
        let quotient = (&z * z.conj()).div_or_zero_within(&z, 1.0).eval().unwrap();
        assert_eq!(quotient.download().unwrap(), [Complex::new(3.0, -4.0), Complex::default()]);
        assert_eq!((z.abs() % 3.0).eval().unwrap().download().unwrap(), [2.0, 1.0]);
    }
}

#[cfg(feature = "cuda")]
#[test]
fn one_generic_kernel_reports_8_and_16_bytes() {
    use selp::interop::{Argument, Grid, Kernel};

    const PTX: &str = include_str!("../../../host-crate/ptx/report_types.ptx");
    let gpu = selp_tests::gpu();
    let mut single = gpu.upload(&[Complex::new(5f32, 7.0); 4]).unwrap();
    let mut double = gpu.upload(&[Complex::new(5f64, 7.0); 4]).unwrap();
    let arguments = [Argument::output(&mut single), Argument::output(&mut double)];
    let kernel = Kernel::load(gpu, PTX, "report_types").unwrap();
    // SAFETY: each array has the four elements that one thread uses.
    unsafe { kernel.launch(Grid::new(1, 1), &arguments) }.unwrap();

    let expected = [(5.0, 7.0), (8.0, 4.0), (4.0, 1.0), (0.0, 0.0)];
    assert_eq!(single.download().unwrap(), expected.map(|(re, im)| Complex::new(re, im)));
    let expected = [(5.0, 7.0), (16.0, 8.0), (8.0, 1.0), (0.0, 0.0)];
    assert_eq!(double.download().unwrap(), expected.map(|(re, im)| Complex::new(re, im)));
    assert!(PTX.contains("st.global.v2.b32") && PTX.contains("st.global.v2.b64"));
}
