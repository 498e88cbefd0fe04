//! A tile's text in shared memory: how threads write it there, and how it leaves.

use crate::device::words::{blend, funnel_left, funnel_right};
use crate::device::{Shared, block_size, store, thread_index, unrolled};
use crate::scalar::select;
use crate::scalar::text::spelling::Spelling;
use crate::scalar::text::words::{Words, repeated};

/// The 16 bytes that one instruction moves.
type Chunk = [u32; 4];
const CHUNK: u32 = size_of::<Chunk>() as u32;
/// The unit in which L2 is written. Warps that start on one never split one between them.
const SECTOR: u32 = 32;

/// Shared memory starts with the scans' scratch: a word for each warp, a sum and a tile's index.
const TEXT_START: u32 = 144;

/// The shared memory of a block whose tile has at most `text_bytes` of text.
pub const fn shared_bytes(text_bytes: usize) -> usize {
    // Copying out reads a chunk ahead.
    (TEXT_START + CHUNK) as usize + text_bytes.next_multiple_of(CHUNK as usize)
}

#[inline(always)]
pub(super) fn warp_totals() -> Shared<u32> {
    Shared::start()
}

#[inline(always)]
pub(super) fn tile_start() -> Shared<u64> {
    Shared::start().offset(16)
}

#[inline(always)]
pub(super) fn tile_index() -> Shared<u32> {
    Shared::start().offset(34)
}

#[inline(always)]
pub(super) fn text<T>() -> Shared<T> {
    Shared::<u8>::start().offset(TEXT_START).cast()
}

/// Appends a thread's texts to the tile's, in whole words.
///
/// A word that several threads share is stored by the one that completes it, with zeros for the
/// others' bytes. They add theirs in [`finish`](Self::finish), after a barrier.
pub(super) struct Writer {
    /// Where the next byte goes.
    position: u32,
    /// The bytes so far of the word that is not yet complete, and zeros.
    partial: u32,
}

impl Writer {
    #[inline(always)]
    pub fn at(position: u32) -> Self {
        Self { position, partial: 0 }
    }

    #[inline(always)]
    fn partial_address(&self) -> Shared<u32> {
        text().offset(self.position / 4)
    }

    /// Appends a text that, unlike a fresh [`Spelling`], ends with the last byte of its words.
    ///
    /// Shifted to the alignment of its end, each word has a fixed distance from that end, so the
    /// address does the aligning that would otherwise take a shifter of selects.
    ///
    /// # Safety
    /// The text fits the stage, and no other thread writes these bytes.
    #[inline(always)]
    pub unsafe fn append<W: Words>(&mut self, text: Spelling<W>, signed: bool) {
        let (start, end) = (self.position, self.position + text.len);
        let (mut kept, mut fresh) = (self.partial, funnel_left(0, u32::MAX, 8 * start));
        if signed {
            kept = blend(fresh, repeated(b'-'), kept);
            fresh = select(text.negative, fresh << 8, fresh);
        }
        let completed_bytes = (end & !3) - (start & !3);
        let completes = |distance: usize| completed_bytes > 4 * (distance as u32 - 1);

        // The word `distance` before the new partial one. The first that is touched keeps bytes.
        let word = |distance: usize| {
            let (words, index) = (text.words, W::LEN - distance);
            let word = funnel_left(words.word_before(index, 1), words.word(index), 8 * end);
            let merged = blend(fresh, word, kept);
            if index > 0 { select(completes(distance + 1), word, merged) } else { merged }
        };
        self.position = end;
        W::for_each_index(
            #[inline(always)]
            |index| {
                let distance = W::LEN - index;
                let address = self.partial_address().offset((distance as u32).wrapping_neg());
                // SAFETY: only one thread completes a word.
                unsafe { address.write_if(completes(distance), word(distance)) };
            },
        );
        self.partial = word(0);
    }

    /// Adds the bytes of the last, incomplete word.
    ///
    /// # Safety
    /// A barrier parts this from every `append`, and from the zeroing of the tile's last word.
    #[inline(always)]
    pub unsafe fn finish(self) {
        // SAFETY: the word is in the stage, and has been stored with zeros for these bytes.
        unsafe { self.partial_address().fetch_add(self.partial) };
    }
}

/// Zeroes the first `len` bytes of the stage, and the rest of their last chunk.
///
/// # Safety
/// Every thread of the block makes this call, and barriers part it from other uses of the stage.
#[inline(always)]
pub(super) unsafe fn clear(len: u32) {
    let mut chunk = thread_index();
    while chunk * CHUNK < len {
        // SAFETY: the stage is a whole number of chunks.
        unsafe { text::<Chunk>().offset(chunk).write([0; 4]) };
        chunk += block_size();
    }
}

/// Copies the first `len` bytes of the stage to `destination`, whatever its alignment.
///
/// # Safety
/// Every thread of the block makes this call, after a barrier that follows the staging.
/// `destination` is `len` bytes of global memory.
#[inline(always)]
pub(super) unsafe fn copy_out(destination: *mut u8, len: u32) {
    let head = ((destination as u32).wrapping_neg() % SECTOR).min(len);
    let chunks = (len - head) / CHUNK;
    let tail = head + chunks * CHUNK + thread_index();
    // SAFETY: the head, the chunks and the tail are `len` bytes, and the chunks are aligned.
    unsafe {
        if thread_index() < head {
            store(destination.add(thread_index() as usize), text().offset(thread_index()).read());
        }
        if tail < len {
            store(destination.add(tail as usize), text().offset(tail).read());
        }
        let destination = destination.add(head as usize).cast();
        match head / 4 % 4 {
            0 => copy_chunks::<0>(destination, head, chunks),
            1 => copy_chunks::<1>(destination, head, chunks),
            2 => copy_chunks::<2>(destination, head, chunks),
            _ => copy_chunks::<3>(destination, head, chunks),
        }
    }
}

/// Copies `chunks` chunks from byte `start` of the stage, which is in word `SKEW` of its chunk.
///
/// # Safety
/// As for [`copy_out`], with `destination` aligned to a chunk.
#[inline(always)]
unsafe fn copy_chunks<const SKEW: usize>(destination: *mut Chunk, start: u32, chunks: u32) {
    let source = text::<Chunk>().offset(start / CHUNK);
    let mut chunk = thread_index();
    while chunk < chunks {
        // SAFETY: the caller's contract, and the stage has a chunk to spare.
        unsafe {
            let pair = [source.offset(chunk).read(), source.offset(chunk + 1).read()];
            let word = |index: usize| pair[(SKEW + index) / 4][(SKEW + index) % 4];
            let words = unrolled(|index| funnel_right(word(index), word(index + 1), 8 * start));
            store(destination.add(chunk as usize), words);
        }
        chunk += block_size();
    }
}
