//! A program with its files open and its device chosen, ready to run piece by piece.

use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use selp::stream::Stream;
use selp::{Array, Bindings, DType, Device, Expr, Formula, Layers, Operand};
use selp::{Precision, Program, View, ViewMut};

use super::ProgramArguments;
use super::files::{Files, Input, read_table};
use crate::arguments::{Nodata, Selection, Setting, named_path};
use crate::device::DeviceChoice;
use crate::formats::{Georeference, Number, ReadOptions, nodata};
use crate::limits;
use crate::report::{self, Progress};

/// Bytes in a piece, over all inputs and outputs. Two pieces are in memory at a time.
const PIECE_BYTES: usize = 64 << 20;
pub const PIECE_BYTES_VARIABLE: &str = "SELP_PIECE_BYTES";

/// Elements times statements, for each thread, from which `--device auto` takes a GPU. A thread
/// needs about as long for so many as a GPU needs to open and close: 0.4 s.
const GPU_WORK: usize = 1 << 28;

/// Everything that the program's names stand for, but for the pixels themselves.
pub struct Scope {
    program: Program,
    pub inputs: Vec<Input>,
    /// How many masks there are. The views of a piece are the inputs', and then theirs.
    masks: usize,
    /// A program that makes `values` nodata where `mask` is 0, whatever their type.
    masking: Program,
    scalars: Vec<(String, Number)>,
    tables: Vec<(String, Array)>,
    pub precision: Option<Precision>,
    zero_safe: bool,
}

impl Scope {
    /// One input's piece, with its nodata and its mask.
    pub fn input<'a>(&self, views: &[View<'a>], index: usize) -> Result<Expr<'a>> {
        let values = match self.inputs[index].nodata {
            Some(nodata) => views[index].with_nodata(nodata),
            None => views[index].clone().expr(),
        };
        let Some(mask) = self.inputs[index].mask else { return Ok(values) };
        let mask = views[self.inputs.len() + mask].clone().expr();
        let bindings = Bindings::new().input("values", values).input("mask", mask);
        Ok(self.masking.bind(&bindings)?.last().expr())
    }

    /// The type of each array that is read.
    fn dtypes(&self) -> impl Iterator<Item = DType> {
        let masks = std::iter::repeat_n(DType::U8, self.masks);
        self.inputs.iter().map(|input| input.dtype).chain(masks)
    }

    /// The program over one piece. The first `channels` inputs share a name, which here means
    /// the one numbered `channel`.
    pub fn bind_channel<'a>(
        &'a self,
        views: &[View<'a>],
        channel: usize,
        channels: usize,
    ) -> Result<Layers<'a>> {
        let mut bindings = Bindings::new().zero_safe(self.zero_safe);
        for index in (0..self.inputs.len()).filter(|&index| index == channel || index >= channels) {
            bindings = bindings.input(&self.inputs[index].name, self.input(views, index)?);
        }
        for (name, number) in &self.scalars {
            bindings = bindings.scalar(name, *number);
        }
        for (name, table) in &self.tables {
            bindings = bindings.table(name, table);
        }
        if let Some(precision) = self.precision {
            bindings = bindings.precision(precision);
        }
        Ok(self.program.bind(&bindings)?)
    }

    pub fn bind<'a>(&'a self, views: &[View<'a>]) -> Result<Layers<'a>> {
        self.bind_channel(views, 0, 0)
    }

    /// Empty arrays of the inputs' types. Binding them checks the program and gives its types.
    pub fn stand_ins(&self, device: &Device) -> Result<Vec<Array>> {
        self.dtypes().map(|dtype| Ok(device.zeros_of(dtype, &[0])?)).collect()
    }
}

/// Where the results of each piece go.
pub struct Sink<'a> {
    pub dtypes: &'a [DType],
    /// The heights of the blocks that it writes. With any, pieces are whole rows.
    pub block_rows: &'a [usize],
    pub write: &'a mut (dyn FnMut(&[&[u8]]) -> Result<()> + Send),
    /// Bytes that the command itself holds for each element of a piece.
    pub extra_bytes: usize,
    pub shows_progress: bool,
}

/// How long each stage was at work. The three overlap.
#[derive(Default)]
pub struct Timings {
    pub reading: Duration,
    pub computing: Duration,
    pub writing: Duration,
}

pub struct Job {
    pub scope: Scope,
    pub device: Device,
    pub shape: Vec<usize>,
    pub georeference: Option<Georeference>,
    files: Files,
}

impl Job {
    /// Opens all that `arguments` name, after `channels`: bands of `files` that are open already.
    pub(super) fn open(
        arguments: &ProgramArguments,
        program: Program,
        (mut files, channels): (Files, Vec<Input>),
        choice: DeviceChoice,
    ) -> Result<Self> {
        let (channel_count, mut inputs) = (channels.len(), channels);
        let (count, limit) = (arguments.inputs.len(), limits::ARRAYS);
        ensure!(count <= limit, "there are {count} inputs, and the limit is {limit}");
        for text in &arguments.inputs {
            let (name, path) = named_path("-i", text)?;
            let selection = Selection::parse(path.as_os_str())?;
            let options = arguments.read_options(name, &selection);
            inputs.push(files.input(name, &selection.path, selection.band, &options)?);
        }
        override_nodata(&mut inputs, &arguments.input_nodata)?;
        let (shape, georeference) = files.common_grid(&inputs)?;

        let scalar = |Setting { name, value }: &Setting<Number>| {
            Ok((name.clone().with_context(|| format!("-s {value} is not NAME=NUMBER"))?, *value))
        };
        let mut scope = Scope {
            scalars: arguments.scalars.iter().map(scalar).collect::<Result<_>>()?,
            tables: Vec::new(),
            masks: files.mask_count(),
            masking: Program::parse("mask ? values : nodata")?,
            precision: arguments.precision,
            zero_safe: arguments.zero_safe,
            program,
            inputs,
        };
        let work = shape.iter().product::<usize>().saturating_mul(scope.program.statement_count());
        let device = choice.open(work / rayon::current_num_threads() >= GPU_WORK)?;
        for text in &arguments.tables {
            let (name, path) = named_path("--table", text)?;
            let selection = Selection::parse(path.as_os_str())?;
            ensure!(
                selection.band.is_none(),
                "--table takes no band: PATH:=HEADING picks a column"
            );
            let options =
                ReadOptions { applies_masks: false, ..arguments.read_options(name, &selection) };
            let (dtype, bytes) = read_table(&selection.path, &options)?;
            let mut table = device.zeros_of(dtype, &[bytes.len() / dtype.size()])?;
            table.view_mut().copy_from_bytes(&bytes)?;
            scope.tables.push((name.into(), table));
        }
        let inputs = scope.inputs.iter().map(|input| input.name.as_str());
        let names: Vec<&str> = inputs.chain(scope.tables.iter().map(|(name, _)| &**name)).collect();
        Setting::check_names(&arguments.header, "--header", "input", &names)?;

        let stand_ins = scope.stand_ins(&device)?;
        let views: Vec<View> = stand_ins.iter().map(|array| array.view()).collect();
        let unused = scope.bind_channel(&views, 0, channel_count)?.unused().to_vec();
        unused.iter().for_each(|name| report::warning(format_args!("`{name}` is never used")));
        scope.inputs.iter_mut().for_each(|input| input.is_used = !unused.contains(&input.name));
        Ok(Self { scope, device, shape, georeference, files })
    }

    /// Opens a program for its own sake.
    pub fn of_program(arguments: &ProgramArguments, choice: DeviceChoice) -> Result<Self> {
        let parts = arguments.parts.read()?;
        ensure!(!parts.is_empty(), "there is no program: give one with -e TEXT or -f FILE");
        Self::open(arguments, parse(&parts)?, Default::default(), choice)
    }

    /// Elements in a piece: whole blocks of every file where that fits, so none is split.
    fn piece_len(&self, sink: &Sink) -> Result<usize> {
        let budget = match std::env::var(PIECE_BYTES_VARIABLE) {
            Ok(text) => text.parse().with_context(|| {
                format!("{PIECE_BYTES_VARIABLE} is {text:?}, and not a number of bytes")
            })?,
            Err(_) => PIECE_BYTES,
        };
        let dtypes = self.scope.dtypes().chain(sink.dtypes.iter().copied());
        let bytes = dtypes.map(|dtype| dtype.size()).sum::<usize>() + sink.extra_bytes;
        let len = (budget / bytes.max(1)).max(1);
        let row = if let [_, .., row] = self.shape[..] { row.max(1) } else { 1 };
        let heights = || self.files.block_rows().chain(sink.block_rows.iter().copied());
        if len < row && heights().next().is_none() {
            return Ok(len);
        }
        // Readers and writers hold a taller block themselves, across several pieces.
        let rows = (len / row).max(1);
        let block = heights().filter(|&height| height <= rows).max().unwrap_or(1);
        Ok(rows / block * block * row)
    }

    /// Reads, computes and writes at once, with the three a piece apart.
    pub fn run(
        &mut self,
        sink: Sink,
        mut compute: impl FnMut(&Scope, Range<usize>, &[View], Vec<ViewMut>) -> Result<()>,
    ) -> Result<Timings> {
        let (len, piece_len) = (self.shape.iter().product(), self.piece_len(&sink)?);
        let Self { scope, files, device, .. } = self;
        let dtypes: Vec<DType> = scope.dtypes().collect();
        let mut timings = Timings::default();
        let Timings { reading, computing, writing } = &mut timings;
        let mut progress = sink.shows_progress.then(|| Progress::new(len as u64));
        Stream::new(device, len)
            .piece_len(piece_len)
            .reader(&dtypes, |range, buffers| {
                timed(reading, || files.read(&scope.inputs, range, buffers))
            })
            .writer(sink.dtypes, |range, buffers| {
                timed(writing, || (sink.write)(buffers))?;
                progress.iter_mut().for_each(|progress| progress.set(range.end as u64));
                Ok(())
            })
            .run(|piece| {
                timed(computing, || compute(scope, piece.range, &piece.inputs, piece.outputs))
            })?;
        Ok(timings)
    }
}

pub(super) fn parse(parts: &[(String, String)]) -> Result<Program> {
    Ok(Program::parse_parts(parts.iter().map(|(origin, text)| (origin.as_str(), text.as_str())))?)
}

fn timed<R>(total: &mut Duration, work: impl FnOnce() -> R) -> R {
    let start = Instant::now();
    let result = work();
    *total += start.elapsed();
    result
}

fn override_nodata(inputs: &mut [Input], settings: &[Setting<Nodata>]) -> Result<()> {
    let names: Vec<&str> = inputs.iter().map(|input| input.name.as_str()).collect();
    Setting::check_names(settings, "--input-nodata", "input", &names)?;
    for Input { name, dtype, nodata: own, nodata_is_declared, .. } in inputs {
        let Some(Setting { value: Nodata(given), .. }) = Setting::find(settings, Some(name)) else {
            continue;
        };
        match given.map(|number| (number, number.fit(*dtype))) {
            Some((number, None)) => report::warning(format_args!(
                "--input-nodata does not apply to `{name}`: {dtype} cannot hold {number}"
            )),
            fitted => (*own, *nodata_is_declared) = (fitted.and_then(|(_, number)| number), false),
        }
        if let (DType::F32, &Some(typed)) = (*dtype, given)
            && nodata::is_near_f32_extreme(typed.to_f64())
            && (typed.to_f64() as f32).abs() != f32::MAX
        {
            let extreme = f32::MAX.copysign(typed.to_f64() as f32);
            report::note(format_args!(
                "--input-nodata {typed} matches only that value: the extreme of f32 is {extreme:e}"
            ));
        }
    }
    Ok(())
}
