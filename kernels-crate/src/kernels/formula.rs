//! What a sink sees of a formula: its values, a tile or an element at a time.

use crate::device::{block_index, block_size, grid_size, thread_index, unrolled};
use crate::scalar::select;

/// How `len` elements are cut into a ragged head, whole tiles and a ragged tail.
///
/// A block takes a tile, and each of its threads a fixed number of lanes of it. The lanes come in
/// packets of consecutive elements, which the host sizes so that one instruction loads each.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Tiling {
    /// The number of elements.
    pub len: u64,
    /// The elements before the first tile, which bring it to an aligned address.
    pub head: u64,
    /// The number of whole tiles.
    pub tiles: u64,
    /// The elements in a tile.
    pub tile_len: u32,
    /// From a thread's first element to the next thread's.
    pub thread_stride: u32,
    /// The base-2 logarithm of the elements in a packet.
    pub packet_bits: u32,
    /// From the start of a thread's packet to the start of its next.
    pub packet_stride: u32,
}

impl Tiling {
    /// The index of the calling thread's first lane of `tile`.
    #[inline(always)]
    pub fn first(&self, tile: u64) -> u64 {
        let in_tile = thread_index() * self.thread_stride;
        self.head + tile * u64::from(self.tile_len) + u64::from(in_tile)
    }

    /// How far a thread's `lane` is from its first. It grows with `lane`.
    #[inline(always)]
    pub fn lane_offset(&self, lane: u32) -> u32 {
        let packet = lane >> self.packet_bits;
        packet * self.packet_stride + (lane - (packet << self.packet_bits))
    }

    /// The number of elements in the head and the tail together.
    #[inline(always)]
    pub fn ragged_len(&self) -> u64 {
        self.len - self.tiles * u64::from(self.tile_len)
    }

    /// The index of the `nth` element of the head and the tail.
    #[inline(always)]
    pub fn ragged_index(&self, nth: u64) -> u64 {
        select(nth < self.head, nth, nth + self.tiles * u64::from(self.tile_len))
    }

    /// Calls `visit` with [`first`](Self::first) of each tile in this block's even share.
    /// All threads of a block make the same number of calls.
    #[inline(always)]
    pub fn for_each_tile(&self, mut visit: impl FnMut(u64)) {
        let mut tile = u64::from(block_index());
        while tile < self.tiles {
            visit(self.first(tile));
            tile += u64::from(grid_size());
        }
    }

    /// Calls `visit` with each index of the head and the tail that falls to this thread.
    /// Threads make different numbers of calls.
    #[inline(always)]
    pub fn for_each_ragged(&self, mut visit: impl FnMut(u64)) {
        let threads = u64::from(block_size());
        let mut nth = u64::from(block_index()) * threads + u64::from(thread_index());
        while nth < self.ragged_len() {
            visit(self.ragged_index(nth));
            nth += u64::from(grid_size()) * threads;
        }
    }
}

/// The source of a sink's values. Each call in a kernel's source costs a copy of the formula.
///
/// `V` is whatever the sink needs of an element. Its validity, its bin and its index are ordinary
/// results of the formula, so that sinks are not multiplied by input types.
pub trait Formula<V> {
    /// The values of the calling thread's `N` lanes of a whole tile.
    ///
    /// # Safety
    /// `first` is [`Tiling::first`] of a whole tile, and the tiling was made for `N` lanes.
    unsafe fn lanes<const N: usize>(&self, first: u64) -> [V; N];

    /// The value of one element.
    ///
    /// # Safety
    /// `index` is below [`Tiling::len`].
    unsafe fn one(&self, index: u64) -> V;
}

/// A formula that stores, and leaves its sink no value to take. So the copy for one element can
/// also be the repair, which spares the assembler a third copy.
pub trait Effects: Formula<()> {
    /// Runs the calling thread's lanes, or else gives false and has no effect. The warp agrees.
    ///
    /// # Safety
    /// As for [`Formula::lanes`].
    unsafe fn attempt(&self, first: u64) -> bool;
}

/// A function of the index as a formula, to run a sink in the emulator.
pub struct Indexed<F>(pub Tiling, pub F);

impl<V: Copy, F: Fn(u64) -> V> Formula<V> for Indexed<F> {
    unsafe fn lanes<const N: usize>(&self, first: u64) -> [V; N] {
        unrolled(|lane| self.1(first + u64::from(self.0.lane_offset(lane as u32))))
    }

    unsafe fn one(&self, index: u64) -> V {
        self.1(index)
    }
}

/// Elements in row-major order as three axes. A *line* is those that differ only on the middle one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Lines {
    pub outer: u64,
    pub len: u64,
    pub inner: u64,
}

impl Lines {
    /// The number of lines.
    #[inline(always)]
    pub fn count(&self) -> u64 {
        self.outer * self.inner
    }

    /// The index of a line's first element. Its others follow at steps of `inner`.
    #[inline(always)]
    pub fn start(&self, line: u64) -> u64 {
        let outer = line / self.inner.max(1);
        outer * self.len * self.inner + (line - outer * self.inner)
    }
}

/// Lanes at even steps along a line. Those past its end take its last element again.
#[derive(Clone, Copy, Debug)]
pub struct Spaced {
    /// The index of the element at position 0, and how far it is to the next.
    pub base: u64,
    pub stride: u64,
    /// The first lane's position, and how far it is to the next lane's. Both wrap.
    pub first: u32,
    pub step: u32,
    /// The last position.
    pub last: u32,
}

impl Spaced {
    #[inline(always)]
    fn position(&self, lane: u32) -> u32 {
        self.first.wrapping_add(lane * self.step)
    }

    /// Whether a lane has an element of its own.
    #[inline(always)]
    pub fn has(&self, lane: u32) -> bool {
        self.position(lane) <= self.last
    }

    #[inline(always)]
    pub fn index(&self, lane: u32) -> u64 {
        self.base + u64::from(self.position(lane).min(self.last)) * self.stride
    }
}

/// The source of values for a sink that chooses its own elements. Each is loaded by itself.
pub trait SpacedFormula<V> {
    /// # Safety
    /// The formula has the elements of all positions up to the last.
    unsafe fn spaced<const N: usize>(&self, lanes: Spaced) -> [V; N];
}

/// A function of the index is one, to run a sink in the emulator.
impl<V: Copy, F: Fn(u64) -> V> SpacedFormula<V> for F {
    unsafe fn spaced<const N: usize>(&self, lanes: Spaced) -> [V; N] {
        unrolled(|lane| self(lanes.index(lane as u32)))
    }
}
