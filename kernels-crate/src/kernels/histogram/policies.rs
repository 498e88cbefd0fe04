//! The policies that the library ships, each with its kernel. On an H100 these choices matter most:
//!
//! - A column of shared counters for each lane makes uniform bytes about 1.3 times as fast as one
//!   column does. Counters in global memory are several times slower at best.
//! - Striped loads beat blocked ones by about a fifth, so only regions, which need whole rows, are
//!   loaded blocked.
//! - Merging runs costs more than it saves, unless the counters are in global memory.
//! - Work stealing gains or loses a few percent, and needs a queue for each call.
//! - Counters of one byte would need a quarter of the windows, and halve the time of a million
//!   uniform bins. But their carries go to global memory, and make skewed data many times slower.

use crate::block::histogram::{Load, Placement, Policy};

macro_rules! policies {
    ($(
        $(#[$doc:meta])*
        $name:ident = $kernel:literal, $threads:literal x $lanes:literal, $blocks:literal,
            $load:ident, $placement:ident, $merges_runs:literal;
    )*) => {$(
        $(#[$doc])*
        pub struct $name;

        impl Policy<$lanes> for $name {
            const THREADS: u32 = $threads;
            const LOAD: Load = Load::$load;
            const PLACEMENT: Placement = Placement::$placement;
            const MERGES_RUNS: bool = $merges_runs;
        }

        for_ptx_build! {
            crate::device::entry::entry_point!(
                $kernel,
                threads = $threads,
                blocks = $blocks,
                |tiling: crate::kernels::formula::Tiling, job: super::Counting| {
                    super::count($name, tiling, crate::kernels::pasted::Pasted, job)
                }
            );
        }
    )*};
}

// Threads x lanes, the blocks that should fit a multiprocessor, then the choices. About 48 KiB of
// loads must be under way on each multiprocessor to reach an H100's ceiling.
policies! {
    /// For bytes in few slots. Three blocks hide each other's pauses better than one does.
    Bytes = "histogram_bytes", 512 x 32, 3, Striped, Shared, false;
    /// For up to two bytes an element. One block is enough, and may have all of shared memory.
    Narrow = "histogram_narrow", 1024 x 32, 1, Striped, Shared, false;
    /// For up to eight bytes an element.
    Wide = "histogram_wide", 1024 x 16, 1, Striped, Shared, false;
    /// For formulas of many inputs or steps, which need registers, and take long to assemble.
    Heavy = "histogram_heavy", 512 x 4, 0, Striped, Shared, false;
    /// For more slots than shared memory holds. Runs spare sorted data most of its global adds.
    Cached = "histogram_cached", 1024 x 16, 1, Striped, Cached, true;
    /// [`Narrow`], for a region of interest.
    NarrowRegion = "histogram_narrow_region", 1024 x 32, 1, Blocked, Shared, false;
    /// [`Wide`], for a region of interest.
    Region = "histogram_region", 1024 x 8, 1, Blocked, Shared, false;
    /// [`Cached`], for a region of interest or a heavy formula.
    CachedRegion = "histogram_cached_region", 1024 x 4, 1, Blocked, Cached, true;
}
