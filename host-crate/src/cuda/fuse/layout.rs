//! Which elements each thread takes, and how wide each array's loads and stores can be.

use selp_kernels::kernels::formula::Tiling;
use smallvec::SmallVec;

use super::Sink;
use crate::plan::{Action, Job};

/// The most that one instruction moves for a thread.
const PACKET_BYTES: u32 = 16;
/// Tiles start on a cache line of one array, so that no warp writes part of a line.
const LINE_BYTES: u64 = 128;

/// How a thread's lanes lie in a tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Arrangement {
    /// In packets, each beside the next thread's, so that a warp reads consecutive bytes.
    Striped,
    /// All consecutive, and with no head, for a sink that needs elements in order.
    Blocked,
}

/// What a kernel assumes about a job's addresses.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Layout {
    pub lanes: u32,
    /// Consecutive elements in a packet: a power of two that divides `lanes`.
    pub packet: u32,
    pub packet_stride: u32,
    /// For each load and store of the plan, in order, the elements that one instruction moves.
    pub widths: SmallVec<[u8; 16]>,
}

struct Access {
    address: u64,
    size: u32,
    is_store: bool,
}

impl Layout {
    pub(super) fn choose(sink: &Sink, job: &Job) -> (Self, Tiling) {
        let accesses = || {
            job.plan.steps.iter().filter_map(|step| match step.action {
                Action::Load { argument } | Action::Store { argument, .. } => Some(Access {
                    address: job.arguments[argument],
                    size: step.dtype.size() as u32,
                    is_store: matches!(step.action, Action::Store { .. }),
                }),
                _ => None,
            })
        };
        let len = job.len as u64;
        let anchor = accesses().max_by_key(|access| (access.is_store, access.size));
        let head =
            anchor.filter(|_| sink.arrangement == Arrangement::Striped).map_or(0, |access| {
                (access.address.wrapping_neg() % LINE_BYTES / u64::from(access.size)).min(len)
            });

        let longest_packet = 1 << sink.lanes.trailing_zeros();
        let (packet, thread_stride, packet_stride) = match sink.arrangement {
            Arrangement::Blocked => (longest_packet, sink.lanes, longest_packet),
            Arrangement::Striped => {
                let widest = accesses().map(|access| access.size).max().unwrap_or(1);
                let packet = (PACKET_BYTES / widest).min(longest_packet);
                (packet, packet, packet * sink.threads)
            }
        };
        let width = |access: Access| {
            let first = access.address / u64::from(access.size) + head;
            let aligned = 1 << first.trailing_zeros().min(PACKET_BYTES.ilog2());
            packet.min(PACKET_BYTES / access.size).min(aligned) as u8
        };

        let tile_len = sink.threads * sink.lanes;
        let tiles = (len - head) / u64::from(tile_len);
        (
            Self {
                lanes: sink.lanes,
                packet,
                packet_stride,
                widths: accesses().map(width).collect(),
            },
            Tiling {
                len,
                head,
                tiles,
                tile_len,
                thread_stride,
                packet_bits: packet.ilog2(),
                packet_stride,
            },
        )
    }

    /// The layout of a single element.
    pub(super) fn of_one(&self) -> Self {
        Self {
            lanes: 1,
            packet: 1,
            packet_stride: 1,
            widths: self.widths.iter().map(|_| 1).collect(),
        }
    }

    /// As [`Tiling::lane_offset`].
    pub(super) fn lane_offset(&self, lane: usize) -> u32 {
        lane as u32 / self.packet * self.packet_stride + lane as u32 % self.packet
    }
}
