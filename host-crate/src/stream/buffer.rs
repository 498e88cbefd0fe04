//! Host memory that a device copies to and from at full speed.

use std::fmt;
use std::ops::{Deref, DerefMut};

use crate::array::{Backend, HostMemory};
use crate::error::fail;
use crate::{Device, Element, Result};

/// A slice in pinned memory, which a GPU copies several times faster than a `Vec`'s. For the CPU
/// it is ordinary memory.
///
/// Pinning is slow, and the memory cannot be swapped out: make a buffer once, and use it often.
///
/// ```
/// use selp::{Device, stream::HostBuffer};
///
/// let device = Device::auto()?;
/// let mut buffer = HostBuffer::<f32>::zeros(&device, 1000)?;
/// buffer[7] = 1.5;
/// assert_eq!(device.upload(&buffer)?.get(&[7])?, 1.5);
/// # Ok::<(), selp::Error>(())
/// ```
pub struct HostBuffer<T> {
    start: *mut T,
    len: usize,
    _memory: Memory,
}

#[allow(dead_code, reason = "held in order to be freed")]
enum Memory {
    Ordinary(HostMemory),
    #[cfg(feature = "cuda")]
    Pinned(crate::cuda::Pinned),
}

// SAFETY: it owns its elements as a `Vec` does, and any thread may free them.
unsafe impl<T: Element> Send for HostBuffer<T> {}
// SAFETY: as above.
unsafe impl<T: Element> Sync for HostBuffer<T> {}

impl<T: Element> HostBuffer<T> {
    /// `len` zeros, pinned if `device` is a GPU.
    pub fn zeros(device: &Device, len: usize) -> Result<Self> {
        let Some(bytes) = len.checked_mul(size_of::<T>()) else {
            fail!(OutOfMemory, "no memory can hold {len} elements of {}", T::DTYPE);
        };
        let (start, memory) = match device.backend() {
            #[cfg(feature = "cuda")]
            Backend::Cuda(gpu) => {
                let pinned = crate::cuda::Pinned::zeroed(&gpu.queue, bytes)?;
                (pinned.start(), Memory::Pinned(pinned))
            }
            Backend::Cpu => {
                let mut allocation = HostMemory::zeroed(bytes)?;
                (allocation.start(), Memory::Ordinary(allocation))
            }
        };
        Ok(Self { start: start.cast(), len, _memory: memory })
    }
}

impl<T: Element> Deref for HostBuffer<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the memory is ours and aligned, and zero bytes are a valid element.
        unsafe { std::slice::from_raw_parts(self.start, self.len) }
    }
}

impl<T: Element> DerefMut for HostBuffer<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`, and `self` is borrowed for writing.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.len) }
    }
}

impl<T: Element> fmt::Debug for HostBuffer<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}[{}] on the host", T::DTYPE, self.len)
    }
}
