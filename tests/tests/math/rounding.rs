//! Division and the square root are correctly rounded: on the hardest operands, at each border of
//! their short bodies, and in the repair. The reference is the CPU's own instruction.

use selp::scalar::{Real, cast};
use selp_tests::{Sample, assert_same};

use crate::hard_cases::{hard_quotients, hard_squares};
use crate::samples::special;
use crate::{IS_THOROUGH, always_repaired, evaluate};

/// Enough elements that some warp holds no others, and so does not share a neighbour's repair.
const ALONE: usize = if IS_THOROUGH { 2048 } else { 1 };

fn digits<T: Real>() -> u32 {
    if size_of::<T>() == 4 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS }
}

/// `x` with this exponent, which may underflow or overflow.
fn with_exponent<T: Real>(x: f64, exponent: i32) -> T {
    let significand = f64::from_bits(x.to_bits() << 12 >> 12 | 1f64.to_bits());
    T::from_f64(significand * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2))
}

/// The exponents around the least subnormal, the least normal, the least exact residual, 1 and the
/// greatest float.
fn border_exponents<T: Real>() -> Vec<i32> {
    let (digits, least) = (digits::<T>() as i32, cast::<T, f64>(T::MIN_POSITIVE).log2() as i32);
    let borders = [least - digits + 1, least, least + digits + 2, 0, -least];
    borders.into_iter().flat_map(|border| border - 1..=border + 1).collect()
}

fn check<T: Real + Sample>(formula: &str, pairs: &[(T, T)], reference: impl Fn(T, T) -> T) {
    let (a, b): (Vec<T>, Vec<T>) = pairs.iter().copied().unzip();
    let expected: Vec<T> = pairs.iter().map(|&(a, b)| reference(a, b)).collect();
    for text in [formula, &always_repaired(formula)] {
        assert_same(&evaluate(text, &[&a, &b]), &expected, format!("{text} in {}", T::DTYPE));
    }
}

fn check_quotients<T: Real + Sample>(pairs: &[(T, T)]) {
    check("a / b", pairs, |a, b| a / b);
    check("1 / b", pairs, |_, b| T::ONE / b);
    check("div_or_zero(a, b)", pairs, |a, b| if b == T::ZERO { T::ZERO } else { a / b });
}

/// Each pair, many times in a row.
fn each_alone<T: Copy>(pairs: impl Iterator<Item = (T, T)>) -> Vec<(T, T)> {
    pairs.flat_map(|pair| std::iter::repeat_n(pair, ALONE)).collect()
}

/// The special values, and a NaN whose payload is all in its last bit, as that of R's `NA` nearly is.
fn specials<T: Real>() -> Vec<T> {
    let faint_nan = T::from_bits(cast(cast::<T::Bits, u64>(T::INFINITY.to_bits()) + 1));
    [special(), vec![faint_nan]].concat()
}

#[test]
fn quotients_beside_a_midpoint() {
    fn check_in<T: Real + Sample>() {
        let hard = hard_quotients(digits::<T>(), if IS_THOROUGH { 1 << 17 } else { 500 });
        let pairs: Vec<_> = hard.map(|(a, b)| (T::from_f64(a), T::from_f64(-b))).collect();
        // The first of them hold the divisor of all ones, and would be in a ragged head.
        check_quotients(&[each_alone(pairs[..20].iter().copied()), pairs].concat());
    }
    check_in::<f32>();
    check_in::<f64>();
}

#[test]
fn quotients_at_the_borders_and_of_special_values() {
    fn check_in<T: Real + Sample>() {
        let hard: Vec<_> = hard_quotients(digits::<T>(), 3).collect();
        let (exponents, specials) = (border_exponents::<T>(), specials::<T>());
        let mut pairs =
            each_alone(specials.iter().flat_map(|&a| specials.iter().map(move |&b| (a, b))));
        for (&i, &j) in exponents.iter().flat_map(|i| exponents.iter().map(move |j| (i, j))) {
            // The border is that of the dividend, of the divisor or of the quotient.
            for (i, j) in [(i, j), (i, i - j), (i + j, j)] {
                let run = hard.iter().map(|&(a, b)| (with_exponent(a, i), with_exponent(b, j)));
                pairs.extend(run.cycle().take(ALONE.max(hard.len())));
            }
        }
        check_quotients::<T>(&pairs);
    }
    check_in::<f32>();
    check_in::<f64>();
}

#[test]
fn roots_beside_a_midpoint_at_the_borders_and_of_special_values() {
    fn check_in<T: Real + Sample>(sqrt: fn(T) -> T) {
        let mut pairs = each_alone(specials::<T>().into_iter().map(|x| (x, x)));
        let hard: Vec<_> = hard_squares(digits::<T>(), 1000).collect();
        for exponent in border_exponents::<T>() {
            pairs.extend(hard.iter().map(|&x| (with_exponent(x, exponent), T::ONE)));
        }
        check("sqrt(a)", &pairs, |a, _| sqrt(a));
        let rsqrt_or_zero = |a, _| if a == T::ZERO { T::ZERO } else { T::ONE / sqrt(a) };
        check("rsqrt_or_zero(a)", &pairs, rsqrt_or_zero);
    }
    check_in(f32::sqrt);
    check_in(f64::sqrt);
}
