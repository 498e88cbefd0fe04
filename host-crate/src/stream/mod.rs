//! Formulas over data that stays on the host, a piece at a time.

mod buffer;
#[cfg(feature = "cuda")]
mod copier;
mod ends;
mod slots;

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::mpsc::channel;
use std::thread;

pub use buffer::HostBuffer;
use ends::{Column, Drain, Fill, Inlet, Outlet};
use slots::Slot;

use crate::error::fail;
use crate::{DType, Device, Element, Error, Result, View, ViewMut};

/// Bytes in a piece, over all inputs and outputs. A copy this long takes some hundreds of
/// microseconds, which hides the cost of handing a piece from thread to thread.
const PIECE_BYTES: usize = 32 << 20;

/// Pieces in flight on each side of the kernel: one being moved, and one in use.
const SLOTS: usize = 2;

/// Runs formulas over host data of any length, in a bounded amount of device memory.
///
/// While one piece is computed, the next is read and uploaded, and the last is downloaded and
/// written. Copies go through pinned buffers, unless the slice is a [`HostBuffer`] and pinned
/// already. The CPU works on slices where they lie.
///
/// ```
/// use selp::{prelude::*, stream::Stream};
///
/// let (lai, mut enb) = (vec![1.0f32; 100_000], vec![0.0f32; 100_000]);
/// let mut dense = 0;
/// let stream = Stream::new(&Device::auto()?, lai.len()).input(&lai).output(&mut enb);
/// stream.run(|mut piece| {
///     let lai = piece.input::<f32>(0)?;
///     dense += lai.gt(0.5).count()?;
///     (0.97 + 0.0033 * &lai).eval_into(piece.output::<f32>(0)?)
/// })?;
/// assert_eq!((dense, enb[99_999]), (100_000, 0.97 + 0.0033));
/// # Ok::<(), selp::Error>(())
/// ```
#[must_use = "a stream does nothing until it is run"]
pub struct Stream<'a, E = Error> {
    device: Device,
    len: usize,
    piece_len: Option<usize>,
    inputs: Vec<Column>,
    outputs: Vec<Column>,
    readers: Vec<(usize, Fill<'a, E>)>,
    writers: Vec<(usize, Drain<'a, E>)>,
    slices: PhantomData<&'a mut [u8]>,
}

/// One piece of a [`Stream`], on its device. Each view has one axis.
#[derive(Debug)]
#[non_exhaustive]
pub struct Piece<'a> {
    /// Which elements of the stream these are.
    pub range: Range<usize>,
    /// The inputs, in the order in which they were added.
    pub inputs: Vec<View<'a>>,
    /// The outputs, likewise. Each must be written whole: what it holds at first is unspecified.
    pub outputs: Vec<ViewMut<'a>>,
}

impl<'a> Piece<'a> {
    /// An input, or an error if it is not one of `T`.
    pub fn input<T: Element>(&self, index: usize) -> Result<View<'a, T>> {
        let Some(input) = self.inputs.get(index) else {
            fail!(Argument, "the stream has no input {index}: it has {}", self.inputs.len());
        };
        input.clone().into_typed()
    }

    /// An output, or an error if it is not one of `T`.
    pub fn output<T: Element>(&mut self, index: usize) -> Result<ViewMut<'_, T>> {
        let outputs = self.outputs.len();
        let Some(output) = self.outputs.get_mut(index) else {
            fail!(Argument, "the stream has no output {index}: it has {outputs}");
        };
        ViewMut::from(output).into_typed()
    }
}

impl<'a, E: From<Error> + Send> Stream<'a, E> {
    /// A stream of `len` elements, with no inputs or outputs yet.
    pub fn new(device: &Device, len: usize) -> Self {
        Self {
            device: device.clone(),
            len,
            piece_len: None,
            inputs: Vec::new(),
            outputs: Vec::new(),
            readers: Vec::new(),
            writers: Vec::new(),
            slices: PhantomData,
        }
    }

    /// Sets the elements in each piece but the last. Without this, a piece is about 32 MiB.
    pub fn piece_len(self, len: usize) -> Self {
        Self { piece_len: Some(len), ..self }
    }

    /// Adds an input, which has the stream's length.
    pub fn input<T: Element>(mut self, elements: &'a [T]) -> Self {
        self.inputs.push(Column::of_slice(elements));
        self
    }

    /// Adds an output, which has the stream's length.
    pub fn output<T: Element>(mut self, elements: &'a mut [T]) -> Self {
        self.outputs.push(Column::of_slice::<T>(std::ptr::from_mut(elements)));
        self
    }

    /// Adds an input of each type. `read` fills their bytes for each piece in turn, on a thread
    /// of its own. A condition is true where its byte is not 0.
    pub fn reader(
        mut self,
        dtypes: &[DType],
        read: impl FnMut(Range<usize>, &mut [&mut [u8]]) -> Result<(), E> + Send + 'a,
    ) -> Self {
        self.inputs.extend(dtypes.iter().copied().map(Column::of_callback));
        self.readers.push((dtypes.len(), Box::new(read)));
        self
    }

    /// Adds an output of each type. `write` takes their bytes for each piece in turn, on a thread
    /// of its own.
    pub fn writer(
        mut self,
        dtypes: &[DType],
        write: impl FnMut(Range<usize>, &[&[u8]]) -> Result<(), E> + Send + 'a,
    ) -> Self {
        self.outputs.extend(dtypes.iter().copied().map(Column::of_callback));
        self.writers.push((dtypes.len(), Box::new(write)));
        self
    }

    /// Calls `compute` on each piece in order, on this thread, and waits until all is written.
    ///
    /// An empty stream has one empty piece. The first error stops the stream.
    pub fn run(self, mut compute: impl FnMut(Piece<'_>) -> Result<(), E>) -> Result<(), E> {
        let (len, piece_len) = (self.len, self.checked_piece_len()?);
        let ranges =
            || (0..len.max(1)).step_by(piece_len).map(|at| at..at + piece_len.min(len - at));
        let (room, slot_count) = (piece_len.min(len), SLOTS.min(ranges().len()));
        let mut inlet = Inlet::new(&self.device, self.inputs, self.readers)?;
        let mut outlet = Outlet::new(&self.device, self.outputs, self.writers)?;
        let mut input_slots = inlet.slots(slot_count, room)?;
        let mut output_slots = outlet.slots(slot_count, room)?;
        // The copies run outside the device's own order, so the allocations have to be done.
        self.device.synchronize()?;

        // Slots go round: a stage that stops drops its channels, which stops its neighbours.
        thread::scope(|scope| {
            let (free_input, free_inputs) = channel::<&mut Slot>();
            let (full_input, full_inputs) = channel::<&mut Slot>();
            let (free_output, free_outputs) = channel::<&mut Slot>();
            let (full_output, full_outputs) = channel::<&mut Slot>();
            input_slots.iter_mut().for_each(|slot| _ = free_input.send(slot));
            output_slots.iter_mut().for_each(|slot| _ = free_output.send(slot));

            let reading = scope.spawn(move || {
                for (range, slot) in ranges().zip(free_inputs) {
                    inlet.fill(slot, range)?;
                    _ = full_input.send(slot);
                }
                Ok(())
            });
            let writing = scope.spawn(move || {
                for (range, slot) in ranges().zip(full_outputs) {
                    outlet.drain(slot, range)?;
                    _ = free_output.send(slot);
                }
                Ok(())
            });
            let slots = full_inputs.into_iter().zip(free_outputs);
            let computed = ranges().zip(slots).try_for_each(move |(range, (input, output))| {
                input.wait()?;
                let inputs = input.regions(&range).map(View::new).collect();
                let outputs = output.regions(&range).map(ViewMut::new).collect();
                let computed = compute(Piece { range, inputs, outputs });
                computed.and(self.device.synchronize().map_err(E::from))?;
                _ = (free_input.send(input), full_output.send(output));
                Ok(())
            });
            let [read, written] = [reading, writing]
                .map(|stage| stage.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            computed.and(read).and(written)
        })
    }

    fn checked_piece_len(&self) -> Result<usize> {
        let columns = || self.inputs.iter().chain(&self.outputs);
        if let Some(len) = columns().filter_map(Column::slice_len).find(|&len| len != self.len) {
            fail!(Shape, "the stream has {} elements, but one of its slices has {len}", self.len);
        }
        let bytes: usize = columns().map(|column| column.dtype.size()).sum();
        match self.piece_len {
            Some(0) => fail!(Argument, "a piece needs at least one element"),
            Some(len) => Ok(len),
            // A power of two keeps every piece of a slice as aligned as its first.
            None => Ok((PIECE_BYTES / bytes.next_power_of_two()).max(1)),
        }
    }
}

impl<E> fmt::Debug for Stream<'_, E> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "a stream of {} elements on {}", self.len, self.device)
    }
}
