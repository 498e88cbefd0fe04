//! Histograms on every back end, against a plain search over the edges.

mod cases;
mod in_a_kernel;
mod layouts;
mod oracle;
mod rules;
mod weights;
