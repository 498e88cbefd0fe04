//! Packed text in one pass. Each block takes a tile of consecutive values.
//!
//! 1. Every thread finds the lengths of its values, and the block scans them.
//! 2. The block publishes its tile's total.
//! 3. Threads make their digits in registers, and append them to the tile's text in shared memory.
//! 4. One warp looks back over earlier tiles' totals for the place where this tile's text starts.
//! 5. The block copies the text out in aligned 16-byte stores.

use super::group::{Field, GROUP, Group, store_present, sum_of_bytes};
use super::stage::{self, Writer};
use super::{Delimiter, Rows};
use crate::block::scan::{Prefix, TileChain, scan_block};
use crate::device::words::select_by_bits;
use crate::device::{lane_index, shuffle_xor, store, sync_block, thread_index, unroll, unrolled};
use crate::scalar::select;
use crate::scalar::text::Decimal;
use crate::scalar::text::spelling::Spelling;
use crate::scalar::text::words::Words;

/// Where packed text goes, and what parts its values.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Packing {
    /// The scan across tiles.
    pub chain: TileChain,
    /// The text.
    pub text: *mut u8,
    /// The room at `text`. What lies beyond it is counted, and not written.
    pub capacity: u64,
    /// Where each value's text starts, or null if that is not wanted. Aligned to 16 bytes.
    pub offsets: *mut u64,
    /// A bit for each value, set where it is valid, or null if that is not wanted.
    pub validity: *mut u8,
    /// Which values end a row.
    pub rows: Rows,
    /// What follows a value within a row.
    pub separator: Delimiter,
    /// What follows a row's last value.
    pub row_end: Delimiter,
}

impl Packing {
    /// The index of the tile that this block is to pack. Every thread gets it.
    ///
    /// # Safety
    /// Every thread of the block makes this call, once. The block has [`stage::shared_bytes`].
    #[inline(always)]
    pub unsafe fn claim(&self) -> u32 {
        // SAFETY: the caller's contract.
        unsafe { self.chain.claim(stage::tile_index()) }
    }

    /// Packs the tile in which this thread has `len` bytes, which `write` appends. Gives where those
    /// bytes start, and where the tile's end.
    #[inline(always)]
    unsafe fn pack(&self, tile: u32, len: u32, write: impl FnOnce(&mut Writer)) -> (u64, u64) {
        // SAFETY: the scan gives each thread its own bytes of the stage. The barrier in
        // `sum_before` parts appending from finishing. The copy stops at the capacity.
        unsafe {
            let Prefix { before, total } = scan_block(len, stage::warp_totals());
            self.chain.publish(tile, total.into());

            let mut writer = Writer::at(before);
            if self.capacity > 0 {
                write(&mut writer);
            }
            stage::text().offset(total / 4).write_if(thread_index() == 0, 0);
            let start = self.chain.sum_before(tile, total.into(), stage::tile_start());
            writer.finish();
            sync_block();

            let room = self.capacity.saturating_sub(start).min(total.into()) as u32;
            stage::copy_out(self.text.wrapping_add(start as usize), room);
            (start + u64::from(before), start + u64::from(total))
        }
    }
}

/// Packs a whole tile whose delimiters are one byte each, so that they ride in the spare byte of
/// each value's words. This thread has the groups from value `first` on.
///
/// # Safety
/// Every thread of the block makes this call, for the tile that it claimed, with consecutive values
/// in the order of the threads. `packing`'s pointers are valid, and the stage has room for the
/// tile's longest text.
#[inline(always)]
pub unsafe fn pack_bytewise<T: Decimal, const GROUPS: usize>(
    packing: &Packing,
    tile: u32,
    first: u64,
    groups: [Group<T>; GROUPS],
) {
    const { assert!(GROUP * GROUPS <= 32 && GROUP * GROUPS * T::MAX_LEN < 256) };
    let mut lens = 0;
    unroll::<GROUPS>(|group| lens += groups[group].lens);
    let len = sum_of_bytes(lens) + (GROUP * GROUPS) as u32;
    // SAFETY: the caller's contract, and each thread appends the length that it gave.
    unsafe {
        packing.pack(
            tile,
            len,
            #[inline(always)]
            |writer| {
                let row_ends = packing.rows.ends_from(first);
                unroll::<GROUPS>(
                    #[inline(always)]
                    |group| {
                        append_bytewise(
                            writer,
                            packing,
                            &groups[group],
                            row_ends,
                            1 << (GROUP * group),
                        )
                    },
                );
            },
        );
    }
}

/// `first_bit` is the bit of `row_ends` that stands for the group's first value.
///
/// # Safety
/// As for [`Writer::append`].
#[inline(always)]
unsafe fn append_bytewise<T: Decimal>(
    writer: &mut Writer,
    packing: &Packing,
    group: &Group<T>,
    row_ends: u32,
    first_bit: u32,
) {
    unroll::<GROUP>(
        #[inline(always)]
        |index| {
            let (row_end, separator) = (packing.row_end.words[1], packing.separator.words[1]);
            let delimiter = select_by_bits(row_ends, first_bit << index, row_end, separator);
            let mut text = group.spell(index);
            text.words = text
                .words
                .map_words(|i, word| word + if i + 1 == T::Words::LEN { delimiter } else { 0 });
            text.len += 1;
            // SAFETY: the caller's contract.
            unsafe { writer.append(text, T::SIGNED) };
        },
    );
}

/// Packs a tile with any delimiters, and writes any offsets and validity. This thread has the
/// `present` values from value `first` on, and the rest of its `fields` are nodata. Every thread
/// gets the offset at which the tile's text ends.
///
/// # Safety
/// As for [`pack_bytewise`]. `first` is a multiple of 8 in thread 0.
#[inline(always)]
pub unsafe fn pack_delimited<T: Decimal>(
    packing: &Packing,
    tile: u32,
    first: u64,
    fields: [Field<T>; GROUP],
    present: u32,
) -> u64 {
    let group = Group::measure(fields);
    let row_ends = packing.rows.ends_from(first);
    let delimiter = |index: usize| {
        let (ends_row, Packing { row_end, separator, .. }) = (row_ends >> index & 1 != 0, packing);
        let words = separator.words.map_words(|i, word| select(ends_row, row_end.words[i], word));
        let len = select(index < present as usize, select(ends_row, row_end.len, separator.len), 0);
        Spelling { words, len, negative: false }
    };
    let mut lens = group.lens;
    unroll::<GROUP>(|index| lens += delimiter(index).len << (8 * index));

    // SAFETY: the caller's contract, and each thread appends the length that it gave.
    unsafe {
        let (start, tile_end) = packing.pack(
            tile,
            sum_of_bytes(lens),
            #[inline(always)]
            |writer| {
                unroll::<GROUP>(
                    #[inline(always)]
                    |index| {
                        let text = group.spell(index);
                        writer.append(
                            Spelling { words: text.words.toward_end(1, 1), ..text },
                            T::SIGNED,
                        );
                        writer.append(delimiter(index), false);
                    },
                );
            },
        );
        if !packing.offsets.is_null() {
            store_offsets(packing.offsets.wrapping_add(first as usize), start, lens, present);
        }
        if !packing.validity.is_null() {
            store_validity(packing.validity.wrapping_add(first as usize / 8), group.lens, present);
        }
        tile_end
    }
}

/// # Safety
/// `offsets` has room for `present` values, and is aligned to 16 bytes.
#[inline(always)]
unsafe fn store_offsets(offsets: *mut u64, start: u64, lens: u32, present: u32) {
    let sums_before = lens.wrapping_mul(0x0101_0100);
    let [a, b, c, d] = unrolled(|index| start + u64::from(sums_before >> (8 * index) & 0xFF));
    // SAFETY: the caller's contract.
    unsafe {
        store_present(offsets, [a, b], present);
        store_present(offsets.wrapping_add(2), [c, d], present.saturating_sub(2));
    }
}

/// Two neighbouring threads make one byte of the bitmap. Only nodata has an empty text.
///
/// # Safety
/// Every thread of the warp makes this call, and `byte` is writable where a value is present.
#[inline(always)]
unsafe fn store_validity(byte: *mut u8, lens: u32, present: u32) {
    let mut bits = 0;
    unroll::<GROUP>(|index| bits |= u32::from(lens >> (8 * index) & 0xFF != 0) << index);
    // SAFETY: the caller's contract.
    unsafe {
        let neighbour = shuffle_xor(bits, 1);
        if lane_index().is_multiple_of(2) && present > 0 {
            store(byte, (bits | neighbour << GROUP) as u8);
        }
    }
}
