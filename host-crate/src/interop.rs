//! Sharing with other CUDA code.
