//! A program's text, parsed once.

use std::ffi::{c_char, c_int};

use selp::{Bindings, Precision, Program};

use crate::pointers::{self, create, destroy, read_sized};
use crate::status::{refuse, selp_status, status_of};

/// A parsed program, apart from any device or array. Any threads may use it at once.
pub struct selp_program {
    pub parsed: Program,
    /// The options, and no name yet.
    pub settings: Bindings<'static>,
}

/// How a program's arithmetic runs.
#[repr(C)]
pub struct selp_program_options {
    pub size: usize,
    /// 32 or 64. By default it is 32 if every input is a float or has at most 16 bits.
    pub precision: usize,
    /// Whether each `/` is `div_or_zero`, and each `*` is `mul_or_zero`.
    pub zero_safe: c_int,
    /// Whether each `a * b + c` is one `fma`.
    pub contract: c_int,
}

/// Parses a program of selp's language. `options` may be null. Names and types are checked by
/// each call that uses the program.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn selp_program_new(
    text: *const c_char,
    options: *const selp_program_options,
    program: *mut *mut selp_program,
) -> selp_status {
    let parse = || {
        let options = unsafe { read_sized(options, "options")? };
        let settings =
            Bindings::new().zero_safe(options.zero_safe != 0).contract(options.contract != 0);
        let settings = match options.precision {
            0 => settings,
            32 => settings.precision(Precision::F32),
            64 => settings.precision(Precision::F64),
            bits => refuse!(SELP_ERROR_ARGUMENT, "the precision is 32 or 64, not {bits}"),
        };
        let parsed = Program::parse(unsafe { pointers::text(text, "text")? })?;
        Ok(selp_program { parsed, settings })
    };
    status_of(|| unsafe { create(program, "program", parse) })
}

/// Frees a program, which may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn selp_program_free(program: *mut selp_program) {
    unsafe { destroy(program) }
}
