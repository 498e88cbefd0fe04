//! The two ends of a stream, each of which runs on a thread of its own.

use std::ops::Range;

use rayon::prelude::*;

use super::column::Column;
use super::pieces::{Need, Window, windows};
use super::slots::{Slot, Staging};
use crate::graph::Shape;
use crate::{DType, Device, Error, Result};

pub(super) type Fill<'a, E> =
    Box<dyn FnMut(Range<usize>, &mut [&mut [u8]]) -> Result<(), E> + Send + 'a>;
pub(super) type Drain<'a, E> = Box<dyn FnMut(Range<usize>, &[&[u8]]) -> Result<(), E> + Send + 'a>;

/// Columns, and the callbacks that serve those without a slice, each with the columns that it serves.
pub(super) struct End<'c, Callback> {
    device: Device,
    columns: Vec<(Column, Need)>,
    callbacks: &'c mut [(Range<usize>, Callback)],
    /// For each column, the runs of the last piece, and the address of their bytes.
    last: Vec<Vec<(Range<usize>, usize)>>,
    /// A thread of rayon's that waited here for rayon's other threads might wait for ever.
    may_use_rayon: bool,
    #[cfg(feature = "cuda")]
    transfers: Option<crate::cuda::Transfers>,
}

pub(super) type Inlet<'c, 'a, E> = End<'c, Fill<'a, E>>;
pub(super) type Outlet<'c, 'a, E> = End<'c, Drain<'a, E>>;

impl<'c, Callback> End<'c, Callback> {
    pub fn new(
        device: &Device,
        columns: Vec<(Column, Need)>,
        callbacks: &'c mut [(Range<usize>, Callback)],
    ) -> Result<Self> {
        crate::fork::revive_threads();
        Ok(Self {
            device: device.clone(),
            last: vec![Vec::new(); columns.len()],
            columns,
            callbacks,
            may_use_rayon: rayon::current_thread_index().is_none(),
            #[cfg(feature = "cuda")]
            transfers: match device.backend() {
                crate::array::Backend::Cuda(gpu) => Some(crate::cuda::Transfers::new(&gpu.queue)?),
                crate::array::Backend::Cpu => None,
            },
        })
    }

    /// `count` slots, each with room for any piece of a stream of this shape.
    pub fn slots(&self, count: usize, shape: &Shape, piece_len: usize) -> Result<Vec<Slot>> {
        let mut sizes =
            Vec::from_iter(self.columns.iter().map(|(column, _)| (0, !self.reaches(column))));
        // Without halos the first piece is the largest, and an endless stream has no others to try.
        let is_plain = self.columns.iter().all(|(_, need)| *need == Need::own(shape));
        for window in windows(shape, piece_len).take(if is_plain { 1 } else { usize::MAX }) {
            for ((_, need), (len, is_staged)) in self.columns.iter().zip(&mut sizes) {
                let held = need.held(&window);
                (*len, *is_staged) = (held.len().max(*len), *is_staged || held.runs().len() > 1);
            }
        }
        let slot = |_| {
            let stagings = self.columns.iter().zip(&sizes);
            let stagings = stagings.map(|(&(column, _), &(len, is_staged))| {
                Staging::new(&self.device, column, len, is_staged)
            });
            Ok(Slot {
                device: self.device.clone(),
                stagings: stagings.collect::<Result<_>>()?,
                #[cfg(feature = "cuda")]
                copied: None,
            })
        };
        (0..count).map(slot).collect()
    }

    /// Whether the column is a slice that the device can take as it is.
    fn reaches(&self, column: &Column) -> bool {
        let first = column.part(&(0..0));
        #[cfg(feature = "cuda")]
        if let Some(transfers) = &self.transfers {
            return first.is_some_and(|first| transfers.is_pinned(first.cast()));
        }
        first.is_some()
    }

    /// One core copies memory at a fraction of the bus's speed.
    fn copy(&self, from: &[u8], to: &mut [u8]) {
        const SHARE: usize = 1 << 20;
        if self.may_use_rayon {
            let shares = to.par_chunks_mut(SHARE).zip(from.par_chunks(SHARE));
            shares.for_each(|(to, from)| to.copy_from_slice(from));
        } else {
            to.copy_from_slice(from);
        }
    }
}

impl<E: From<Error>> Inlet<'_, '_, E> {
    /// Sends a piece of each input on its way to the device. The waiting is left to [`Slot::wait`],
    /// so the next piece is queued while this one moves, and the bus never idles.
    pub fn fill(&mut self, slot: &mut Slot, window: &Window) -> Result<(), E> {
        let stagings = slot.stagings.iter_mut().zip(&self.columns);
        let is_new =
            Vec::from_iter(stagings.map(|(staging, (_, need))| staging.assign(need.held(window))));
        for (served, read) in self.callbacks.iter_mut() {
            let (stagings, last) =
                (&mut slot.stagings[served.clone()], &mut self.last[served.clone()]);
            if stagings.is_empty() {
                read(window.elements.clone(), &mut [])?;
            } else if is_new[served.start] {
                call_reader(stagings, last, read)?;
            }
            last.iter_mut().zip(stagings).for_each(|(last, staging)| *last = places(staging));
        }
        for (staging, _) in slot.stagings.iter_mut().zip(is_new).filter(|(_, is_new)| *is_new) {
            let Staging { column, host, runs, .. } = staging;
            if let Some(host) = host {
                let mut rest = &mut host[..];
                for part in runs.iter().filter_map(|run| column.part(run)) {
                    let to = rest.split_off_mut(..part.len()).expect("the buffer has room");
                    // SAFETY: the stream borrows the slice.
                    self.copy(unsafe { &*part }, to);
                }
            }
            #[cfg(feature = "cuda")]
            if let (bytes, Some(transfers), Some(array)) =
                (staging.host_bytes(), &self.transfers, &staging.array)
                && !bytes.is_empty()
            {
                // SAFETY: both sides have these bytes, and are left alone until the slot or the
                // transfers have been waited for.
                unsafe { transfers.upload(bytes.cast(), array.raw.address, bytes.len())? };
            }
        }
        #[cfg(feature = "cuda")]
        self.transfers.iter().try_for_each(|transfers| transfers.mark(&mut slot.copied))?;
        Ok(())
    }
}

/// Each run that a buffer holds, with the address of its bytes, in rising order.
fn places(staging: &mut Staging) -> Vec<(Range<usize>, usize)> {
    let (mut address, size) =
        (staging.host_bytes().expose_provenance(), staging.column.dtype.size());
    let place = |run: &Range<usize>| {
        address += run.len() * size;
        (run.clone(), address - run.len() * size)
    };
    let mut places = Vec::from_iter(staging.runs.iter().map(place));
    places.sort_unstable_by_key(|(run, _)| run.start);
    places
}

/// Fills the buffers of one reader's columns, which hold the same runs. A halo that the `last` piece
/// had is carried over from that, so that a file is read from start to end.
fn call_reader<E>(
    stagings: &mut [Staging],
    last: &[Vec<(Range<usize>, usize)>],
    read: &mut Fill<'_, E>,
) -> Result<(), E> {
    let (runs, mut done) = (stagings[0].runs.clone(), 0);
    for run in runs {
        let nth = last[0].partition_point(|(earlier, _)| earlier.end <= run.start);
        let earlier = last[0]
            .get(nth)
            .map(|(earlier, _)| earlier)
            .filter(|earlier| earlier.contains(&run.start));
        let carried = earlier.map_or(0, |earlier| earlier.end.min(run.end) - run.start);
        let mut buffers = Vec::new();
        for (staging, last) in stagings.iter_mut().zip(last) {
            let (size, host) = (
                staging.column.dtype.size(),
                staging.host.as_mut().expect("a callback has a buffer"),
            );
            let (old, new) = host[done * size..][..run.len() * size].split_at_mut(carried * size);
            if let Some(earlier) = earlier {
                let from = last[nth].1 + (run.start - earlier.start) * size;
                // SAFETY: those bytes are in the other slot, which only this thread writes.
                unsafe {
                    old.as_mut_ptr().copy_from(std::ptr::with_exposed_provenance(from), old.len())
                };
            }
            buffers.push(new);
        }
        if carried < run.len() || run.is_empty() {
            read(run.start + carried..run.end, &mut buffers)?;
        }
        done += run.len();
    }
    for staging in stagings.iter_mut().filter(|staging| staging.column.dtype == DType::Bool) {
        // SAFETY: the bytes are the staging's own.
        unsafe { &mut *staging.host_bytes() }.iter_mut().for_each(|byte| *byte = (*byte).min(1));
    }
    Ok(())
}

impl<E: From<Error>> Outlet<'_, '_, E> {
    /// Takes a piece of each output from the device.
    pub fn drain(&mut self, slot: &mut Slot, window: &Window) -> Result<(), E> {
        let buffers = Vec::from_iter(slot.stagings.iter_mut().map(Staging::host_bytes));
        #[cfg(feature = "cuda")]
        if let Some(transfers) = &self.transfers {
            let arrays = slot.stagings.iter().flat_map(|staging| &staging.array);
            for (array, bytes) in arrays.zip(&buffers) {
                // SAFETY: both sides have these bytes, and are left alone until the wait below. An
                // output's slice is borrowed for writing.
                unsafe { transfers.download(array.raw.address, bytes.cast(), bytes.len())? };
            }
            transfers.mark(&mut slot.copied)?;
            slot.wait()?;
        }
        // SAFETY: the piece has been computed, and nothing writes its bytes now.
        let buffers = Vec::from_iter(buffers.into_iter().map(|bytes| unsafe { &*bytes }));
        for (staging, bytes) in slot.stagings.iter().zip(&buffers) {
            if let (Some(_), Some(part)) = (&staging.host, staging.column.part(&window.elements)) {
                // SAFETY: the stream borrows the slice for writing, and no kernel sees it.
                self.copy(bytes, unsafe { &mut *part });
            }
        }
        for (served, write) in self.callbacks.iter_mut() {
            write(window.elements.clone(), &buffers[served.clone()])?;
        }
        Ok(())
    }
}
