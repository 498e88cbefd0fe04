//! How gravity and rules over pairs cut their work into tasks and launches.

use selp_kernels::kernels::nbody::{Pairing, Schedule};

/// A one-way schedule of about `wanted` tasks a window. Its span is a multiple of the least.
/// Neither count is zero.
pub(super) fn one_way(
    [targets, sources]: [u32; 2],
    tile_len: u32,
    [least_span, longest_span]: [u32; 2],
    wanted: u32,
) -> Schedule {
    let tiles = targets.div_ceil(tile_len);
    let slots = wanted.div_ceil(tiles);
    let span = (sources / slots).clamp(least_span, longest_span) / least_span * least_span;
    Schedule { pairing: Pairing::OneWay, tiles, slots: slots.min(sources.div_ceil(span)), span }
}

/// The diagonal and then the mutual schedule of one set, which has two tiles or more.
#[cfg(feature = "cuda")]
pub(super) fn mutual(tiles: u32, tile_len: u32, wanted: u32) -> [Schedule; 2] {
    [(Pairing::Diagonal, 1), (Pairing::Mutual, wanted.div_ceil(tiles - 1).min(tiles / 2))]
        .map(|(pairing, slots)| Schedule { pairing, tiles, slots, span: tile_len })
}

/// The tasks in a launch: at most `most`, in whole waves so that all multiprocessors finish together.
#[cfg(feature = "cuda")]
pub(super) fn launch_len(tasks: u64, most: u32, wave: u32) -> u32 {
    if tasks <= most.into() || most < wave { most } else { most / wave * wave }
}
