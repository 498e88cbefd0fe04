//! The sink that writes arrays a patch at a time, for formulas that read along two axes.
//!
//! The elements are planes of rows of columns. Each thread takes one patch, a few rows of a few
//! columns, so that it can share loads among neighbours, and read a transposed array in packets.
//! Patches cover a box in which no neighbour is outside its array, and so test for no edge. The
//! first blocks of the grid take the border around that box, one element at a time.

use super::formula::Effects;
use super::position::Divisor;
use crate::device::{block_index, block_size, thread_index};
use crate::scalar::select;

/// The most threads in a block.
pub const THREADS: u32 = 256;

/// An axis, and the part of it that patches cover.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Axis {
    pub len: u64,
    pub start: u64,
    /// A whole number of patches.
    pub covered: u64,
}

impl Axis {
    #[inline(always)]
    fn uncovered(self) -> u64 {
        self.len - self.covered
    }

    /// The `nth` position that is not covered.
    #[inline(always)]
    fn outside(self, nth: u64) -> u64 {
        select(nth < self.start, nth, nth + self.covered)
    }
}

/// How the elements are cut into patches and a border. A block takes one tile of patches.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Patches {
    pub planes: Axis,
    pub rows: Axis,
    pub columns: Axis,
    pub patch_rows: u32,
    /// A power of two.
    pub patch_columns: u32,
    /// The base-2 logarithm of the patches across a tile.
    pub across_bits: u32,
    /// The places for patches that the first tile of a row leaves empty, so that tiles start on a
    /// cache line.
    pub lead: u32,
    pub tiles_across: Divisor<u32>,
    pub tiles_down: Divisor<u32>,
    pub border_blocks: u32,
}

impl Patches {
    #[inline(always)]
    fn index(&self, plane: u64, row: u64, column: u64) -> u64 {
        (plane * self.rows.len + row) * self.columns.len + column
    }

    /// The index of the first element of the calling thread's patch in `tile`, if it has one.
    #[inline(always)]
    fn first(&self, tile: u32) -> Option<u64> {
        let (tile_row, across) = self.tiles_across.divide(tile);
        let (plane, down) = self.tiles_down.divide(tile_row);
        let bits = self.across_bits % 32;
        let patch_row = down * (block_size() >> bits) + (thread_index() >> bits);
        let patch_column =
            ((across << bits) | (thread_index() % (1 << bits))).wrapping_sub(self.lead);
        let row = u64::from(patch_row) * u64::from(self.patch_rows);
        let column = u64::from(patch_column) * u64::from(self.patch_columns);
        let Self { planes, rows, columns, .. } = self;
        ((row < rows.covered) & (column < columns.covered)).then(|| {
            self.index(planes.start + u64::from(plane), rows.start + row, columns.start + column)
        })
    }

    /// How far a patch's `lane` is from its first.
    #[inline(always)]
    fn lane_offset(&self, lane: u32) -> u64 {
        let row = lane >> self.patch_columns.trailing_zeros();
        self.index(0, row.into(), (lane - row * self.patch_columns).into())
    }

    /// The border's elements beside the covered rows, above and below them, and in other planes.
    #[inline(always)]
    fn border_parts(&self) -> [u64; 3] {
        let Self { planes, rows, columns, .. } = self;
        [
            planes.covered * rows.covered * columns.uncovered(),
            planes.covered * rows.uncovered() * columns.len,
            planes.uncovered() * rows.len * columns.len,
        ]
    }

    /// The number of elements that no patch covers.
    #[inline(always)]
    pub fn border_len(&self) -> u64 {
        let [beside, above, behind] = self.border_parts();
        beside + above + behind
    }

    /// The index of the border's `nth` element.
    #[inline(always)]
    fn border_index(&self, nth: u64) -> u64 {
        let Self { planes, rows, columns, .. } = self;
        let [beside, above, _] = self.border_parts();
        let (is_beside, is_behind) = (nth < beside, nth >= beside + above);
        let nth = nth - select(is_beside, 0, select(is_behind, beside + above, beside));
        let width = select(is_beside, columns.uncovered(), columns.len).max(1);
        let height =
            select(is_beside, rows.covered, select(is_behind, rows.len, rows.uncovered())).max(1);
        let (plane, row, column) = (nth / width / height, nth / width % height, nth % width);
        self.index(
            select(is_behind, planes.outside(plane), planes.start + plane),
            select(is_beside, rows.start + row, select(is_behind, row, rows.outside(row))),
            select(is_beside, columns.outside(column), column),
        )
    }
}

/// Runs `formula` once for every element.
///
/// # Safety
/// `patches` were made for `formula`, and for this block size. The grid has their border's blocks,
/// and then one for each tile.
#[inline(always)]
pub unsafe fn store(patches: Patches, formula: impl Effects) {
    let tile = block_index().checked_sub(patches.border_blocks);
    // One loop takes the border, or the lanes of a patch that needs the repair.
    let (first, count, step) = match tile {
        Some(tile) => {
            // SAFETY: the patch is inside the covered box.
            let failed = patches.first(tile).filter(|&first| !unsafe { formula.attempt(first) });
            let Some(first) = failed else { return };
            (first, u64::from(patches.patch_rows * patches.patch_columns), 1)
        }
        None => {
            let threads = u64::from(block_size());
            let first = u64::from(block_index()) * threads + u64::from(thread_index());
            let count = patches.border_len().saturating_sub(first);
            (first, count, u64::from(patches.border_blocks) * threads)
        }
    };
    let mut nth = 0;
    while nth < count {
        let index = match tile {
            Some(_) => first + patches.lane_offset(nth as u32),
            None => patches.border_index(first + nth),
        };
        // SAFETY: the patch and the border are inside the shape.
        unsafe { formula.one(index) };
        nth += step;
    }
}

for_ptx_build! {
    use super::pasted::Pasted;
    use crate::device::entry::entry_point;

    // Left to choose, the assembler spills the slope on a T4 to make room for a fourth block.
    entry_point!("store_patches", threads = THREADS, blocks = 3, |patches: Patches| {
        store(patches, Pasted)
    });
    entry_point!("store_heavy_patches", threads = THREADS, blocks = 2, |patches: Patches| {
        store(patches, Pasted)
    });
}
