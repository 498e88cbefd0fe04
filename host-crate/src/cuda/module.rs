//! PTX that the driver has assembled, which any stream of its GPU can launch.

use std::sync::Arc;

use cust::sys::{CUfunction, CUmodule};

use super::context::Context;
use super::driver;

/// Whoever launches it holds it until that launch has finished.
pub(super) struct Module {
    pub context: Arc<Context>,
    pub raw: CUmodule,
    pub function: CUfunction,
    pub parameter_sizes: Vec<usize>,
    /// Bytes of shared memory that the PTX itself declares. A launch gives the rest.
    pub static_shared: u32,
}

// SAFETY: any thread may use the driver's handles, and every call binds the context first.
unsafe impl Send for Module {}
// SAFETY: as above.
unsafe impl Sync for Module {}

impl Drop for Module {
    fn drop(&mut self) {
        if let Some(_visit) = self.context.visit() {
            // SAFETY: the module is ours, and idle, as no one holds it.
            let _ = unsafe { driver::cuModuleUnload(self.raw) };
        }
    }
}
