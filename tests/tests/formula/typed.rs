//! Lines that a first use of the typed API is likely to hold.

use selp::histogram::Samples;
use selp::prelude::*;
use selp::{Complex, Real, Result};
use selp_tests::devices;

#[test]
fn literals_need_no_suffix_for_their_statistics() -> Result<()> {
    for device in devices() {
        let total = device.upload(&[1.0, 2.0])?.sum()?;
        assert_eq!(total, 3.0);
        let a = device.upload(&[1.0, 2.0])?;
        assert_eq!((&a - a.mean()?).eval()?.download()?, [-0.5, 0.5]);
    }
    Ok(())
}

#[test]
fn a_real_bound_is_enough_for_generic_code() -> Result<()> {
    fn summary<T: Real>(x: &Array<T>) -> Result<(f64, Option<T>, Vec<T::Complex>)> {
        Ok((x.sum()?, x.max_value()?, x.with_imag(-x).scale(x).eval()?.download()?))
    }
    for device in devices() {
        let parts = vec![Complex::new(1.0, -1.0), Complex::new(9.0, -9.0)];
        assert_eq!(summary(&device.upload(&[1.0f32, 3.0])?)?, (4.0, Some(3.0), parts));
    }
    Ok(())
}

#[test]
fn expressions_are_assigned_to_and_arrays_are_copied() -> Result<()> {
    for device in devices() {
        let mut x = device.upload(&[1, 2])?;
        let copy = x.try_clone()?;
        x.update(|x| 10 - x)?;

        let mut sum = 0.expr();
        sum += &x;
        sum *= &copy;
        assert_eq!((sum.shape()?, sum.eval()?.download()?), (&[2][..], vec![9, 16]));
        assert_eq!(
            Samples::new(sum + 1).histogram(&Bins::even(2, 0..30)?)?.download()?.bins,
            [1, 1]
        );
    }
    Ok(())
}
