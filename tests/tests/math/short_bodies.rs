//! A short body has the bits of its operation wherever its condition holds, and a formula has them
//! everywhere, whichever body it runs.

use selp::scalar::{Real, cast};
use selp_kernels::kernels::table::names::scalar::{self, short};
use selp_tests::{Sample, assert_same};

use crate::samples::{Sampler, special};
use crate::{SAMPLES, evaluate};

/// An operation of `a` and `b`, its two bodies and its condition.
struct Bodies<T> {
    formula: &'static str,
    full: fn(T, T) -> T,
    short: fn(T, T) -> T,
    is_ordinary: fn(T, T) -> bool,
}

fn operations<T: Real>() -> Vec<Bodies<T>> {
    macro_rules! rows {
        ($a:ident $b:ident: $($formula:literal = $name:ident $operands:tt, $short:path, $condition:ident;)*) => {
            vec![$(
                #[allow(unused_variables, reason = "a function of one operand ignores the second")]
                Bodies {
                    formula: $formula,
                    full: |$a, $b| scalar::$name $operands,
                    short: |$a, $b| ($short) $operands,
                    is_ordinary: |$a, $b| short::$condition $operands,
                }
            ),*]
        };
    }
    let mut operations: Vec<Bodies<T>> = rows! { a b:
        "a / b" = div(a, b), short::div_short, div_is_ordinary;
        "div_or_zero(a, b)" = div_or_zero(a, b), short::div_or_zero_short, div_is_ordinary;
        "div_or_zero_within(a, b, 1)" = div_or_zero_within(a, b, T::ONE),
            short::div_or_zero_within_short, div_or_zero_within_is_ordinary;
        "recip_or_zero(a)" = recip_or_zero(a), short::recip_or_zero_short, recip_is_ordinary;
        "recip_or_zero_within(a, b)" = recip_or_zero_within(a, b),
            short::recip_or_zero_within_short, recip_or_zero_within_is_ordinary;
        "sqrt(a)" = sqrt(a), short::sqrt_short, sqrt_is_ordinary;
        "rsqrt_or_zero(a)" = rsqrt_or_zero(a), short::rsqrt_or_zero_short, sqrt_is_ordinary;
        "hypot(a, b)" = hypot(a, b), short::hypot_short, hypot_is_ordinary;
        "a % b" = rem(a, b), short::rem_short, rem_is_ordinary;
        "pow(a, b)" = pow(a, b), short::pow_short, pow_is_ordinary;
        "pow(a, 2.4)" = pow(a, T::from_f64(2.4)), short::pow_fraction_short, pow_is_ordinary;
        "pow(a, -0.09)" = pow(a, T::from_f64(-0.09)), short::pow_fraction_short, pow_is_ordinary;
        "exp(a)" = exp(a), short::exp_short, exp_is_ordinary;
        "exp2(a)" = exp2(a), short::exp2_short, exp2_is_ordinary;
        "ln(a)" = ln(a), scalar::ln_unscaled, ln_is_ordinary;
        "log2(a)" = log2(a), short::log2_short, ln_is_ordinary;
        "log10(a)" = log10(a), short::log10_short, ln_is_ordinary;
        "sin(a)" = sin(a), short::sin_short, angle_is_ordinary;
        "cos(a)" = cos(a), short::cos_short, angle_is_ordinary;
        "tan(a)" = tan(a), short::tan_short, angle_is_ordinary;
        "atan2(a, b)" = atan2(a, b), short::atan2_short, atan2_is_ordinary;
    };
    operations.push(Bodies {
        formula: "1 / a",
        full: |a, _| short::recip(a),
        short: |a, _| short::recip_short(a),
        is_ordinary: |a, _| short::recip_is_ordinary(a),
    });
    operations
}

/// The special values, and the floats at and beside each border of a domain, with both signs.
fn landmarks<T: Real>() -> Vec<T> {
    let powers = [-459, -40, 17, 22, 40, 51, 63, 511].map(|exponent| 2f64.powi(exponent));
    let of_exponentials =
        [70.0, 87.0, 101.0, 104.0, 126.0, 150.0, 666.0, 708.0, 745.0, 962.0, 1075.0];
    let beside = |size: f64| {
        let bits = cast::<T::Bits, u64>(T::from_f64(size).to_bits());
        [bits.saturating_sub(1), bits, bits + 1].map(|bits| T::from_bits(cast(bits)))
    };
    let sizes = powers.into_iter().chain(of_exponentials).chain([1f64.exp()]).flat_map(beside);
    sizes.flat_map(|size| [size, -size]).chain(special()).collect()
}

fn operands<T: Real>() -> Vec<(T, T)> {
    let (landmarks, mut sampler) = (landmarks::<T>(), Sampler::new(17));
    let crossed = landmarks.iter().flat_map(|&a| landmarks.iter().map(move |&b| (a, b)));
    crossed.chain((0..SAMPLES / 4).map(|_| sampler.pair())).collect()
}

impl<T: Real + Sample> Bodies<T> {
    fn check_formula(&self, pairs: &[(T, T)]) {
        let (a, b): (Vec<T>, Vec<T>) = pairs.iter().copied().unzip();
        let expected: Vec<T> = pairs.iter().map(|&(a, b)| (self.full)(a, b)).collect();
        let what = format!("{} in {}", self.formula, T::DTYPE);
        assert_same(&evaluate(self.formula, &[&a, &b]), &expected, what);
    }
}

#[test]
fn a_short_body_has_the_full_bits_wherever_it_is_ordinary() {
    fn check_in<T: Real>() {
        let pairs = operands::<T>();
        for Bodies { formula, full, short, is_ordinary } in operations::<T>() {
            for &(a, b) in &pairs {
                // It runs on the other operands too, where it must not panic.
                let (found, expected): (f64, f64) = (cast(short(a, b)), cast(full(a, b)));
                let is_same =
                    found.to_bits() == expected.to_bits() || found.is_nan() && expected.is_nan();
                assert!(is_same || !is_ordinary(a, b), "{formula} at {a:?}, {b:?} is {found}");
            }
        }
    }
    check_in::<f32>();
    check_in::<f64>();
}

#[test]
fn zeros_nans_and_moderate_values_are_ordinary() {
    fn check_in<T: Real>() {
        let values =
            [0.0, -0.0, f64::NAN, 1.0, -1.0, 0.001, -0.3, 2.5, -7.0, 11.0].map(T::from_f64);
        for Bodies { formula, is_ordinary, .. } in operations::<T>() {
            for (a, b) in values.into_iter().flat_map(|a| values.map(|b| (a, b))) {
                assert!(is_ordinary(a, b), "{formula} at {a:?}, {b:?}");
            }
        }
        // A division by zero leads to these.
        assert!(short::exp_is_ordinary(-T::INFINITY) && short::ln_is_ordinary(T::INFINITY));
    }
    check_in::<f32>();
    check_in::<f64>();
}

#[test]
fn a_formula_has_the_full_bits_on_ordinary_data_and_on_any_other() {
    fn check_in<T: Real + Sample>() {
        let mut pairs = operands::<T>();
        // A GPU has conditions of its own for division and roots, which these operands meet.
        let is_moderate = |x: T| {
            !(0f64.next_up()..1e-14).contains(&cast::<T, f64>(x).abs())
                && !(1e14..=f64::MAX).contains(&cast::<T, f64>(x).abs())
        };
        pairs.sort_by_key(|&(a, b)| is_moderate(a) && is_moderate(b));
        for bodies in operations::<T>() {
            bodies.check_formula(&pairs);
            let is_ordinary = |&(a, b): &(T, T)| (bodies.is_ordinary)(a, b);
            bodies.check_formula(&pairs.iter().copied().filter(is_ordinary).collect::<Vec<_>>());
        }
    }
    check_in::<f32>();
    check_in::<f64>();
}
