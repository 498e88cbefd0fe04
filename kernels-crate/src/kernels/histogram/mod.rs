//! The histogram kernels.
