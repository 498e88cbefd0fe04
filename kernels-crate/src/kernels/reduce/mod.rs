//! The reduce kernels.
