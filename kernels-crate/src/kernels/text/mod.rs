//! The sinks that write text. Each wants a tiling in which a thread's lanes are consecutive.

for_ptx_build! {
    mod audited;
}

use super::formula::{Formula, Tiling};
use crate::block::text::{
    Field, GROUP, Group, Packing, Slots, fill_byte_slot, fill_byte_slots, fill_slots,
    pack_bytewise, pack_delimited,
};
use crate::device::{block_index, grid_size, store, sync_block, thread_index, unroll, unrolled};
use crate::scalar::DType;
use crate::scalar::text::Decimal;

/// The most threads in a block of [`bytewise`]. Larger tiles spread the wait for the look-back, and
/// two blocks of this size still fit a multiprocessor with a formula of 80 registers.
pub const BYTEWISE_THREADS: u32 = 384;

/// The most threads in a block of the other kernels.
pub const THREADS: u32 = 256;

/// The most threads in a block of [`delimited`]. Floats take many registers, and smaller blocks
/// leave fewer of those unused.
pub const fn delimited_threads(dtype: DType) -> u32 {
    if dtype.is_real() { THREADS / 2 } else { THREADS }
}

/// The tiles that a block of [`byte_slots`] loads before it writes any, to keep memory busy.
pub const BYTE_SLOT_TILES: usize = 2;

/// Packs whole tiles whose delimiters are one byte each.
///
/// # Safety
/// All threads of a grid of `tiling.tiles` blocks call this. `tiling` was made for `formula`, `LANES`
/// consecutive lanes and this block size. `packing` is valid, and shared memory holds a tile's text.
#[inline(always)]
pub unsafe fn bytewise<T: Decimal, const LANES: usize, const GROUPS: usize>(
    tiling: Tiling,
    formula: impl Formula<Field<T>>,
    packing: Packing,
) {
    const { assert!(LANES == GROUP * GROUPS) };
    // SAFETY: the caller's contract. There are as many claims as whole tiles.
    unsafe {
        let tile = packing.claim();
        let first = tiling.first(tile.into());
        let lanes = formula.lanes::<LANES>(first);
        let groups: [_; GROUPS] = unrolled(
            #[inline(always)]
            |group| Group::measure(unrolled(|index| lanes[GROUP * group + index])),
        );
        pack_bytewise(&packing, tile, first, groups);
    }
}

/// The parameter of [`delimited`].
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Remainder {
    /// Where the text goes.
    pub packing: Packing,
    /// Where the length of all the text goes.
    pub end: *mut u64,
    /// The tiles of the chain in which [`bytewise`] has packed the tiling's head.
    pub tiles_done: u32,
}

/// Packs the values from `tiling.head` on, with any delimiters.
///
/// # Safety
/// All threads of a grid call this, with a block for each whole tile and for any ragged tail.
/// `tiling` was made for `formula`, [`GROUP`] consecutive lanes and this block size. `packing` and
/// `end` are valid, and shared memory holds a tile's text.
#[inline(always)]
pub unsafe fn delimited<T: Decimal>(
    tiling: Tiling,
    formula: impl Formula<Field<T>>,
    Remainder { packing, end, tiles_done }: Remainder,
) {
    // SAFETY: the caller's contract. There are as many claims as tiles.
    unsafe {
        let link = packing.claim();
        let tile = link - tiles_done;
        let (fields, present) = group_of(&tiling, &formula, tile.into());
        let tile_end = pack_delimited(&packing, link, tiling.first(tile.into()), fields, present);
        if tile + 1 == grid_size() && thread_index() == 0 {
            store(end, tile_end);
        }
    }
}

/// Fills slots of any width.
///
/// # Safety
/// All threads of the grid call this. `tiling` has no head, and was made for `formula`, [`GROUP`]
/// consecutive lanes and this block size. `slots` is valid, and shared memory holds a tile of them.
#[inline(always)]
pub unsafe fn slots<T: Decimal>(tiling: Tiling, formula: impl Formula<Field<T>>, slots: Slots) {
    let (mut tile, tile_len) = (u64::from(block_index()), u64::from(tiling.tile_len));
    while tile * tile_len < tiling.len {
        let count = (tiling.len - tile * tile_len).min(tile_len) as u32;
        // SAFETY: the caller's contract. The barrier parts one tile's staging from the next's.
        unsafe {
            let (fields, present) = group_of(&tiling, &formula, tile);
            fill_slots(&slots, tile * tile_len, count, fields, present);
            sync_block();
        }
        tile += u64::from(grid_size());
    }
}

/// Fills slots of width 3 or 4 with the text of bytes, which needs no staging.
///
/// # Safety
/// All threads of the grid call this. `tiling` has no head, a multiple of [`BYTE_SLOT_TILES`] tiles,
/// and was made for `formula`, [`GROUP`] consecutive lanes and this block size. `slots` is valid.
#[inline(always)]
pub unsafe fn byte_slots(tiling: Tiling, formula: impl Formula<Field<u8>>, slots: Slots) {
    let mut tile = u64::from(block_index()) * BYTE_SLOT_TILES as u64;
    // SAFETY: the caller's contract, and the tiling gives indices below its length.
    unsafe {
        while tile < tiling.tiles {
            let first = |nth: usize| tiling.first(tile + nth as u64);
            let groups: [_; BYTE_SLOT_TILES] = unrolled(|nth| formula.lanes(first(nth)));
            unroll::<BYTE_SLOT_TILES>(
                #[inline(always)]
                |nth| fill_byte_slots(&slots, first(nth), groups[nth]),
            );
            tile += u64::from(grid_size()) * BYTE_SLOT_TILES as u64;
        }
        tiling.for_each_ragged(|index| fill_byte_slot(&slots, index, formula.one(index)));
    }
}

/// This thread's group of `tile`, and how many of its values exist. The rest are nodata.
///
/// # Safety
/// `tiling` was made for `formula` and [`GROUP`] consecutive lanes.
#[inline(always)]
unsafe fn group_of<T: Decimal>(
    tiling: &Tiling,
    formula: &impl Formula<Field<T>>,
    tile: u64,
) -> ([Field<T>; GROUP], u32) {
    let first = tiling.first(tile);
    if tile < tiling.tiles {
        // SAFETY: the tile is whole.
        return (unsafe { formula.lanes(first) }, GROUP as u32);
    }
    // A real loop, so that the formula is pasted once. Shifting the array keeps it in registers.
    let mut fields = [(T::default(), false); GROUP];
    let mut index = first + tiling.len.saturating_sub(first).min(GROUP as u64);
    let present = (index - first) as u32;
    while index != first {
        index -= 1;
        // SAFETY: the index is below the length.
        fields = [unsafe { formula.one(index) }, fields[0], fields[1], fields[2]];
    }
    (fields, present)
}

/// Lists the types that have a [`bytewise`] kernel, and defines those kernels.
macro_rules! bytewise_kernels {
    ($($type:ident: $groups:literal groups, $blocks:literal blocks;)*) => {
        /// The types that have a [`bytewise`] kernel, narrowest first, and their lanes.
        pub const BYTEWISE: &[(DType, usize)] =
            &[$((<$type as crate::scalar::Element>::DTYPE, GROUP * $groups)),*];

        for_ptx_build! {$(
            crate::device::entry::entry_point!(
                concat!("text_bytewise_", stringify!($type)),
                threads = BYTEWISE_THREADS,
                blocks = $blocks,
                |tiling: Tiling, packing: Packing| {
                    bytewise::<$type, { GROUP * $groups }, $groups>(tiling, super::pasted::Pasted, packing)
                }
            );
        )*}
    };
}

// A hundred bytes of text or more for each thread spread the cost of the scans. With an odd number
// of groups, texts of one length do not put every thread's stores in the same bank. Floats spend
// their time on digits, so this kernel would gain them little. Signed types ask for two blocks, or
// the assembler spills to fit a third.
bytewise_kernels! {
    u8: 7 groups, 0 blocks;
    u16: 5 groups, 0 blocks;
    i32: 3 groups, 2 blocks;
    u32: 3 groups, 0 blocks;
    i64: 3 groups, 2 blocks;
}

/// Lists the types that have [`delimited`] and [`slots`] kernels, and defines those kernels.
macro_rules! general_kernels {
    ($($type:ident)*) => {
        /// The types that have [`delimited`] and [`slots`] kernels, narrowest first.
        pub const GENERAL: &[DType] = &[$(<$type as crate::scalar::Element>::DTYPE),*];

        for_ptx_build! {$(
            crate::device::entry::entry_point!(
                concat!("text_delimited_", stringify!($type)),
                threads = delimited_threads(<$type as crate::scalar::Element>::DTYPE),
                // Left to itself, the assembler spills to fit more, on rust-cuda's PTX for integers.
                blocks = if <$type as crate::scalar::Element>::DTYPE.is_real() { 0 } else { 3 },
                |tiling: Tiling, remainder: Remainder| {
                    delimited::<$type>(tiling, super::pasted::Pasted, remainder)
                }
            );
            crate::device::entry::entry_point!(
                concat!("text_slots_", stringify!($type)),
                threads = THREADS,
                blocks = 0,
                |tiling: Tiling, out: Slots| slots::<$type>(tiling, super::pasted::Pasted, out)
            );
        )*}
    };
}

// The host widens every other integer to one of these.
general_kernels!(u8 i32 i64 u64 f32 f64);

for_ptx_build! {
    crate::device::entry::entry_point!(
        "text_byte_slots",
        threads = THREADS,
        blocks = 0,
        |tiling: Tiling, out: Slots| byte_slots(tiling, super::pasted::Pasted, out)
    );
}
