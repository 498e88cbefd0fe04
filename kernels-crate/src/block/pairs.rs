//! Sums over all pairs.
