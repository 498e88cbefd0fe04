//! Array formulas with conditions in them, run as one branchless GPU kernel.
//!
//! Expressions are lazy. Nothing runs until one is evaluated, counted or reduced, and then all of
//! it runs as one kernel, with no temporary array. The CPU runs the same functions, and gives the
//! same bits.
//!
//! ```
//! use selp::prelude::*;
//!
//! let device = Device::auto()?;
//! let ndvi = device.upload(&[-0.2f32, 0.5, 0.8])?;
//! let lai = device.upload(&[0.0f32, 1.0, 4.0])?;
//!
//! let enb = select(ndvi.lt(0.0) | lai.gt(2.99), 0.98, 0.97 + 0.0033 * &lai);
//! assert_eq!(enb.eval()?.download()?, [0.98, 0.97 + 0.0033, 0.98]);
//! assert_eq!(enb.lt(0.98).count()?, 1);
//! # Ok::<(), selp::Error>(())
//! ```
//!
//! | for | see |
//! |---|---|
//! | moving data | [`Device`], [`Array`], [`Elements`], and [`stream`] for more than a device holds |
//! | formulas | [`Expr`], [`Operations`], [`Formula`], and [`Pass`] for several outputs at once |
//! | broadcasting, views, neighbours and coordinates | [`Indexing`], and [`StridedMut`] for outputs |
//! | reducers inside formulas, loops and selection | [`reduce::Scopes`], [`repeat`], [`Selection`] |
//! | a formula that is known only at run time | [`Program`] |
//! | other results of a formula | [`reduce`], [`histogram`], [`text`] |
//! | any rule over all pairs of points, and gravity | [`pairs`], [`nbody`] |
//! | the same functions on single values | [`scalar`] |
//!
//! # Errors
//!
//! Every failure is an [`Error`] that names its cause. Any call that runs work or moves data can
//! meet [`ErrorKind::OutOfMemory`], [`ErrorKind::Driver`] or [`ErrorKind::DeviceLost`]. One that
//! takes a formula reports operands whose shapes or devices differ. Each call's docs give the rest.
//!
//! # Features
//!
//! | feature | adds |
//! |---|---|
//! | `cuda` | the GPU back end, and most of [`interop`]. The program looks for the NVIDIA driver when it opens a GPU |
//! | `ndarray` | copies and views of the arrays of `ndarray` 0.17 |

// Each module uses only those above it. `docs/architecture.md` follows a call through them.
mod activity;
mod error;
mod fork;
mod interrupt;
mod lock;
mod processor;
mod value;

#[cfg(feature = "cuda")]
mod cuda;

mod array;

mod graph;

mod plan;

mod backend;

mod sink;

mod stage;

mod expr;

mod algorithms;
pub mod interop;
mod language;
pub mod stream;

#[doc(hidden)]
pub mod embedding;

pub use activity::Activity;
pub use algorithms::{histogram, nbody, pairs, reduce, text};
pub use array::{Array, Device, Elements, View, ViewMut};
pub use error::{Error, ErrorKind, Result};
pub use expr::{Carried, Selection, lookup, repeat, repeat_until, select, stack};
pub use expr::{Encoded, Expr, Formula, Indexing, Operand, Operations, Pass, StridedMut};
pub use graph::Edge;
pub use language::{Bindings, Layer, Layers, Precision, Program};
use lock::lock;
#[cfg(feature = "ndarray")]
pub use ndarray;
pub use selp_kernels::scalar::{self, DType, Element, Real};
pub use selp_kernels::{Complex, bf16, f16, half, nalgebra};
pub use stage::Explanation;
pub use value::{Any, Kind, Value};

/// What most programs need: `use selp::prelude::*`.
pub mod prelude {
    pub use crate::histogram::{Bins, Histograms};
    pub use crate::reduce::{Reductions, Scopes};
    pub use crate::{Array, Device, Expr, Formula, Indexing, Operand, Operations, select};
}
