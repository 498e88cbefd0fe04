//! Sums, statistics and quantiles on every back end, against plain loops and exact arithmetic.

mod accumulator;
mod extremes;
mod quantiles;
mod stats;
mod sums;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

/// Nothing, less than a warp, less than a tile, and tiles with ragged ends.
const LENGTHS: [usize; 7] = [0, 1, 2, 31, 700, 8192, 20_011];

/// Finite values of both signs, whose magnitudes span `2^±spread`.
fn mixed_scales(len: usize, spread: i32, seed: u64) -> Vec<f64> {
    let mut random = SmallRng::seed_from_u64(seed);
    let mut draw =
        |_| random.random_range(-1.0..1.0) * 2f64.powi(random.random_range(-spread..=spread));
    (0..len).map(&mut draw).collect()
}

/// The values that `kept` marks, with their indices.
fn selected<T: Copy>(values: &[T], kept: &[bool]) -> Vec<(usize, T)> {
    values.iter().copied().enumerate().filter(|&(index, _)| kept[index]).collect()
}

/// Runs a generic check for each of some types.
macro_rules! for_types {
    ($check:ident: $($type:ty)*) => { $($check::<$type>();)* };
}
use for_types;
