//! Fusion: copying Rust-compiled bodies, in a formula's order, into a Rust-compiled sink.

mod bodies;
mod glue;
mod layout;

use std::sync::Arc;

pub(crate) use layout::{Arrangement, Layout};
use selp_kernels::kernels::formula::Tiling;

use super::{Gpu, Kernel, Launch, Parameter, Ptx};
use crate::Result;
use crate::plan::Job;

/// A kernel that takes a formula. Its parameters are a [`Tiling`], and at most one of its own.
#[derive(Clone, Copy)]
pub(crate) struct Sink {
    pub ptx: Ptx,
    /// Threads in a block.
    pub threads: u32,
    /// Elements that a thread takes from a whole tile.
    pub lanes: u32,
    pub arrangement: Arrangement,
}

/// A sink with a job's formula in it.
pub(crate) struct Fused<'job> {
    pub kernel: Arc<Kernel>,
    pub tiling: Tiling,
    threads: u32,
    job: &'job Job,
}

impl Gpu {
    /// The kernel for this sink and this job's plan, from the cache if it is there.
    pub fn fuse<'job>(&self, sink: &Sink, job: &'job Job) -> Result<Fused<'job>> {
        let (layout, tiling) = Layout::choose(sink, job);
        let key = (sink.ptx.name, Some((job.plan.clone(), layout.clone())));
        let kernel = self.cached(key, || glue::paste(sink.ptx, job, &layout))?;
        Ok(Fused { kernel, tiling, threads: sink.threads, job })
    }
}

impl Fused<'_> {
    /// Enough blocks that none takes more than one tile, up to the most that a grid can have.
    pub fn full_grid(&self) -> u32 {
        let for_ragged = self.tiling.ragged_len().div_ceil(self.threads.into());
        self.tiling.tiles.max(for_ragged).clamp(1, i32::MAX as u64) as u32
    }

    /// As many blocks as run at once, unless there is less work than that.
    pub fn resident_grid(&self, shared_bytes: u32) -> Result<u32> {
        Ok(self.kernel.resident_blocks(self.threads, shared_bytes)?.min(self.full_grid()))
    }

    /// Queues the kernel. `own` is the sink's own parameter, or `()`.
    ///
    /// # Safety
    /// The launch and `own` meet the sink's contract.
    pub unsafe fn launch<P>(&self, blocks: u32, shared_bytes: u32, own: &P) -> Result<()> {
        // A plan leaves this much of the 4 KiB that parameters may have.
        const { assert!(size_of::<Tiling>() + size_of::<P>() <= 256) };
        // PTX has no empty parameter, so the glue declares at least one word.
        let arguments = if self.job.arguments.is_empty() { &[0] } else { &self.job.arguments[..] };
        let parameters =
            [Parameter::of(arguments), Parameter::of(&self.tiling), Parameter::of(own)];
        let count = if size_of::<P>() == 0 { 2 } else { 3 };
        // SAFETY: the caller's contract, and the tiling was made for this job and sink.
        unsafe {
            self.kernel.launch(
                Launch { blocks, threads: self.threads, shared_bytes },
                &parameters[..count],
            )
        }
    }
}

/// The PTX of a fused kernel. A test named `fused_sample…` that calls this puts it in the audit.
#[cfg(test)]
pub(crate) fn fused_sample(name: &str, sink: &Sink, job: &Job) -> String {
    let text = glue::paste(sink.ptx, job, &Layout::choose(sink, job).0).unwrap();
    assert!(!text.contains("// selp."), "a marker was left in {name}");
    if let Some(folder) = std::env::var_os("SELP_SAMPLES_DIR") {
        std::fs::write(std::path::Path::new(&folder).join(format!("fused_{name}.ptx")), &text)
            .unwrap();
    }
    text
}
