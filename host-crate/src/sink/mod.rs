//! Sinks: what takes each element's results, on either back end.
//!
//! A new sink goes here. [`count`] is the smallest example. A sink takes nodes of the graph, and
//! knows nothing of the typed API or of the language.

pub(crate) mod compress;
pub(crate) mod count;
pub(crate) mod reduce;
pub(crate) mod running;
pub(crate) mod slots;
pub(crate) mod store;
pub(crate) mod tables;
pub(crate) mod text;
