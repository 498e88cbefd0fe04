//! The choices that are made at compile time.

use crate::device::Cache;

/// How a [`BlockHistogram`](super::BlockHistogram) works. Each thread takes `PIXELS` pixels of a
/// tile, at most 64.
///
/// The defaults suit bins that fit in shared memory.
pub trait Policy<const PIXELS: usize> {
    /// Threads in a block: a multiple of 32.
    const THREADS: u32;
    /// Which of a tile's pixels a thread takes.
    const LOAD: Load = Load::Blocked;
    /// The hint on loads of samples.
    const CACHE: Cache = Cache::Default;
    /// Where the private counters are.
    const PLACEMENT: Placement = Placement::Shared;
    /// Whether a thread adds its equal neighbours up before it touches a counter.
    const MERGES_RUNS: bool = false;
    /// How blocks divide the tiles.
    const SCHEDULE: Schedule = Schedule::EvenShare;
}

/// Which of a tile's pixels a thread takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Load {
    /// Consecutive ones, 16 bytes at a time where they are aligned.
    Blocked,
    /// Each beside the next thread's.
    Striped,
}

/// Where a block's private counters are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Placement {
    /// In shared memory, in as many columns as it has room for, up to one for each lane of a warp.
    /// Lanes with columns of their own never meet in a bank.
    Shared,
    /// In global memory.
    Global,
    /// Even blocks as [`Shared`](Self::Shared), and odd ones as [`Global`](Self::Global).
    Blend,
    /// Shared memory counts the slots that were common of late, and the others go straight to the
    /// output. This suits any number of slots.
    Cached,
}

/// How blocks divide the tiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Schedule {
    /// They take them in turn.
    EvenShare,
    /// A block that is free takes the next from a queue.
    WorkStealing,
}
