//! One function for real and complex numbers in both precisions, chosen at compile time.

use selp::Complex;
use selp::prelude::*;
use selp::scalar::Field;

/// The share of a wave that is reflected between two impedances, or 0 where they cancel.
fn reflection<'a, T: Field>(from: &'a Array<T>, into: &'a Array<T>) -> Expr<'a, T> {
    (into - from).div_or_zero(into + from)
}

fn check<T: Field>(device: &Device, from: T, into: T, expected: T) -> selp::Result<()> {
    let (from, into) = (device.upload(&[from])?, device.upload(&[into])?);
    let found = reflection(&from, &into).eval()?.get(&[0])?;
    println!("{}: {found:?}", T::DTYPE);
    assert_eq!(found, expected);
    Ok(())
}

fn main() -> selp::Result<()> {
    let device = Device::auto()?;
    check(&device, 1.0f32, 3.0, 0.5)?;
    check(&device, 1.0f64, -1.0, 0.0)?;
    check(&device, Complex::new(1.0f32, 0.0), Complex::i(), Complex::i())?;
    check(&device, Complex::new(1.0f64, 0.0), -Complex::i(), -Complex::i())
}
