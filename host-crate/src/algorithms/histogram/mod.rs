//! Exact histograms of arrays and expressions.
//!
//! ```
//! use selp::histogram::{Bins, Histograms};
//! use selp::prelude::*;
//!
//! let device = Device::auto()?;
//! let lai = device.upload(&[0.5f32, 2.0, 4.0, f32::NAN, 1.0])?;
//!
//! // One kernel, in which `enb` is never stored.
//! let enb = select(lai.gt(2.99), 0.98, 0.97 + 0.0033 * &lai);
//! let counts = enb.histogram(&Bins::even(4, 0.96..=0.98)?)?.download()?;
//! assert_eq!((counts.bins, counts.missing), (vec![0, 0, 2, 2], 1));
//! # Ok::<(), selp::Error>(())
//! ```
//!
//! [`Samples`] adds a condition, a region of interest or weights. [`Histogram`] takes interleaved
//! channels, more samples, and other histograms. [`Histogram2d`] counts pairs.

mod bins;
mod channels;
mod counts;
mod joint;
mod samples;
mod totals;
mod weighted;

pub use bins::Bins;
pub use channels::Histogram;
pub use counts::{Counts, Counts2d};
pub use joint::Histogram2d;
pub use samples::{Region, Samples};

use crate::{Formula, Kind, Result};

/// The histogram of an expression, an array or a view.
pub trait Histograms<'a, T: Kind>: Formula<'a, T> {
    /// Counts the values, in one kernel that never stores them. It does not wait for the GPU.
    fn histogram(self, bins: &Bins) -> Result<Histogram> {
        Samples::new(self).histogram(bins)
    }
}

impl<'a, T: Kind, F: Formula<'a, T>> Histograms<'a, T> for F {}
