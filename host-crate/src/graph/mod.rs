//! The graph that both the typed API and the language build: what is computed, but not how.

mod contraction;
mod domain;
pub(crate) mod loops;
mod node;
pub(crate) mod operations;
mod pick;
mod power;
mod reach;
mod remap;
mod shaped;
mod term;

pub(crate) use contraction::contracted;
pub(crate) use domain::{Domain, Shape, broadcast, checked_shape, stretches_to};
pub(crate) use node::{Node, Source};
pub use pick::Edge;
pub(crate) use pick::Pick;
pub(crate) use power::whole_power;
pub(crate) use reach::{Reach, reads};
pub(crate) use remap::{Remap, axis_of};
pub(crate) use shaped::{Shaped, coordinate};
pub(crate) use term::{Term, all, differs_from, marker};
