//! The two ends of a stream, each of which runs on a thread of its own.

use std::ops::Range;

#[cfg(feature = "cuda")]
use super::copier::Copier;
use super::slots::Slot;
use crate::{DType, Device, Element, Error, Result};

pub(super) type Fill<'a, E> =
    Box<dyn FnMut(Range<usize>, &mut [&mut [u8]]) -> Result<(), E> + Send + 'a>;
pub(super) type Drain<'a, E> = Box<dyn FnMut(Range<usize>, &[&[u8]]) -> Result<(), E> + Send + 'a>;

/// One input or output.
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

/// Columns, and the callbacks that serve those without a slice, each with how many it serves.
pub(super) struct End<Callback> {
    device: Device,
    columns: Vec<Column>,
    callbacks: Vec<(usize, Callback)>,
    #[cfg(feature = "cuda")]
    copier: Option<Copier>,
}

pub(super) type Inlet<'a, E> = End<Fill<'a, E>>;
pub(super) type Outlet<'a, E> = End<Drain<'a, E>>;

impl<Callback> End<Callback> {
    pub fn new(
        device: &Device,
        columns: Vec<Column>,
        callbacks: Vec<(usize, Callback)>,
    ) -> Result<Self> {
        Ok(Self {
            device: device.clone(),
            columns,
            callbacks,
            #[cfg(feature = "cuda")]
            copier: Copier::new(device)?,
        })
    }

    /// `count` slots, for pieces of up to `len` elements.
    pub fn slots(&self, count: usize, len: usize) -> Result<Vec<Slot>> {
        let is_staged = |column: &Column| {
            #[cfg(feature = "cuda")]
            if let Some(copier) = &self.copier {
                return !copier.reaches(column);
            }
            column.slice.is_none()
        };
        (0..count).map(|_| Slot::new(&self.device, &self.columns, len, is_staged)).collect()
    }
}

impl<E: From<Error>> Inlet<'_, E> {
    /// Sends a piece of each input on its way to the device.
    pub fn fill(&mut self, slot: &mut Slot, range: Range<usize>) -> Result<(), E> {
        let (mut buffers, mut first) = (slot.callback_bytes(range.len()), 0);
        for (count, read) in &mut self.callbacks {
            read(range.clone(), &mut buffers[first..first + *count])?;
            first += *count;
        }
        // A callback may have swapped the slices that it was lent, so they are taken afresh.
        let served = self.columns.iter().filter(|column| column.slice.is_none());
        for (column, bytes) in served.zip(slot.callback_bytes(range.len())) {
            if column.dtype == DType::Bool {
                bytes.iter_mut().for_each(|byte| *byte = (*byte).min(1));
            }
        }
        #[cfg(feature = "cuda")]
        if let Some(copier) = &self.copier {
            copier.upload(slot, &range)?;
        }
        Ok(())
    }
}

impl<E: From<Error>> Outlet<'_, E> {
    /// Takes a piece of each output from the device.
    pub fn drain(&mut self, slot: &mut Slot, range: Range<usize>) -> Result<(), E> {
        #[cfg(feature = "cuda")]
        if let Some(copier) = &self.copier {
            copier.download(slot, &range)?;
        }
        let buffers: Vec<&[u8]> =
            slot.callback_bytes(range.len()).into_iter().map(|b| &*b).collect();
        let mut first = 0;
        for (count, write) in &mut self.callbacks {
            write(range.clone(), &buffers[first..first + *count])?;
            first += *count;
        }
        Ok(())
    }
}
