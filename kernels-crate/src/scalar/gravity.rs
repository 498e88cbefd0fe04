//! The rules of a pair of bodies.
