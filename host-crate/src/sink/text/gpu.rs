//! Choosing and launching the text kernels.

use selp_kernels::block::scan::TileChain;
use selp_kernels::block::text::{GROUP, Packing, Rows, Slots, shared_bytes};
use selp_kernels::device::WARP;
use selp_kernels::kernels::text::{
    BYTE_SLOT_TILES, BYTEWISE, BYTEWISE_THREADS, GENERAL, Remainder, THREADS, delimited_threads,
};

use super::column::Column;
use super::output::{Packed, Punctuation, Slotted};
use crate::backend::gpu::{Arrangement, Sink};
use crate::cuda::{Gpu, Ptx, ptx};
use crate::{DType, Result};

/// Fewer values than this do not repay assembling the second, larger kernel.
const BYTEWISE_FROM: usize = 1 << 20;

/// The module of the kernel `$prefix`, for a `$dtype` that is one of those listed.
macro_rules! module {
    ($prefix:literal, $dtype:expr, $($type:ident)*) => {
        match $dtype {
            $(<$type as crate::Element>::DTYPE => ptx!(concat!($prefix, stringify!($type))),)*
            dtype => unreachable!("there is no kernel {}{dtype}", $prefix),
        }
    };
}

/// Whether a kernel for `wide` prints every value of `narrow` as that type prints it.
fn holds(wide: DType, narrow: DType) -> bool {
    match (wide.integer_range(), narrow.integer_range()) {
        (Some(wide), Some(narrow)) => wide.0 <= narrow.0 && narrow.1 <= wide.1,
        _ => wide == narrow,
    }
}

/// A kernel, the type that it takes, and the size of its blocks.
struct Choice {
    sink: Sink,
    dtype: DType,
    shared_bytes: u32,
}

impl Choice {
    /// A block that stages `staged` bytes for each value. It has up to `threads` threads: few enough
    /// that two blocks fit in `room`, and in whole multiples of a multiprocessor's four schedulers.
    fn new(ptx: Ptx, dtype: DType, [threads, lanes]: [u32; 2], staged: usize, room: u32) -> Self {
        let shared = |threads: u32| shared_bytes((threads * lanes) as usize * staged) as u32;
        let mut sizes = (1..=threads / (4 * WARP)).rev().map(|each| each * 4 * WARP);
        let threads = sizes.find(|&threads| 2 * shared(threads) < room).unwrap_or(WARP);
        let sink = Sink { ptx, threads, lanes, arrangement: Arrangement::Blocked };
        Self { sink, dtype, shared_bytes: shared(threads) }
    }

    fn bytewise(column: &Column, room: u32) -> Option<Self> {
        let &(dtype, lanes) = BYTEWISE.iter().find(|(dtype, _)| holds(*dtype, column.dtype()))?;
        let ptx = module!("text_bytewise_", dtype, u8 u16 i32 u32 i64);
        Some(Self::new(ptx, dtype, [BYTEWISE_THREADS, lanes as u32], column.max_len() + 1, room))
    }

    fn delimited(column: &Column, delimiter_len: usize, room: u32) -> Self {
        let dtype = general_type(column);
        let ptx = module!("text_delimited_", dtype, u8 i32 i64 u64 f32 f64);
        let threads = delimited_threads(dtype);
        Self::new(ptx, dtype, [threads, GROUP as u32], column.max_len() + delimiter_len, room)
    }

    fn slots(column: &Column, width: usize, room: u32) -> Self {
        let dtype = general_type(column);
        let ptx = module!("text_slots_", dtype, u8 i32 i64 u64 f32 f64);
        Self::new(ptx, dtype, [THREADS, GROUP as u32], width, room)
    }

    fn byte_slots(room: u32) -> Self {
        Self::new(ptx!("text_byte_slots"), DType::U8, [THREADS, GROUP as u32], 0, room)
    }

    fn tile_len(&self) -> usize {
        (self.sink.threads * self.sink.lanes) as usize
    }
}

fn general_type(column: &Column) -> DType {
    let dtype = GENERAL.iter().find(|&&dtype| holds(dtype, column.dtype()));
    *dtype.expect("every type that has a text has a kernel")
}

/// As [`Column::pack`]. Where it can, the bytewise kernel takes all but the last tile, and the
/// general one goes on with the same chain.
pub(super) unsafe fn pack(
    gpu: &Gpu,
    column: &Column,
    punctuation: Punctuation,
    out: Packed,
) -> Result<usize> {
    let (len, Punctuation { separator, row_end, columns, first_column }) =
        (column.len(), punctuation);
    if len == 0 {
        // SAFETY: there is always one offset.
        out.offsets.map(|first| unsafe { gpu.queue.clear(first..first + 8) }).transpose()?;
        return Ok(0);
    }
    let is_bytewise = len >= BYTEWISE_FROM && separator.len() == 1 && row_end.len() == 1;
    let room = gpu.queue.limits.shared_per_block;
    let bulk = Choice::bytewise(column, room).filter(|_| is_bytewise);
    let tiles_done = bulk.as_ref().map_or(0, |bulk| (len - 1) / bulk.tile_len());
    let head = bulk.as_ref().map_or(0, |bulk| tiles_done * bulk.tile_len());
    let rest = Choice::delimited(column, punctuation.longest(), room);
    let tiles_left = (len - head).div_ceil(rest.tile_len());

    let scratch = column.device().zeros::<u64>(&[TileChain::words(tiles_done + tiles_left) + 1])?;
    let end = match out.offsets {
        Some(offsets) => offsets + (len * size_of::<u64>()) as u64,
        None => scratch.raw.bytes().end - size_of::<u64>() as u64,
    };
    let packing = Packing {
        chain: TileChain::new(scratch.raw.address as *mut u64),
        text: out.text as *mut u8,
        capacity: out.capacity as u64,
        offsets: out.offsets.unwrap_or(0) as *mut u64,
        validity: out.validity.unwrap_or(0) as *mut u8,
        rows: Rows::new(columns, first_column),
        separator,
        row_end,
    };

    if let Some(bulk) = bulk {
        let job = column.job(bulk.dtype)?;
        let mut fused = bulk.sink.with(&job)?.assemble(gpu)?;
        fused.tiling.tiles = tiles_done as u64;
        // SAFETY: there is a block for each tile, with room for its text. `out` is the caller's.
        unsafe { fused.launch(tiles_done as u32, bulk.shared_bytes, &packing)? };
    }
    let job = column.job(rest.dtype)?;
    let mut fused = rest.sink.with(&job)?.assemble(gpu)?;
    // The head is a multiple of any packet, so the loads stay aligned.
    (fused.tiling.head, fused.tiling.tiles) =
        (head as u64, ((len - head) / rest.tile_len()) as u64);
    let remainder = Remainder { packing, end: end as *mut u64, tiles_done: tiles_done as u32 };
    let mut total = 0u64;
    // SAFETY: as above, and `end` is a `u64` of the scratch or of the offsets.
    unsafe {
        fused.launch(tiles_left as u32, rest.shared_bytes, &remainder)?;
        gpu.queue.download(end, (&raw mut total).cast(), size_of::<u64>())?;
    }
    Ok(total as usize)
}

/// As [`Column::fill`].
pub(super) unsafe fn fill(gpu: &Gpu, column: &Column, out: Slotted) -> Result<Option<usize>> {
    if column.len() == 0 {
        return Ok(None);
    }
    let flags = (out.width < column.max_len())
        .then(|| column.device().zeros::<u32>(&[Slots::FLAGS]))
        .transpose()?;
    let slots = Slots {
        text: out.text as *mut u8,
        lens: out.lens as *mut u8,
        too_wide: flags.as_ref().map_or(0, |flags| flags.raw.address) as *mut u32,
        width: out.width as u32,
    };
    let is_direct = column.dtype() == DType::U8 && matches!(out.width, 3 | 4);
    let room = gpu.queue.limits.shared_per_block;
    let choice =
        if is_direct { Choice::byte_slots(room) } else { Choice::slots(column, out.width, room) };
    let job = column.job(choice.dtype)?;
    let mut fused = choice.sink.with(&job)?.assemble(gpu)?;
    let mut blocks = fused.full_grid();
    if is_direct {
        fused.tiling.tiles -= fused.tiling.tiles % BYTE_SLOT_TILES as u64;
        blocks = blocks.div_ceil(BYTE_SLOT_TILES as u32);
    }
    // SAFETY: the kernels walk any grid, and `out` is the caller's. Without flags no text is too wide.
    unsafe { fused.launch(blocks, choice.shared_bytes, &slots)? };
    let flags = flags.map(|flags| flags.download()).transpose()?;
    Ok(flags.and_then(|flags| flags.iter().rposition(|&flag| flag != 0)))
}

#[test]
fn fused_sample_of_each_text_kernel() {
    use crate::prelude::*;
    // What the oldest supported GPU has.
    let room = 64 << 10;
    for &dtype in DType::ALL.iter().filter(|dtype| !dtype.is_complex()) {
        let x = Device::cpu().zeros_of(dtype, &[64]).unwrap();
        let x = x.with_nodata(1);
        let column = Column::new(x.domain().unwrap(), &x.term).unwrap();
        let general = [Choice::delimited(&column, 8, room), Choice::slots(&column, 255, room)];
        let byte_slots = (dtype == DType::U8).then(|| Choice::byte_slots(room));
        for choice in general.into_iter().chain(Choice::bytewise(&column, room)).chain(byte_slots) {
            assert!(choice.shared_bytes <= room);
            let job = column.job(choice.dtype).unwrap();
            choice.sink.with(&job).unwrap().sample(choice.sink.ptx.name);
        }
    }
}
