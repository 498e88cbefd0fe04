//! When a store takes its elements in patches, and how large those are.

use selp_kernels::kernels::patches::{Axis, Patches, THREADS};
use selp_kernels::kernels::position::Divisor;

use super::lanes::{LINE_BYTES, Lanes, PACKET_BYTES};
use super::layout::Starts;
use crate::plan::{Access, Job};

/// A smaller plane would leave most of a block idle.
const LEAST_PLANE: u64 = 256;
/// Copies of operations beyond which more lanes cost more to assemble than they gain.
const MOST_COPIES: u32 = 2048;
const MOST_LANES: u32 = 64;
/// More blocks than this would only repeat the work of finding the border.
const MOST_BORDER_BLOCKS: u64 = 4096;

/// A longer formula gets more registers, and so fewer blocks run at once.
const MOST_LIGHT_STEPS: usize = 48;

/// A job as patches.
pub(crate) struct Patched {
    pub(super) patches: Patches,
    pub(super) threads: u32,
    pub(super) is_heavy: bool,
    pub blocks: u32,
}

impl Patched {
    /// None unless the job reads neighbours or a transposed array, and its shape suits patches.
    pub fn of(job: &Job) -> Option<Self> {
        let [outer @ .., rows, columns] = &job.axes[..] else { return None };
        let is_crosswise = |access: &&Access| {
            access.step().unsigned_abs() > 1 && access.strides[outer.len()].unsigned_abs() == 1
        };
        let crosswise =
            job.accesses.iter().filter(is_crosswise).map(|access| access.dtype.size()).min();
        if crosswise.is_none() && job.plan.interior.is_none() && !job.plan.general.reads_neighbors()
        {
            return None;
        }
        let output = job
            .accesses
            .iter()
            .filter(|access| access.is_store)
            .max_by_key(|access| access.dtype.size())?;
        let (patch_rows, patch_columns) = patch_shape(job, output, crosswise);

        // Patches start where the output is aligned for them.
        let size = output.dtype.size() as u64;
        let place_in_line =
            |column: u64| (job.address(output) / size + column) % (LINE_BYTES / size);
        let start = columns.interior.start as u64;
        let start = start + place_in_line(start).wrapping_neg() % u64::from(patch_columns);
        let lead = place_in_line(start) as u32 / patch_columns;
        let covering = |axis: &crate::plan::Axis, start: u64, patch: u32| {
            let room = (axis.interior.end as u64).saturating_sub(start);
            Axis { len: axis.len as u64, start, covered: room - room % u64::from(patch) }
        };
        let rows = covering(rows, rows.interior.start as u64, patch_rows);
        let columns = covering(columns, start, patch_columns);
        if rows.covered * columns.covered < LEAST_PLANE {
            return None;
        }
        let planes = planes(outer)?;

        // A transposed array needs tall tiles. Neighbours do best in small blocks, a patch high.
        let (threads, wanted) = match crosswise {
            Some(_) => (THREADS, if patch_columns < 4 { 32u32 } else { 16 }),
            None => (THREADS / 2, THREADS / 2),
        };
        let (down, across) =
            (rows.covered / u64::from(patch_rows), columns.covered / u64::from(patch_columns));
        // A tile is no taller than the plane, and else no wider.
        let least = u64::from(threads) / down.next_power_of_two().min(threads.into());
        let tile_across = u64::from(wanted).min(across.next_power_of_two()).max(least);
        let lead = if across > tile_across { lead } else { 0 };
        let tiles_across = (across + u64::from(lead)).div_ceil(tile_across);
        let tiles_down = down.div_ceil(u64::from(threads) / tile_across);
        let tiles = planes.covered * tiles_down * tiles_across;
        if down.max(across).max(tiles + MOST_BORDER_BLOCKS) >= 1 << 30 {
            return None;
        }
        let mut patches = Patches {
            planes,
            rows,
            columns,
            patch_rows,
            patch_columns,
            across_bits: tile_across.ilog2(),
            lead,
            tiles_across: Divisor::new(tiles_across as u32),
            tiles_down: Divisor::new(tiles_down as u32),
            border_blocks: 0,
        };
        patches.border_blocks =
            patches.border_len().div_ceil(threads.into()).min(MOST_BORDER_BLOCKS) as u32;
        let is_heavy = job.plan.fastest().steps.len() > MOST_LIGHT_STEPS;
        Some(Self { patches, threads, is_heavy, blocks: patches.border_blocks + tiles as u32 })
    }

    pub(super) fn lanes(&self) -> Lanes {
        Lanes::Patch { rows: self.patches.patch_rows, columns: self.patches.patch_columns }
    }

    pub(super) fn starts(&self) -> [Starts; 2] {
        let Patches { rows, columns, patch_rows, patch_columns, .. } = self.patches;
        [
            Starts { start: rows.start, step: patch_rows },
            Starts { start: columns.start, step: patch_columns },
        ]
    }
}

/// A patch's rows and columns. A row of it is one store. Its rows are enough to share loads among
/// neighbours, and for one load of a `crosswise` array of that size.
fn patch_shape(job: &Job, output: &Access, crosswise: Option<usize>) -> (u32, u32) {
    let cost = job.plan.fastest().cost();
    let strides = output.strides.iter().rev().skip(1).fold(0, |all, &stride| all | stride as u32);
    let packet = if output.step() == 1 { PACKET_BYTES / cost.widest as u32 } else { 1 };
    let columns = 1u32 << (packet | strides).trailing_zeros();
    let wanted =
        crosswise.map_or(0, |size| PACKET_BYTES / size as u32).max(if columns < 4 { 8 } else { 4 });
    let lanes = 1 << (MOST_COPIES / cost.operations.max(1) as u32).clamp(1, MOST_LANES).ilog2();
    let rows = wanted
        .min(lanes / columns)
        .max(1)
        .min(1 << job.axes[job.axes.len() - 2].interior.len().ilog2());
    (rows, columns.min(lanes))
}

/// The outer axes as one, unless the interior is then not one range.
fn planes(outer: &[crate::plan::Axis]) -> Option<Axis> {
    let Some((first, rest)) = outer.split_first() else {
        return Some(Axis { len: 1, start: 0, covered: 1 });
    };
    let each: u64 = rest.iter().map(|axis| axis.len as u64).product();
    let [len, start, covered] =
        [first.len, first.interior.start, first.interior.len()].map(|n| n as u64 * each);
    rest.iter().all(|axis| axis.interior.len() == axis.len).then_some(Axis { len, start, covered })
}
