//! Text on the CPU.

mod batch;

use std::slice;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use batch::{BATCH, Batch, MOVE, Window};
use rayon::prelude::*;

use super::column::{Packed, Punctuation, Slotted};
use super::with_printed_type;
use crate::DType;
use crate::cpu::{self, CHUNK_LEN, Chunk};
use crate::plan::Job;

/// Spells a chunk's values, and hands `visit` each batch with the index of its first value.
fn for_each_batch(chunk: Chunk<'_, '_>, dtype: DType, mut visit: impl FnMut(usize, &Batch)) {
    let mut batch = Batch::new();
    chunk.for_each_block(|block| {
        let valid = block.result::<bool>(1);
        for start in (0..valid.len()).step_by(BATCH) {
            let range = start..valid.len().min(start + BATCH);
            with_printed_type!(dtype, T => batch.spell(&block.result::<T>(0)[range.clone()], &valid[range]));
            visit(block.range.start + start, &batch);
        }
    });
}

/// `len` elements of the array at `address`, from `start` on.
///
/// # Safety
/// They exist, and nothing else uses them meanwhile.
unsafe fn part<'a, T>(address: u64, start: usize, len: usize) -> &'a mut [T] {
    match len {
        0 => &mut [],
        // SAFETY: the caller's contract.
        _ => unsafe { slice::from_raw_parts_mut((address as *mut T).add(start), len) },
    }
}

fn window(bytes: &mut [u8], start: usize) -> &mut Window {
    bytes[start..].first_chunk_mut().expect("there is room for a window after every text")
}

/// The text of one chunk.
struct Piece {
    bytes: Vec<u8>,
    len: usize,
    punctuation: Punctuation,
    left_in_row: u64,
}

impl Piece {
    fn new(punctuation: Punctuation, first: usize) -> Self {
        let Punctuation { columns, first_column, .. } = punctuation;
        let left_in_row = columns.get() - (first_column + first as u64) % columns;
        Self { bytes: Vec::new(), len: 0, punctuation, left_in_row }
    }

    fn append(&mut self, batch: &Batch) {
        let Punctuation { separator, row_end, columns, .. } = self.punctuation;
        let room = BATCH * (MOVE + self.punctuation.longest()) + size_of::<Window>();
        self.bytes.resize(self.len + room, 0);
        let [separator, row_end] = [separator, row_end].map(|text| (text.to_array(), text.len()));
        let (bytes, mut len, mut left_in_row) = (&mut self.bytes[..], self.len, self.left_in_row);
        for index in 0..batch.lens().len() {
            left_in_row -= 1;
            let (after, after_len) = if left_in_row == 0 { row_end } else { separator };
            left_in_row = if left_in_row == 0 { columns.get() } else { left_in_row };
            len += batch.place(index, after, window(bytes, len)) + after_len;
        }
        (self.len, self.left_in_row) = (len, left_in_row);
    }
}

/// As [`Column::pack`](super::column::Column::pack), for a job whose values are `dtype`.
///
/// As on the GPU, chunks are claimed in order, so that one waits only for chunks that are running.
pub(super) unsafe fn pack(job: &Job, dtype: DType, punctuation: Punctuation, out: Packed) -> usize {
    let ends: Vec<OnceLock<usize>> = vec![OnceLock::new(); job.len.div_ceil(CHUNK_LEN)];
    let claimed = AtomicUsize::new(0);
    let pack_next = |mut chunk: Chunk<'_, '_>| {
        let nth = claimed.fetch_add(1, Ordering::Relaxed);
        let range = nth * CHUNK_LEN..job.len.min((nth + 1) * CHUNK_LEN);
        chunk.range = range.clone();
        // SAFETY: the caller's contract, and these are this chunk's own.
        let offsets = out.offsets.map(|at| unsafe { part::<u64>(at, range.start, range.len()) });
        let (mut piece, mut offsets) = (Piece::new(punctuation, range.start), offsets);
        for_each_batch(chunk, dtype, |first, batch| {
            if let Some(offsets) = &mut offsets {
                write_offsets(&mut offsets[first - range.start..], piece.len, batch.lens());
            }
            if let Some(validity) = out.validity {
                // SAFETY: as above, since a batch starts at a multiple of 8.
                write_validity(
                    unsafe { part(validity, first / 8, batch.lens().len().div_ceil(8)) },
                    batch.lens(),
                );
            }
            piece.append(batch);
        });

        let start = nth.checked_sub(1).map_or(0, |previous| *ends[previous].wait());
        ends[nth].get_or_init(|| start + piece.len);
        offsets.into_iter().flatten().for_each(|offset| *offset += start as u64);
        let room = out.capacity.saturating_sub(start).min(piece.len);
        // SAFETY: the caller's contract. These bytes are this chunk's own, and within the capacity.
        unsafe { part(out.text, start, room) }.copy_from_slice(&piece.bytes[..room]);
        piece.len
    };
    let total = cpu::map_chunks(job, pack_next).sum();
    if let Some(offsets) = out.offsets {
        // SAFETY: there is one more offset than there are values.
        unsafe { part(offsets, job.len, 1)[0] = total as u64 };
    }
    total
}

fn write_offsets(offsets: &mut [u64], mut start: usize, lens: &[u8]) {
    for (offset, &len) in offsets.iter_mut().zip(lens) {
        *offset = start as u64;
        start += usize::from(len);
    }
}

/// Only nodata has an empty text.
fn write_validity(bitmap: &mut [u8], lens: &[u8]) {
    for (byte, lens) in bitmap.iter_mut().zip(lens.chunks(8)) {
        *byte = lens.iter().rfold(0, |bits, &len| bits << 1 | u8::from(len != 0));
    }
}

/// As [`Column::fill`](super::column::Column::fill), for a job whose values are `dtype`.
pub(super) unsafe fn fill(job: &Job, dtype: DType, out: Slotted) -> Option<usize> {
    let width = out.width;
    let fill_chunk = |chunk: Chunk<'_, '_>| {
        let (mut slots, mut longest) = (vec![0; BATCH * width + size_of::<Window>()], 0);
        for_each_batch(chunk, dtype, |first, batch| {
            let count = batch.lens().len();
            slots.fill(0);
            for index in 0..count {
                let window = window(&mut slots, index * width);
                let len = batch.place(index, [0; MOVE], window);
                if len > width {
                    window.fill(0);
                    longest = longest.max(len);
                }
            }
            // SAFETY: the caller's contract, and these are this chunk's own.
            unsafe {
                part(out.text, first * width, count * width)
                    .copy_from_slice(&slots[..count * width]);
                part(out.lens, first, count).copy_from_slice(batch.lens());
            }
        });
        longest
    };
    cpu::map_chunks(job, fill_chunk).max().filter(|&longest| longest > 0)
}
