//! A table that takes a sample most of the way through a search of uneven edges.
//!
//! Samples fall into cells by a cheap function that never falls. The table has the number of edges
//! before each cell, so only those within a cell are left to search.

use rayon::prelude::*;
use selp_kernels::scalar::bins::steps::{cell, distance};

use super::Thresholds;
use crate::DType;
use crate::value::Raw;

/// Cells for each edge, at most. More would crowd the edges out of the cache.
const CELLS_FOR_EACH_EDGE: usize = 16;
/// The table then has 16 MiB.
const MOST_CELLS: usize = 1 << 22;
/// The cells may be even, or even over only the first 2⁻ⁿ of the range and growing from there.
const OCTAVES: [i32; 7] = [0, 4, 8, 16, 32, 64, 120];

pub(super) struct Guide {
    pub origin: Raw,
    pub bias: f32,
    pub shift: u32,
    /// The steps of binary search that the fullest cell needs.
    pub steps: u32,
    pub table: Vec<u32>,
}

impl Guide {
    /// The guide with the fewest steps, and then the fewest cells. Samples are cast to `real` for it.
    pub fn new(thresholds: &Thresholds, real: DType) -> Self {
        let (origin, distances) = distances(thresholds, real);
        let span = distances.iter().copied().rfind(|distance| distance.is_finite()).unwrap_or(0.0);
        let most_cells = (CELLS_FOR_EACH_EDGE * distances.len()).clamp(1, MOST_CELLS) as u32;
        let choices = OCTAVES.into_par_iter().flat_map_iter(|octaves| {
            let bias = (span * 0.5f32.powi(octaves)).clamp(f32::from_bits(1), f32::MAX / 4.0);
            let finest = (0..31).find(|&shift| cell(span, bias, shift) < most_cells).unwrap_or(31);
            (finest..32.min(finest + 4)).map(move |shift| (bias, shift))
        });
        let cells = |bias, shift| {
            let last = cell(span, bias, shift);
            distances.chunk_by(move |&a, &b| {
                cell(a, bias, shift).min(last) == cell(b, bias, shift).min(last)
            })
        };
        let cost = |(bias, shift)| {
            let fullest = cells(bias, shift).map(<[f32]>::len).max().unwrap_or(0);
            (
                usize::BITS - fullest.leading_zeros(),
                cell(span, bias, shift),
                f32::to_bits(bias),
                shift,
            )
        };
        let (steps, last, bias, shift) = choices.map(cost).min().expect("there are choices");
        let bias = f32::from_bits(bias);

        let (mut table, mut before) = (Vec::with_capacity(last as usize + 1), 0);
        for in_cell in cells(bias, shift) {
            table.resize(cell(in_cell[0], bias, shift).min(last) as usize + 1, before);
            before += in_cell.len() as u32;
        }
        table.resize(last as usize + 1, before);
        Self { origin, bias, shift, steps, table }
    }
}

/// The first finite threshold, and each one's distance from it.
fn distances(thresholds: &Thresholds, real: DType) -> (Raw, Vec<f32>) {
    let reals = || (0..thresholds.len()).map(|nth| thresholds.scale.real(thresholds.rank(nth)));
    let origin = reals().find(|real| real.is_finite()).unwrap_or(0.0);
    match real {
        DType::F32 => {
            (Raw::of(origin as f32), reals().map(|x| distance(x as f32, origin as f32)).collect())
        }
        _ => (Raw::of(origin), reals().map(|x| distance(x, origin)).collect()),
    }
}
