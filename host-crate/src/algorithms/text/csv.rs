//! Packed text with a separator and a row ending.

use std::num::NonZeroU64;

use selp_kernels::block::text::Delimiter;

use super::column_of;
use crate::error::fail;
use crate::sink::text::{Column, Packed, Punctuation, ensure_room};
use crate::{Array, Kind, Operand, Result, ViewMut};

/// How to print values as the body of a CSV file.
///
/// Every value is followed by the separator, or by the row ending if it is the last of its row.
/// Unless [`columns`](Self::columns) says otherwise, a row is the last axis, and an array of one
/// axis has a value in each row.
///
/// ```
/// use selp::{prelude::*, text::Csv};
///
/// let device = Device::auto()?;
/// let (x, mut buffer) = (device.upload(&[7u8, 10, 255, 0])?, device.zeros(&[64])?);
/// let len = Csv::new().separator("; ")?.columns(2)?.format_into(&x, &mut buffer)?;
/// assert_eq!(buffer.slice(..len)?.download()?, b"7; 10\n255; 0\n");
/// # Ok::<(), selp::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Csv {
    separator: Delimiter,
    row_end: Delimiter,
    columns: Option<NonZeroU64>,
    values_before: u64,
}

impl Default for Csv {
    fn default() -> Self {
        Self::new()
    }
}

impl Csv {
    /// Values parted by `,`, and rows ended by `\n`.
    pub fn new() -> Self {
        let [separator, row_end] = [b',', b'\n'].map(Delimiter::of_byte);
        Self { separator, row_end, columns: None, values_before: 0 }
    }

    /// Parts values by this text, of at most 8 bytes.
    pub fn separator(self, text: &str) -> Result<Self> {
        Ok(Self { separator: delimiter("separator", text)?, ..self })
    }

    /// Ends rows with this text, of at most 8 bytes.
    pub fn row_end(self, text: &str) -> Result<Self> {
        Ok(Self { row_end: delimiter("row ending", text)?, ..self })
    }

    /// Puts this many values in a row, whatever the shape. The last value of an unfinished row is
    /// followed by the separator.
    pub fn columns(self, columns: usize) -> Result<Self> {
        if !(1..=isize::MAX as usize).contains(&columns) {
            fail!(Argument, "a row cannot have {columns} columns");
        }
        Ok(Self { columns: NonZeroU64::new(columns as u64), ..self })
    }

    /// Goes on from a text of this many values, so that pieces join even in the middle of a row.
    pub fn after(self, values: usize) -> Self {
        Self { values_before: values as u64, ..self }
    }

    /// The length that the text would have. It waits for the GPU.
    pub fn measure<'a, T: Kind>(&self, values: impl Operand<'a, T>) -> Result<usize> {
        let column = column_of(values)?;
        column.measure(self.punctuation(&column))
    }

    /// The text, in a new array of exactly its length. It measures the text first, so
    /// [`format_into`](Self::format_into) is faster. It waits for the GPU.
    pub fn format<'a, T: Kind>(&self, values: impl Operand<'a, T>) -> Result<Array<u8>> {
        let values = values.expr().ready()?;
        let mut text = column_of(&values)?.allocate(&[self.measure(&values)?])?;
        self.format_into(&values, &mut text)?;
        Ok(text)
    }

    /// Writes the text to the start of `text` in one pass, and gives its length. It waits for the GPU.
    ///
    /// If there is too little room, `text` gets as much as fits, and the error
    /// [`BufferTooSmall`](crate::ErrorKind::BufferTooSmall) has the length that is needed.
    /// [`max_len`](super::max_len) plus the longer delimiter, for each value, is always enough.
    pub fn format_into<'a, 'o, T: Kind>(
        &self,
        values: impl Operand<'a, T>,
        text: impl Into<ViewMut<'o, u8>>,
    ) -> Result<usize> {
        let (mut column, text) = (column_of(values)?, text.into());
        let address = column.address_of("text", &text, 0)?;
        let out = Packed { text: address, capacity: text.len(), ..Packed::default() };
        // SAFETY: the view is on the values' device, and is borrowed for writing.
        let len = unsafe { column.pack(self.punctuation(&column), out)? };
        ensure_room("text", text.len(), len).map(|()| len)
    }

    fn punctuation(&self, column: &Column) -> Punctuation {
        let last_axis = match column.shape() {
            [_, .., columns] => NonZeroU64::new(*columns as u64),
            _ => None,
        };
        let Self { separator, row_end, columns, values_before } = *self;
        match columns.or(last_axis).filter(|columns| columns.get() > 1) {
            Some(columns) => {
                Punctuation { separator, row_end, columns, first_column: values_before % columns }
            }
            // With one column, the separator must not decide the kernel or the size of its stage.
            None => Punctuation { separator: row_end, row_end, ..Punctuation::NONE },
        }
    }
}

fn delimiter(what: &str, text: &str) -> Result<Delimiter> {
    let Some(delimiter) = Delimiter::new(text.as_bytes()) else {
        let (len, most) = (text.len(), Delimiter::MAX_LEN);
        fail!(Argument, "the {what} {text:?} has {len} bytes, and may have {most}");
    };
    Ok(delimiter)
}
