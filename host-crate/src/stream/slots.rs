//! The memory that one piece passes through.

use std::ops::Range;

use super::HostBuffer;
use super::ends::Column;
use crate::array::Region;
use crate::{Array, Device, Result};

/// Room for one piece of one input or output.
pub(super) struct Room {
    pub column: Column,
    /// What a callback reads or writes, or what an unpinned slice is copied through.
    pub host: Option<HostBuffer<u8>>,
    /// Only a GPU has this.
    pub array: Option<Array>,
}

/// Room for one piece of all inputs, or of all outputs.
pub(super) struct Slot {
    device: Device,
    pub rooms: Vec<Room>,
    /// The end of the last copies that were started.
    #[cfg(feature = "cuda")]
    pub copied: Option<crate::cuda::Event>,
}

impl Slot {
    /// `is_staged` says whether a column needs a host buffer.
    pub fn new(
        device: &Device,
        columns: &[Column],
        len: usize,
        is_staged: impl Fn(&Column) -> bool,
    ) -> Result<Self> {
        let room = |column: &Column| {
            let array =
                device.is_gpu().then(|| device.zeros_of(column.dtype, &[len])).transpose()?;
            let bytes = len.saturating_mul(column.dtype.size());
            let host = is_staged(column).then(|| HostBuffer::zeros(device, bytes)).transpose()?;
            Ok(Room { column: *column, host, array })
        };
        Ok(Self {
            device: device.clone(),
            rooms: columns.iter().map(room).collect::<Result<_>>()?,
            #[cfg(feature = "cuda")]
            copied: None,
        })
    }

    /// Waits for the copies to or from this slot.
    pub fn wait(&self) -> Result<()> {
        #[cfg(feature = "cuda")]
        if let Some(copied) = &self.copied {
            copied.wait()?;
        }
        Ok(())
    }

    /// Where the device finds the piece `range` of each column.
    pub fn regions(&mut self, range: &Range<usize>) -> impl Iterator<Item = Region> {
        self.rooms.iter_mut().map(|room| {
            let address = match (&room.array, &mut room.host) {
                (Some(array), _) => array.region.address,
                (None, Some(host)) => host.as_mut_ptr() as u64,
                (None, None) => room.column.part(range).map_or(0, |part| part.addr() as u64),
            };
            let (device, dtype) = (self.device.clone(), room.column.dtype);
            Region { device, address, dtype, shape: [range.len()].into() }
        })
    }

    /// The host bytes of each column that a callback serves, for a piece of `len` elements.
    pub fn callback_bytes(&mut self, len: usize) -> Vec<&mut [u8]> {
        let rooms = self.rooms.iter_mut().filter(|room| room.column.slice_len().is_none());
        rooms
            .filter_map(|room| Some(&mut room.host.as_mut()?[..len * room.column.dtype.size()]))
            .collect()
    }
}
