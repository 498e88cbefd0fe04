//! The GPU's steps, from every estimate that it may give, against the CPU's root.

use std::vec::Vec;

use super::*;
use crate::scalar::cast;
use crate::scalar::math::estimates::{estimates, is_same, scaled, specials};
use crate::scalar::math::hard_cases::hard_squares;

/// `rsqrt.approx` is within 2 ulps in `f32`. In `f64` this allows four ulps of the high word.
fn rough_roots<T: Real>(x: T, estimated: T) -> impl Iterator<Item = RoughRoot<T>> {
    estimates(estimated, |x| x.sqrt().recip(), if T::IS_SINGLE { 2.0 } else { 4.0 })
        .map(move |estimate| RoughRoot::from_estimate(x, estimate))
}

fn is_right_from_every_estimate<T: Real>(x: T) -> bool {
    rough_roots(x, x).all(|rough| is_same(rough.root(), T::square_root(x)))
}

/// The `f32`s from 1 to 4 that lie so near to a midpoint that some estimate is not good enough.
fn delicate_squares() -> Vec<f32> {
    hard_squares(24, 100).map(cast).filter(|&x| !is_right_from_every_estimate(x)).collect()
}

#[test]
fn an_f64_beside_a_midpoint_rounds_the_right_way() {
    assert_eq!(hard_squares(53, 2000).find(|&x| !is_right_from_every_estimate(x)), None);
}

/// An optimised build tries every significand.
#[test]
fn only_eight_f32_significands_depend_on_the_estimate() {
    let delicate = delicate_squares();
    assert_eq!(delicate.len(), 8);
    let step = if cfg!(debug_assertions) { 211 } else { 1 };
    let spread = (1f32.to_bits()..4f32.to_bits()).step_by(step).map(f32::from_bits);
    for x in spread.chain(hard_squares(24, 2000).map(cast)) {
        assert!(is_right_from_every_estimate(x) || delicate.contains(&x), "{x}");
    }
}

#[test]
fn a_root_at_any_exponent_is_right_or_is_not_called_ordinary() {
    fn check_in<T: Real>(least_ordinary: f64) {
        let digits = T::FRACTION_BITS + 1;
        let hard = hard_squares(digits as u32, 8).chain([1.0, 2.0]);
        let squares: Vec<_> =
            hard.filter(|&x| is_right_from_every_estimate::<T>(cast(x))).collect();
        for half in (-T::EXPONENT_BIAS - digits) / 2..=T::EXPONENT_BIAS / 2 {
            for x in squares.iter().map(|&x| scaled::<T>(x, 2 * half)) {
                for rough in rough_roots(x, x).chain(rough_roots(-x, -x)) {
                    let is_right = is_same(rough.root(), T::square_root(rough.square));
                    assert!(is_right || !rough.is_ordinary(), "{:?}", rough.square);
                    assert!(rough.is_ordinary() || x < cast(least_ordinary), "{:?}", rough.square);
                }
            }
        }
    }
    check_in::<f32>(1.001 * 2f64.powi(-100));
    check_in::<f64>(1.001 * 2f64.powi(-966));
}

#[test]
fn zeros_infinities_nans_and_negative_numbers_are_ordinary() {
    fn check_in<T: Real>() {
        for x in [specials::<T>(), std::vec![-T::ONE, -T::MAX]].concat() {
            let expected = T::square_root(x);
            for rough in rough_roots(x, x) {
                assert!(rough.is_ordinary() && is_same(rough.root(), expected), "{x:?}");
            }
            // These are the steps of `finite_sqrt`.
            for rough in rough_roots(x, x + T::MIN_POSITIVE).filter(|_| x != T::INFINITY) {
                assert!(is_same(rough.corrected(), expected), "{x:?}");
            }
        }
    }
    check_in::<f32>();
    check_in::<f64>();
}
