//! Text in slots of one width.

use super::column_of;
use crate::error::fail;
use crate::sink::text::Slotted;
use crate::{Array, Kind, Operand, Result};

const WIDEST: usize = u8::MAX as usize;

/// Texts in slots of one width, as in a NumPy array of type `S`.
#[derive(Debug)]
#[non_exhaustive]
pub struct Slots {
    /// The values' shape with one more axis, of the width. A slot holds its text, and then NULs.
    pub text: Array<u8>,
    /// The length of each text, in the values' shape. It is 0 for nodata.
    pub lens: Array<u8>,
}

/// The texts of `values` in slots of `width` bytes, from 1 to 255.
///
/// A text that is too long is never cut: the error [`Overflow`](crate::ErrorKind::Overflow) names
/// the width that is needed. With a width of [`max_len`](super::max_len) or more that cannot happen,
/// and the call does not wait for the GPU. With one more, every slot is a C string.
///
/// ```
/// # use selp::prelude::*;
/// let x = Device::auto()?.upload(&[7u8, 255])?;
/// let slots = selp::text::slots(&x, 4)?;
/// assert_eq!(slots.text.download()?, b"7\0\0\0255\0");
/// assert_eq!(slots.lens.download()?, [1, 3]);
/// assert!(selp::text::slots(&x, 2).is_err());
/// # Ok::<(), selp::Error>(())
/// ```
pub fn slots<'a, T: Kind>(values: impl Operand<'a, T>, width: usize) -> Result<Slots> {
    check_width(width)?;
    let values = values.expr().ready()?;
    let column = column_of(&values)?;
    let mut text = column.allocate(&[column.shape(), &[width]].concat())?;
    let mut lens = column.allocate(column.shape())?;
    slots_into(&values, width, &mut text, &mut lens)?;
    Ok(Slots { text, lens })
}

/// [`slots`], to the starts of existing arrays.
///
/// If an array has too little room, the error [`BufferTooSmall`](crate::ErrorKind::BufferTooSmall)
/// has the number of bytes that it needs. A text that is too long leaves its slot all NULs.
pub fn slots_into<'a, T: Kind>(
    values: impl Operand<'a, T>,
    width: usize,
    text: &mut Array<u8>,
    lens: &mut Array<u8>,
) -> Result<()> {
    check_width(width)?;
    let mut column = column_of(values)?;
    let count = column.len();
    let text = column.address_of("text", text, count.saturating_mul(width))?;
    let out = Slotted { text, lens: column.address_of("lengths", lens, count)?, width };
    // SAFETY: the arrays are on the values' device, have room, and are borrowed for writing.
    if let Some(needed) = unsafe { column.fill(out)? } {
        fail!(Overflow, "a value's text has {needed} bytes, and a slot has {width}");
    }
    Ok(())
}

fn check_width(width: usize) -> Result<()> {
    if !(1..=WIDEST).contains(&width) {
        fail!(Argument, "a slot has 1 to {WIDEST} bytes, not {width}");
    }
    Ok(())
}
