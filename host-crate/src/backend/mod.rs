//! The back ends, which run a plan and hand its results to a sink.

pub(crate) mod cpu;
#[cfg(feature = "cuda")]
pub(crate) mod gpu;
