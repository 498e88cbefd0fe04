//! Contiguous elements on a device, with no owner and no static type.

use std::ops::{Bound, Range, RangeBounds};
use std::sync::Arc;

use crate::array::Backend;
use crate::error::fail;
use crate::{DType, Device, Result};

/// Its address is aligned to the size of an element.
#[derive(Clone)]
pub(crate) struct RawArray {
    pub device: Device,
    pub address: u64,
    pub dtype: DType,
    pub shape: Arc<[usize]>,
}

/// The bytes of an array of this shape, unless no address space could hold one of its kind.
pub(crate) fn byte_len(dtype: DType, shape: &[usize]) -> Option<usize> {
    // Empty axes aside, so that no partial product of the shape can overflow either.
    let mut axes = shape.iter().filter(|&&axis| axis != 0);
    let bytes = axes.try_fold(dtype.size(), |bytes, &axis| bytes.checked_mul(axis))?;
    isize::try_from(bytes).ok().map(|_| if shape.contains(&0) { 0 } else { bytes })
}

/// The indices that `range` names, if they are inside an axis of `len`.
pub(crate) fn range_of_axis(range: impl RangeBounds<usize>, len: usize) -> Result<Range<usize>> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(&before) => before.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&last) => last.saturating_add(1),
        Bound::Excluded(&end) => end,
        Bound::Unbounded => len,
    };
    if start > end || end > len {
        fail!(Shape, "the range {start}..{end} is not inside an axis of length {len}");
    }
    Ok(start..end)
}

impl RawArray {
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn bytes(&self) -> Range<u64> {
        self.address..self.address + (self.len() * self.dtype.size()) as u64
    }

    fn part(&self, first: usize, shape: impl Into<Arc<[usize]>>) -> Self {
        let address = self.address + (first * self.dtype.size()) as u64;
        Self { device: self.device.clone(), address, dtype: self.dtype, shape: shape.into() }
    }

    /// A range of the first axis.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        let Some((&rows, row_shape)) = self.shape.split_first() else {
            fail!(Shape, "a single value has no axis to slice");
        };
        let Range { start, end } = range_of_axis(range, rows)?;
        Ok(self.part(
            start * row_shape.iter().product::<usize>(),
            [&[end - start], row_shape].concat(),
        ))
    }

    pub fn reshape(&self, shape: &[usize]) -> Result<Self> {
        if byte_len(self.dtype, shape) != byte_len(self.dtype, &self.shape) {
            fail!(
                Shape,
                "the shape {shape:?} does not hold the {} elements of {:?}",
                self.len(),
                self.shape
            );
        }
        Ok(self.part(0, shape))
    }

    /// The element with one index for each axis.
    pub fn element(&self, index: &[usize]) -> Result<Self> {
        let axes = || index.iter().zip(self.shape.iter());
        if index.len() != self.shape.len() || axes().any(|(at, len)| at >= len) {
            fail!(Shape, "the index {index:?} is not inside the shape {:?}", self.shape);
        }
        Ok(self.part(axes().fold(0, |flat, (at, len)| flat * len + at), []))
    }

    pub fn expect_dtype(&self, dtype: DType) -> Result<()> {
        if self.dtype != dtype {
            fail!(Type, "the array is {}, not {dtype}", self.dtype);
        }
        Ok(())
    }

    fn expect_bytes(&self, bytes: usize) -> Result<()> {
        let (dtype, len) = (self.dtype, self.len());
        if bytes != len * dtype.size() {
            let given = bytes as f64 / dtype.size() as f64;
            fail!(
                Shape,
                "the array has {len} elements of {dtype}, but the host's buffer has {given}"
            );
        }
        Ok(())
    }

    /// Copies the elements to the host.
    ///
    /// # Safety
    /// The array is alive, and nothing writes it meanwhile. `host` has room for `bytes`.
    pub unsafe fn read(&self, host: *mut u8, bytes: usize) -> Result<()> {
        self.expect_bytes(bytes)?;
        match self.device.backend() {
            _ if bytes == 0 => {}
            // SAFETY: the caller's contract.
            Backend::Cpu => unsafe { host.copy_from(self.address as *const u8, bytes) },
            // SAFETY: the caller's contract.
            #[cfg(feature = "cuda")]
            Backend::Cuda(gpu) => unsafe { gpu.queue.download(self.address, host, bytes)? },
        }
        Ok(())
    }

    /// Copies the elements from the host.
    ///
    /// # Safety
    /// The array is alive, and nothing else uses it meanwhile. `host` holds valid elements.
    pub unsafe fn write(&self, host: &[u8]) -> Result<()> {
        self.expect_bytes(host.len())?;
        match self.device.backend() {
            _ if host.is_empty() => {}
            // SAFETY: the caller's contract.
            Backend::Cpu => unsafe {
                (self.address as *mut u8).copy_from(host.as_ptr(), host.len())
            },
            // SAFETY: the caller's contract.
            #[cfg(feature = "cuda")]
            Backend::Cuda(gpu) => unsafe { gpu.queue.upload(host, self.address)? },
        }
        Ok(())
    }
}
