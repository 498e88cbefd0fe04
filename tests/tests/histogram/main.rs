//! Histograms on every back end, against a plain search over the edges.

mod cases;
mod layouts;
mod oracle;
mod rules;
mod weights;
