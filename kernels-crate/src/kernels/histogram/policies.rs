//! The policies that the library ships, each with its kernel.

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
