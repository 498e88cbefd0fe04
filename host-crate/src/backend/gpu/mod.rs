//! The GPU back end: Rust-compiled bodies are copied, in a plan's order, into a Rust-compiled sink.

mod addresses;
mod bodies;
mod glue;
mod lanes;
mod layout;
mod patches;
mod phases;
mod repair;
#[cfg(test)]
mod replay;
mod writer;

use std::sync::Arc;

pub(crate) use lanes::{Arrangement, Sink};
use layout::{Arguments, Layout, Starts};
pub(crate) use patches::Patched;
use selp_kernels::kernels::formula::Tiling;
use selp_kernels::kernels::patches::Patches;

use crate::Result;
use crate::cuda::{Gpu, Kernel, Launch, Parameter, Ptx, ptx};
use crate::plan::Job;

/// A sink and a job, before the driver has seen them. `T` tells the kernel which elements each
/// thread takes.
pub(crate) struct Fusion<'job, T = Tiling> {
    ptx: Ptx,
    job: &'job Job,
    layout: Layout,
    arguments: Arguments,
    tiling: T,
    threads: u32,
}

/// A sink with a job's formula in it.
pub(crate) struct Fused<T = Tiling> {
    pub kernel: Arc<Kernel>,
    pub tiling: T,
    threads: u32,
    arguments: Arguments,
}

impl Sink {
    pub fn with<'job>(&self, job: &'job Job) -> Result<Fusion<'job>> {
        let (tiling, lanes, is_interior) = self.tile(job);
        let starts = Starts { start: tiling.head, step: 1 << tiling.packet_bits };
        let (layout, arguments) = Layout::new(job, lanes, is_interior, [starts; 2])?;
        Ok(Fusion { ptx: self.ptx, job, layout, arguments, tiling, threads: self.threads })
    }
}

/// A kernel that chooses its own elements, so many at a time.
#[derive(Clone, Copy)]
pub(crate) struct SpacedSink {
    pub ptx: Ptx,
    pub lanes: u32,
}

impl SpacedSink {
    /// `tiling` is the kernel's first parameter.
    pub fn with<'job, T>(
        &self,
        job: &'job Job,
        threads: u32,
        tiling: T,
    ) -> Result<Fusion<'job, T>> {
        self.with_inside(job, threads, tiling, 0)
    }

    /// The same, where so many of each thread's lanes never pass the end of their line.
    pub fn with_inside<'job, T>(
        &self,
        job: &'job Job,
        threads: u32,
        tiling: T,
        inside: u32,
    ) -> Result<Fusion<'job, T>> {
        let (lanes, anywhere) =
            (lanes::Lanes::Spaced { count: self.lanes, inside }, Starts { start: 0, step: 1 });
        let (layout, arguments) = Layout::new(job, lanes, false, [anywhere; 2])?;
        Ok(Fusion { ptx: self.ptx, job, layout, arguments, tiling, threads })
    }
}

impl Patched {
    pub fn with<'job>(&self, job: &'job Job) -> Result<Fusion<'job, Patches>> {
        let (layout, arguments) = Layout::new(job, self.lanes(), true, self.starts())?;
        let ptx = if self.is_heavy { ptx!("store_heavy_patches") } else { ptx!("store_patches") };
        Ok(Fusion { ptx, job, layout, arguments, tiling: self.patches, threads: self.threads })
    }
}

/// So many blocks for a job, unless a grid cannot have them.
pub(crate) fn blocks_for(job: &Job, blocks: u64) -> Result<u32> {
    match i32::try_from(blocks) {
        Ok(blocks) => Ok(blocks as u32),
        Err(_) => crate::error::fail!(Shape, "{} elements are too many for one kernel", job.len),
    }
}

impl<T> Fusion<'_, T> {
    fn text(&self) -> Result<String> {
        glue::paste(self.ptx, &self.job.plan, &self.layout, self.arguments.words.len())
    }

    /// The kernel, from the cache if it is there.
    pub fn assemble(self, gpu: &Gpu) -> Result<Fused<T>> {
        let variant = (&self.job.plan, &self.layout, self.arguments.words.len());
        let kernel = gpu.assemble(self.ptx.name, variant, || self.text())?;
        Ok(Fused { kernel, tiling: self.tiling, threads: self.threads, arguments: self.arguments })
    }

    /// The kernel's PTX. A test named `fused_sample…` that calls this puts it in the audit.
    #[cfg(test)]
    pub fn sample(&self, name: &str) -> String {
        let text = self.text().unwrap();
        assert!(!text.contains("// selp."), "a marker was left in {name}");
        if let Some(folder) = std::env::var_os("SELP_SAMPLES_DIR") {
            let path = std::path::Path::new(&folder).join(format!("fused_{name}.ptx"));
            std::fs::write(path, &text).unwrap();
        }
        text
    }
}

impl Fused {
    /// Enough blocks that none takes more than one tile, up to the most that a grid can have.
    pub fn full_grid(&self) -> u32 {
        let for_ragged = self.tiling.ragged_len().div_ceil(self.threads.into());
        self.tiling.tiles.max(for_ragged).clamp(1, i32::MAX as u64) as u32
    }

    /// As many blocks as run at once, unless there is less work than that.
    pub fn resident_grid(&self, shared_bytes: u32) -> Result<u32> {
        Ok(self.kernel.resident_blocks(self.threads, shared_bytes)?.min(self.full_grid()))
    }
}

impl<T> Fused<T> {
    /// Queues the kernel. `own` is the sink's own parameter, or `()`.
    ///
    /// # Safety
    /// The job's arrays are still borrowed, and the launch and `own` meet the sink's contract.
    pub unsafe fn launch<P>(&self, blocks: u32, shared_bytes: u32, own: &P) -> Result<()> {
        // A layout leaves this much of the 4 KiB that parameters may have.
        const { assert!(size_of::<T>() + size_of::<P>() <= 256) };
        let arguments = Parameter::of(&self.arguments.words[..]);
        let parameters = [arguments, Parameter::of(&self.tiling), Parameter::of(own)];
        let sizes = [1, size_of::<T>(), size_of::<P>()];
        let parameters: smallvec::SmallVec<[_; 3]> =
            parameters.into_iter().zip(sizes).filter(|own| own.1 > 0).map(|own| own.0).collect();
        // SAFETY: the caller's contract, and the tiling was made for this job and sink.
        unsafe {
            self.kernel.launch(Launch { blocks, threads: self.threads, shared_bytes }, &parameters)
        }
    }
}
