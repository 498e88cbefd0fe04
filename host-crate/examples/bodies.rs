//! Sums over bodies in which a distance of zero adds nothing, with no `if` and no softening.

use selp::nalgebra::Point3;
use selp::nbody::{Gravity, upload_points};
use selp::prelude::*;

fn main() -> selp::Result<()> {
    let device = Device::auto()?;
    let masses = device.upload(&[1.0f64, 3.0, 8.0])?;

    // One body's sum of m/r is a formula, whose distance to itself is among the terms.
    let distances = device.upload(&[0.0, 0.0, 4.0])?;
    let first = -masses.div_or_zero(&distances).sum()?;
    assert_eq!(first, -2.0);

    // `Gravity` does that for all of them. The first two are in one place.
    let points = [Point3::origin(), Point3::origin(), Point3::new(0.0, 4.0, 0.0)];
    let positions = upload_points(&device, &points)?;
    let potentials = Gravity::new(&positions, &masses).potential()?.download()?;
    println!("potentials {potentials:?}, on {device}");
    for (found, expected) in potentials.iter().zip([first, first, -1.0]) {
        assert!((found - expected).abs() < 1e-14);
    }
    Ok(())
}
