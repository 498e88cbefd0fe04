//! Formulas over data that stays on the host, a piece at a time.

mod buffer;
mod column;
mod ends;
mod piece;
mod pieces;
mod slots;

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::mpsc::channel;
use std::thread;

pub use buffer::HostBuffer;
use column::Column;
use ends::{Drain, Fill, Inlet, Outlet};
pub use piece::Piece;
use pieces::{Need, windows};
use slots::Slot;

use crate::error::fail;
use crate::graph::{Domain, Node, Shape, checked_shape};
use crate::{DType, Device, Element, Error, Expr, Indexing, Kind, Operand, Result};

/// Bytes in a piece, over all inputs and outputs. A copy this long takes some hundreds of
/// microseconds, which hides the cost of handing a piece from thread to thread.
const PIECE_BYTES: usize = 32 << 20;

/// Pieces in flight on each side of the kernel: one being moved, and one in use.
const SLOTS: usize = 2;

/// The whole of the stream's input with this `index`, as an operand for [`Stream::holding`] and
/// [`Piece::cut`]. It cannot be evaluated otherwise.
pub fn input(index: usize, dtype: DType, shape: &[usize]) -> Expr<'static> {
    let domain = checked_shape(shape).map(|shape| Domain {
        named_inputs: Some([(index, shape.clone())].into()),
        shape: Some(shape),
        ..Domain::default()
    });
    Expr::new(Node::streamed(index, dtype, shape.into()).into(), domain)
}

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
    shape: Shape,
    /// What formulas need of inputs, or the first error in one.
    needs: Result<Vec<(usize, Need)>>,
    piece_len: Option<usize>,
    inputs: Vec<Column>,
    outputs: Vec<Column>,
    readers: Vec<(Range<usize>, Fill<'a, E>)>,
    writers: Vec<(Range<usize>, Drain<'a, E>)>,
    slices: PhantomData<&'a mut [u8]>,
}

impl<'a, E: From<Error> + Send> Stream<'a, E> {
    /// A stream of `len` elements, with no inputs or outputs yet.
    pub fn new(device: &Device, len: usize) -> Self {
        Self::shaped(device, &[len])
    }

    /// A stream whose outputs have this shape, for formulas that broadcast, or that use coordinates
    /// or neighbours. Each piece is a box of consecutive elements, such as whole rows.
    ///
    /// ```
    /// use selp::stream::{self, Stream};
    /// use selp::{DType, Edge, prelude::*};
    ///
    /// let (heights, mut rises) = ([1.0f32, 2.0, 4.0, 8.0, 16.0, 32.0], [0.0f32; 6]);
    /// let height = stream::input(0, DType::F32, &[3, 2]).into_typed::<f32>()?;
    /// let rise = height.neighbor(&[1, 0], Edge::Nearest) - &height;
    ///
    /// let stream = Stream::shaped(&Device::auto()?, &[3, 2]).holding(&rise).piece_len(2);
    /// let stream = stream.input(&heights).output(&mut rises);
    /// stream.run(|mut piece| piece.cut(&rise)?.eval_into(piece.output::<f32>(0)?))?;
    /// assert_eq!(rises, [3.0, 6.0, 12.0, 24.0, 0.0, 0.0]);
    /// # Ok::<(), selp::Error>(())
    /// ```
    pub fn shaped(device: &Device, shape: &[usize]) -> Self {
        Self {
            device: device.clone(),
            shape: shape.into(),
            needs: Ok(Vec::new()),
            piece_len: None,
            inputs: Vec::new(),
            outputs: Vec::new(),
            readers: Vec::new(),
            writers: Vec::new(),
            slices: PhantomData,
        }
    }

    /// Has each piece hold what `formula` reads of the [`input`]s that it names. Those then have the
    /// shapes that it gives them.
    ///
    /// For neighbours that is a halo, which is carried from piece to piece. An axis that the formula
    /// reads at other places, as `at` and a reversed view do, is held whole.
    pub fn holding<'f, T: Kind>(mut self, formula: impl Operand<'f, T>) -> Self {
        self.needs = self.needs.and_then(|mut needs| {
            let formula = formula.expr().broadcast_to(&self.shape);
            let named = formula.domain()?.named_inputs.iter().flat_map(|named| named.iter());
            needs.extend(named.map(|(input, shape)| (*input, Need::unread(shape))));
            let more = piece::needs_of(&formula)?;
            needs.extend(more.into_iter().map(|(input, _, need)| (input, need)));
            Ok(needs)
        });
        self
    }

    /// Sets the elements in each piece but the last, or the most in a box. Without this, a piece is about 32 MiB.
    pub fn piece_len(self, len: usize) -> Self {
        Self { piece_len: Some(len), ..self }
    }

    /// Adds an input, which has the stream's length unless a formula gives it a shape.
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
    ///
    /// These inputs have one shape. Where a piece holds several ranges of them, each is a call.
    pub fn reader(
        mut self,
        dtypes: &[DType],
        read: impl FnMut(Range<usize>, &mut [&mut [u8]]) -> Result<(), E> + Send + 'a,
    ) -> Self {
        self.readers.push((served(&mut self.inputs, dtypes), Box::new(read)));
        self
    }

    /// Adds an output of each type. `write` takes their bytes for each piece in turn, on a thread
    /// of its own.
    pub fn writer(
        mut self,
        dtypes: &[DType],
        write: impl FnMut(Range<usize>, &[&[u8]]) -> Result<(), E> + Send + 'a,
    ) -> Self {
        self.writers.push((served(&mut self.outputs, dtypes), Box::new(write)));
        self
    }

    /// Calls `compute` on each piece in order, on this thread, and waits until all is written.
    ///
    /// An empty stream has one empty piece. The first error stops the stream.
    pub fn run(self, mut compute: impl FnMut(Piece<'_>) -> Result<(), E>) -> Result<(), E> {
        // One axis may have any length, for a stream that only an error ends.
        let shape = &if self.shape.len() == 1 {
            self.shape.clone()
        } else {
            checked_shape(self.shape.clone())?
        };
        let needs = &self.checked_needs()?;
        let piece_len = self.checked_piece_len(needs)?;
        let (windows, own) = (|| windows(shape, piece_len), Need::own(shape));
        let inputs = self.inputs.into_iter().zip(needs.iter().cloned()).collect();
        let outputs = self.outputs.into_iter().map(|column| (column, own.clone())).collect();
        let mut inlet = Inlet::new(&self.device, inputs, self.readers)?;
        let mut outlet = Outlet::new(&self.device, outputs, self.writers)?;
        let slot_count = windows().take(SLOTS).count();
        let mut input_slots = inlet.slots(slot_count, windows())?;
        let mut output_slots = outlet.slots(slot_count, windows())?;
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
                for (window, slot) in windows().zip(free_inputs) {
                    inlet.fill(slot, &window)?;
                    _ = full_input.send(slot);
                }
                Ok(())
            });
            let writing = scope.spawn(move || {
                for (window, slot) in windows().zip(full_outputs) {
                    outlet.drain(slot, &window)?;
                    _ = free_output.send(slot);
                }
                Ok(())
            });
            let slots = full_inputs.into_iter().zip(free_outputs);
            let computed = windows().zip(slots).try_for_each(move |(window, (input, output))| {
                input.wait()?;
                let computed = compute(Piece::new(window, shape, needs, input, output));
                computed.and(self.device.synchronize().map_err(E::from))?;
                _ = (free_input.send(input), full_output.send(output));
                Ok(())
            });
            let [read, written] = [reading, writing]
                .map(|stage| stage.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            computed.and(read).and(written)
        })
    }

    /// What a piece holds of each input. The inputs of one reader are read together.
    fn checked_needs(&self) -> Result<Vec<Need>> {
        let given = self.needs.as_ref().map_err(Clone::clone)?;
        if let Some((input, _)) = given.iter().find(|(input, _)| *input >= self.inputs.len()) {
            fail!(Argument, "the stream has no input {input}: it has {}", self.inputs.len());
        }
        let need = |input: usize| {
            let mut groups = self.readers.iter().map(|(served, _)| served.clone());
            let group = groups.find(|served| served.contains(&input)).unwrap_or(input..input + 1);
            let mut needs =
                given.iter().filter(|(input, _)| group.contains(input)).map(|(_, need)| need);
            let first = needs.next().cloned().unwrap_or_else(|| Need::own(&self.shape));
            needs.try_fold(first, |all, need| match all.join(need) {
                Some(joined) => Ok(joined),
                None => {
                    fail!(Shape, "input {input} is read as {:?} and as {:?}", all.shape, need.shape)
                }
            })
        };
        (0..self.inputs.len()).map(need).collect()
    }

    fn checked_piece_len(&self, needs: &[Need]) -> Result<usize> {
        let own = self.shape.iter().product::<usize>();
        let inputs = self.inputs.iter().zip(needs.iter().map(|need| need.shape.iter().product()));
        let mut bytes = 0usize;
        for (column, len) in inputs.chain(self.outputs.iter().map(|column| (column, own))) {
            if let Some(given) = column.slice_len().filter(|&given| given != len) {
                fail!(Shape, "the stream has {len} elements, but one of its slices has {given}");
            }
            bytes +=
                (column.dtype.size() * (len / own.max(1)).clamp(1, PIECE_BYTES)).min(PIECE_BYTES);
        }
        match self.piece_len {
            Some(0) => fail!(Argument, "a piece needs at least one element"),
            Some(len) => Ok(len),
            // A power of two keeps every piece of a slice as aligned as its first.
            None => Ok((PIECE_BYTES / bytes.next_power_of_two()).max(1)),
        }
    }
}

/// Adds a column of each type for a callback, and gives their positions.
fn served(columns: &mut Vec<Column>, dtypes: &[DType]) -> Range<usize> {
    columns.extend(dtypes.iter().copied().map(Column::of_callback));
    columns.len() - dtypes.len()..columns.len()
}

impl<E> fmt::Debug for Stream<'_, E> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "a stream of the shape {:?} on {}", self.shape, self.device)
    }
}
