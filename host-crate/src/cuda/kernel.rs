//! Launching kernels.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;

use cust::sys::CUfunction_attribute;
use smallvec::SmallVec;

use super::driver;
use super::module::Module;
use super::queue::Queue;
use crate::Result;
use crate::error::fail;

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

/// An assembled kernel, on one stream.
pub(crate) struct Kernel {
    queue: Arc<Queue>,
    module: Arc<Module>,
}

impl Kernel {
    /// Has the driver assemble `text`, and finds the kernel `name` in it.
    pub fn load(queue: &Arc<Queue>, name: &str, text: &str) -> Result<Self> {
        Ok(Self::new(queue, Arc::new(Module::load(queue, name, text)?)))
    }

    pub(super) fn new(queue: &Arc<Queue>, module: Arc<Module>) -> Self {
        Self { queue: queue.clone(), module }
    }

    /// The most shared memory that a launch can give a block.
    pub fn most_shared(&self) -> u32 {
        self.queue.limits.shared_per_block.saturating_sub(self.module.static_shared)
    }

    /// Past 48 KiB, a kernel must ask. Asking for the most keeps threads from undoing each other.
    fn allow_shared(&self, bytes: u32) -> Result<()> {
        if bytes.saturating_add(self.module.static_shared) <= 48 << 10 {
            return Ok(());
        }
        let attribute =
            CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES as u32;
        let most = self.most_shared() as i32;
        // SAFETY: the function is loaded.
        unsafe { driver::cuFuncSetAttribute(self.module.function, attribute, most) }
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
                self.module.function,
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
        if !sizes().eq(self.module.parameter_sizes.iter().copied()) {
            let (taken, given) = (&self.module.parameter_sizes, sizes().collect::<Vec<_>>());
            fail!(
                Argument,
                "the kernel takes parameters of {taken:?} bytes, and was given {given:?}"
            );
        }
        let pointers: SmallVec<[_; 8]> = parameters.iter().map(|parameter| parameter.0).collect();
        let Launch { blocks, threads, shared_bytes } = launch;
        let stream = self.queue.bind()?;
        self.allow_shared(shared_bytes)?;
        if self.queue.is_capturing() {
            self.queue.shared.keep(&self.module);
        }
        // SAFETY: the caller's contract. The driver copies the parameters before it returns.
        unsafe {
            let (function, pointers) = (self.module.function, pointers.as_ptr());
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
        let Some(_visit) = self.queue.visit() else { return };
        // A launch may still be running, and there is no waiting for it during a capture.
        match self.queue.is_capturing() {
            true => self.queue.shared.keep(&self.module),
            // A fault here is an earlier one, which the next call reports.
            false => _ = self.queue.synchronize(),
        }
    }
}
