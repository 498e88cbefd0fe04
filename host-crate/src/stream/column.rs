//! One input or output of a stream.

use std::ops::Range;

use crate::array::RawArray;
use crate::{DType, Element};

#[derive(Clone, Copy)]
pub(super) struct Column {
    pub dtype: DType,
    /// The address and length of the slice that the stream borrows, unless a callback serves it.
    slice: Option<(usize, usize)>,
}

impl Column {
    pub fn of_slice<T: Element>(elements: *const [T]) -> Self {
        Self { dtype: T::DTYPE, slice: Some((elements.expose_provenance(), elements.len())) }
    }

    pub fn of_bytes(dtype: DType, bytes: &[u8]) -> Self {
        Self {
            dtype,
            slice: Some((bytes.as_ptr().expose_provenance(), bytes.len() / dtype.size())),
        }
    }

    pub fn of_array(array: &RawArray) -> Self {
        Self { dtype: array.dtype, slice: Some((array.address as usize, array.len())) }
    }

    pub fn of_callback(dtype: DType) -> Self {
        Self { dtype, slice: None }
    }

    pub fn slice_len(&self) -> Option<usize> {
        self.slice.map(|(_, len)| len)
    }

    /// The bytes of `range` in the slice. Only an output's may be written.
    pub fn part(&self, range: &Range<usize>) -> Option<*mut [u8]> {
        let ((address, _), size) = (self.slice?, self.dtype.size());
        let start = std::ptr::with_exposed_provenance_mut(address + range.start * size);
        Some(std::ptr::slice_from_raw_parts_mut(start, range.len() * size))
    }
}
