//! A star cluster under its own gravity. The bodies stay on the device: a step transfers nothing.
//!
//! `cargo run --release -p selp --example leapfrog [--features cuda] [-- BODIES]`

use std::error::Error;
use std::f32::consts::TAU;
use std::time::Instant;

use selp::nalgebra::{Point3, Vector3};
use selp::nbody::{Gravity, upload_points};
use selp::prelude::*;

const STEP: f32 = 1.0 / 128.0;
const STEPS_A_REPORT: usize = 64;
const REPORTS: usize = 8;
/// A fixed step cannot follow close encounters, and this smooths them.
const SOFTENING: f32 = 0.05;

/// Bodies of equal mass, with a total mass of 1.
struct Cluster {
    positions: Array<f32>,
    velocities: Array<f32>,
    masses: Array<f32>,
    accelerations: Array<f32>,
}

impl Cluster {
    /// A Plummer sphere that turns too slowly to hold itself up.
    fn new(device: &Device, count: usize) -> selp::Result<Self> {
        let place = |index: usize| {
            // Multiples of irrational numbers spread evenly, with no random generator.
            let [turn, height] =
                [0.754_877_666_2, 0.569_840_291].map(|step| (index as f64 * step).fract() as f32);
            let enclosed = 0.95 * (index as f32 + 0.5) / count as f32;
            let radius = (enclosed.powf(-2.0 / 3.0) - 1.0).powf(-0.5);
            let ((sin, cos), z) = ((TAU * turn).sin_cos(), 2.0 * height - 1.0);
            let across = (1.0 - z * z).sqrt();
            Point3::new(across * cos, across * sin, z) * radius
        };
        let spin = |place: &Point3<f32>| {
            0.6 * Vector3::z().cross(&place.coords) / (1.0 + place.coords.norm_squared()).powf(0.75)
        };
        let places: Vec<_> = (0..count).map(place).collect();
        Ok(Self {
            positions: upload_points(device, &places)?,
            velocities: upload_points(device, &places.iter().map(spin).collect::<Vec<_>>())?,
            masses: device.upload(&vec![1.0 / count as f32; count])?,
            accelerations: device.zeros(&[count, 3])?,
        })
    }

    /// Drift, kick, drift.
    fn step(&mut self) -> selp::Result<()> {
        let Self { positions, velocities, masses, accelerations } = self;
        positions.update(|position| position + STEP / 2.0 * &*velocities)?;
        Gravity::new(&*positions, &*masses)
            .softening(SOFTENING)
            .acceleration_into(&mut *accelerations)?;
        velocities.update(|velocity| velocity + STEP * &*accelerations)?;
        positions.update(|position| position + STEP / 2.0 * &*velocities)
    }

    /// The kinetic and the potential energy.
    fn energies(&self) -> selp::Result<[f64; 2]> {
        let potentials =
            Gravity::new(&self.positions, &self.masses).softening(SOFTENING).potential()?;
        let half_mass = 0.5 / self.masses.len() as f64;
        Ok([(&self.velocities * &self.velocities).sum()?, potentials.sum()?]
            .map(|sum| half_mass * sum))
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let device = Device::auto()?;
    let count = match std::env::args().nth(1) {
        Some(text) => text
            .parse()
            .ok()
            .filter(|&count| count >= 2)
            .ok_or("give a number of bodies, from 2 up")?,
        None if device.is_gpu() => 65_536,
        None => 2048,
    };
    let mut cluster = Cluster::new(&device, count)?;
    let start: f64 = cluster.energies()?.iter().sum();

    println!("{count} bodies on {device}");
    println!("time   kinetic  potential  energy drift  ms a step  bytes transferred");
    for report in 1..=REPORTS {
        let (before, clock) = (device.activity().bytes_transferred, Instant::now());
        (0..STEPS_A_REPORT).try_for_each(|_| cluster.step())?;
        device.synchronize()?;
        let ms = clock.elapsed().as_secs_f64() * 1e3 / STEPS_A_REPORT as f64;
        let transferred = device.activity().bytes_transferred - before;

        let [kinetic, potential] = cluster.energies()?;
        let (time, drift) =
            (STEP * (report * STEPS_A_REPORT) as f32, (kinetic + potential) / start - 1.0);
        println!(
            "{time:4.1} {kinetic:9.5} {potential:10.5} {drift:13.1e} {ms:10.3} {transferred:18}"
        );
    }
    Ok(())
}
