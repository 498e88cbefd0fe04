//! A program with its inputs, which every kind of result starts from.

use std::ffi::c_char;

use selp::interop::Borrowed;
use selp::{Bindings, Expr, Formula, Layers, Program};

use crate::device::selp_device;
use crate::number::selp_number;
use crate::pointers::{list, optional, reference, text};
use crate::program::selp_program;
use crate::status::{Outcome, about, refuse};
use crate::tensor::{DLTensor, borrow};

/// In an argument's `flags`: the tensor is a contiguous table for `lookup`.
pub const SELP_TABLE: u32 = 1;

/// A program's input, scalar, table or output.
#[repr(C)]
pub struct selp_argument {
    /// Its name in the program. An output's may be null, for the last statement.
    pub name: *const c_char,
    /// The array, or null for a scalar.
    pub tensor: *const DLTensor,
    /// A scalar's value, or the value that marks an array's nodata, if it has one.
    pub number: selp_number,
    /// SELP_TABLE, or 0.
    pub flags: u32,
}

/// The values of a program's last statement. With a null program, they are those of the one input,
/// which needs no name. A formula runs inside the kernel that takes it, and is never stored.
#[repr(C)]
pub struct selp_formula {
    pub program: *const selp_program,
    pub inputs: *const selp_argument,
    pub input_count: usize,
}

impl selp_argument {
    pub unsafe fn name(&self) -> Outcome<Option<&str>> {
        optional(self.name, |name| unsafe { text(name, "name") })
    }

    pub fn expect_no_flags(&self) -> Outcome {
        match self.flags {
            0 => Ok(()),
            flags => refuse!(SELP_ERROR_ARGUMENT, "this argument cannot have the `flags` {flags}"),
        }
    }

    /// The elements of its tensor, or of some memory that holds those, with its nodata.
    pub fn values(&self, elements: &Borrowed<'static>) -> Outcome<Expr<'static>> {
        self.expect_no_flags()?;
        Ok(match self.number.value()? {
            Some(nodata) => elements.expr().with_nodata(nodata),
            None => elements.expr(),
        })
    }
}

impl selp_formula {
    pub unsafe fn inputs(&self) -> Outcome<&[selp_argument]> {
        unsafe { list(self.inputs, self.input_count, "inputs") }
    }

    /// The one input, if there is no program.
    pub unsafe fn bare_input(&self) -> Outcome<Option<&selp_argument>> {
        match unsafe { self.inputs()? } {
            _ if !self.program.is_null() => Ok(None),
            [input] => Ok(Some(input)),
            all => refuse!(
                SELP_ERROR_ARGUMENT,
                "a formula with no program has 1 input, not {}",
                all.len()
            ),
        }
    }

    pub unsafe fn layers(&self, device: &selp_device) -> Outcome<Layers<'static>> {
        let (program, bindings) = unsafe { self.bindings(device)? };
        Ok(program.bind(&bindings)?)
    }

    pub unsafe fn bindings(&self, device: &selp_device) -> Outcome<(&Program, Bindings<'static>)> {
        let program = unsafe { reference(self.program, "program")? };
        let mut bindings = program.settings.clone();
        for (nth, input) in unsafe { self.inputs()? }.iter().enumerate() {
            bindings = about(format_args!("input {nth}"), || {
                let name = unsafe { text(input.name, "name")? };
                let elements = optional(input.tensor, |it| unsafe { borrow(it, device, name) })?;
                Ok(match (elements, input.number.value()?) {
                    (Some(table), None) if input.flags == SELP_TABLE => {
                        bindings.table(name, table.view()?)
                    }
                    (Some(elements), _) => bindings.input(name, input.values(&elements)?),
                    (None, Some(value)) => {
                        input.expect_no_flags().map(|()| bindings.scalar(name, value))?
                    }
                    (None, None) => {
                        refuse!(SELP_ERROR_ARGUMENT, "`{name}` has neither a tensor nor a number")
                    }
                })
            })?;
        }
        Ok((&program.parsed, bindings))
    }

    pub unsafe fn values(&self, device: &selp_device) -> Outcome<Expr<'static>> {
        match unsafe { self.bare_input()? } {
            Some(input) => about("input 0", || {
                input.values(&unsafe { borrow(input.tensor, device, "tensor")? })
            }),
            None => Ok(unsafe { self.layers(device)? }.last().expr()),
        }
    }
}
