//! Bins as one sample type sees them.

use rayon::prelude::*;

use super::Bins;
use super::exact::Scale;
use crate::error::fail;
use crate::{Array, DType, Device, Result};

/// Work on thresholds is shared among threads in pieces of this many.
pub(super) const PIECE: usize = 1 << 14;

/// For each edge that a sample can reach, the least sample that does. A sample's slot is the number
/// of thresholds that are not above it.
pub(super) struct Thresholds {
    pub scale: Scale,
    pub bins: u32,
    /// Each one's rank, counted from the least.
    heights: Vec<u64>,
}

impl Thresholds {
    pub fn new(bins: &Bins, samples: DType) -> Result<Self> {
        let scale = Scale::of(samples);
        let rank = |nth| scale.threshold(bins.edge(nth), bins.is_closed && nth == bins.count);
        let unreached = (0..=bins.count).rev().take_while(|&nth| rank(nth) > scale.greatest);
        let len = bins.count + 1 - unreached.count() as u32;
        let mut heights = Vec::new();
        if heights.try_reserve_exact(len as usize).is_err() {
            fail!(OutOfMemory, "the host has no room for the edges of {} bins", bins.count);
        }
        let edges = (0..len).into_par_iter().with_min_len(PIECE);
        edges.map(|nth| (rank(nth) - scale.least) as u64).collect_into_vec(&mut heights);
        Ok(Self { scale, bins: bins.count, heights })
    }

    pub fn len(&self) -> usize {
        self.heights.len()
    }

    /// The rank of a threshold. An edge that no sample reaches is just past the greatest.
    pub fn rank(&self, nth: usize) -> i128 {
        let rank = |&height| self.scale.least + i128::from(height);
        self.heights.get(nth).map_or(self.scale.greatest + 1, rank)
    }

    pub fn slot(&self, rank: i128) -> u32 {
        self.heights.partition_point(|&height| height <= (rank - self.scale.least) as u64) as u32
    }

    /// The ranks on both sides of each step in a piece of the thresholds, with their slots.
    pub fn probes(&self, piece: usize) -> Vec<(i128, u32)> {
        let Scale { least, greatest, .. } = self.scale;
        let mut probes = vec![(least, self.slot(least)), (greatest, self.slot(greatest))];
        for nth in piece * PIECE..self.len().min((piece + 1) * PIECE) {
            let rank = self.rank(nth);
            if rank > if nth == 0 { least } else { self.rank(nth - 1) } {
                probes.push((rank - 1, nth as u32));
            }
            if rank < self.rank(nth + 1) {
                probes.push((rank, nth as u32 + 1));
            }
        }
        probes
    }

    /// The thresholds as a table of `len` samples, padded with the greatest.
    pub fn table(&self, len: usize) -> Result<Array> {
        samples(self.scale, (0..len).map(|nth| self.rank(nth).min(self.scale.greatest)))
    }
}

/// The samples of these ranks, on the CPU. Their type has 32 or 64 bits.
pub(super) fn samples(scale: Scale, ranks: impl ExactSizeIterator<Item = i128>) -> Result<Array> {
    let mut array = Device::cpu().zeros_of(scale.dtype, &[ranks.len()])?;
    let bits = ranks.map(|rank| scale.sample(rank).bits);
    match scale.dtype.size() {
        4 => {
            let words: Vec<_> = bits.map(|bits| bits as u32).collect();
            array.view_mut().copy_from_bytes(bytemuck::cast_slice(&words))?;
        }
        _ => {
            let words: Vec<_> = bits.map(|bits| bits as u64).collect();
            array.view_mut().copy_from_bytes(bytemuck::cast_slice(&words))?;
        }
    }
    Ok(array)
}
