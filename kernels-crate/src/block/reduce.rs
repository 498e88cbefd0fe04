//! A block's reduction.
