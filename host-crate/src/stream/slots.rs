//! The memory that one piece passes through.

use std::ops::Range;

use super::buffer::HostBuffer;
use super::column::Column;
use super::pieces::Held;
use crate::array::RawArray;
use crate::{Array, Device, Result};

/// The buffers for one piece of one input or output.
pub(super) struct Staging {
    pub column: Column,
    /// What a callback reads or writes, or what a slice is copied through.
    pub host: Option<HostBuffer<u8>>,
    /// Only a GPU has this.
    pub array: Option<Array>,
    /// The part of the column that it is for now, and that part's row-major ranges.
    pub held: Option<Held>,
    pub runs: Vec<Range<usize>>,
}

/// The buffers for one piece of all inputs, or of all outputs.
pub(super) struct Slot {
    pub device: Device,
    pub stagings: Vec<Staging>,
    /// The end of the last copies that were started.
    #[cfg(feature = "cuda")]
    pub copied: Option<crate::cuda::Event>,
}

impl Staging {
    /// For up to `len` elements. `is_staged` says whether it needs a host buffer.
    pub fn new(device: &Device, column: Column, len: usize, is_staged: bool) -> Result<Self> {
        let array = device.is_gpu().then(|| device.zeros_of(column.dtype, &[len])).transpose()?;
        let bytes = len.saturating_mul(column.dtype.size());
        let host = is_staged.then(|| HostBuffer::zeros(device, bytes)).transpose()?;
        Ok(Self { column, host, array, held: None, runs: Vec::new() })
    }

    /// Makes it the place of `held`, and says whether it was that of another part.
    pub fn assign(&mut self, held: Held) -> bool {
        let is_new = self.held.as_ref() != Some(&held);
        if is_new {
            (self.runs, self.held) = (held.runs(), Some(held));
        }
        is_new
    }

    /// Where the host has the part: in the buffer, or else in the slice, as one run.
    pub fn host_bytes(&mut self) -> *mut [u8] {
        let len = self.held.as_ref().map_or(0, Held::len) * self.column.dtype.size();
        match &mut self.host {
            Some(host) => &mut host[..len],
            None => self.column.part(&self.runs[0]).expect("a callback has a buffer"),
        }
    }
}

impl Slot {
    /// Waits for the copies to or from this slot.
    pub fn wait(&self) -> Result<()> {
        #[cfg(feature = "cuda")]
        if let Some(copied) = &self.copied {
            copied.wait()?;
        }
        Ok(())
    }

    /// Where the device finds each column's part.
    pub fn arrays(&mut self) -> impl Iterator<Item = RawArray> {
        self.stagings.iter_mut().map(|staging| {
            let on_gpu = staging.array.as_ref().map(|array| array.raw.address);
            let address = on_gpu.unwrap_or_else(|| staging.host_bytes().expose_provenance() as u64);
            let shape = staging.held.as_ref().expect("it was assigned").shape.clone();
            RawArray { device: self.device.clone(), address, dtype: staging.column.dtype, shape }
        })
    }
}
