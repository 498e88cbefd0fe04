//! Elementwise formulas, in the typed API and in the language, on every back end.

mod arithmetic;
mod arrays;
mod contraction;
mod exact;
#[cfg(feature = "cuda")]
mod gpu;
mod halves;
mod host_types;
mod integers;
mod language;
mod nodata;
mod random_programs;
mod run;
mod syntax;
mod typed;
mod warnings;
