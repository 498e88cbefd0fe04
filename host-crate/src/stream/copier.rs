//! Copies that run beside the GPU's kernels.

use std::ops::Range;
use std::sync::Arc;

use cust::sys::CUstream;
use rayon::prelude::*;

use super::ends::Column;
use super::slots::{Room, Slot};
use crate::cuda::driver::{self, Code};
use crate::cuda::{Event, Queue, new_stream};
use crate::device::Backend;
use crate::{Device, Result};

/// On some hosts, a long download slows the uploads beside it more than several short ones do.
const DOWNLOAD_BYTES: usize = 1 << 20;

/// A CUDA stream for the copies in one direction.
pub(super) struct Copier {
    queue: Arc<Queue>,
    stream: CUstream,
    /// A thread of rayon's that waited here for rayon's other threads might wait for ever.
    may_use_rayon: bool,
}

// SAFETY: any thread may use the driver's handles, and each call binds the context first.
unsafe impl Send for Copier {}

impl Copier {
    /// None for the CPU, which copies nothing.
    pub fn new(device: &Device) -> Result<Option<Self>> {
        let Backend::Cuda(gpu) = device.backend() else { return Ok(None) };
        gpu.queue.bind()?;
        let stream = new_stream()?;
        let may_use_rayon = rayon::current_thread_index().is_none();
        Ok(Some(Self { queue: gpu.queue.clone(), stream, may_use_rayon }))
    }

    /// Whether the column is a slice in pinned memory.
    pub fn reaches(&self, column: &Column) -> bool {
        let first = column.part(&(0..0)).filter(|_| self.queue.bind().is_ok());
        // SAFETY: the driver only looks the address up.
        first.is_some_and(
            |first| unsafe { driver::cuMemHostGetFlags(&mut 0, first.cast()) } == Code::SUCCESS,
        )
    }

    /// Starts the copies, and leaves the waiting to [`Slot::wait`]. So the next piece is queued
    /// while this one moves, and the bus never idles.
    pub fn upload(&self, slot: &mut Slot, range: &Range<usize>) -> Result<()> {
        self.copy_all(slot, range, |room, address, pinned, bytes| {
            if let (Some(host), Some(part)) = (&mut room.host, room.column.part(range)) {
                // SAFETY: the stream borrows the slice.
                self.stage(unsafe { &*part }, &mut host[..bytes]);
            }
            // SAFETY: both sides have `bytes`, and are left alone until the slot or the copier
            // has waited.
            unsafe { driver::cuMemcpyHtoDAsync_v2(address, pinned, bytes, self.stream) }
                .check("copy to the GPU")
        })
    }

    pub fn download(&self, slot: &mut Slot, range: &Range<usize>) -> Result<()> {
        self.copy_all(slot, range, |_, address, pinned, bytes| {
            (0..bytes).step_by(DOWNLOAD_BYTES).try_for_each(|at| {
                let (from, len) = (address + at as u64, DOWNLOAD_BYTES.min(bytes - at));
                // SAFETY: as in `upload`. An output's slice is borrowed for writing.
                unsafe { driver::cuMemcpyDtoHAsync_v2(pinned.add(at), from, len, self.stream) }
                    .check("copy from the GPU")
            })
        })?;
        slot.wait()?;
        for room in &slot.rooms {
            if let (Some(host), Some(part)) = (&room.host, room.column.part(range)) {
                // SAFETY: the stream borrows the slice for writing, and no kernel sees it.
                self.stage(&host[..part.len()], unsafe { &mut *part });
            }
        }
        Ok(())
    }

    /// Has `start` begin a copy for each column, given its device address, its pinned address and
    /// its length in bytes.
    fn copy_all(
        &self,
        slot: &mut Slot,
        range: &Range<usize>,
        start: impl Fn(&mut Room, u64, *mut u8, usize) -> Result<()>,
    ) -> Result<()> {
        self.queue.bind()?;
        slot.rooms.iter_mut().filter(|_| !range.is_empty()).try_for_each(|room| {
            let staged = room.host.as_mut().map(|host| host.as_mut_ptr());
            let pinned = staged.or(room.column.part(range).map(|part| part.cast()));
            let (Some(array), Some(pinned)) = (&room.array, pinned) else {
                unreachable!("on a GPU, a column has an array, and a buffer or a slice");
            };
            let (address, bytes) = (array.region.address, range.len() * array.dtype().size());
            self.queue.note(|activity| activity.bytes_transferred += bytes as u64);
            start(room, address, pinned, bytes)
        })?;
        let copied = match &slot.copied {
            Some(event) => event,
            None => slot.copied.insert(Event::new(&self.queue)?),
        };
        // SAFETY: the stream is alive, and in the queue's context.
        unsafe { copied.record(self.stream) }
    }

    /// One core copies memory at a fraction of the bus's speed.
    fn stage(&self, from: &[u8], to: &mut [u8]) {
        const SHARE: usize = 1 << 20;
        if self.may_use_rayon {
            let shares = to.par_chunks_mut(SHARE).zip(from.par_chunks(SHARE));
            shares.for_each(|(to, from)| to.copy_from_slice(from));
        } else {
            to.copy_from_slice(from);
        }
    }
}

impl Drop for Copier {
    fn drop(&mut self) {
        if self.queue.bind().is_ok() {
            // After an error or a panic, copies may still be using the slots and the slices.
            // SAFETY: the stream is ours.
            let _ = unsafe {
                (driver::cuStreamSynchronize(self.stream), driver::cuStreamDestroy_v2(self.stream))
            };
        }
    }
}
