//! selp's own kernels, the parameters that the host gives them, and the table of operations.

/// Keeps its items for the PTX build alone.
macro_rules! for_ptx_build {
    ($($item:item)*) => {$(
        #[cfg(all(feature = "entry-points", target_arch = "nvptx64"))]
        $item
    )*};
}

for_ptx_build! {
    #[macro_use]
    mod bodies;
    mod math;
    mod pasted;
}

pub mod access;
pub mod compress;
pub mod count;
pub mod even_bins;
pub mod formula;
pub mod histogram;
pub mod nbody;
pub mod pairs;
pub mod patches;
pub mod position;
pub mod reduce;
pub mod rows;
pub mod running;
pub mod store;
pub mod table;
pub mod tables;
pub mod text;
