//! Text on the CPU.

mod batch;

use std::slice;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};

use batch::{BATCH, Batch, MOVE, Window};
use rayon::prelude::*;
use selp_kernels::block::text::Delimiter;

use super::output::{Packed, Punctuation, Slotted};
use super::printed::with_printed_type;
use crate::DType;
use crate::backend::cpu::{self, CHUNK_LEN, Chunk};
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

/// The text of one chunk, held back until its place is known.
struct Piece {
    /// `held` bytes of text, and then junk.
    buffer: Vec<u8>,
    held: usize,
    flushed: usize,
    punctuation: Punctuation,
    /// The values before the next one that ends a row.
    left_in_row: u64,
}

impl Piece {
    fn new(punctuation: Punctuation, first: usize, buffer: Vec<u8>) -> Self {
        let Punctuation { columns, first_column, .. } = punctuation;
        let left_in_row = columns.get() - 1 - (first_column + first as u64) % columns;
        Self { buffer, held: 0, flushed: 0, punctuation, left_in_row }
    }

    fn len(&self) -> usize {
        self.flushed + self.held
    }

    fn append(&mut self, batch: &Batch) {
        let Punctuation { separator, row_end, columns, .. } = self.punctuation;
        let room = self.held + BATCH * (MOVE + Delimiter::MAX_LEN) + size_of::<Window>();
        self.buffer.resize(room.max(self.buffer.len()), 0);
        let (buffer, mut held) = (&mut self.buffer[..], self.held);
        let [separator, row_end] = [separator, row_end].map(|text| (text.to_array(), text.len()));
        let mut place =
            |index, (after, len)| held += batch.place(index, after, window(buffer, held)) + len;

        let (mut start, count) = (0, batch.lens().len());
        while self.left_in_row < (count - start) as u64 {
            let last = start + self.left_in_row as usize;
            (start..last).for_each(|index| place(index, separator));
            place(last, row_end);
            (start, self.left_in_row) = (last + 1, columns.get() - 1);
        }
        (start..count).for_each(|index| place(index, separator));
        self.left_in_row -= (count - start) as u64;
        self.held = held;
    }

    /// Moves what is held to `out`, as far as that has room. The piece starts at `start`.
    ///
    /// # Safety
    /// `out` is writable, and nothing else uses this piece's bytes of it.
    unsafe fn flush(&mut self, start: usize, out: Packed) {
        let start = start + self.flushed;
        let room = out.capacity.saturating_sub(start).min(self.held);
        // SAFETY: the caller's contract, and the bytes are within the capacity.
        unsafe { part(out.text, start, room) }.copy_from_slice(&self.buffer[..room]);
        (self.flushed, self.held) = (self.len(), 0);
    }
}

/// As [`Column::pack`](super::column::Column::pack), for a job whose values are `dtype`.
///
/// As on the GPU, chunks are claimed in order, so that one waits only for chunks that are running.
pub(super) unsafe fn pack(job: &Job, dtype: DType, punctuation: Punctuation, out: Packed) -> usize {
    let mut starts = vec![OnceLock::new(); job.len.div_ceil(CHUNK_LEN) + 1];
    starts[0] = OnceLock::from(0);
    let claimed = AtomicUsize::new(0);
    // A new buffer for each chunk would cost more in page faults than its digits do.
    let idle_buffers = Mutex::new(Vec::new());
    let idle_buffers = || crate::lock(&idle_buffers);
    let pack_next = |mut chunk: Chunk<'_, '_>| {
        let nth = claimed.fetch_add(1, Ordering::Relaxed);
        let range = nth * CHUNK_LEN..job.len.min((nth + 1) * CHUNK_LEN);
        chunk.range = range.clone();
        let buffer = idle_buffers().pop().unwrap_or_default();
        let mut piece = Piece::new(punctuation, range.start, buffer);
        // SAFETY: the caller's contract, and these are this chunk's own.
        let mut offsets =
            out.offsets.map(|at| unsafe { part::<u64>(at, range.start, range.len()) });
        for_each_batch(chunk, dtype, |first, batch| {
            let lens = batch.lens();
            if let Some(offsets) = &mut offsets {
                write_offsets(&mut offsets[first - range.start..], piece.len(), lens);
            }
            if let Some(validity) = out.validity {
                // SAFETY: as above, since a batch starts at a multiple of 8.
                write_validity(unsafe { part(validity, first / 8, lens.len().div_ceil(8)) }, lens);
            }
            piece.append(batch);
            if let Some(&start) = starts[nth].get() {
                // SAFETY: the caller's contract, and no two pieces overlap.
                unsafe { piece.flush(start, out) };
            }
        });

        let (start, len) = (*starts[nth].wait(), piece.len());
        starts[nth + 1].get_or_init(|| start + len);
        // SAFETY: as above.
        unsafe { piece.flush(start, out) };
        idle_buffers().push(piece.buffer);
        offsets.into_iter().flatten().for_each(|offset| *offset += start as u64);
        len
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
