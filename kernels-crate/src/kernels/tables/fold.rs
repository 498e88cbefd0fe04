//! The sink that reduces each line of a formula to a record.
//!
//! A block takes a tile: some lines that lie together, and a chunk of their length. The threads of
//! one line, its *phases*, take turns along it, so that a warp reads consecutive elements whichever
//! axis is reduced. The tile's records are in shared memory. Where the chunk is the whole line they
//! are rounded there, and else they are added to a table.

use super::Table;
use crate::block::digits::{SharedDigits, SharedRecords};
use crate::device::{Shared, block_index, block_size, sync_block, thread_index, unrolled};
use crate::kernels::formula::{Lines, Spaced, SpacedFormula};
use crate::kernels::position::Divisor;
use crate::scalar::select;
use crate::scalar::sums::{Fold, Lanes, Record, Sample, Statistics};

/// The most threads in a block.
pub const THREADS: u32 = 256;
/// The most shared memory that a block takes.
const MOST_BYTES: u32 = 48 << 10;

/// How lines are cut into tiles.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Tiles {
    lines: Lines,
    /// A tile's lines along the inner axis, its phases, and its lines along the outer axis.
    width: Divisor<u32>,
    phases: Divisor<u32>,
    height: u32,
    /// The records that a line has, so that the threads of a warp seldom share one. A power of two.
    copies: u32,
    chunk_len: u32,
    tiles_across: Divisor<u32>,
    chunks: Divisor<u32>,
}

impl Tiles {
    /// Tiles of lines that are not empty, and their number. Lines are cut into chunks if that comes
    /// nearer to `wanted` tiles. There are none if they would be 2³¹ or more.
    #[inline]
    pub fn new(lines: Lines, record: Record, lanes: u32, wanted: u32) -> Option<(Self, u32)> {
        let (Lines { outer, len, inner }, lanes) = (lines, u64::from(lanes));
        let most_lines = u64::from(THREADS.min(1 << (MOST_BYTES / 8 / record.words()).ilog2()));
        let width = inner.div_ceil(inner.div_ceil(most_lines));
        // Enough phases to read whole cache lines, and more only for lines that repay the merging.
        let phases =
            (len / lanes).min(32).max(len / lanes / 8).clamp(1, u64::from(THREADS) / width);
        let phases = if width == 1 { 1 << phases.ilog2() } else { phases };
        let height = (u64::from(THREADS) / phases).min(most_lines) / width;
        let height = height.min(outer);
        let copies = 1 << (most_lines.min(32) / (width * height)).clamp(1, phases).ilog2();

        let (tiles_across, batch) = (inner.div_ceil(width), phases * lanes);
        let whole = tiles_across * outer.div_ceil(height);
        let chunks = (u64::from(wanted) / whole).clamp(1, len.div_ceil(4 * batch));
        let chunk_len = len.div_ceil(chunks).min(1 << 28).next_multiple_of(batch);
        let chunks = len.div_ceil(chunk_len);
        let count = i32::try_from(whole.checked_mul(chunks)?).ok()? as u32;
        let [width, phases, tiles_across, chunks] =
            [width, phases, tiles_across, chunks].map(|len| Divisor::new(len as u32));
        let (height, chunk_len) = (height as u32, chunk_len as u32);
        Some((
            Self { lines, width, phases, height, copies, chunk_len, tiles_across, chunks },
            count,
        ))
    }

    /// The tiles that share each line.
    #[inline]
    pub fn chunks(&self) -> u32 {
        self.chunks.len
    }

    #[inline]
    pub fn threads(&self) -> u32 {
        (self.lines_in_tile() * self.phases.len).next_multiple_of(crate::device::WARP)
    }

    #[inline]
    pub fn shared_bytes(&self, record: Record) -> u32 {
        8 * record.words() * self.lines_in_tile() * self.copies
    }

    #[inline(always)]
    fn lines_in_tile(&self) -> u32 {
        self.width.len * self.height
    }
}

/// The sink's own parameter.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Folding {
    /// Where records are added. Its address is 0 if lines have one chunk, and are rounded at once.
    pub table: Table,
    /// The slot of the first line.
    pub first_slot: u32,
    pub statistics: Statistics,
}

/// # Safety
/// `tiles` were made for `formula`, this record and these lanes, and gave the launch its shape.
/// The table or the statistics have a slot for each line.
#[inline(always)]
pub unsafe fn fold<F: Fold, const LANES: usize>(
    tiles: Tiles,
    formula: impl SpacedFormula<Sample<F::Value>>,
    job: Folding,
) {
    let (Tiles { lines, width, phases, height, copies, .. }, merge) = (tiles, F::RECORD.merge);
    let (rest, across) = tiles.tiles_across.divide(block_index());
    let (down, chunk) = tiles.chunks.divide(rest);
    // The outer and the inner position of a line of this tile, and whether there is such a line.
    let place = |row: u32, column: u32| {
        let outer = u64::from(down) * u64::from(height) + u64::from(row);
        let inner = u64::from(across) * u64::from(width.len) + u64::from(column);
        (outer, inner, (row < height) & (outer < lines.outer) & (inner < lines.inner))
    };
    let (rest, column) = width.divide(thread_index());
    let (row, phase) = phases.divide(rest);
    let (outer, inner, has_line) = place(row, column);
    let start = u64::from(chunk) * u64::from(tiles.chunk_len);
    let base = select(has_line, (outer * lines.len + start) * lines.inner + inner, 0);
    let len = (lines.len - start).min(tiles.chunk_len.into()) as u32;

    let in_tile = tiles.lines_in_tile();
    let records = SharedRecords::new(Shared::start(), merge, in_tile * copies);
    let own = select(has_line, row * width.len + column + in_tile * (phase & (copies - 1)), 0);
    let (mut head, mut first) = (0, 0);
    // SAFETY: the caller's contract. Barriers part clearing, adding, joining and reading.
    unsafe {
        let mut digits = SharedDigits::new(records.nth(own), 1);
        records.clear(F::RECORD.words());
        sync_block();
        while first < len {
            let (stride, step) = (lines.inner, phases.len);
            let spaced = Spaced { base, stride, first: first + phase, step, last: len - 1 };
            let samples: [_; LANES] = formula.spaced(spaced);
            let samples: [_; LANES] = unrolled(|lane| {
                let is_present = samples[lane].1 & spaced.has(lane as u32) & has_line;
                (select(is_present, samples[lane].0, F::Value::default()), is_present)
            });
            head = merge.of(head, F::take(&Lanes(samples, |_| 0), &mut digits));
            first += step * LANES as u32;
        }
        records.nth(own).merge(0, head);
        sync_block();
        if copies > 1 {
            records.join(F::RECORD.words(), in_tile, copies, block_size());
            sync_block();
        }

        let (row, column) = width.divide(thread_index());
        let (outer, inner, has_line) = place(row, column);
        let (line, words) = (outer * lines.inner + inner, records.nth(thread_index()));
        if has_line && job.table.address == 0 {
            job.statistics.write(line, &F::RECORD, &words);
        } else if has_line {
            F::RECORD.for_each_word(&words, |word, amount| {
                let entry = job.table.entry(job.first_slot + line as u32, word);
                job.table.merge(merge, entry, amount as u64);
            });
        }
    }
}

/// Calls `$callback` with a row for each fold: its name, and the blocks that should fit a
/// multiprocessor. Each has a kernel for each of [`LANES`].
#[doc(hidden)]
#[macro_export]
macro_rules! folds {
    ($callback:ident) => {
        $callback! {
            "word_sum": WordSum, 3;
            "greatest_word": GreatestWord, 3;
            "sum_f32": RealSums<f32, false>, 4;
            "sum_f64": RealSums<f64, false>, 3;
            "squares_f32": RealSums<f32, true>, 3;
            "squares_f64": RealSums<f64, true>, 2;
        }
    };
}

/// The elements that a thread takes at once: of a short formula, and of a long one.
pub const LANES: [u32; 2] = [16, 4];

for_ptx_build! {
    use crate::kernels::pasted::Pasted;
    use crate::scalar::sums::{GreatestWord, RealSums, WordSum};

    macro_rules! entry_points {
        ($($name:literal: $fold:ty, $blocks:literal;)*) => {$(
            entry_points!(@ $name, $fold, $blocks, 16);
            entry_points!(@ $name, $fold, 2, 4);
        )*};
        (@ $name:literal, $fold:ty, $blocks:literal, $lanes:literal) => {
            crate::device::entry::entry_point!(
                concat!("fold_", $name, "_x", $lanes),
                threads = THREADS,
                blocks = $blocks,
                |tiles: Tiles, job: Folding| fold::<$fold, $lanes>(tiles, Pasted, job)
            );
        };
    }
    crate::folds!(entry_points);
}
