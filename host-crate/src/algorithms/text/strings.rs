//! Packed text with offsets: Arrow's large-string layout.

use super::column_of;
use crate::sink::text::{Packed, Punctuation, ensure_room};
use crate::{Array, Kind, Operand, Result, ViewMut};

/// The three buffers of an Arrow `LargeUtf8` array.
#[derive(Debug)]
#[non_exhaustive]
pub struct Strings {
    /// The texts, with nothing between them.
    pub text: Array<u8>,
    /// One more than there are values. Value `i` is `text[offsets[i]..offsets[i + 1]]`.
    pub offsets: Array<i64>,
    /// Bit `i % 8` of byte `i / 8` is clear where value `i` is nodata. `None` if no value can be.
    pub validity: Option<Array<u8>>,
}

/// The texts of `values` in row-major order, in new arrays of exactly their lengths. It measures
/// the text first, so [`strings_into`] is faster. It waits for the GPU.
///
/// ```
/// # use selp::prelude::*;
/// let x = Device::auto()?.upload(&[-12i32, 0, 345])?;
/// let strings = selp::text::strings(x.with_nodata(0))?;
/// assert_eq!(strings.text.download()?, b"-12345");
/// assert_eq!(strings.offsets.download()?, [0, 3, 3, 6]);
/// assert_eq!(strings.validity.unwrap().download()?, [0b101]);
/// # Ok::<(), selp::Error>(())
/// ```
pub fn strings<'a, T: Kind>(values: impl Operand<'a, T>) -> Result<Strings> {
    let values = values.expr().ready()?;
    let column = column_of(&values)?;
    let mut text = column.allocate(&[column.measure(Punctuation::NONE)?])?;
    let mut offsets = column.allocate(&[column.len() + 1])?;
    let bitmap = || column.allocate(&[column.len().div_ceil(8)]);
    let mut validity = column.may_be_nodata().then(bitmap).transpose()?;
    strings_into(&values, &mut text, &mut offsets, validity.as_mut())?;
    Ok(Strings { text, offsets, validity })
}

/// Writes the parts of [`Strings`] to the starts of existing arrays, in one pass, and gives the
/// length of the text. It waits for the GPU.
///
/// If an array has too little room, the error [`BufferTooSmall`](crate::ErrorKind::BufferTooSmall)
/// has the number of elements that it needs.
pub fn strings_into<'a, 'o, T: Kind>(
    values: impl Operand<'a, T>,
    text: impl Into<ViewMut<'o, u8>>,
    offsets: &mut Array<i64>,
    validity: Option<&mut Array<u8>>,
) -> Result<usize> {
    let (mut column, text) = (column_of(values)?, text.into());
    let count = column.len();
    let out = Packed {
        text: column.address_of("text", &text, 0)?,
        capacity: text.len(),
        offsets: Some(column.address_of("offsets", offsets, count + 1)?),
        validity: validity
            .map(|bits| column.address_of("validity", bits, count.div_ceil(8)))
            .transpose()?,
    };
    // SAFETY: the outputs are on the values' device, have room, and are borrowed for writing.
    let len = unsafe { column.pack(Punctuation::NONE, out)? };
    ensure_room("text", text.len(), len).map(|()| len)
}
