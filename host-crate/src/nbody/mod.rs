//! The nbody sink.
