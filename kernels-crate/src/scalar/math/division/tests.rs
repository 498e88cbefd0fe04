//! The GPU's steps, from every estimate that it may give, against the CPU's division.

use std::vec::Vec;

use super::*;
use crate::scalar::math::estimates::{estimates, is_same, scaled, specials};
use crate::scalar::math::hard_cases::hard_quotients;

/// `rcp.approx` is within an ulp in `f32`. In `f64` this allows four ulps of the high word.
fn reciprocals<T: Real>(divisor: T) -> impl Iterator<Item = Reciprocal<T>> {
    let fraction = |x: T| cast::<T, f64>(x).to_bits() << 12;
    let is_all_ones = fraction(divisor).count_ones() == T::FRACTION_BITS as u32;
    // The proof's exception: the least estimate that is allowed for a significand of all ones.
    let is_allowed = move |&estimate: &T| match (is_all_ones, T::IS_SINGLE) {
        (false, _) => true,
        (true, true) => fraction(estimate) != 0 || estimate == T::ZERO,
        (true, false) => fraction(estimate) >> 63 == 0,
    };
    estimates(divisor, f64::recip, if T::IS_SINGLE { 1.0 } else { 4.0 })
        .filter(is_allowed)
        .map(move |estimate| Reciprocal::from_estimate(divisor, estimate))
}

/// Checks each result that is called ordinary, and says whether all were.
fn check<T: Real>(a: T, b: T) -> bool {
    reciprocals(b).fold(true, |all, recip| {
        let estimate = recip.estimate;
        assert!(!recip.is_ordinary() || is_same(recip.value(), T::ONE / b), "1 / {b:?}");
        let is_ordinary = recip.divides_ordinarily(a);
        assert!(!is_ordinary || is_same(recip.divide(a), a / b), "{a:?} / {b:?} by {estimate:?}");
        all && is_ordinary
    })
}

/// An optimised build tries every significand.
#[test]
fn the_reciprocal_of_an_f32_is_the_nearest_float() {
    let step = if cfg!(debug_assertions) { 101 } else { 1 };
    for divisor in (1f32.to_bits()..2f32.to_bits()).rev().step_by(step).map(f32::from_bits) {
        let found: Vec<_> = reciprocals(divisor).map(|recip| recip.nearest).collect();
        assert!(!found.is_empty() && found.iter().all(|&y| y == 1.0 / divisor), "{divisor}");
    }
}

#[test]
fn quotients_beside_a_midpoint_round_the_right_way() {
    fn check_in<T: Real>() {
        let count = if cfg!(debug_assertions) { 1000 } else { 1 << 16 };
        for (a, b) in hard_quotients(T::FRACTION_BITS as u32 + 1, count) {
            assert!(check::<T>(cast(a), cast(-b)), "{a} / {b} is ordinary");
        }
    }
    check_in::<f32>();
    check_in::<f64>();
}

/// The reciprocal of `2^53 - n`, for an odd `n`, is only `n² 2^-54` of an ulp from a midpoint.
#[test]
fn reciprocals_beside_a_midpoint_round_the_right_way() {
    for below in 1..2000 {
        assert!(check(1.0, ((1u64 << 53) - below) as f64));
    }
}

#[test]
fn a_quotient_at_a_border_is_right_or_is_not_called_ordinary() {
    fn check_in<T: Real>() {
        let (digits, bias) = (T::FRACTION_BITS + 1, T::EXPONENT_BIAS);
        let whole = f64::from(digits).exp2();
        let mut pairs: Vec<_> = hard_quotients(digits as u32, 2).step_by(2).collect();
        let ends = [whole / 2.0, whole / 2.0 + 1.0, whole * 0.75, whole - 1.0];
        pairs.extend(ends.iter().flat_map(|&a| ends.map(|b| (a, b))));
        let borders = [1 - bias - digits, -bias, digits - bias, 0, bias];
        let exponents = || borders.into_iter().flat_map(|border| border - 2..=border + 4);
        for (first, second) in exponents().flat_map(|a| exponents().map(move |b| (a, b))) {
            for &(a, b) in &pairs {
                let at = |x, exponent: i32| scaled::<T>(x / whole, exponent.clamp(-2000, 2000));
                check(at(a, first), at(b, second));
                check(at(a, first), at(b, first - second));
                check(at(a, first + second), at(b, second));
            }
        }
    }
    check_in::<f32>();
    check_in::<f64>();
}

#[test]
fn zeros_infinities_and_nans_are_ordinary() {
    fn check_in<T: Real>() {
        let moderate = [1.0, -3.0, 1e-14, -1e14].map(T::from_f64);
        let ordinary = [&specials()[..], &moderate].concat();
        for &a in &ordinary {
            for &b in &ordinary {
                assert!(check(a, b), "{a:?} / {b:?}");
            }
            for extreme in [scaled(1.0, -T::EXPONENT_BIAS - 22), T::MIN_POSITIVE, -T::MAX] {
                check(a, extreme);
                check(extreme, a);
            }
        }
    }
    check_in::<f32>();
    check_in::<f64>();
}
