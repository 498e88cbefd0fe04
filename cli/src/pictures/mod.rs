//! Pictures: a layer as a map, and a histogram as a chart.

mod axis;
mod canvas;
mod histogram;
mod map;

pub use histogram::{Series, check_plot_path, plot_histogram};
pub use map::MapWriter;
