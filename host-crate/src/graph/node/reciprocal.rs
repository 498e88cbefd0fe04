//! Division by a value that is known in advance, in two instructions and with the same bits.
//!
//! With `high + low` close to `1 / d`, `a / d` is `fma(a, high, a * low)`. The idea is from
//! Brisebarre, Muller and Raina (2004). It fails for a few divisors, so each is proved before use.
//!
//! # The proof
//!
//! Let floats have `p` bits, and let `a * low` not underflow, so that exponents play no part.
//!
//! 1. `|low|` is at most `2^(1-p) / |d|`, and within 1.5 of its own ulps of `1/d - high`. With the
//!    rounding of `a * low`, the FMA so rounds a sum within `8 * 2^(-2p)` of `a / d`, relatively.
//! 2. The two round alike unless a midpoint between floats lies that near to `a / d`. With whole
//!    significands `A` and `D`, the relative distance to a midpoint `M / 2^s` is `|k| / (M * D)`,
//!    where `k = 2^s * A - M * D`, `s` is `p` or `p + 1`, and `M * D < 2^(2p+1)`.
//! 3. So only an `A` with `|k| <= 16` can go wrong, and `k` is never 0. Those solve
//!    `2^s * A = k` modulo `D`. There are few, and each is simply tried.
//!
//! `low` has the sign of `high`, so zeros and infinities come out right too.

use selp_kernels::scalar::{Real, abs, cast, fma};

/// The greatest `|k|` that is tried: step 3's bound, and one for the terms that it drops.
const NEAREST_MISS: i64 = 17;

/// `1 / d` in two parts, which are proved to divide by `d` exactly.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reciprocal<T> {
    pub(super) high: T,
    pub(super) low: T,
}

impl<T: Real> Reciprocal<T> {
    /// For dividends that are zero, infinite, NaN, or at least `least` in magnitude.
    pub(super) fn prove(divisor: T, least: f64) -> Option<Self> {
        let is_normal = |x: T| (T::MIN_POSITIVE..=T::MAX).contains(&abs(x));
        let miss = |estimate: T| fma(-estimate, divisor, T::ONE);
        let nearest = T::ONE / divisor;
        if !(is_normal(divisor) && is_normal(nearest)) {
            return None;
        }
        let high = if miss(nearest) <= T::ZERO { step(nearest, -1) } else { nearest };
        let low = miss(high) / divisor;
        // Half of it leaves room for its neighbours.
        let half_low = abs(low) * T::from_f64(0.5);
        let underflows = least * cast::<T, f64>(half_low) < cast(T::MIN_POSITIVE);
        if underflows || !is_normal(half_low) {
            return None;
        }
        let dividends = hard_dividends(divisor);
        let candidates = [0, 1, -1].map(|ulps| Self { high, low: step(low, ulps) });
        candidates
            .into_iter()
            .find(|parts| dividends.iter().all(|&a| parts.divide(a) == a / divisor))
    }

    fn divide(self, a: T) -> T {
        fma(a, self.high, a * self.low)
    }
}

/// The float that is `ulps` further from zero.
fn step<T: Real>(x: T, ulps: i64) -> T {
    T::from_bits(cast(cast::<T::Bits, u64>(x.to_bits()).wrapping_add_signed(ulps)))
}

/// The dividends of step 3, with the divisor's exponent.
fn hard_dividends<T: Real>(divisor: T) -> Vec<T> {
    let digits = if size_of::<T>() == 4 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS };
    let leading = 1i64 << (digits - 1);
    let bits = cast::<T::Bits, i64>(divisor.to_bits()) & i64::MAX;
    let significand = leading + bits % leading;

    // A power of two in `D` divides `k` too, and leaves an odd modulus, where 2 has an inverse.
    let twos = significand.trailing_zeros();
    let modulus = significand >> twos;
    let halve = |x: i64, _| (x + x % 2 * modulus) / 2;
    let reach = NEAREST_MISS >> twos;

    let mut dividends = Vec::new();
    for shift in [digits, digits + 1] {
        let inverse = (twos..shift).fold(1, halve);
        for k in (-reach..=reach).filter(|&k| k != 0) {
            let first = (k * inverse - leading).rem_euclid(modulus);
            let fractions = (first..leading).step_by(modulus as usize);
            let with_exponent = |fraction| (bits - bits % leading + fraction) as u64;
            dividends.extend(fractions.map(|fraction| T::from_bits(cast(with_exponent(fraction)))));
        }
    }
    dividends
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Trying every significand, rather than solving for the hard ones, finds no other failure.
    #[test]
    fn every_dividend_that_goes_wrong_is_a_hard_one() {
        let mut failures = 0;
        for divisor in [1.000_039_9f32, 1.999_999_9] {
            let high = step(1.0 / divisor, -1);
            let parts = Reciprocal { high, low: step(fma(-high, divisor, 1.0) / divisor, -1) };
            let hard = hard_dividends(divisor);
            for a in (1f32.to_bits()..2f32.to_bits()).map(f32::from_bits) {
                if parts.divide(a) != a / divisor {
                    assert!(hard.contains(&a), "{a} / {divisor}");
                    failures += 1;
                }
            }
        }
        assert!(failures > 0, "these divisors test nothing");
    }

    #[test]
    fn most_divisors_are_proved_but_none_for_dividends_that_may_be_tiny() {
        let divisors = (1..=1000).map(|nth| f64::from(nth) * -0.0137);
        let proved = |least| {
            let singles = divisors.clone().filter_map(|d| Reciprocal::prove(d as f32, least));
            (singles.count(), divisors.clone().filter_map(|d| Reciprocal::prove(d, least)).count())
        };
        let (singles, doubles) = proved(1e-9);
        assert!((940..1000).contains(&singles) && (940..1000).contains(&doubles));
        assert_eq!(proved(1e-300), (0, 0));
        for divisor in [0.0, 1e-40, f32::MAX, f32::INFINITY, f32::NAN] {
            assert!(Reciprocal::prove(divisor, 1.0).is_none(), "{divisor}");
        }
    }
}
