//! Where a block's tiles come from.

use core::marker::PhantomData;
use core::mem::MaybeUninit;

use super::{Load, Policy};
use crate::device::{load, thread_index, unroll, unrolled};
use crate::scalar::bins::{BinRule, NO_SLOT, TALLIES};
use crate::scalar::{Element, select};

/// Samples as slots, cut into tiles. [`Image`] reads them from memory; yours may compute them.
pub trait Tiles<const PIXELS: usize> {
    /// The number of tiles.
    fn count(&self) -> u64;

    /// Calls `add` with the slots of the calling thread's pixels of `tile`, once for each channel.
    /// All threads make the same number of calls, with [`NO_SLOT`] where they have no pixel.
    ///
    /// # Safety
    /// `tile` is below [`count`](Self::count), and every thread of the block makes this call.
    unsafe fn visit(&self, tile: u64, add: impl FnMut([u32; PIXELS]));
}

/// Rows of pixels with interleaved channels, and a bin rule for each channel that is counted.
///
/// Each such channel has [`BinRule::bins`] plus [`TALLIES`] slots, after those of the one before.
#[derive(Debug)]
pub struct Image<P, T, R, const CHANNELS: usize> {
    samples: *const T,
    rules: [Option<R>; CHANNELS],
    width: u64,
    rows: u64,
    stride: u64,
    policy: PhantomData<P>,
}

impl<P, T: Element, R: BinRule<T>, const CHANNELS: usize> Image<P, T, R, CHANNELS> {
    /// `rows` rows of `width` pixels, which start `stride` samples apart.
    ///
    /// # Safety
    /// Those pixels are global memory, which nothing writes while the image is used. A block that
    /// visits it has the threads of the policy `P`.
    #[inline(always)]
    pub unsafe fn new(
        samples: *const T,
        width: u64,
        rows: u64,
        stride: u64,
        rules: [Option<R>; CHANNELS],
    ) -> Self {
        Self { samples, rules, width, rows, stride, policy: PhantomData }
    }

    /// The slots of all channels together.
    #[inline(always)]
    pub fn slots(&self) -> u32 {
        let mut slots = 0;
        unroll::<CHANNELS>(|nth| slots += self.rules[nth].map_or(0, |rule| rule.bins() + TALLIES));
        slots
    }

    #[inline(always)]
    fn tiles_in_row<const PIXELS: usize>(&self) -> u64
    where
        P: Policy<PIXELS>,
    {
        self.width.div_ceil(u64::from(P::THREADS) * PIXELS as u64)
    }

    /// Where in its tile the thread's `nth` pixel is.
    #[inline(always)]
    fn position<const PIXELS: usize>(nth: usize) -> u32
    where
        P: Policy<PIXELS>,
    {
        match P::LOAD {
            Load::Blocked => thread_index() * PIXELS as u32 + nth as u32,
            Load::Striped => nth as u32 * P::THREADS + thread_index(),
        }
    }

    /// The thread's pixels of the tile at `start`, which has `len`. Past those it repeats the last.
    #[inline(always)]
    unsafe fn load<const PIXELS: usize>(start: *const T, len: u32) -> [[T; CHANNELS]; PIXELS]
    where
        P: Policy<PIXELS>,
    {
        type Packet = [u32; 4];
        const MOST_PACKETS: usize = 32;
        let bytes = size_of::<[[T; CHANNELS]; PIXELS]>();
        let packets = bytes / size_of::<Packet>();
        let is_in_packets = P::LOAD == Load::Blocked
            && bytes.is_multiple_of(size_of::<Packet>())
            && packets <= MOST_PACKETS
            && len == P::THREADS * PIXELS as u32
            && start.addr().is_multiple_of(size_of::<Packet>());
        // SAFETY: every pixel that is read is one of the tile's, and the packets fill the array.
        unsafe {
            if is_in_packets {
                let first = start.cast::<Packet>().add(thread_index() as usize * packets);
                let mut pixels = MaybeUninit::<[[T; CHANNELS]; PIXELS]>::uninit();
                let places = pixels.as_mut_ptr().cast::<Packet>();
                unroll::<MOST_PACKETS>(|nth| {
                    if nth < packets {
                        places.add(nth).write_unaligned(load(first.add(nth), P::CACHE));
                    }
                });
                return pixels.assume_init();
            }
            unrolled(
                #[inline(always)]
                |nth| {
                    let pixel = start.add(Self::position(nth).min(len - 1) as usize * CHANNELS);
                    unrolled(|channel| load(pixel.add(channel), P::CACHE))
                },
            )
        }
    }
}

impl<P, T, R, const CHANNELS: usize, const PIXELS: usize> Tiles<PIXELS> for Image<P, T, R, CHANNELS>
where
    P: Policy<PIXELS>,
    T: Element,
    R: BinRule<T>,
{
    #[inline(always)]
    fn count(&self) -> u64 {
        self.rows * self.tiles_in_row()
    }

    #[inline(always)]
    unsafe fn visit(&self, tile: u64, mut add: impl FnMut([u32; PIXELS])) {
        let tile_len = u64::from(P::THREADS) * PIXELS as u64;
        let row = if self.rows == 1 { 0 } else { tile / self.tiles_in_row().max(1) };
        let column = (tile - row * self.tiles_in_row()) * tile_len;
        let len = (self.width - column).min(tile_len) as u32;
        let start = row * self.stride + column * CHANNELS as u64;
        // SAFETY: the tile is one of the image's, so it has a pixel.
        let pixels = unsafe { Self::load(self.samples.add(start as usize), len) };

        let mut first_slot = 0;
        unroll::<CHANNELS>(
            #[inline(always)]
            |channel| {
                let Some(rule) = self.rules[channel] else { return };
                let mut slots = unrolled(
                    #[inline(always)]
                    |nth| first_slot + rule.slot(pixels[nth][channel]),
                );
                if u64::from(len) < tile_len {
                    slots = unrolled(|nth| select(Self::position(nth) < len, slots[nth], NO_SLOT));
                }
                add(slots);
                first_slot += rule.bins() + TALLIES;
            },
        );
    }
}
