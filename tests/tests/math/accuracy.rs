//! Real functions on special and seeded operands.

use rayon::prelude::*;
use selp::scalar::{Real, cast};

use crate::functions::{FUNCTIONS, Function};
use crate::precise::error_against;
use crate::record::{Worst, check_all};
use crate::samples::{Sampler, special};
use crate::{PRECISE_SAMPLES, SAMPLES, evaluate};
use selp_tests::Sample;

/// Every combination of special operands, then `count` seeded ones.
fn operands<T: Real + Sample>(function: &Function, count: usize) -> (Vec<T>, Vec<T>) {
    let (special, mut sampler) = (special::<T>(), Sampler::new(5));
    if function.arity == 1 {
        let seeded = (0..count).map(|_| sampler.value());
        return special.into_iter().chain(seeded).map(|x| (x, T::ONE)).unzip();
    }
    let crossed = special.iter().flat_map(|&a| special.iter().map(move |&b| (a, b)));
    crossed.chain((0..count).map(|_| sampler.pair())).unzip()
}

/// The worst of `error(a, b, result)` over the operands.
fn worst<T: Real + Sample>(
    function: &Function,
    count: usize,
    error: impl Fn(f64, f64, T) -> f64 + Sync,
) -> Worst {
    let (a, b) = operands::<T>(function, count);
    let found = evaluate::<T, T>(&function.formula(), &[&a[..], &b][..function.arity]);
    let errors = (a, b, found).into_par_iter().map(|(a, b, found)| {
        let (a, b) = (cast(a), cast(b));
        Worst { error: error(a, b, found), operands: [a, b, 0.0, 0.0] }
    });
    errors.reduce(Worst::default, Worst::max)
}

#[test]
fn f32_functions_agree_with_the_c_library_in_f64() {
    check_all(FUNCTIONS.iter().map(|function| {
        let error = |a, b, found| error_against((function.by_std)(a, b), found);
        (function.name, "f32", worst::<f32>(function, SAMPLES, error))
    }));
}

fn precise_error<T: Real + Sample>(function: &Function, a: f64, b: f64, found: T) -> f64 {
    let rough = (function.by_std)(a, b);
    let is_ordinary = [a, b, rough].iter().all(|x| x.is_finite() && *x != 0.0);
    match function.precisely.filter(|_| is_ordinary) {
        Some(precisely) => precisely(a, b).error_of(found),
        None => error_against(rough, found),
    }
}

/// Many more samples than the next test can afford. The C library errs too, so multiple
/// precision settles any quarrel.
#[test]
fn f64_functions_agree_with_the_c_library() {
    for function in FUNCTIONS {
        let allowed = match function.name {
            // A product can double the error of the logarithm, counted in ulps.
            "xlogy" => 3.0,
            "erfc" => 4.0,
            _ if function.precisely.is_some() => 2.0,
            _ => 0.0,
        };
        let worst = worst(function, SAMPLES, |a, b, found: f64| {
            let error = error_against((function.by_std)(a, b), found);
            if error > allowed { precise_error(function, a, b, found) } else { error }
        });
        assert!(worst.error <= allowed, "{}: {worst:?}", function.name);
    }
}

#[test]
fn functions_agree_with_multiple_precision() {
    fn measure<T: Real + Sample>(function: &Function) -> (&'static str, &'static str, Worst) {
        let error = |a, b, found: T| precise_error(function, a, b, found);
        (function.name, T::DTYPE.name(), worst(function, PRECISE_SAMPLES, error))
    }
    let of_two = FUNCTIONS.iter().filter(|function| function.arity == 2);
    check_all(FUNCTIONS.iter().map(measure::<f64>).chain(of_two.map(measure::<f32>)));
}

#[test]
fn results_that_a_float_holds_are_exact() {
    fn check<T: Real + Sample>(formula: &str, cases: impl Iterator<Item = [f64; 3]>) {
        let rounded = cases.map(|case| case.map(T::from_f64));
        let (a, (b, expected)): (Vec<T>, (Vec<T>, Vec<T>)) =
            rounded.map(|[a, b, expected]| (a, (b, expected))).unzip();
        assert_eq!(evaluate::<T, T>(formula, &[&a, &b]), expected, "{formula} in {}", T::DTYPE);
    }
    fn check_each<T: Real + Sample>() {
        let exponents = || (-126..=127).map(|n| (f64::from(n), 2f64.powi(n)));
        check::<T>("exp2(a)", exponents().map(|(n, power)| [n, 0.0, power]));
        check::<T>("log2(a)", exponents().map(|(n, power)| [power, 0.0, n]));
        check::<T>(
            "log10(a)",
            (-30..=30).map(|n| [format!("1e{n}").parse().unwrap(), 0.0, n.into()]),
        );
        let wholes = || (1..=255).map(f64::from);
        check::<T>("cbrt(a)", wholes().map(|n| [n * n * n, 0.0, n]));
        check::<T>("hypot(a, b)", wholes().map(|n| [3.0 * n, 4.0 * n, 5.0 * n]));
        check::<T>("a ** b", wholes().map(|n| [n * n, 0.5, n]));
        let powers = wholes().flat_map(|n| (0..24).map(move |k| [-n, k.into(), (-n).powi(k)]));
        check::<T>("a ** b", powers.filter(|case| case[2].abs() < 16777216.0));

        // The angles that C99 names are the nearest floats.
        let eighths = [(0, 1), (1, 1), (1, 0), (1, -1), (0, -1)].into_iter().zip(0..);
        let angle = |eighth: i32| f64::from(eighth) * std::f64::consts::FRAC_PI_4;
        check::<T>("atan2(a, b)", eighths.map(|((y, x), n)| [y.into(), x.into(), angle(n)]));
        check::<T>("atan(a)", [[1.0, 0.0, angle(1)], [f64::INFINITY, 0.0, angle(2)]].into_iter());
        check::<T>("asin(a)", [[1.0, 0.0, angle(2)]].into_iter());
        check::<T>("acos(a)", [[0.0, 0.0, angle(2)], [-1.0, 0.0, angle(4)]].into_iter());
    }
    check_each::<f32>();
    check_each::<f64>();
}

/// Significands of nearly all ones bring the remainder's whole numbers to the edge of exactness.
#[test]
fn the_remainder_is_exact_at_every_gap_between_exponents() {
    fn check<T: Real + Sample>(digits: i32, exponents: std::ops::Range<i32>) {
        let full = 2f64.powi(digits);
        let significands = [full - 1.0, full - 3.0, full / 2.0, full / 2.0 + 1.0].map(|m| m / full);
        let lowest = 2f64.powi(exponents.start);
        let pairs = exponents.flat_map(|exponent| {
            let dividends = significands.map(|m| m * 2f64.powi(exponent));
            dividends.into_iter().flat_map(move |a| significands.map(|m| (a, m * lowest)))
        });
        let (a, b): (Vec<T>, Vec<T>) = pairs.map(|(a, b)| (T::from_f64(a), T::from_f64(b))).unzip();
        for (found, (&a, &b)) in
            evaluate::<T, T>("a % b", &[&a, &b]).into_iter().zip(a.iter().zip(&b))
        {
            assert_eq!(found, a % b, "{a:?} % {b:?}");
        }
    }
    check::<f32>(24, -125..128);
    check::<f64>(53, -1021..1024);
}
