//! Where arrays live and formulas run.

use std::fmt;
#[cfg(feature = "cuda")]
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::{Activity, ErrorKind, Result, fork};

/// A GPU, or the CPU. A clone is another handle to the same device, and arrays keep theirs alive.
///
/// A GPU runs all of its work in order, on one stream in the driver's primary context. Calls that
/// move data to or from the host wait for it; the others return at once. Any thread may use it.
///
/// ```
/// let device = selp::Device::auto()?;
/// println!("running on {device}");
/// let array = device.upload(&[1u16, 2, 3, 4])?.reshape(&[2, 2])?;
/// assert_eq!(array.device(), &device);
/// # Ok::<(), selp::Error>(())
/// ```
#[derive(Clone)]
pub struct Device(Backend);

#[derive(Clone)]
pub(crate) enum Backend {
    Cpu,
    #[cfg(feature = "cuda")]
    Cuda(Arc<crate::cuda::Gpu>),
}

impl Device {
    /// The first GPU, or the CPU where there is no GPU or no driver, the GPU is too old, or the
    /// feature `cuda` is off.
    ///
    /// # Errors
    /// If there is a GPU, but its driver is too old or does not work.
    pub fn auto() -> Result<Self> {
        match Self::gpu(0) {
            Err(error) if error.kind() == ErrorKind::NoDevice => Ok(Self::cpu()),
            opened => opened,
        }
    }

    /// The CPU, with the threads of the current `rayon` pool.
    pub fn cpu() -> Self {
        fork::watch();
        Self(Backend::Cpu)
    }

    /// The GPU with this index. Opening one that is already open gives the same device.
    pub fn gpu(index: usize) -> Result<Self> {
        #[cfg(feature = "cuda")]
        return Ok(Self::from_backend(Backend::Cuda(crate::cuda::Gpu::open(index)?)));
        #[cfg(not(feature = "cuda"))]
        crate::error::fail!(
            NoDevice,
            "cannot use GPU {index}: this build has no GPU back end; build with `--features cuda`"
        )
    }

    /// The names of the GPUs that the driver sees, by index, too old ones included. It opens none.
    pub fn gpu_names() -> Result<Vec<String>> {
        #[cfg(feature = "cuda")]
        return crate::cuda::gpu_names();
        #[cfg(not(feature = "cuda"))]
        Ok(Vec::new())
    }

    /// Whether this is a GPU.
    pub fn is_gpu(&self) -> bool {
        !matches!(self.0, Backend::Cpu)
    }

    /// Waits for all work so far, and reports a fault in it.
    pub fn synchronize(&self) -> Result<()> {
        match &self.0 {
            Backend::Cpu => Ok(()),
            #[cfg(feature = "cuda")]
            Backend::Cuda(gpu) => gpu.queue.synchronize(),
        }
    }

    /// Runs `work`, waits for it, and gives the time that it took by the device's own clock.
    ///
    /// ```
    /// # use selp::prelude::*;
    /// let device = Device::auto()?;
    /// let x = device.zeros::<f32>(&[1 << 10])?;
    /// let (result, time) = device.time(|| x.exp().eval())?;
    /// println!("{:?} took {time:?}", result?);
    /// # Ok::<(), selp::Error>(())
    /// ```
    pub fn time<R>(&self, work: impl FnOnce() -> R) -> Result<(R, Duration)> {
        match &self.0 {
            Backend::Cpu => {
                let start = Instant::now();
                Ok((work(), start.elapsed()))
            }
            #[cfg(feature = "cuda")]
            Backend::Cuda(gpu) => gpu.queue.time(work),
        }
    }

    /// What the device has done since it was opened.
    pub fn activity(&self) -> Activity {
        match &self.0 {
            Backend::Cpu => Activity::default(),
            #[cfg(feature = "cuda")]
            Backend::Cuda(gpu) => gpu.queue.activity(),
        }
    }

    #[cfg(feature = "cuda")]
    pub(crate) fn from_backend(backend: Backend) -> Self {
        Self(backend)
    }

    /// All work starts by asking where it runs, so this is where a forked process gets its threads.
    pub(crate) fn backend(&self) -> &Backend {
        if !self.is_gpu() {
            fork::revive_threads();
        }
        &self.0
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            #[cfg(feature = "cuda")]
            (Backend::Cuda(a), Backend::Cuda(b)) => Arc::ptr_eq(a, b),
            _ => !self.is_gpu() && !other.is_gpu(),
        }
    }
}

impl Eq for Device {}

impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Backend::Cpu => match rayon::current_num_threads() {
                1 => write!(formatter, "cpu (1 thread)"),
                threads => write!(formatter, "cpu ({threads} threads)"),
            },
            #[cfg(feature = "cuda")]
            Backend::Cuda(gpu) => write!(formatter, "gpu:{} ({})", gpu.index, gpu.name),
        }
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
