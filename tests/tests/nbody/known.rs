//! Distributions whose gravity is known in closed form.

use std::f64::consts::PI;

use selp_tests::devices;

use crate::case::{Case, Quantity};

/// Points spread evenly over a sphere, on a Fibonacci spiral.
fn sphere(count: usize, radius: f64) -> impl Iterator<Item = [f64; 3]> {
    (0..count).map(move |index| {
        let z = 1.0 - (2 * index + 1) as f64 / count as f64;
        let (sin, cos) = (index as f64 * PI * (3.0 - 5f64.sqrt())).sin_cos();
        let across = (1.0 - z * z).sqrt();
        [across * cos, across * sin, z].map(|part| radius * part)
    })
}

/// Asserts both quantities of a spherical body, given its potential and its pull at a radius.
fn check_radial(case: &Case, tolerance: f64, exact: impl Fn(f64) -> (f64, f64)) {
    for device in devices() {
        let potentials = case.sum::<f32>(device, Quantity::Potential).unwrap();
        let accelerations = case.sum::<f32>(device, Quantity::Acceleration).unwrap();
        for (index, target) in case.targets.iter().flatten().enumerate() {
            let r = target.iter().map(|part| part * part).sum::<f64>().sqrt();
            let ((potential, pull), found) = (exact(r), potentials[index]);
            assert!((found / potential - 1.0).abs() < tolerance, "{found} at {r} on {device}");
            for (found, part) in accelerations[3 * index..].iter().zip(target) {
                assert!((found + pull * part / r).abs() < tolerance, "{found} at {r} on {device}");
            }
        }
    }
}

#[test]
fn a_shell_is_a_point_from_outside_and_pulls_nothing_inside() {
    let (count, radius, mass) = (4000, 2.0, 3.0);
    let targets: Vec<_> =
        [0.1, 0.8, 1.2, 3.5, 40.0].into_iter().flat_map(|r| sphere(3, r)).collect();
    let shell: Vec<_> = sphere(count, radius).collect();
    let case = Case::new(&shell, &vec![mass / count as f64; count]).at(&targets);
    check_radial(&case, 5e-5, |r| {
        if r < radius { (-mass / radius, 0.0) } else { (-mass / r, mass / r / r) }
    });
}

#[test]
fn a_plummer_sphere_has_plummers_potential() {
    // Shells of equal mass, for a total mass and a scale length of 1.
    let (shells, each) = (20, 1000);
    let radius = |enclosed: f64| 1.0 / (enclosed.powf(-2.0 / 3.0) - 1.0).sqrt();
    let shell = |nth: usize| sphere(each, radius((nth as f64 + 0.5) / shells as f64));
    let bodies: Vec<_> = (0..shells).flat_map(shell).collect();
    // Between two shells, where the mass inside is exact.
    let targets: Vec<_> =
        [0.1, 0.3, 0.6, 0.9].into_iter().flat_map(|mass| sphere(2, radius(mass))).collect();
    let case = Case::new(&bodies, &vec![1.0 / bodies.len() as f64; bodies.len()]).at(&targets);
    check_radial(&case, 1e-2, |r| (-(1.0 + r * r).powf(-0.5), r * (1.0 + r * r).powf(-1.5)));
}
