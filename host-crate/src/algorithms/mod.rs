//! The public families that are built from formulas and sinks, and all-pairs gravity.

pub mod histogram;
pub mod nbody;
pub mod pairs;
pub mod reduce;
mod schedule;
pub mod text;
