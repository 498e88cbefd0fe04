//! `selp._native`. The package's Python code decides what arrays are, and this runs the work.

mod algorithms;
mod chunks;
mod device;
mod formula;
mod job;
mod steps;
mod store;
mod tensor;
mod threads;
mod values;

#[pyo3::pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use crate::algorithms::{csv, finite_range, gravity, histogram, pairs, stats, strings};
    #[pymodule_export]
    use crate::chunks::{Chunks, describe};
    #[pymodule_export]
    use crate::device::{Device, gpu_names};
    #[pymodule_export]
    use crate::formula::Formula;
    #[pymodule_export]
    use crate::store::store;
    #[pymodule_export]
    use crate::threads::set_threads;
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
