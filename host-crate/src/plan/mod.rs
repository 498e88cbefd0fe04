//! A graph as lists of steps, apart from the arrays and scalars that they run on.

mod arguments;
mod job;
mod planner;
mod position;
mod short;
mod space;
mod steps;

pub(crate) use job::Job;
pub(crate) use planner::{Looping, Overlap};
#[cfg(feature = "cuda")]
pub(crate) use short::Short;
pub(crate) use space::Access;
#[cfg(feature = "cuda")]
pub(crate) use space::Axis;
pub(crate) use steps::{Action, Part, Rounds, Step, StepId};
#[cfg(feature = "cuda")]
pub(crate) use steps::{Cost, Plan};
