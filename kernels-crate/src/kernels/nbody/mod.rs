//! The nbody kernels.
