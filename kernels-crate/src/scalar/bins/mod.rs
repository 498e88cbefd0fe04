//! Bin rules.
