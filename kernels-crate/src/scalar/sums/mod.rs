//! Accumulators.
