//! Rules for one pair in an all-pairs sum: the trait, and Newton's potential and acceleration.
//!
//! These two start from the GPU's approximate reciprocal square root, so unlike the rest of
//! [`scalar`](super) their last bits differ between CPU and GPU.

#[doc(hidden)]
pub mod units;

use nalgebra::{Point3, Vector3};

use super::{Real, cast, fma};
use crate::device::gravity::{rsqrt_estimate_f32, rsqrt_estimate_f64};
use crate::device::unrolled;

/// What one source adds to the `N` sums of one target, for
/// [`sum_pairs`](crate::block::pairs::sum_pairs).
pub trait PairRule<T: Real, const N: usize> {
    /// What a thread holds in registers for each of its sums.
    type Target: Copy;
    /// What passes through shared memory.
    type Source: Copy;

    /// `sums` plus this pair's terms. Mark it `#[inline(always)]`.
    fn add(&self, sums: [T; N], target: Self::Target, source: Self::Source) -> [T; N];
}

/// A point mass, laid out as x, y, z and mass.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Body<T: Real> {
    /// Where it is.
    pub position: Point3<T>,
    /// Its mass, or its charge: any sign will do.
    pub mass: T,
}

/// −m/r, where r² = |d|² + ε². Where r² is zero it adds nothing.
///
/// r² must not overflow. A subnormal one gives a sum that is not finite.
#[derive(Clone, Copy, Debug, Default)]
pub struct Potential<T> {
    softening_squared: T,
}

/// m·d/r³, where d points at the source and r² = |d|² + ε². Where r² is zero it adds nothing.
///
/// 1/r³ must not underflow. If it overflows, the sums are not finite.
#[derive(Clone, Copy, Debug, Default)]
pub struct Acceleration<T> {
    softening_squared: T,
}

impl<T: Real> Potential<T> {
    /// The rule with the softening length ε. The default has none.
    #[inline(always)]
    pub fn softened(length: T) -> Self {
        Self { softening_squared: length * length }
    }
}

impl<T: Real> Acceleration<T> {
    /// The rule with the softening length ε. The default has none.
    #[inline(always)]
    pub fn softened(length: T) -> Self {
        Self { softening_squared: length * length }
    }
}

/// A rule of gravity, whose distance can serve both bodies of a pair.
#[doc(hidden)]
pub trait Law<T: Real, const N: usize>:
    PairRule<T, N, Target = Point3<T>, Source = Body<T>>
{
    /// The power of 1/r that is computed.
    const POWER: i32;
    /// The power of the distance by which the result falls.
    const FALL: i32;

    fn new(softening: T) -> Self;
    /// Adds `b`'s terms to the first sums, and `a`'s to the second.
    fn add_both(&self, sums: [[T; N]; 2], a: Body<T>, b: Body<T>) -> [[T; N]; 2];
}

impl<T: Real> PairRule<T, 1> for Potential<T> {
    type Target = Point3<T>;
    type Source = Body<T>;

    #[inline(always)]
    fn add(&self, sums: [T; 1], position: Point3<T>, source: Body<T>) -> [T; 1] {
        self.add_both([sums; 2], Body { position, mass: T::ZERO }, source)[0]
    }
}

impl<T: Real> Law<T, 1> for Potential<T> {
    const POWER: i32 = 1;
    const FALL: i32 = 1;

    #[inline(always)]
    fn new(softening: T) -> Self {
        Self::softened(softening)
    }

    #[inline(always)]
    fn add_both(&self, [[at_a], [at_b]]: [[T; 1]; 2], a: Body<T>, b: Body<T>) -> [[T; 1]; 2] {
        let (_, squared) = separation(a.position, b.position, self.softening_squared);
        let inverse = inverse_root::<T, 1>(squared);
        [[fma(T::negated(b.mass), inverse, at_a)], [fma(T::negated(a.mass), inverse, at_b)]]
    }
}

impl<T: Real> PairRule<T, 3> for Acceleration<T> {
    type Target = Point3<T>;
    type Source = Body<T>;

    #[inline(always)]
    fn add(&self, sums: [T; 3], position: Point3<T>, source: Body<T>) -> [T; 3] {
        self.add_both([sums; 2], Body { position, mass: T::ZERO }, source)[0]
    }
}

impl<T: Real> Law<T, 3> for Acceleration<T> {
    const POWER: i32 = 3;
    const FALL: i32 = 2;

    #[inline(always)]
    fn new(softening: T) -> Self {
        Self::softened(softening)
    }

    #[inline(always)]
    fn add_both(&self, [at_a, at_b]: [[T; 3]; 2], a: Body<T>, b: Body<T>) -> [[T; 3]; 2] {
        let (d, squared) = separation(a.position, b.position, self.softening_squared);
        let inverse_cube = inverse_root::<T, 3>(squared);
        let (pull_on_a, pull_on_b) = (b.mass * inverse_cube, a.mass * inverse_cube);
        [
            unrolled(|axis| fma(pull_on_a, d[axis], at_a[axis])),
            unrolled(|axis| fma(-pull_on_b, d[axis], at_b[axis])),
        ]
    }
}

/// The vector from `a` to `b`, and r².
#[inline(always)]
fn separation<T: Real>(a: Point3<T>, b: Point3<T>, softening_squared: T) -> ([T; 3], T) {
    // By component: nalgebra's operators are slow in an unoptimised build.
    let parts = |vector: Vector3<T>| vector.data.0[0];
    let (a, b) = (parts(a.coords), parts(b.coords));
    let [x, y, z] = [b[0] - a[0], b[1] - a[1], b[2] - a[2]];
    ([x, y, z], fma(z, z, fma(y, y, fma(x, x, softening_squared))))
}

/// `x` to the power −`POWER`/2, for a `POWER` of 1 or 3, and 0 for zero.
#[inline(always)]
fn inverse_root<T: Real, const POWER: u32>(x: T) -> T {
    let estimate: T = if T::IS_SINGLE {
        cast(rsqrt_estimate_f32(cast(x)))
    } else {
        cast(rsqrt_estimate_f64(cast(x)))
    };
    let square = estimate * estimate;
    let power = if POWER == 1 { estimate } else { square * estimate };
    if T::IS_SINGLE {
        return power;
    }
    // The exact value is `power` times (1 − e)^−h. Three terms of that series take 20 bits to 56.
    let (e, h) = (fma(-x, square, T::ONE), f64::from(POWER) / 2.0);
    let series = fma(e, T::from_f64(h * (h + 1.0) / 2.0), T::from_f64(h));
    fma(series, power * e, power)
}
