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

policies! {
    /// For samples of one or two bytes, of which a thread needs many to keep its loads under way.
    Narrow = "histogram_narrow", 1024 x 32, 1, Striped, Shared, false;
    /// For wider samples.
    Wide = "histogram_wide", 1024 x 16, 1, Striped, Shared, false;
    /// For more slots than shared memory holds. Runs spare sorted data most of its global adds.
    Cached = "histogram_cached", 1024 x 16, 1, Striped, Cached, true;
    /// For a region of interest.
    Region = "histogram_region", 1024 x 16, 1, Blocked, Shared, false;
    /// For a region of interest with more slots than shared memory holds.
    CachedRegion = "histogram_cached_region", 1024 x 16, 1, Blocked, Cached, true;
}
