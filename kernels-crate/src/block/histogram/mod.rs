//! A block's histogram.
