//! Division by a scalar or a literal, which the planner may turn into products.

use selp::Real;
use selp::prelude::*;
use selp_tests::{Sample, assert_same, devices, samples};

use crate::samples::{Sampler, special};

/// Special divisors, those of SEBAL, and seeded ones.
fn divisors<T: Real>(count: usize) -> Vec<T> {
    let mut sampler = Sampler::new(11);
    let familiar = [0.7955021, 0.590_653_7, 0.59, 0.91, 3.0, 10.0, 255.0, 1.999_999_9];
    let seeded = (0..count).map(|_| sampler.spread(-30.0, 30.0));
    special().into_iter().chain(familiar.into_iter().chain(seeded).map(T::from_f64)).collect()
}

#[test]
fn every_form_gives_the_bits_of_the_plain_division() {
    fn check<T: Real + Sample>(device: &Device) {
        let values = [special::<T>(), samples(500, 3)].concat();
        let x = device.upload(&values).unwrap();
        // The planner knows nothing of the first, and that the others are never tiny.
        let offset = T::from_f64(0.5);
        for dividend in [x.expr(), &x - offset, x.trunc()] {
            let dividends = dividend.eval().unwrap().download().unwrap();
            for divisor in divisors::<T>(60) {
                let found = (&dividend / divisor).eval().unwrap().download().unwrap();
                let expected: Vec<T> = dividends.iter().map(|&a| a / divisor).collect();
                assert_same(&found, &expected, format!("dividing by {divisor:?} on {device}"));
            }
        }
    }
    for device in devices() {
        check::<f32>(device);
        check::<f64>(device);
    }
}

#[cfg(feature = "cuda")]
mod exhaustive {
    use rayon::prelude::*;
    use selp_tests::gpu;

    use super::*;

    /// How many of `x + least` give another quotient by a scalar
    /// than by an array that is filled with it.
    fn mismatches(x: &Array<f32>, ones: &Array<f32>, least: f32, divisor: f32) -> u64 {
        // Adding this shows the planner that no dividend is tiny, and leaves the larger ones alone.
        let dividend = x + least;
        let (prepared, plain) = (&dividend / divisor, &dividend / (ones * divisor));
        (prepared.ne(&plain) & !(prepared.isnan() & plain.isnan())).count().unwrap()
    }

    /// A quotient's significand depends on its operands' significands alone.
    #[test]
    fn every_significand_by_many_divisors_huge() {
        let significands: Vec<_> = (1 << 23..1 << 24).map(|whole: i32| whole as f32).collect();
        let x = gpu().upload(&significands).unwrap();
        let ones = x.sign().eval().unwrap();
        for divisor in divisors(20_000) {
            assert_eq!(mismatches(&x, &ones, 0.125, divisor), 0, "dividing by {divisor:?}");
        }
    }

    #[test]
    fn every_dividend_by_some_divisors_huge() {
        const LEN: u32 = 1 << 26;
        let ones = gpu().upload(&vec![1.0; LEN as usize]).unwrap();
        for start in (0..=u32::MAX).step_by(LEN as usize) {
            let values: Vec<_> =
                (0..LEN).into_par_iter().map(|nth| f32::from_bits(start + nth)).collect();
            let x = gpu().upload(&values).unwrap();
            for divisor in divisors(60) {
                assert_eq!(
                    mismatches(&x, &ones, 1e-12, divisor),
                    0,
                    "{start:#x} on, by {divisor:?}"
                );
            }
        }
    }
}
