//! Loading PTX, and launching it.

use std::ffi::{CStr, CString, c_void};
use std::ptr::null_mut;
use std::sync::Arc;

use cust::sys::{CUfunction, CUfunction_attribute, CUjit_option, CUmodule};
use smallvec::SmallVec;

use super::driver;
use super::queue::Queue;
use crate::error::fail;
use crate::{Error, ErrorKind, Result};

/// An embedded module, named after its one kernel.
#[derive(Clone, Copy)]
pub(crate) struct Ptx {
    pub name: &'static str,
    pub text: &'static str,
}

/// The embedded [`Ptx`] of this name.
macro_rules! ptx {
    ($name:expr) => {
        $crate::cuda::Ptx {
            name: $name,
            text: include_str!(concat!(env!("SELP_PTX_FOLDER"), "/", $name, ".ptx")),
        }
    };
}
pub(crate) use ptx;

/// The shape of a launch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Launch {
    pub blocks: u32,
    pub threads: u32,
    pub shared_bytes: u32,
}

/// One of a launch's parameters: where it is on the host, and its size.
#[derive(Clone, Copy)]
pub(crate) struct Parameter<'a>(*const c_void, usize, std::marker::PhantomData<&'a ()>);

impl<'a> Parameter<'a> {
    pub fn of<T: ?Sized>(value: &'a T) -> Self {
        Self(std::ptr::from_ref(value).cast(), size_of_val(value), std::marker::PhantomData)
    }
}

/// An assembled kernel.
pub(crate) struct Kernel {
    queue: Arc<Queue>,
    module: CUmodule,
    function: CUfunction,
    parameter_sizes: Vec<usize>,
    /// Bytes of shared memory that the PTX itself declares. A launch gives the rest.
    static_shared: u32,
}

// SAFETY: any thread may use the driver's handles, and every call binds the context first.
unsafe impl Send for Kernel {}
// SAFETY: as above.
unsafe impl Sync for Kernel {}

impl Kernel {
    /// Has the driver assemble `text`, and finds the kernel `name` in it.
    pub fn load(queue: &Arc<Queue>, name: &str, text: &str) -> Result<Self> {
        // Code takes device memory too.
        queue.with_room(|| Self::try_load(queue, name, text))
    }

    fn try_load(queue: &Arc<Queue>, name: &str, text: &str) -> Result<Self> {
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
        let mut kernel = Self {
            queue: queue.clone(),
            module,
            function: null_mut(),
            parameter_sizes,
            static_shared: 0,
        };
        // SAFETY: the module is loaded.
        unsafe { driver::cuModuleGetFunction(&mut kernel.function, module, c_name.as_ptr()) }
            .check(&format!("find the kernel `{name}`"))?;
        let attribute = CUfunction_attribute::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES as u32;
        let mut bytes = 0;
        // SAFETY: the function is loaded, and the driver writes one integer.
        unsafe { driver::cuFuncGetAttribute(&mut bytes, attribute, kernel.function) }
            .check("query a kernel")?;
        kernel.static_shared = bytes as u32;
        Ok(kernel)
    }

    /// The most shared memory that a launch can give a block.
    pub fn most_shared(&self) -> u32 {
        self.queue.limits.shared_per_block.saturating_sub(self.static_shared)
    }

    /// Past 48 KiB, a kernel must ask. Asking for the most keeps threads from undoing each other.
    fn allow_shared(&self, bytes: u32) -> Result<()> {
        if bytes.saturating_add(self.static_shared) <= 48 << 10 {
            return Ok(());
        }
        let attribute =
            CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES as u32;
        let most = self.most_shared() as i32;
        // SAFETY: the function is loaded.
        unsafe { driver::cuFuncSetAttribute(self.function, attribute, most) }
            .check("raise a kernel's shared memory")
    }

    /// The number of such blocks that the whole GPU runs at once.
    pub fn resident_blocks(&self, threads: u32, shared_bytes: u32) -> Result<u32> {
        self.queue.bind()?;
        self.allow_shared(shared_bytes)?;
        let (mut each, shared) = (0, shared_bytes as usize);
        // SAFETY: the function is loaded.
        unsafe {
            driver::cuOccupancyMaxActiveBlocksPerMultiprocessor(
                &mut each,
                self.function,
                threads as i32,
                shared,
            )
        }
        .check("size a grid")?;
        Ok(self.queue.limits.resident_blocks(each as u32, threads, shared_bytes))
    }

    /// Queues the kernel. The parameters' number and sizes are checked against the PTX.
    ///
    /// # Safety
    /// The launch and the parameters meet the kernel's contract.
    pub unsafe fn launch(&self, launch: Launch, parameters: &[Parameter<'_>]) -> Result<()> {
        let sizes = || parameters.iter().map(|parameter| parameter.1);
        if !sizes().eq(self.parameter_sizes.iter().copied()) {
            let (taken, given) = (&self.parameter_sizes, sizes().collect::<Vec<_>>());
            fail!(
                Argument,
                "the kernel takes parameters of {taken:?} bytes, and was given {given:?}"
            );
        }
        let pointers: SmallVec<[_; 8]> = parameters.iter().map(|parameter| parameter.0).collect();
        let Launch { blocks, threads, shared_bytes } = launch;
        let stream = self.queue.bind()?;
        self.allow_shared(shared_bytes)?;
        // SAFETY: the caller's contract. The driver copies the parameters before it returns.
        unsafe {
            let (function, pointers) = (self.function, pointers.as_ptr());
            driver::cuLaunchKernel(
                function,
                blocks,
                1,
                1,
                threads,
                1,
                1,
                shared_bytes,
                stream,
                pointers,
                null_mut(),
            )
        }
        .check("launch a kernel")?;
        self.queue.note(|activity| activity.launches += 1);
        Ok(())
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        // A launch may still be running. A fault here is an earlier one, which the next call reports.
        let _ = self.queue.synchronize();
        // SAFETY: the module is ours, and idle.
        let _ = unsafe { driver::cuModuleUnload(self.module) };
    }
}

fn load_module(queue: &Queue, text: &CStr) -> Result<CUmodule> {
    let mut log = [0u8; 4096];
    let mut options =
        [CUjit_option::CU_JIT_ERROR_LOG_BUFFER, CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES]
            .map(|option| option as u32);
    let mut values = [log.as_mut_ptr().cast(), std::ptr::without_provenance_mut(log.len() - 1)];
    let mut module = null_mut();
    queue.bind()?;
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
