//! Having the driver assemble PTX.

use std::ffi::{CStr, CString};
use std::ptr::null_mut;

use cust::sys::{CUfunction_attribute, CUjit_option, CUmodule};

use super::module::Module;
use super::{Queue, driver};
use crate::error::fail;
use crate::{Error, ErrorKind, Result};

impl Module {
    /// Has the driver assemble `text`, and finds the kernel `name` in it.
    pub fn load(queue: &Queue, name: &str, text: &str) -> Result<Self> {
        // Code takes device memory too.
        queue.with_room(|| Self::try_load(queue, name, text))
    }

    fn try_load(queue: &Queue, name: &str, text: &str) -> Result<Self> {
        // Compilers that give a C string end it with a NUL.
        let Ok(c_text) = CString::new(text.trim_end_matches('\0')) else {
            fail!(Argument, "PTX is text, and this has a NUL inside it");
        };
        let (Ok(c_name), Some(parameter_sizes)) = (CString::new(name), parameter_sizes(text, name))
        else {
            fail!(Argument, "the PTX has no kernel `{name}`");
        };
        let module = load_module(queue, &c_text)?;
        queue.note(|activity| activity.kernels_assembled += 1);
        let mut loaded = Self {
            context: queue.shared.context.clone(),
            raw: module,
            function: null_mut(),
            parameter_sizes,
            static_shared: 0,
        };
        // SAFETY: the module is loaded.
        unsafe { driver::cuModuleGetFunction(&mut loaded.function, module, c_name.as_ptr()) }
            .check(&format!("find the kernel `{name}`"))?;
        let attribute = CUfunction_attribute::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES as u32;
        let mut bytes = 0;
        // SAFETY: the function is loaded, and the driver writes one integer.
        unsafe { driver::cuFuncGetAttribute(&mut bytes, attribute, loaded.function) }
            .check("query a kernel")?;
        loaded.static_shared = bytes as u32;
        Ok(loaded)
    }
}

fn load_module(queue: &Queue, text: &CStr) -> Result<CUmodule> {
    let mut log = [0u8; 4096];
    let mut options =
        [CUjit_option::CU_JIT_ERROR_LOG_BUFFER, CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES]
            .map(|option| option as u32);
    let mut values = [log.as_mut_ptr().cast(), std::ptr::without_provenance_mut(log.len() - 1)];
    let mut module = null_mut();
    queue.bind_outside_capture("has yet to assemble its kernel: run it once before the capture")?;
    // SAFETY: each option has its value, and the log outlives the call.
    let code = unsafe {
        driver::cuModuleLoadDataEx(
            &mut module,
            text.as_ptr(),
            2,
            options.as_mut_ptr(),
            values.as_mut_ptr(),
        )
    };
    code.check("assemble a kernel").map(|()| module).map_err(|error| {
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
        match error.kind() {
            ErrorKind::Driver if !log.is_empty() => {
                Error::new(ErrorKind::Driver, format!("{error}\n{log}"))
            }
            _ => error,
        }
    })
}

/// The size of each parameter, from declarations such as `.param .align 8 .b8 name[40]`.
fn parameter_sizes(text: &str, name: &str) -> Option<Vec<usize>> {
    let mut entries = text.split(".entry").skip(1);
    let list = entries
        .find_map(|entry| entry.trim_start().strip_prefix(name)?.trim_start().strip_prefix('('))?;
    let size = |declaration: &str| {
        let bits = |word: &str| {
            word.strip_prefix('.')?.strip_prefix(['b', 'u', 's', 'f'])?.parse::<usize>().ok()
        };
        let count = match declaration.split_once('[') {
            Some((_, count)) => count.split_once(']')?.0.parse().ok()?,
            None => 1,
        };
        (declaration.split_whitespace().find_map(bits)? / 8).checked_mul(count)
    };
    list.split_once(')')?.0.split(".param").skip(1).map(size).collect()
}

#[test]
fn parameter_sizes_come_from_the_named_kernel() {
    let text = ".entry add_one(.param .u32 a) {}\n\
        .entry add(\n.param .align 8 .b8 p0[40],\n.param .u64 .ptr .align 1 p1,\n.param .f32 p2\n) {}";
    assert_eq!(parameter_sizes(text, "add"), Some(vec![40, 8, 4]));
    assert_eq!(parameter_sizes(text, "sub"), None);
}
