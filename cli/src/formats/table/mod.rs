//! CSV and TSV as people save them: grids of numbers, and tables with named columns.
//!
//! A file is read twice. The first pass learns its shape and its decimal mark, and finds every
//! error; the second gives the values.

mod cell;
mod columns;
pub mod esri;
mod grid;
mod header;
mod lines;
mod preamble;
mod survey;
mod write;

pub use columns::read_columns;
pub use grid::open_grid;
pub use header::Header;
pub use write::{GridWriter, Printer};
