//! Bodies to test with, and the reference that their sums are held to.

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use selp::nbody::{Gravity, upload_points};
use selp::scalar::cast;
use selp::{Device, Real};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quantity {
    Potential,
    Acceleration,
}

pub const QUANTITIES: [Quantity; 2] = [Quantity::Potential, Quantity::Acceleration];

/// A sum's inputs. A test in `f32` rounds them first.
#[derive(Clone, Debug, Default)]
pub struct Case {
    pub positions: Vec<[f64; 3]>,
    pub masses: Vec<f64>,
    pub targets: Option<Vec<[f64; 3]>>,
    pub softening: f64,
}

/// Clumps of very different sizes, with one point in ten on top of an earlier one.
pub fn clumps(count: usize, seed: u64) -> Vec<[f64; 3]> {
    let mut random = SmallRng::seed_from_u64(seed);
    let mut points: Vec<[f64; 3]> = Vec::new();
    for index in 0..count {
        let size = 10f64.powi(random.random_range(-3..=2));
        let fresh = [(); 3].map(|()| size * random.random_range(-1.0..1.0));
        points.push(if index % 10 == 2 { points[random.random_range(0..index)] } else { fresh });
    }
    points
}

impl Case {
    pub fn new(positions: &[[f64; 3]], masses: &[f64]) -> Self {
        Self { positions: positions.into(), masses: masses.into(), ..Self::default() }
    }

    /// Clumps of bodies whose masses have both signs and many sizes, zero among them.
    pub fn mixed(count: usize, seed: u64) -> Self {
        let mut random = SmallRng::seed_from_u64(!seed);
        let mass = |index| {
            let mass = random.random_range(-1.0..2.0) * 10f64.powi(random.random_range(-4..=3));
            if index % 13 == 5 { 0.0 } else { mass }
        };
        Self::new(&clumps(count, seed), &(0..count).map(mass).collect::<Vec<_>>())
    }

    pub fn at(self, targets: &[[f64; 3]]) -> Self {
        Self { targets: Some(targets.into()), ..self }
    }

    pub fn softened(self, softening: f64) -> Self {
        Self { softening, ..self }
    }

    fn targets(&self) -> &[[f64; 3]] {
        self.targets.as_ref().unwrap_or(&self.positions)
    }

    /// Hands `use_it` the sum, with its arrays on `device`.
    pub fn with_gravity<T: Real, R>(
        &self,
        device: &Device,
        use_it: impl FnOnce(Gravity<'_, T>) -> R,
    ) -> R {
        let upload = |points: &Vec<[f64; 3]>| {
            let rounded: Vec<_> = points.iter().map(|point| point.map(T::from_f64)).collect();
            upload_points(device, &rounded).unwrap()
        };
        let (positions, targets) = (upload(&self.positions), self.targets.as_ref().map(upload));
        let masses: Vec<T> = self.masses.iter().map(|&mass| T::from_f64(mass)).collect();
        let masses = device.upload(&masses).unwrap();
        let gravity = Gravity::new(&positions, &masses).softening(T::from_f64(self.softening));
        use_it(match &targets {
            Some(targets) => gravity.at(targets),
            None => gravity,
        })
    }

    pub fn sum<T: Real>(&self, device: &Device, quantity: Quantity) -> selp::Result<Vec<f64>> {
        let results = self.with_gravity::<T, _>(device, |gravity| match quantity {
            Quantity::Potential => gravity.potential(),
            Quantity::Acceleration => gravity.acceleration(),
        })?;
        let count = self.targets().len();
        assert_eq!(
            results.shape(),
            &[count, 3][..1 + usize::from(quantity == Quantity::Acceleration)]
        );
        Ok(results.download()?.into_iter().map(cast).collect())
    }

    /// One target's sums by the definition, and the sum of their terms' sizes.
    fn reference<T: Real>(&self, quantity: Quantity, index: usize) -> ([f64; 3], f64) {
        let round = |x: f64| cast::<T, f64>(T::from_f64(x));
        let ([x, y, z], softening) = (self.targets()[index].map(round), round(self.softening));
        let (mut sums, mut lost, mut size) = ([0.0f64; 3], [0.0; 3], 0.0);
        for (other, (position, &mass)) in self.positions.iter().zip(&self.masses).enumerate() {
            let d = [round(position[0]) - x, round(position[1]) - y, round(position[2]) - z];
            let distance = d[0].hypot(d[1]).hypot(d[2]);
            let r = distance.hypot(softening);
            if r == 0.0 || (self.targets.is_none() && other == index) {
                continue;
            }
            let (strength, direction, length) = match quantity {
                Quantity::Potential => (round(mass) / r, [-1.0, 0.0, 0.0], 1.0),
                Quantity::Acceleration => {
                    (round(mass) / r / r, [d[0] / r, d[1] / r, d[2] / r], distance / r)
                }
            };
            size += strength.abs() * length;
            for axis in 0..3 {
                let (before, term) = (sums[axis], strength * direction[axis]);
                sums[axis] += term;
                let taken = sums[axis] - before;
                lost[axis] += (before - (sums[axis] - taken)) + (term - taken);
            }
        }
        ([0, 1, 2].map(|axis| sums[axis] + lost[axis]), size)
    }

    /// Asserts the documented error for both quantities, at up to `samples` evenly spaced targets.
    pub fn check<T: Real>(&self, device: &Device, samples: usize) {
        let tolerance = if size_of::<T>() == 4 { 2e-6 } else { 4e-15 };
        let count = self.targets().len();
        for quantity in QUANTITIES {
            let results = self.sum::<T>(device, quantity).unwrap();
            for index in (0..count).rev().step_by(count.div_ceil(samples).max(1)) {
                let width = results.len() / count;
                let (found, (exact, size)) =
                    (&results[width * index..][..width], self.reference::<T>(quantity, index));
                assert!(
                    found
                        .iter()
                        .zip(exact)
                        .all(|(found, exact)| (found - exact).abs() <= tolerance * size),
                    "{quantity:?} in {} on {device}, target {index} of {count}, {} sources: \
                     {found:?}, not {exact:?}",
                    T::DTYPE,
                    self.masses.len(),
                );
            }
        }
    }
}
