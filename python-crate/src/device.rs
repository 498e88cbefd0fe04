//! Where calls run.

use pyo3::prelude::*;

use crate::values::Outcome;

/// The CPU, or a GPU with one stream.
#[pyclass(frozen, module = "selp._native")]
pub struct Device {
    pub selp: selp::Device,
    /// The GPU's, or -1.
    #[pyo3(get)]
    pub index: i32,
    #[pyo3(get)]
    stream: usize,
    /// What keeps the stream alive. It is dropped after the device.
    #[pyo3(get)]
    owner: Py<PyAny>,
}

#[cfg(feature = "cuda")]
pub use selp::interop::keeping_context;

#[cfg(not(feature = "cuda"))]
pub fn keeping_context<R>(work: impl FnOnce() -> R) -> R {
    work()
}

#[cfg(feature = "cuda")]
fn open_gpu(index: usize, stream: Option<usize>) -> selp::Result<(selp::Device, usize)> {
    let device = match stream.map(std::ptr::with_exposed_provenance_mut) {
        // SAFETY: it is an array library's stream, which the device's `owner` keeps.
        Some(stream) => unsafe { selp::interop::device_on_stream(index, stream)? },
        None => selp::Device::gpu(index)?,
    };
    selp::interop::stream(&device).map(|stream| (device, stream.expose_provenance()))
}

#[cfg(not(feature = "cuda"))]
fn open_gpu(index: usize, _: Option<usize>) -> selp::Result<(selp::Device, usize)> {
    selp::Device::gpu(index).map(|device| (device, 0))
}

#[pymethods]
impl Device {
    /// Without a `stream`, a GPU has one of selp's own.
    #[new]
    fn new(py: Python<'_>, index: i32, stream: Option<usize>, owner: Py<PyAny>) -> Outcome<Self> {
        let (selp, stream) = match usize::try_from(index) {
            Ok(index) => py.detach(|| keeping_context(|| open_gpu(index, stream)))?,
            Err(_) => (selp::Device::cpu(), 0),
        };
        Ok(Self { selp, index, stream, owner })
    }

    fn synchronize(&self, py: Python<'_>) -> Outcome {
        Ok(py.detach(|| self.as_guest(|| self.selp.synchronize()))?)
    }
}

impl Device {
    /// Runs `work`, and leaves the thread's CUDA context as it was. The CPU never loads the driver.
    pub fn as_guest<R>(&self, work: impl FnOnce() -> R) -> R {
        if self.selp.is_gpu() { keeping_context(work) } else { work() }
    }
}

#[pyfunction]
pub fn gpu_names() -> Outcome<Vec<String>> {
    match selp::Device::gpu_names() {
        Err(error) if error.kind() == selp::ErrorKind::NoDevice => Ok(Vec::new()),
        names => Ok(names?),
    }
}
