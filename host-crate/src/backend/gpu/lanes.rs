//! Which elements each thread takes.

use selp_kernels::kernels::formula::Tiling;

use crate::cuda::Ptx;
use crate::plan::Job;

/// The most that one instruction moves for a thread.
pub(super) const PACKET_BYTES: u32 = 16;
/// Tiles start on a cache line of one array, so that no warp writes part of a line.
pub(super) const LINE_BYTES: u64 = 128;

/// A kernel that takes a formula. Its parameters are a [`Tiling`], and at most one of its own.
#[derive(Clone, Copy)]
pub(crate) struct Sink {
    pub ptx: Ptx,
    /// Threads in a block.
    pub threads: u32,
    /// Elements that a thread takes from a whole tile.
    pub lanes: u32,
    pub arrangement: Arrangement,
}

/// How a thread's lanes lie in a tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Arrangement {
    /// In packets, each beside the next thread's, so that a warp reads consecutive bytes.
    Striped,
    /// All consecutive, and with no head, for a sink that needs elements in order.
    Blocked,
}

/// Where a thread's lanes are, from its first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Lanes {
    /// In row-major order.
    Line {
        count: u32,
        /// Consecutive elements in a packet: a power of two that divides `count`.
        packet: u32,
        packet_stride: u32,
        /// The consecutive lanes that are sure to be in one row. It divides `packet`.
        run: u32,
    },
    /// Row by row, along the last two axes.
    Patch { rows: u32, columns: u32 },
    /// Where a sink's `Spaced` says. The first so many are sure to be `inside` their line.
    Spaced { count: u32, inside: u32 },
}

/// A lane's element, as so many rows and columns from another that is `anchor` past the thread's
/// first in row-major order. Each anchor costs a division, unless an access is flat. Spaced lanes
/// are each their own anchor, by its number.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub anchor: u32,
    pub down: u32,
    pub across: u32,
}

impl Lanes {
    pub const ONE: Self = Self::Line { count: 1, packet: 1, packet_stride: 1, run: 1 };

    pub fn count(self) -> u32 {
        match self {
            Self::Line { count, .. } | Self::Spaced { count, .. } => count,
            Self::Patch { rows, columns } => rows * columns,
        }
    }

    /// For something that `is_flat`, a row does not end.
    pub fn place(self, lane: u32, is_flat: bool) -> Place {
        match self {
            Self::Line { packet, packet_stride, run, .. } => {
                // As `Tiling::lane_offset`.
                let offset = lane / packet * packet_stride + lane % packet;
                let across = if is_flat { offset } else { lane % run };
                Place { anchor: offset - across, down: 0, across }
            }
            Self::Spaced { .. } => Place { anchor: lane, down: 0, across: 0 },
            Self::Patch { columns, .. } => {
                Place { anchor: 0, down: lane / columns, across: lane % columns }
            }
        }
    }
}

impl Sink {
    /// How the sink cuts a job into tiles, and whether those lie in the job's interior.
    pub(super) fn tile(&self, job: &Job) -> (Tiling, Lanes, bool) {
        let is_striped = self.arrangement == Arrangement::Striped;
        let is_interior = is_striped && job.axes.len() == 1 && job.plan.interior.is_some();
        let tiled = if is_interior { job.columns().interior.clone() } else { 0..job.len };
        let (start, end) = (tiled.start as u64, tiled.end as u64);

        let contiguous = job.accesses.iter().filter(|access| access.is_contiguous());
        let aligned = contiguous.max_by_key(|access| (access.is_store, access.dtype.size()));
        let head = aligned.filter(|_| is_striped).map_or(start, |access| {
            let size = access.dtype.size() as u64;
            let first = job.address(access).wrapping_add(start * size);
            (start + first.wrapping_neg() % LINE_BYTES / size).min(end)
        });

        let longest_packet = 1 << self.lanes.trailing_zeros();
        let (packet, thread_stride, packet_stride) = match self.arrangement {
            Arrangement::Blocked => (longest_packet, self.lanes, longest_packet),
            Arrangement::Striped => {
                let widest = job.accesses.iter().map(|access| access.dtype.size()).max();
                let packet = (PACKET_BYTES / widest.unwrap_or(1) as u32).min(longest_packet);
                (packet, packet, packet * self.threads)
            }
        };
        let row_len = if job.axes.len() == 1 { 0 } else { job.columns().len as u64 | head };
        let run = 1 << (row_len | u64::from(packet)).trailing_zeros();

        let tile_len = self.threads * self.lanes;
        let tiling = Tiling {
            len: job.len as u64,
            head,
            tiles: (end - head) / u64::from(tile_len),
            tile_len,
            thread_stride,
            packet_bits: packet.ilog2(),
            packet_stride,
        };
        (tiling, Lanes::Line { count: self.lanes, packet, packet_stride, run }, is_interior)
    }
}
