//! Arrays and expressions as decimal text, on the device that holds them.
//!
//! | layout | made by |
//! |---|---|
//! | packed, with a separator and a row ending | [`Csv`] |
//! | packed, with 64-bit offsets, as an Arrow large-string array | [`strings`], [`strings_into`] |
//! | slots of one width, with lengths | [`slots`], [`slots_into`] |
//!
//! Numbers print as [`scalar::text::decimal`](crate::scalar::text::decimal) prints them, and a
//! condition as 0 or 1. Nodata has an empty text. The CPU and the GPU give the same bytes.
//!
//! ```
//! use selp::{prelude::*, text::Csv};
//!
//! let x = Device::auto()?.upload(&[1.0f32, -9999.0, 0.2, 4e30])?.reshape(&[2, 2])?;
//! let text = Csv::new().format(x.with_nodata(-9999.0) / 2.0)?;
//! assert_eq!(text.download()?, b"0.5,\n0.1,2e30\n");
//! # Ok::<(), selp::Error>(())
//! ```

mod csv;
mod slots;
mod strings;

pub use csv::Csv;
pub use slots::{Slots, slots, slots_into};
pub use strings::{Strings, strings, strings_into};

use crate::sink::text::Column;
pub use crate::sink::text::max_len;
use crate::{Kind, Operand, Result};

/// The arrays are borrowed for `'a`, which outlasts the caller.
fn column_of<'a, T: Kind>(values: impl Operand<'a, T>) -> Result<Column> {
    let values = values.expr().ready()?;
    Column::new(values.domain()?, &values.term)
}
