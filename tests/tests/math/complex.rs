//! Complex functions against multiple precision, and their special cases.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, PI};

use rayon::prelude::*;
use selp::Complex;
use selp::scalar::{Real, cast};
use selp::{Formula, Operations};

use crate::precise::{Precise, error_against, precise as p, ulp};
use crate::record::{Worst, check_all};
use crate::samples::Sampler;
use crate::{PRECISE_SAMPLES, evaluate};
use selp_tests::Sample;

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

/// The true parts of a function of `a + bi` and `c + di`.
type Reference = fn([f64; 4]) -> [Precise; 2];

fn quotient([a, b, c, d]: [f64; 4]) -> [Precise; 2] {
    let norm = || p(c).square() + p(d).square();
    [(p(a) * p(c) + p(b) * p(d)) / norm(), (p(b) * p(c) - p(a) * p(d)) / norm()]
}

fn root([a, b, ..]: [f64; 4]) -> [Precise; 2] {
    let larger = (((p(a).square() + p(b).square()).sqrt() + p(a.abs())) / p(2.0)).sqrt();
    let smaller = p(b.abs()) / (p(2.0) * larger.clone());
    let [re, im] = if a < 0.0 { [smaller, larger] } else { [larger, smaller] };
    [re, im * p(b.signum())]
}

fn exponential([a, b, ..]: [f64; 4]) -> [Precise; 2] {
    let size = p(a.clamp(-2000.0, 2000.0)).exp();
    [size.clone() * p(b).cos(), size * p(b).sin()]
}

fn logarithm([a, b, ..]: [f64; 4]) -> [Precise; 2] {
    [(p(a).square() + p(b).square()).ln() / p(2.0), Precise::atan2(b, a)]
}

/// The worst error of either part, in ulps of that part.
fn worst<T: Real + Sample>(formula: &str, reference: Reference) -> Worst {
    let mut sampler = Sampler::new(7);
    let pairs = std::iter::repeat_with(|| sampler.pair::<T>());
    let ordinary = |x: T| x != T::ZERO && cast::<T, f64>(x).is_finite();
    let mut numbers =
        pairs.filter(|&(re, im)| ordinary(re) && ordinary(im)).map(|(re, im)| Complex::new(re, im));
    let (a, b): (Vec<_>, Vec<_>) =
        (0..PRECISE_SAMPLES).map(|_| (numbers.next().unwrap(), numbers.next().unwrap())).unzip();
    let found = evaluate::<_, Complex<T>>(formula, &[&a, &b]);
    let errors = (a, b, found).into_par_iter().map(|(a, b, found)| {
        let operands = [a.re, a.im, b.re, b.im].map(cast);
        let [re, im] = reference(operands);
        // Near the unit circle, a logarithm's real part is promised only to an ulp of an ulp of 1.
        let is_faint = formula == "ln(a)" && re.approximate().abs() < ulp::<T>(1.0);
        let re_error = match is_faint {
            true => (re - p(found.re)).approximate().abs() / ulp::<T>(ulp::<T>(1.0)),
            false => re.error_of(found.re),
        };
        Worst { error: re_error.max(im.error_of(found.im)), operands }
    });
    errors.reduce(Worst::default, Worst::max)
}

#[test]
fn each_part_agrees_with_multiple_precision() {
    let functions: [(_, _, Reference); 4] = [
        ("div", "a / b", quotient),
        ("sqrt", "sqrt(a)", root),
        ("exp", "exp(a)", exponential),
        ("ln", "ln(a)", logarithm),
    ];
    check_all(functions.into_iter().flat_map(|(name, formula, reference)| {
        [
            (name, "cf32", worst::<f32>(formula, reference)),
            (name, "cf64", worst::<f64>(formula, reference)),
        ]
    }));
}

/// Checks rows of `a`, `b` and the result. Signs of zeros count.
fn check<T: Real + Sample>(formula: &str, rows: &[[(f64, f64); 3]]) {
    let column = |index: usize| -> Vec<_> {
        let parts = rows.iter().map(|row| row[index]);
        parts.map(|(re, im)| Complex::new(T::from_f64(re), T::from_f64(im))).collect()
    };
    let found = evaluate::<_, Complex<T>>(formula, &[&column(0), &column(1)]);
    for ((row, found), expected) in rows.iter().zip(found).zip(column(2)) {
        let error =
            error_against(cast(expected.re), found.re) + error_against(cast(expected.im), found.im);
        assert!(error == 0.0, "{formula} of {row:?} in {} gave {found:?}", T::DTYPE);
    }
}

fn check_both(formula: &str, rows: &[[(f64, f64); 3]]) {
    check::<f32>(formula, rows);
    check::<f64>(formula, rows);
}

/// Checks rows of the operand and the result, and their conjugates.
fn check_symmetric(formula: &str, rows: &[[(f64, f64); 2]]) {
    let both = |&[(a, b), (re, im)]: &[(f64, f64); 2]| {
        [1.0, -1.0].map(|sign| [(a, sign * b), (0.0, 0.0), (re, sign * im)])
    };
    check_both(formula, &rows.iter().flat_map(both).collect::<Vec<_>>());
}

#[test]
fn special_cases_are_those_of_c99() {
    check_symmetric(
        "sqrt(a)",
        &[
            [(0.0, 0.0), (0.0, 0.0)],
            [(-0.0, 0.0), (0.0, 0.0)],
            [(-4.0, 0.0), (0.0, 2.0)],
            [(3.0, 4.0), (2.0, 1.0)],
            [(NAN, INF), (INF, INF)],
            [(-INF, INF), (INF, INF)],
            [(-INF, 1.0), (0.0, INF)],
            [(INF, 1.0), (INF, 0.0)],
            [(INF, NAN), (INF, NAN)],
            [(1.0, NAN), (NAN, NAN)],
            [(NAN, 1.0), (NAN, NAN)],
        ],
    );
    check_symmetric(
        "exp(a)",
        &[
            [(0.0, 0.0), (1.0, 0.0)],
            [(INF, 0.0), (INF, 0.0)],
            [(NAN, 0.0), (NAN, 0.0)],
            [(INF, 2.0), (-INF, INF)],
            [(-INF, 2.0), (-0.0, 0.0)],
            [(INF, INF), (INF, NAN)],
            [(1.0, INF), (NAN, NAN)],
            [(1.0, NAN), (NAN, NAN)],
            [(NAN, 1.0), (NAN, NAN)],
        ],
    );
    check_both("exp(a)", &[[(-INF, NAN), (0.0, 0.0), (0.0, 0.0)]]);
    check_symmetric(
        "ln(a)",
        &[
            [(1.0, 0.0), (0.0, 0.0)],
            [(-1.0, 0.0), (0.0, PI)],
            [(0.0, 0.0), (-INF, 0.0)],
            [(-0.0, 0.0), (-INF, PI)],
            [(1.0, INF), (INF, FRAC_PI_2)],
            [(INF, INF), (INF, FRAC_PI_4)],
            [(-INF, 1.0), (INF, PI)],
            [(NAN, INF), (INF, NAN)],
            [(1.0, NAN), (NAN, NAN)],
            [(NAN, 1.0), (NAN, NAN)],
        ],
    );
    check_both(
        "a / b",
        &[
            [(1.0, 2.0), (0.0, 0.0), (INF, INF)],
            [(0.0, 0.0), (0.0, 0.0), (NAN, NAN)],
            [(1.0, 2.0), (INF, NAN), (0.0, 0.0)],
            [(INF, INF), (2.0, 0.0), (INF, INF)],
            [(INF, 0.0), (INF, 0.0), (NAN, NAN)],
            [(NAN, 0.0), (1.0, 0.0), (NAN, NAN)],
            [(1.0, 0.0), (1.0, NAN), (NAN, NAN)],
        ],
    );
}

#[test]
fn quotients_and_magnitudes_survive_at_the_ends_of_the_range() {
    fn check_ends<T: Real + Sample>() {
        let (least, greatest) = (ulp::<T>(0.0), cast::<T, f64>(T::MAX));
        let (tiny, huge) = (least * 1024.0, greatest.log2().exp2().min(greatest) / 2.0);
        check::<T>(
            "a / b",
            &[
                [(greatest, greatest), (greatest, greatest), (1.0, 0.0)],
                [(least, least), (least, least), (1.0, 0.0)],
                [(greatest, least), (1.0, 0.0), (greatest, least)],
                [(greatest, greatest), (1.0, 1.0), (greatest, 0.0)],
                [(tiny, huge), (0.0, 2.0), (huge / 2.0, -tiny / 2.0)],
            ],
        );
        let sizes = [least, 2f64.powi(greatest.log2() as i32 - 3)];
        let rows = sizes.map(|size| [(3.0 * size, 4.0 * size), (0.0, 0.0), (5.0 * size, 0.0)]);
        check::<T>("complex(abs(a), 0)", &rows);
    }
    check_ends::<f32>();
    check_ends::<f64>();
    check::<f64>(
        "a / a",
        &[[(1e-160, 0.0); 2], [(1e-160, 1e-160); 2]].map(|[a, b]| [a, b, (1.0, 0.0)]),
    );
}

#[test]
fn the_simple_operations_and_the_zero_safe_forms() {
    let (a, b) = ((1.0, 2.0), (3.0, -4.0));
    for (formula, expected) in [
        ("a + b", (4.0, -2.0)),
        ("a - b", (-2.0, 6.0)),
        ("a * b", (11.0, 2.0)),
        ("a * b / b", a),
        ("-a * 2", (-2.0, -4.0)),
        ("conj(a)", (1.0, -2.0)),
        ("complex(imag(a), real(b))", (2.0, 3.0)),
        ("complex(abs(b), arg(a - real(a)))", (5.0, FRAC_PI_2)),
        ("a == conj(a) ? a : b", b),
        ("a != b ? a : b", a),
        ("div_or_zero(a * b, b)", a),
        ("div_or_zero(a, b - b)", (0.0, 0.0)),
        ("div_or_zero_within(a, b, 5)", (0.0, 0.0)),
        ("div_or_zero_within(a * b, b, 4.9)", a),
        ("mul_or_zero(a, b)", (11.0, 2.0)),
        ("mul_or_zero(a, complex(1, nan))", (0.0, 0.0)),
    ] {
        check_both(formula, &[[a, b, expected]]);
    }
    // Enough copies for a vector body and a tail on both devices.
    for copies in [3, 10_003] {
        check_both("recip_or_zero(a)", &vec![[(INF, 0.0), b, (0.0, 0.0)]; copies]);
    }
    check_both("recip_or_zero(a)", &[[(-0.0, 0.0), b, (0.0, 0.0)], [(0.0, 2.0), b, (0.0, -0.5)]]);
}

#[test]
fn a_subnormal_modulus_has_its_logarithm() {
    for device in selp_tests::devices() {
        let z = device.upload(&[Complex::new(0.0, 1e-40f32)]).unwrap();
        let found = z.abs().ln().eval().unwrap().download().unwrap()[0];
        assert!((f64::from(found) - f64::from(1e-40f32).ln()).abs() < 1e-5, "{found} on {device}");
    }
}
