//! Pictures: a layer as a map or in colour, and a histogram as a chart.

mod axis;
mod canvas;
mod colour;
mod histogram;
mod map;

pub use colour::ColourWriter;
pub use histogram::{Series, check_plot_path, plot_histogram};
pub use map::MapWriter;
