//! Formulas over whole files, run a piece at a time.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use selp::stream::{Kept, Stream};
use selp::{Array, DType, Device, Expr, Formula, Indexing, ViewMut};

use super::feed::Group;
use crate::limits;
use crate::report::Progress;

/// Bytes in a piece, over all inputs and outputs. Two pieces are in memory at a time.
const PIECE_BYTES: usize = 64 << 20;
pub const PIECE_BYTES_VARIABLE: &str = "SELP_PIECE_BYTES";

/// From bands, rows and columns to rows, bands and columns, and back.
const ROWS_FIRST: [isize; 3] = [1, 0, 2];

/// How a shape is cut into pieces.
#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    /// A piece is consecutive elements.
    RowMajor,
    /// The shape has three axes, and a piece is some rows of every band. So a file that several
    /// bands depend on is decoded once.
    RowsOfAllBands,
}

/// Takes a part of each result, with the row-major index of its first element.
pub type Write<'a> = &'a mut (dyn FnMut(usize, &[&[u8]]) -> Result<()> + Send);

/// Where the results of each piece go.
pub struct Sink<'a> {
    pub shape: &'a [usize],
    pub order: Order,
    pub dtypes: &'a [DType],
    /// The heights of the blocks that it writes. With any, pieces are whole rows.
    pub block_rows: &'a [usize],
    pub write: Write<'a>,
    /// Bytes that the command itself holds for each element of a piece.
    pub extra_bytes: usize,
    pub shows_progress: bool,
}

/// How long each stage was at work. The three overlap.
#[derive(Default)]
pub struct Timings {
    reading: Nanoseconds,
    computing: Nanoseconds,
    writing: Nanoseconds,
}

type Nanoseconds = AtomicU64;

impl Timings {
    /// Of reading, computing and writing.
    pub fn totals(self) -> [Duration; 3] {
        [self.reading, self.computing, self.writing]
            .map(|total| Duration::from_nanos(total.into_inner()))
    }
}

/// The open files, and the device that their pieces go to.
pub struct Pieces {
    pub device: Device,
    pub timings: Timings,
    pub(super) groups: Vec<Group>,
    pub(super) kept: Kept,
}

impl Pieces {
    /// Reads, computes and writes at once, with the three a piece apart. `compute` gets the
    /// piece's part of each formula, and an array of that shape for each of the sink's types.
    pub fn run(
        &mut self,
        formulas: &[Expr],
        sink: Sink,
        mut compute: impl FnMut(Range<usize>, Vec<Expr>, Vec<ViewMut>) -> Result<()>,
    ) -> Result<()> {
        let (order, sizes) = (sink.order, self.sizes()?);
        let written =
            sink.dtypes.iter().map(|dtype| dtype.size()).sum::<usize>() + sink.extra_bytes;
        let piece_len = sizes.piece_len(sink.shape, order, written, sink.block_rows);
        let formulas: Vec<Expr> = formulas
            .iter()
            .map(|formula| order.arrange(formula.broadcast_to(sink.shape)))
            .collect();
        // The inputs that are kept must serve any later formula too.
        let has_passes =
            formulas.iter().any(|formula| formula.explain().is_ok_and(|plan| plan.stages() > 0));
        let shape = order.arrange_shape(sink.shape);
        let stream =
            Stream::shaped(&self.device, &shape).keeping(&mut self.kept).piece_len_by(move |own| {
                match own == shape {
                    true => piece_len,
                    false => sizes.piece_len(own, Order::RowMajor, 0, &[]),
                }
            });
        let mut stream = formulas.iter().fold(stream, Stream::holding);
        let Timings { reading, computing, writing } = &self.timings;
        for group in &mut self.groups {
            let held =
                (0..group.columns.len()).map(|nth| stream.held_shape(group.first + nth, piece_len));
            let held: Vec<Option<Vec<usize>>> = held.collect();
            check_memory(group, &held)?;
            let is_read: Vec<bool> = held.iter().map(|held| has_passes || held.is_some()).collect();
            let dtypes: Vec<DType> = group.columns.iter().map(|column| column.dtype).collect();
            stream = stream.reader(&dtypes, move |elements, buffers| {
                timed(reading, || group.read(&is_read, elements, buffers))
            });
        }
        if sink.shows_progress {
            let mut progress = Progress::new();
            stream = stream.progress(move |share| progress.set(share));
        }
        let stream = stream.writer(sink.dtypes, |elements, buffers| {
            timed(writing, || order.write(sink.shape, elements, buffers, sink.write))
        });
        stream.run(|piece| {
            let parts = formulas.iter().map(|formula| Ok(order.arrange(piece.cut(formula)?)));
            let parts = parts.collect::<Result<_>>()?;
            let outputs = piece.outputs.into_iter().map(|output| {
                let shape = order.arrange_shape(output.shape());
                output.reshape(&shape)
            });
            let outputs = outputs.collect::<selp::Result<_>>()?;
            timed(computing, || compute(piece.range, parts, outputs))
        })
    }

    /// Formulas of one shape, such as the results of reducers, as whole arrays on the device.
    pub fn evaluate(&mut self, formulas: &[Expr]) -> Result<Vec<Array>> {
        let Some(shape) = formulas.first().map(Expr::shape).transpose()? else {
            return Ok(Vec::new());
        };
        let (dtypes, mut bytes) =
            (Vec::from_iter(formulas.iter().map(Expr::dtype)), vec![Vec::new(); formulas.len()]);
        let write = &mut |_, parts: &[&[u8]]| {
            bytes.iter_mut().zip(parts).for_each(|(bytes, part)| bytes.extend_from_slice(part));
            Ok(())
        };
        self.run(
            formulas,
            Sink { dtypes: &dtypes, ..Sink::reading(shape, write) },
            |_, parts, arrays| {
                Ok(parts.iter().zip(arrays).try_for_each(|(part, array)| part.eval_into(array))?)
            },
        )?;
        let array = |(dtype, bytes): (DType, Vec<u8>)| {
            let mut array = self.device.zeros_of(dtype, shape)?;
            array.view_mut().copy_from_bytes(&bytes)?;
            Ok(array)
        };
        dtypes.into_iter().zip(bytes).map(array).collect()
    }

    fn sizes(&self) -> Result<Sizes> {
        let budget = match std::env::var(PIECE_BYTES_VARIABLE) {
            Ok(text) => text.parse().with_context(|| {
                format!("{PIECE_BYTES_VARIABLE} is {text:?}, and not a number of bytes")
            })?,
            Err(_) => PIECE_BYTES,
        };
        let input = |group: &Group| {
            (
                group.shape.iter().product(),
                group.columns.iter().map(|column| column.dtype.size()).sum(),
            )
        };
        let heights = self.groups.iter().flat_map(Group::block_rows).collect();
        Ok(Sizes { budget, inputs: self.groups.iter().map(input).collect(), heights })
    }

    /// Whether reading a part of an input again means decoding it again.
    pub fn decodes(&self) -> bool {
        self.groups.iter().any(|group| group.block_rows().next().is_some())
    }
}

/// What the length of a piece follows from.
struct Sizes {
    budget: usize,
    /// For each shape of inputs: its elements, and the bytes of one element of them all.
    inputs: Vec<(usize, usize)>,
    /// Those of the blocks that files are decoded in.
    heights: Vec<usize>,
}

impl Sizes {
    /// Elements in a piece of `shape`: whole blocks of every file where that fits, so none is split.
    /// The sink takes `written` bytes for each element, in blocks of these heights.
    fn piece_len(
        &self,
        shape: &[usize],
        order: Order,
        written: usize,
        block_rows: &[usize],
    ) -> usize {
        // One pixel of a result may need that pixel of each date.
        let count = shape.iter().product::<usize>().max(1);
        let read = self
            .inputs
            .iter()
            .map(|&(len, bytes)| bytes.saturating_mul(len.max(1).div_ceil(count)));
        let len = (self.budget / read.fold(written, usize::saturating_add).max(1)).max(1);
        let row = match (order, shape) {
            (Order::RowsOfAllBands, &[bands, _, columns]) => (bands * columns).max(1),
            (_, &[_, .., columns]) => columns.max(1),
            _ => 1,
        };
        let heights = || self.heights.iter().chain(block_rows).copied();
        if len < row && order == Order::RowMajor && heights().next().is_none() {
            return len;
        }
        // Readers and writers hold a taller block themselves, across several pieces.
        let rows = (len / row).max(1);
        let block = heights().filter(|&height| height <= rows).max().unwrap_or(1);
        rows / block * block * row
    }
}

impl<'a> Sink<'a> {
    /// One that takes no result, and shows its progress. `write` is given nothing.
    pub fn reading(shape: &'a [usize], write: Write<'a>) -> Self {
        Self {
            shape,
            order: Order::RowMajor,
            dtypes: &[],
            block_rows: &[],
            write,
            extra_bytes: 0,
            shows_progress: true,
        }
    }
}

impl Order {
    /// Puts the axes in the order in which the stream cuts them. A second call undoes that.
    fn arrange(self, formula: Expr<'_>) -> Expr<'_> {
        match self {
            Self::RowMajor => formula,
            Self::RowsOfAllBands => formula.permute(&ROWS_FIRST),
        }
    }

    fn arrange_shape(self, shape: &[usize]) -> Vec<usize> {
        match self {
            Self::RowMajor => shape.into(),
            Self::RowsOfAllBands => ROWS_FIRST.map(|axis| shape[axis as usize]).into(),
        }
    }

    /// Writes a piece, each of whose buffers has one band after another.
    fn write(
        self,
        shape: &[usize],
        piece: Range<usize>,
        buffers: &[&[u8]],
        write: Write,
    ) -> Result<()> {
        let (Self::RowsOfAllBands, &[bands, rows, columns]) = (self, shape) else {
            return write(piece.start, buffers);
        };
        (0..bands).try_for_each(|band| {
            let parts =
                buffers.iter().map(|all| &all[band * (all.len() / bands)..][..all.len() / bands]);
            write(band * rows * columns + piece.start / bands, &parts.collect::<Vec<_>>())
        })
    }
}

/// Refuses what the system would end by a kill, which names no cause and leaves hidden files.
fn check_memory(group: &Group, held: &[Option<Vec<usize>>]) -> Result<()> {
    let lens = held.iter().map(|shape| shape.as_ref().map_or(0, |shape| shape.iter().product()));
    let Some((len, column)): Option<(usize, usize)> = lens.zip(0..).max() else { return Ok(()) };
    let sizes = group.columns.iter().map(|column| column.dtype.size());
    let bytes = 2 * sizes.sum::<usize>() as u128 * len as u128;
    ensure!(
        limits::memory_bytes().is_none_or(|memory| bytes <= memory.into()),
        "the program reads {} far from each element, as `at` does, so {} GiB of the inputs would \
         have to be in memory at once, and this machine has less",
        group.path_of(column).display(),
        bytes >> 30
    );
    Ok(())
}

fn timed<R>(total: &Nanoseconds, work: impl FnOnce() -> R) -> R {
    let (start, result) = (Instant::now(), work());
    total.fetch_add(start.elapsed().as_nanos() as u64, Ordering::Relaxed);
    result
}
