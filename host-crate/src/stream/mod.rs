//! Formulas over data that stays on the host, a piece at a time.

mod buffer;
pub(crate) mod chunks;
mod column;
mod ends;
mod needs;
mod passes;
mod picks;
mod piece;
mod pieces;
mod slots;

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;
use std::sync::mpsc::channel;
use std::thread;

pub use buffer::HostBuffer;
use column::Column;
use ends::{Drain, Fill, Inlet, Outlet};
use needs::{Carry, Needs, need_of};
pub use passes::Kept;
pub use piece::Piece;
use pieces::{Held, Need, Window, windows};
use slots::Slot;

use crate::error::fail;
use crate::graph::{Domain, Node, Results, Shape, Stage, Work, checked_shape, reads};
use crate::stage::{Explanation, Frontier};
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
    /// The nodes of the formulas that it holds.
    roots: Vec<Node>,
    /// The inputs that those name, or the first error in one.
    named: Result<Vec<(usize, Shape)>>,
    piece_len: Option<PieceLen<'a>>,
    kept: Option<&'a mut Kept>,
    progress: Progress<'a>,
    inputs: Vec<Column>,
    outputs: Vec<Column>,
    readers: Vec<(Range<usize>, Fill<'a, E>)>,
    writers: Vec<(Range<usize>, Drain<'a, E>)>,
    slices: PhantomData<&'a mut [u8]>,
}

type PieceLen<'a> = Box<dyn Fn(&[usize]) -> usize + Send + 'a>;

#[derive(Default)]
struct Progress<'a> {
    callback: Option<Box<dyn FnMut(f64) + Send + 'a>>,
    /// Those that are over, and all that are expected.
    done: usize,
    passes: usize,
}

impl Progress<'_> {
    /// A single element is no pass.
    fn report(&mut self, window: &Window, shape: &[usize]) {
        let Some(callback) = self.callback.as_mut().filter(|_| !shape.is_empty()) else { return };
        let len = shape.iter().product::<usize>();
        let share = if len == 0 { 1.0 } else { window.elements.end as f64 / len as f64 };
        callback((self.done as f64 + share) / self.passes.max(self.done + 1) as f64);
        self.done += usize::from(window.elements.end == len);
    }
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
            roots: Vec::new(),
            named: Ok(Vec::new()),
            piece_len: None,
            kept: None,
            progress: Progress::default(),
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
    ///
    /// A reducer that needs all elements takes passes of its own, which [`run`](Self::run) makes
    /// first. Readers are then asked for elements again, unless the inputs are [`Kept`].
    pub fn holding<'f, T: Kind>(mut self, formula: impl Operand<'f, T>) -> Self
    where
        'f: 'a,
    {
        let formula = formula.expr().broadcast_to(&self.shape);
        self.named = self.named.and_then(|mut named| {
            let domain = formula.domain()?;
            domain
                .device
                .iter()
                .try_for_each(|device| Domain::on(&self.device).include_device(device))?;
            named.extend(domain.named_inputs.iter().flat_map(|more| more.iter().cloned()));
            Ok(named)
        });
        self.roots.extend(formula.term.nodes().filter(|_| self.named.is_ok()).cloned());
        self
    }

    /// Sets the elements in each piece but the last, or the most in a box. Without this, a piece is about 32 MiB.
    pub fn piece_len(self, len: usize) -> Self {
        self.piece_len_by(move |_| len)
    }

    /// As [`piece_len`](Self::piece_len), from the shape that a pass goes through.
    #[doc(hidden)]
    pub fn piece_len_by(self, len: impl Fn(&[usize]) -> usize + Send + 'a) -> Self {
        Self { piece_len: Some(Box::new(len)), ..self }
    }

    /// Keeps inputs and the results of stages in `kept`, and takes those that it has from earlier
    /// streams over the same inputs. Without this, a stream has a [`Kept::default`] of its own.
    pub fn keeping(self, kept: &'a mut Kept) -> Self {
        Self { kept: Some(kept), ..self }
    }

    /// Has `report` told after each piece what share of all passes is done, from 0 to 1.
    pub fn progress(mut self, report: impl FnMut(f64) + Send + 'a) -> Self {
        self.progress.callback = Some(Box::new(report));
        self
    }

    /// The shape of the largest part of an [`input`] that the last pass's pieces of `piece_len`
    /// elements must hold, or a loop before it. It is `None` if they do not read that input.
    #[doc(hidden)]
    pub fn held_shape(&self, input: usize, piece_len: usize) -> Option<Vec<usize>> {
        let global = Frontier::of(self.roots.iter(), &Results::default(), Stage::is_global).pending;
        let is_loop = |node: &&Node| {
            node.as_stage().is_some_and(|stage| matches!(stage.work, Work::Repeat(_)))
        };
        let is_finished =
            |node: &Node| !is_loop(&node) && global.iter().any(|stage| stage.id() == node.id());
        let reads =
            reads(self.roots.iter().chain(global.iter().filter(is_loop)), &self.shape, is_finished);
        let own = reads.into_iter().map(need_of).filter(|(index, _)| *index == Some(input));
        let need = own.map(|(_, need)| need).reduce(|all, need| all.join(&need).unwrap_or(all))?;
        let parts = windows(&self.shape, piece_len.max(1)).map(|window| need.held(&window));
        parts.max_by_key(Held::len).map(|held| held.shape.to_vec())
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

    /// As [`input`](Self::input) and [`output`](Self::output), for types that are known at run time.
    /// The views are on the CPU, and an input has its own shape.
    pub(crate) fn with_views(
        mut self,
        inputs: &[crate::View<'a>],
        outputs: Vec<crate::ViewMut<'a>>,
    ) -> Self {
        let shapes = (self.inputs.len()..).zip(inputs.iter().map(|view| view.raw.shape.clone()));
        self.named = self.named.map(|named| named.into_iter().chain(shapes).collect());
        self.inputs.extend(inputs.iter().map(|view| Column::of_array(&view.raw)));
        self.outputs.extend(outputs.iter().map(|view| Column::of_array(&view.raw)));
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
    pub fn run(mut self, compute: impl FnMut(Piece<'_>) -> Result<(), E>) -> Result<(), E> {
        // One axis may have any length, for a stream that only an error ends.
        let shape = if self.shape.len() == 1 {
            self.shape.clone()
        } else {
            checked_shape(self.shape.clone())?
        };
        let mut own = Kept::default();
        let (kept, roots) = (self.kept.take().unwrap_or(&mut own), self.roots.clone());
        if roots.iter().any(Node::has_stages) {
            let plan = Explanation::of(&[(roots.clone(), shape.clone())], &kept.results, &|_| None);
            self.progress.passes = plan.passes();
            if plan.passes() > 1 {
                self.keep_inputs(kept)?;
            }
        }
        self.use_kept_inputs(kept)?;
        self.run_global_stages(&mut kept.results)?;
        self.traverse(&roots, &shape, &kept.results, true, compute)
    }

    /// One pass, whose pieces hold what `roots` read. Only the last has the stream's outputs.
    fn traverse(
        &mut self,
        roots: &[Node],
        shape: &Shape,
        finished: &Arc<Results>,
        is_last: bool,
        mut compute: impl FnMut(Piece<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let needs = &Needs::new(roots, shape, finished.clone(), |read| {
            self.needs_of_inputs(read, is_last)
        })?;
        let piece_len = self.checked_piece_len(shape, &needs.inputs)?;
        let (windows, own) = (|| windows(shape, piece_len), Need::own(shape));
        let inputs = self.inputs.iter().copied().zip(needs.inputs.iter().cloned()).collect();
        let outputs =
            self.outputs.iter().filter(|_| is_last).map(|&column| (column, own.clone())).collect();
        let mut inlet = Inlet::new(&self.device, inputs, &mut self.readers)?;
        let mut outlet =
            Outlet::new(&self.device, outputs, if is_last { &mut self.writers } else { &mut [] })?;
        let (device, progress, mut carry) = (&self.device, &mut self.progress, Carry::default());
        let slot_count = windows().take(SLOTS).count();
        let mut input_slots = inlet.slots(slot_count, shape, piece_len)?;
        let mut output_slots = outlet.slots(slot_count, shape, piece_len)?;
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
                crate::interrupt::check_interrupt()?;
                let piece = Piece::new(window.clone(), needs, &mut carry, input, output);
                let computed = piece.map_err(E::from).and_then(&mut compute);
                computed.and(device.synchronize().map_err(E::from))?;
                progress.report(&window, shape);
                _ = (free_input.send(input), full_output.send(output));
                Ok(())
            });
            let [read, written] = [reading, writing]
                .map(|stage| stage.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            computed.and(read).and(written)
        })
    }

    /// What a piece holds of each input, given what is `read`. The inputs of one reader are read
    /// together. The last pass holds its own part of one that no formula names.
    fn needs_of_inputs(&self, read: Vec<(usize, Need)>, is_last: bool) -> Result<Vec<Need>> {
        let named = self.named.as_ref().map_err(Clone::clone)?.iter();
        let given =
            Vec::from_iter(named.map(|(input, shape)| (*input, Need::unread(shape))).chain(read));
        let unnamed = if is_last { Need::own } else { Need::unread };
        if let Some((input, _)) = given.iter().find(|(input, _)| *input >= self.inputs.len()) {
            fail!(Argument, "the stream has no input {input}: it has {}", self.inputs.len());
        }
        let need = |input: usize| {
            let mut groups = self.readers.iter().map(|(served, _)| served.clone());
            let group = groups.find(|served| served.contains(&input)).unwrap_or(input..input + 1);
            let mut needs =
                given.iter().filter(|(input, _)| group.contains(input)).map(|(_, need)| need);
            let first = needs.next().cloned().unwrap_or_else(|| unnamed(&self.shape));
            needs.try_fold(first, |all, need| match all.join(need) {
                Some(joined) => Ok(joined),
                None => {
                    fail!(Shape, "input {input} is read as {:?} and as {:?}", all.shape, need.shape)
                }
            })
        };
        (0..self.inputs.len()).map(need).collect()
    }

    fn checked_piece_len(&self, shape: &[usize], needs: &[Need]) -> Result<usize> {
        let [own, written] = [shape, &self.shape].map(|shape| shape.iter().product::<usize>());
        let inputs = self.inputs.iter().zip(needs.iter().map(|need| need.shape.iter().product()));
        let mut bytes = 0usize;
        for (column, len) in inputs.chain(self.outputs.iter().map(|column| (column, written))) {
            if let Some(given) = column.slice_len().filter(|&given| given != len) {
                fail!(Shape, "the stream has {len} elements, but one of its slices has {given}");
            }
            bytes +=
                (column.dtype.size() * (len / own.max(1)).clamp(1, PIECE_BYTES)).min(PIECE_BYTES);
        }
        match self.piece_len.as_ref().map(|len| len(shape)) {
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
