//! Gravity summed over all pairs of bodies: the potential and the acceleration.
//!
//! ```
//! use selp::Device;
//! use selp::nalgebra::{Point3, Vector3};
//! use selp::nbody::{Gravity, download_points, upload_points};
//!
//! let device = Device::auto()?;
//! let positions = upload_points(&device, &[Point3::origin(), Point3::new(2.0, 0.0, 0.0)])?;
//! let masses = device.upload(&[4.0, 1.0])?;
//!
//! let potential = Gravity::new(&positions, &masses).potential()?;
//! assert_eq!(potential.download()?, [-0.5, -2.0]);
//!
//! let acceleration = Gravity::new(&positions, &masses).acceleration()?;
//! let acceleration: Vec<Vector3<f64>> = download_points(&acceleration)?;
//! assert_eq!(acceleration, [Vector3::x() * 0.25, -Vector3::x()]);
//! # Ok::<(), selp::Error>(())
//! ```

mod cpu;
mod engine;
#[cfg(feature = "cuda")]
mod gpu;
mod refusals;
mod sum;

use std::fmt;
use std::ops::ControlFlow;

use selp_kernels::scalar::gravity::{Acceleration, Law, Potential};
use sum::Sum;

use crate::error::fail;
use crate::{Array, Device, Elements, Real, Result, View, ViewMut};

/// Copies nalgebra points or vectors, or plain triples, to a new array of shape `[n, 3]`.
pub fn upload_points<T: Real, P: Copy + Into<[T; 3]>>(
    device: &Device,
    points: &[P],
) -> Result<Array<T>> {
    let rows: Vec<[T; 3]> = points.iter().map(|&point| point.into()).collect();
    device.upload(rows.as_flattened())?.reshape(&[rows.len(), 3])
}

/// Copies an array of shape `[n, 3]` to the host, as nalgebra points or vectors, or plain triples.
pub fn download_points<T: Real, P: From<[T; 3]>>(points: &Elements<T>) -> Result<Vec<P>> {
    count_points("the points", points)?;
    Ok(points.download()?.as_chunks().0.iter().map(|&row| row.into()).collect())
}

fn count_points<T: Real>(name: &str, points: &Elements<T>) -> Result<usize> {
    match points.shape() {
        &[count, 3] => Ok(count),
        shape => fail!(Shape, "{name} have the shape {shape:?}, and need [n, 3] for x, y and z"),
    }
}

type Progress<'a> = Box<dyn FnMut(f64) -> ControlFlow<()> + 'a>;

/// A sum over all pairs of a target and a source, with G = 1. It runs where its arrays are.
///
/// A pair at distance zero adds exactly nothing. The error does not grow with the number of bodies,
/// and the result is the same from run to run. Any units will do, as the sum runs in units of its
/// own in which no distance overflows.
#[must_use = "nothing is summed until a quantity is asked for"]
pub struct Gravity<'a, T: Real> {
    positions: View<'a, T>,
    masses: View<'a, T>,
    targets: Option<View<'a, T>>,
    softening: T,
    progress: Option<Progress<'a>>,
}

impl<'a, T: Real> Gravity<'a, T> {
    /// The gravity of bodies on each other. The shapes are `[n, 3]` and `[n]`.
    pub fn new(positions: impl Into<View<'a, T>>, masses: impl Into<View<'a, T>>) -> Self {
        let (positions, masses) = (positions.into(), masses.into());
        Self { positions, masses, targets: None, softening: T::ZERO, progress: None }
    }

    /// Sums at these points, of shape `[m, 3]`, and not at the bodies.
    pub fn at(self, targets: impl Into<View<'a, T>>) -> Self {
        Self { targets: Some(targets.into()), ..self }
    }

    /// Adds the square of this length to every squared distance. Unless it is zero, only a body's
    /// pair with itself is left out: two bodies in one place count, as does a body at a target.
    pub fn softening(self, length: T) -> Self {
        Self { softening: length, ..self }
    }

    /// Calls `report` with the share of the work that is done, from 0 to 1, at short intervals.
    /// `Break` ends the work with [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled), and no
    /// output is written. The sum then waits for the GPU.
    pub fn progress(self, report: impl FnMut(f64) -> ControlFlow<()> + 'a) -> Self {
        Self { progress: Some(Box::new(report)), ..self }
    }

    /// −Σ m/r at each target, in the shape `[m]`. It waits for the GPU.
    ///
    /// A value that is not finite is an error that names its row. So are distances and masses that
    /// span more than the type can hold, and a result that overflows.
    pub fn potential(self) -> Result<Array<T>> {
        self.checked::<Potential<T>, 1>("potential")
    }

    /// Σ m·d/r³ at each target, in the shape `[m, 3]`, where d points at the source. It waits for
    /// the GPU, and has the errors of [`potential`](Self::potential).
    pub fn acceleration(self) -> Result<Array<T>> {
        self.checked::<Acceleration<T>, 3>("acceleration")
    }

    /// [`potential`](Self::potential) into an existing array, with no transfer and no wait.
    ///
    /// So the values go unchecked. One that is not finite makes every result NaN, and a result that
    /// is out of range is NaN or infinite. Bodies closer than 2⁻¹¹³ of the greatest coordinate, in
    /// `f32`, may count as being in one place.
    pub fn potential_into<'o>(self, output: impl Into<ViewMut<'o, T>>) -> Result<()> {
        Sum::<T, Potential<T>, 1>::new(self)?.run(output.into())
    }

    /// [`acceleration`](Self::acceleration) into an existing array, with no transfer and no wait.
    /// The values go unchecked, as in [`potential_into`](Self::potential_into).
    pub fn acceleration_into<'o>(self, output: impl Into<ViewMut<'o, T>>) -> Result<()> {
        Sum::<T, Acceleration<T>, 3>::new(self)?.run(output.into())
    }

    fn checked<L: Law<T, N>, const N: usize>(self, quantity: &str) -> Result<Array<T>> {
        let mut sum = Sum::<T, L, N>::new(self)?;
        refusals::check_bodies::<T, L, N>(&sum.gravity, sum.surveys()?)?;
        let mut results = Array::allocate(sum.device(), T::DTYPE, &sum.shape())?;
        sum.run(results.view_mut())?;
        refusals::check_results(&sum.gravity, &results, quantity)?;
        Ok(results)
    }

    fn targets(&self) -> &View<'a, T> {
        self.targets.as_ref().unwrap_or(&self.positions)
    }
}

impl<T: Real> fmt::Debug for Gravity<'_, T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Gravity")
            .field("positions", &self.positions)
            .field("targets", &self.targets)
            .field("softening", &self.softening)
            .finish_non_exhaustive()
    }
}
