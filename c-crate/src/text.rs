//! A formula's values as CSV.

use std::ffi::c_char;

use selp::ErrorKind;
use selp::text::Csv;

use crate::device::{call_on, selp_device};
use crate::formula::selp_formula;
use crate::pointers::{self, optional, place, read_sized, reference};
use crate::status::{Outcome, about, refuse, selp_status};
use crate::tensor::{DLTensor, borrow, spans_meet};

/// What follows each value.
#[repr(C)]
pub struct selp_csv_options {
    pub size: usize,
    /// At most 8 bytes, and by default ",".
    pub separator: *const c_char,
    /// At most 8 bytes, and by default "\n".
    pub row_end: *const c_char,
    /// The values in a row. By default that is the last axis, or 1 where there is only one.
    pub columns: usize,
}

impl selp_csv_options {
    unsafe fn csv(&self) -> Outcome<Csv> {
        let mut csv = Csv::new();
        if !self.separator.is_null() {
            csv = csv.separator(unsafe { pointers::text(self.separator, "separator")? })?;
        }
        if !self.row_end.is_null() {
            csv = csv.row_end(unsafe { pointers::text(self.row_end, "row_end")? })?;
        }
        Ok(if self.columns == 0 { csv } else { csv.columns(self.columns)? })
    }
}

/// Prints a formula's values to the start of `text`, a contiguous uint8 tensor on the device, with
/// no closing NUL. A real has the shortest text that reads back to it, and nodata has none.
///
/// `length` gets the whole text's length, even if that does not fit. A null `text` only measures.
/// `options` may be null. It waits for the GPU.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn selp_csv(
    device: *const selp_device,
    formula: *const selp_formula,
    options: *const selp_csv_options,
    text: *const DLTensor,
    length: *mut usize,
) -> selp_status {
    let print = |device: &selp_device| {
        let length = unsafe { place(length, "length")? }.write(0);
        let (formula, csv) =
            unsafe { (reference(formula, "formula")?, read_sized(options, "options")?.csv()?) };
        let values = unsafe { formula.values(device)? };
        let Some(text) = optional(text, |text| unsafe { borrow(text, device, "text") })? else {
            *length = csv.measure(&values)?;
            return Ok(());
        };
        for input in unsafe { formula.inputs()? }.iter().filter(|input| !input.tensor.is_null()) {
            if spans_meet(&text, &unsafe { borrow(input.tensor, device, "tensor")? }) {
                refuse!(SELP_ERROR_ARGUMENT, "`text` overlaps an input");
            }
        }
        let text = about("`text`", || Ok(text.into_view_mut()?.into_typed::<u8>()?))?;
        *length = csv.format_into(&values, text).inspect_err(|error| {
            if let ErrorKind::BufferTooSmall { needed, .. } = error.kind() {
                *length = needed as usize;
            }
        })?;
        Ok(())
    };
    unsafe { call_on(device, print) }
}
