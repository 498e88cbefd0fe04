//! Broadcasting, views, neighbours and coordinates, on every back end.

mod cases;
mod language;
mod naive;
mod random;
mod streams;
mod trees;
