//! The text kernels.
