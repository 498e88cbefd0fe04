//! A program with its files open and its device chosen, ready to run piece by piece.

use anyhow::{Result, bail, ensure};
use selp::stream::Kept;
use selp::{DType, Precision, Program};

use super::ProgramArguments;
use super::files::{Files, Input, override_nodata};
use super::grid::Grid;
use super::lookup::read_table;
use super::pieces::Pieces;
use super::scope::Scope;
use super::{feed, scalars, stack, values};
use crate::arguments::{Bands, Selection, Setting, named_path};
use crate::device::DeviceChoice;
use crate::formats::ReadOptions;
use crate::limits;

/// Elements times statements, for each thread, from which `--device auto` takes a GPU. A thread
/// needs about as long for so many as a GPU needs to open and close: 0.4 s.
const GPU_WORK: usize = 1 << 28;

pub struct Job {
    pub scope: Scope,
    pub grid: Grid,
    pub pieces: Pieces,
}

/// What a program runs on.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Work {
    /// The elements of its inputs, which share a grid.
    Elements,
    /// The pairs of their elements. The program is checked only once those are read.
    Pairs,
}

impl Job {
    /// Opens all that `arguments` name, after `channels`: bands of `files` that are open already.
    pub(super) fn open(
        kind: Work,
        arguments: &ProgramArguments,
        texts: &[(String, String)],
        (mut files, mut inputs): (Files, Vec<Input>),
        choice: DeviceChoice,
    ) -> Result<Self> {
        let (program, channels) = (parse(texts)?, inputs.len());
        let (count, limit) = (arguments.inputs.len() + arguments.stacks.len(), limits::ARRAYS);
        ensure!(count <= limit, "there are {count} inputs, and the limit is {limit}");
        for text in &arguments.inputs {
            let (name, path) = named_path("-i", text)?;
            let selection = Selection::parse(path.as_os_str())?;
            let options = arguments.read_options(name, &selection);
            inputs.push(files.input(name, &selection.path, selection.bands, &options)?);
        }
        for text in &arguments.stacks {
            let (name, pattern) = named_path("--stack", text)?;
            let selection = Selection::parse(pattern.as_os_str())?;
            let band = match selection.bands {
                None => None,
                Some(Bands::One(band)) => Some(band),
                Some(_) => bail!("--stack takes one band of each file: give it once for each band"),
            };
            inputs.push(files.stack(
                name,
                &stack::matching(&selection.path)?,
                band,
                &arguments.read_options(name, &selection),
            )?);
        }
        override_nodata(&mut inputs, &arguments.input_nodata)?;
        let grid =
            arguments.grid.apply(if kind == Work::Pairs { &[] } else { &inputs }, &mut files)?;
        let longest = inputs.iter().flat_map(|input| input.shape(&files)).max().unwrap_or(0);
        let shape = if kind == Work::Pairs { &[longest; 2] } else { &grid.shape[..] };
        let work =
            shape.iter().fold(program.statement_count(), |work, &len| work.saturating_mul(len));
        let device = choice.open(work / rayon::current_num_threads() >= GPU_WORK)?;
        let (groups, stored) = feed::connect(&mut files, &inputs)?;
        let fits_f32 = inputs.iter().all(|input| selp::embedding::fits_f32(input.dtype));
        let is_single =
            arguments.precision.map_or(fits_f32, |precision| precision == Precision::F32);
        let unscaled = arguments.unscale.then_some(if is_single { DType::F32 } else { DType::F64 });
        let values = inputs
            .iter()
            .zip(stored)
            .map(|(input, stored)| values::values(input, stored, &files, unscaled, &device))
            .collect::<Result<_>>()?;
        for plane in
            inputs.iter_mut().flat_map(|input| &mut input.planes).filter(|_| arguments.unscale)
        {
            plane.meaning = plane.meaning.unscaled();
        }

        let mut tables = Vec::<(String, _)>::new();
        for text in &arguments.tables {
            let (name, path) = named_path("--table", text)?;
            let selection = Selection::parse(path.as_os_str())?;
            ensure!(
                selection.bands.is_none(),
                "--table takes no band: PATH:=HEADING picks a column"
            );
            let options = ReadOptions {
                applies_masks: false,
                unscales: false,
                ..arguments.read_options(name, &selection)
            };
            tables.push((name.into(), read_table(&selection.path, &options, &device)?));
        }
        let names = inputs.iter().map(|input| input.name.as_str());
        let names: Vec<&str> = names.chain(tables.iter().map(|(name, _)| &**name)).collect();
        Setting::check_names(&arguments.header, "--header", "input", &names)?;

        let scalars = scalars::scalars(arguments, texts, &names)?;
        let &ProgramArguments { precision, zero_safe, contract: contracts, .. } = arguments;
        let scope = Scope {
            program,
            inputs,
            values,
            channels,
            scalars,
            tables: tables.leak(),
            transform: grid.transform(),
            precision,
            zero_safe,
            contracts,
        };
        if kind == Work::Elements {
            scope.check()?;
        }
        let kept = Kept::new(arguments.memory);
        Ok(Self {
            scope,
            grid,
            pieces: Pieces { device, timings: Default::default(), groups, kept },
        })
    }

    /// Opens a program for its own sake.
    pub fn of_program(arguments: &ProgramArguments, choice: DeviceChoice) -> Result<Self> {
        Self::open(Work::Elements, arguments, &program_of(arguments)?, Default::default(), choice)
    }
}

pub(super) fn program_of(arguments: &ProgramArguments) -> Result<Vec<(String, String)>> {
    let parts = arguments.parts.read()?;
    ensure!(!parts.is_empty(), "there is no program: give one with -e TEXT or -f FILE");
    Ok(parts)
}

pub(super) fn parse(parts: &[(String, String)]) -> Result<Program> {
    Ok(Program::parse_parts(parts.iter().map(|(origin, text)| (origin.as_str(), text.as_str())))?)
}
