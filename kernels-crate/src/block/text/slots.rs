//! Text in slots of one width, each padded with NULs, and a length for each.

use super::group::{Field, GROUP, Group, measure, store_present};
use super::stage;
use crate::device::words::{funnel_left, funnel_right};
use crate::device::{
    lane_index, shuffle, store, store_relaxed, sync_block, thread_index, unroll, unrolled,
};
use crate::scalar::select;
use crate::scalar::text::Decimal;
use crate::scalar::text::spelling::Spell;
use crate::scalar::text::words::Words;

/// Where slots go.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Slots {
    /// `width` bytes for each value, aligned to 16 bytes.
    pub text: *mut u8,
    /// A length for each value, aligned to 4 bytes.
    pub lens: *mut u8,
    /// [`Slots::FLAGS`] zeroed words. Word `n` is set if a text of `n` bytes did not fit.
    pub too_wide: *mut u32,
    /// The bytes in a slot.
    pub width: u32,
}

impl Slots {
    /// One more than the length of the longest text of any type.
    pub const FLAGS: usize = <f64 as Decimal>::MAX_LEN + 1;
}

/// Fills the slots of a tile of `count` values from value `tile_first` on. This thread has `present`
/// of them, and the rest of its `fields` are nodata.
///
/// # Safety
/// Every thread of the block makes this call, with consecutive values in the order of the threads.
/// `slots`' pointers are valid, and the stage has room for a whole tile. `tile_first` is a multiple
/// of 4.
#[inline(always)]
pub unsafe fn fill_slots<T: Decimal>(
    slots: &Slots,
    tile_first: u64,
    count: u32,
    mut fields: [Field<T>; GROUP],
    present: u32,
) {
    let (first, mut lens) = (thread_index() * GROUP as u32, 0);
    // SAFETY: the caller's contract. Barriers part clearing, adding and copying.
    unsafe {
        stage::clear(count * slots.width);
        sync_block();
        // A real loop keeps the kernel small. Shifting the array keeps it in registers.
        for slot in first..first + GROUP as u32 {
            let (draft, len) = measure(fields[0]);
            fields = [fields[1], fields[2], fields[3], fields[3]];
            lens = funnel_right(lens, len, 8);
            if len <= slots.width {
                add_to_stage(slot * slots.width, T::spell(draft, len).left_aligned());
            } else {
                store_relaxed(slots.too_wide.add(len as usize), 1);
            }
        }
        let first = tile_first as usize + first as usize;
        store_present(slots.lens.wrapping_add(first), lens.to_le_bytes(), present);
        sync_block();
        let text = slots.text.add(tile_first as usize * slots.width as usize);
        stage::copy_out(text, count * slots.width);
    }
}

/// Adds the characters of `words` to zeroed bytes of the stage, from `position` on.
///
/// # Safety
/// The characters fit the stage.
#[inline(always)]
unsafe fn add_to_stage<W: Words>(position: u32, words: W) {
    let add = |index: usize| {
        let word = funnel_left(words.word_before(index, 1), words.word(index), 8 * position);
        // A word of padding may lie beyond the stage. Adding zero to the first does no harm.
        let address =
            stage::text::<u32>().offset(position / 4 + select(word != 0, index as u32, 0));
        // SAFETY: the caller's contract.
        unsafe { address.fetch_add(word) };
    };
    W::for_each_index(add);
    add(W::LEN);
}

/// Fills the slots of a whole group of bytes, straight from registers.
///
/// # Safety
/// Every thread of the warp makes this call, with consecutive values in the order of the lanes.
/// `slots`' pointers are valid, its width is 3 or 4, and `first` is a multiple of 16 in lane 0.
#[inline(always)]
pub unsafe fn fill_byte_slots(slots: &Slots, first: u64, fields: [Field<u8>; GROUP]) {
    let group = Group::measure(fields);
    let [a, b, c, d] = unrolled(|index| group.spell(index).left_aligned()[0]);
    // SAFETY: the caller's contract.
    unsafe {
        store(slots.lens.add(first as usize).cast(), group.lens);
        if slots.width == 4 {
            return store(slots.text.add(4 * first as usize).cast(), [a, b, c, d]);
        }
        // Four lanes have 48 bytes. The first three each store 16, topped up from the next lane.
        let [a, b, c] = [a | b << 24, b >> 8 | c << 16, c >> 16 | d << 8];
        let [d, e, f] = shuffle([a, b, c], lane_index() + 1);
        let (words, nth) = ([a, b, c, d, e, f], lane_index() % 4);
        let chunk: [u32; 4] =
            unrolled(|i| select(nth == 0, words[i], select(nth == 1, words[i + 1], words[i + 2])));
        if nth < 3 {
            store(slots.text.add(3 * first as usize + 4 * nth as usize).cast(), chunk);
        }
    }
}

/// Fills the slot of one byte.
///
/// # Safety
/// `slots`' pointers are valid, and its width is 3 or 4.
#[inline(always)]
pub unsafe fn fill_byte_slot(slots: &Slots, index: u64, field: Field<u8>) {
    let (draft, len) = measure(field);
    let bytes = u8::spell(draft, len).left_aligned()[0].to_le_bytes();
    // SAFETY: the caller's contract.
    unsafe {
        let slot = slots.text.add(index as usize * slots.width as usize);
        unroll::<4>(|nth| {
            if nth < slots.width as usize {
                store(slot.add(nth), bytes[nth]);
            }
        });
        store(slots.lens.add(index as usize), len as u8);
    }
}
