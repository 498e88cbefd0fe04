//! The graph that both the typed API and the language build: what is computed, but not how.

mod contraction;
mod domain;
mod keys;
pub(crate) mod loops;
mod node;
pub(crate) mod operations;
mod pick;
mod power;
mod reach;
pub(crate) mod reduce;
mod remap;
mod repeat;
mod shaped;
mod stage;
mod term;
mod walk;
mod words;

pub(crate) use contraction::contracted;
pub(crate) use domain::{Domain, Shape, broadcast, checked_shape, stretched, stretches_to};
pub(crate) use keys::{Keys, not_nan, real_constant, without_nan};
pub(crate) use node::{Node, Source};
pub use pick::Edge;
pub(crate) use pick::Pick;
pub(crate) use power::whole_power;
pub(crate) use reach::{Reach, Read, reads};
pub(crate) use remap::{Remap, axis_of};
pub(crate) use repeat::{Round, repeat};
pub(crate) use shaped::{Shaped, coordinate};
pub(crate) use stage::{Finished, Loop, Measure, Over, Results, Stage, Work, kept_shape};
pub(crate) use term::{Term, all, differs_from, marker};
pub(crate) use walk::{numbered, walk};
