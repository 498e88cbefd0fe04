//! CSV and TSV as people save them: grids of numbers, and tables with named columns.
//!
//! A file is read twice. The first pass learns its shape and its decimal mark, and finds every
//! error; the second gives the values.

mod cell;
mod columns;
mod grid;
mod lines;
mod survey;
mod write;

pub use columns::read_columns;
pub use grid::open_grid;
pub use write::{GridWriter, Printer};
