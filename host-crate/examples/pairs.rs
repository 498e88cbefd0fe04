//! Two rules over all pairs of points: a kernel density, and Lennard-Jones forces.

use selp::nalgebra::{Point3, Vector3};
use selp::nbody::{download_points, upload_points};
use selp::pairs::{Pairs, difference, squared_distance};
use selp::prelude::*;

const SIDE: usize = 10;
const SPACING: f32 = 1.1;

fn main() -> selp::Result<()> {
    let device = Device::auto()?;
    let site = |nth: usize| {
        Point3::from(
            [nth % SIDE, nth / SIDE % SIDE, nth / SIDE / SIDE].map(|at| at as f32 * SPACING),
        )
    };
    let atoms = upload_points(&device, &Vec::from_iter((0..SIDE.pow(3)).map(site)))?;

    // The density of atoms, smoothed by a Gaussian, at the middle and at a corner.
    let probes = upload_points(&device, &[Point3::new(5.0f32, 5.0, 5.0), Point3::origin()])?;
    let bell = (squared_distance(&probes, &atoms) * -0.5).exp() / std::f32::consts::TAU.powf(1.5);
    println!("densities: {:.3?}", Pairs::new(bell).sum()?.download()?);

    // An atom is at distance zero from itself, and so adds nothing.
    let inverse = squared_distance(&atoms, &atoms).recip_or_zero();
    let sixth = &inverse * &inverse * &inverse;
    let strength = 24.0 * &inverse * &sixth * (2.0 * &sixth - 1.0);
    let force = selp::stack([0, 1, 2].map(|axis| &strength * difference(&atoms, &atoms, axis)));
    let forces = Pairs::new(force).sum()?;
    let forces: Vec<Vector3<f32>> = download_points(&forces)?;
    println!("the force on a corner: {:.3?}", forces[0].as_slice());
    println!("all forces together: {:.3?}", forces.iter().sum::<Vector3<f32>>().as_slice());
    Ok(())
}
