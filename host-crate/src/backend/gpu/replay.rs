//! Layouts, tested without a GPU. The real sinks run in the emulator, and the bodies that the glue
//! copied are replayed on host memory. Each packet must be aligned, and inside an array.

use std::ops::Range;

use selp_kernels::device::emulate;
use selp_kernels::kernels::formula::{Effects, Formula};
use selp_kernels::kernels::{patches, store};

use super::addresses::Thread;
use super::lanes::Lanes;
use super::writer::{Word, Writer, constant};
use super::{Arrangement, Fusion, Patched, Sink, glue};
use crate::cuda::ptx;
use crate::graph::Remap;
use crate::graph::operations::table;
use crate::plan::{Job, Part};
use crate::prelude::*;
use crate::scalar::Integer;
use crate::value::Raw;
use crate::{DType, Edge, Formula as _, Result};

/// What the glue wrote at one marker. The first register is the marker's index.
struct Replay<'a> {
    writer: Writer,
    arguments: &'a [u64],
    arrays: &'a [Range<u64>],
}

impl<'a> Replay<'a> {
    fn new<T>(
        fusion: &'a Fusion<'_, T>,
        part: &Part,
        lanes: Lanes,
        arrays: &'a [Range<u64>],
    ) -> Self {
        let mut writer = Writer::default();
        let thread =
            Thread { layout: &fusion.layout, lanes, first: writer.start("%index"), given: &[] };
        glue::formula(&mut writer, &thread, part).unwrap();
        Self { writer, arguments: &fusion.arguments.words, arrays }
    }

    fn run(&self, index: u64) {
        let mut registers = vec![index; self.writer.registers];
        let raw = |dtype: DType, bits: u64| Raw {
            dtype,
            bits: (bits & u64::MAX >> (64 - 8 * dtype.size())).into(),
        };
        let set = |registers: &mut [u64], word: Word, raw: Raw| {
            let (Word::Register { number, .. }, Word::Constant { value, .. }) =
                (word, constant(raw)[0])
            else {
                unreachable!()
            };
            registers[number] = value;
        };
        for (&(argument, dtype), words) in &self.writer.arguments {
            set(&mut registers, words[0], raw(dtype, self.arguments[argument]));
        }
        for (name, operands, results) in &self.writer.trace {
            let operands = Vec::from_iter(operands.iter().map(|&word| match word {
                Word::Register { number, .. } => registers[number],
                Word::Constant { value, .. } => value,
            }));
            let (row, key) = name.rsplit_once('_').unwrap();
            let (key, width) =
                key.split_once('x').map_or((key, 1), |(key, width)| (key, width.parse().unwrap()));
            let dtype = *DType::ALL.iter().find(|dtype| dtype.name() == key).unwrap();
            if !matches!(row, "load" | "store") {
                let operation = table::ALL.iter().find(|own| own.name == row).unwrap().of(dtype);
                if row == "gather" {
                    self.packet(&operands, dtype, 1);
                }
                let operands =
                    operation.operands.iter().zip(operands).map(|(&dtype, bits)| raw(dtype, bits));
                set(&mut registers, results[0], operation.fold(&Vec::from_iter(operands)));
                continue;
            }
            let (packet, size) = (self.packet(&operands, dtype, width), dtype.size());
            for nth in 0..width {
                let mut bits = operands.get(2 + nth).copied().unwrap_or(0);
                // SAFETY: the packet is inside an array, and no other thread writes it.
                unsafe {
                    let (element, own) = (packet.add(nth * size), (&raw mut bits).cast::<u8>());
                    if row == "load" {
                        own.copy_from(element, size)
                    } else {
                        element.copy_from(own, size)
                    }
                }
                results
                    .get(nth)
                    .into_iter()
                    .for_each(|&word| set(&mut registers, word, raw(dtype, bits)));
            }
        }
    }

    fn packet(&self, operands: &[u64], dtype: DType, width: usize) -> *mut u8 {
        let start = operands[0].wrapping_add(operands[1].wrapping_mul(dtype.size() as u64));
        let bytes = (width * dtype.size()) as u64;
        assert!(start.is_multiple_of(bytes), "a packet of {bytes} bytes is not aligned");
        assert!(self.arrays.iter().any(|array| array.start <= start && start + bytes <= array.end));
        start as *mut u8
    }
}

/// The code for a thread's lanes, and for one element.
struct Replays<'a>([Replay<'a>; 2]);

impl<'a> Replays<'a> {
    fn new<T>(fusion: &'a Fusion<'_, T>, arrays: &'a [Range<u64>]) -> Self {
        let (plan, layout) = (&fusion.job.plan, &fusion.layout);
        let part = if layout.is_interior { plan.fastest() } else { &plan.general };
        Self([
            Replay::new(fusion, part, layout.lanes, arrays),
            Replay::new(fusion, &plan.general, Lanes::ONE, arrays),
        ])
    }
}

impl Formula<()> for &Replays<'_> {
    unsafe fn lanes<const N: usize>(&self, first: u64) -> [(); N] {
        self.0[0].run(first);
        [(); N]
    }

    unsafe fn one(&self, index: u64) {
        self.0[1].run(index);
    }
}

/// Some threads fail, and leave their lanes to the sink's repair.
impl Effects for &Replays<'_> {
    unsafe fn attempt(&self, first: u64) -> bool {
        (first % 7 != 3).then(|| self.0[0].run(first)).is_some()
    }
}

// SAFETY: threads only read the writer, whose pointers are mere keys.
unsafe impl Sync for Replays<'_> {}

type View = fn(&[usize]) -> Result<Remap>;

/// Stores `expr` in each kind of output and in each way, and compares with the CPU back end. Gives
/// the number of times that it took patches.
fn compare<T: Integer>(expr: &Expr<'_, T>, input: Range<u64>) -> usize {
    let (&[rows, columns], mut patched) = (expr.shape().unwrap().last_chunk().unwrap(), 0);
    let outputs: [([usize; 2], View); 3] = [
        ([rows, columns], |shape| Remap::slice(shape, 0, .., 1)),
        ([rows, columns + 4], |shape| Remap::slice(shape, -1, 3..shape[2] - 1, 1)),
        ([columns, rows], |shape| Remap::permute(shape, &[0, 2, 1])),
    ];
    let expr = expr.fill(T::one());
    for ([height, width], view) in outputs {
        let shape = [expr.shape().unwrap()[0], height, width];
        let job_into = |array: &Array<T>| {
            let output = view(&shape).unwrap().of_array(&array.raw.strided());
            (expr.term.value.clone(), output)
        };
        let zeros = || Device::cpu().zeros::<T>(&shape).unwrap();
        let expected = zeros();
        crate::sink::store::store(expr.domain().unwrap(), &[job_into(&expected)], &[]).unwrap();

        for arrangement in [None, Some(Arrangement::Striped), Some(Arrangement::Blocked)] {
            let found = zeros();
            let job = Job::storing(expr.domain().unwrap(), &[job_into(&found)], &[], 0).unwrap();
            let arrays = [input.clone(), found.raw.bytes()];
            if let Some(arrangement) = arrangement {
                let sink = Sink { ptx: ptx!("store"), threads: 32, lanes: 8, arrangement };
                let fusion = sink.with(&job).unwrap();
                let (replays, tiling) = (Replays::new(&fusion, &arrays), fusion.tiling);
                // SAFETY: the tiling was made for this formula and block.
                emulate(store::blocks(&tiling, 32) as u32, 32, 0, || unsafe {
                    store::store(tiling, &replays)
                });
            } else if let Some(plan) = Patched::of(&job) {
                let fusion = plan.with(&job).unwrap();
                let (replays, tiling) = (Replays::new(&fusion, &arrays), fusion.tiling);
                // SAFETY: the patches were made for this formula and grid.
                emulate(plan.blocks, plan.threads, 0, || unsafe {
                    patches::store(tiling, &replays)
                });
                patched += 1;
            } else {
                continue;
            }
            assert!(
                found.download().unwrap() == expected.download().unwrap(),
                "{arrangement:?}, {shape:?}"
            );
        }
    }
    patched
}

fn compare_views<T: Integer>(shape: [usize; 3], offset: usize) -> Result<usize> {
    let ([planes, rows, columns], cpu) = (shape, Device::cpu());
    let len = planes * rows * columns;
    let memory =
        (cpu.arange(0, 3 * len as i64 + 9, 1) * 2_654_435_761 / 4099).cast::<T>().eval()?;
    let array = |shape: &[usize]| {
        memory.slice(offset..offset + shape.iter().product::<usize>())?.reshape(shape)
    };
    let (x, pixels) = (array(&shape)?, array(&[planes, rows, columns, 3])?);
    let near = |offsets: [isize; 3], edge| x.neighbor(&offsets, edge);
    let views = [
        &x + array(&[columns])? * array(&[rows, 1])?,
        &x + array(&[planes, columns, rows])?.permute(&[0, 2, 1]).flip(2),
        x.flip(2) - x.flip(1) + (x.row() * 7 + x.col()).cast::<T>(),
        pixels.index_axis(3, 2) + pixels.index_axis(3, 0) * pixels.index_axis(3, 1),
        near([0, -1, 0], Edge::Nodata) + near([0, 1, 2], Edge::Wrap)
            - near([0, 0, -1], Edge::Reflect),
        near([1, 0, 1], Edge::Nearest) - near([0, 0, 0], Edge::Nearest),
        array(&[1, 1, len])?.neighbor(&[-3], Edge::Wrap)
            + array(&[len])?.neighbor(&[1], Edge::Nodata),
    ];
    Ok(views.iter().map(|view| compare(view, memory.raw.bytes())).sum())
}

/// Its name has the audit run it, since these tests need a stand-in for the driver's library.
#[test]
fn fused_samples_of_every_layout_move_the_elements_that_the_cpu_does() -> Result<()> {
    let patched = [
        compare_views::<u8>([1, 20, 64], 0)?,
        compare_views::<i16>([2, 21, 23], 1)?,
        compare_views::<u32>([3, 24, 28], 0)?,
        compare_views::<i32>([1, 22, 34], 3)?,
        compare_views::<u64>([2, 18, 22], 0)?,
    ];
    assert!(patched.iter().all(|&count| count > 3), "too few took patches: {patched:?}");
    Ok(())
}
