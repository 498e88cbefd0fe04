//! From flags to pieces on a device. `eval` runs a [`Job`]; the commands that reduce or print one
//! array read a [`Source`].

mod arguments;
mod feed;
mod files;
mod grid;
mod job;
mod lookup;
mod pieces;
mod pixels;
mod points;
mod regrid;
mod scalars;
mod scope;
mod stack;
mod values;
mod window;

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use selp::{Array, Bindings, DType, Device, Expr, Formula, Program};

pub use self::arguments::{Filter, ProgramArguments, SourceArguments};
use self::files::Files;
pub use self::grid::Grid;
pub use self::job::Job;
pub use self::pieces::{Order, PIECE_BYTES_VARIABLE, Pieces, Sink};
pub use self::points::Points;
pub use self::scope::Scope;
use crate::arguments::{Bands, Selection};
use crate::device::DeviceChoice;
use crate::{limits, report};

/// What a file's values are called where there is no program to name them.
const VALUE_NAME: &str = "x";

/// How a command wants its SOURCE.
#[derive(Default)]
pub struct SourceOptions<'a> {
    /// The text of `--where`.
    pub condition: Option<&'a str>,
    /// The text of `--by`.
    pub keys: Option<&'a str>,
    /// Whether a file without `:BAND` gives each band as a channel, rather than its first.
    pub every_band: bool,
    /// Whether to show no progress bar, as when results go to the same terminal.
    pub hides_progress: bool,
    /// Bytes that the command itself holds for each element of a piece.
    pub extra_bytes: usize,
}

/// One channel, whole or in one piece.
#[derive(Clone)]
pub struct Channel<'a> {
    /// It carries its nodata.
    pub values: Expr<'a>,
    /// Where `--where` holds. It is never nodata: there it is false.
    pub condition: Option<Expr<'a, bool>>,
    /// The value of `--by`.
    pub keys: Option<Expr<'a>>,
}

/// An array, from a file or a program, that can be gone through any number of times.
pub struct Source {
    job: Job,
    /// Each channel, with the roundings that have not been warned of yet.
    whole: Vec<(Channel<'static>, Roundings<'static>)>,
    title: String,
    dtype: DType,
    shape: Vec<usize>,
    hides_progress: bool,
    extra_bytes: usize,
}

/// Which statements of the program a [`Channel`] is made of.
struct Picker {
    value_statement: usize,
    key_statement: Option<usize>,
    /// With `--where`: a program that turns its value into a condition.
    truth: Option<Program>,
}

/// The text of each integer that arithmetic may round, and the condition under which it does.
type Roundings<'a> = Vec<(String, Expr<'a, bool>)>;

impl Picker {
    fn pick(&self, scope: &Scope, index: usize) -> Result<(Channel<'static>, Roundings<'static>)> {
        let layers = scope.bind_channel(index)?;
        let (value, last) = (&layers.all()[self.value_statement], layers.last());
        let keys = self.key_statement.map(|nth| &layers.all()[nth]);
        let used = [value, last].into_iter().chain(keys);
        let roundings: BTreeMap<_, _> = used.flat_map(|layer| layer.roundings()).collect();
        let roundings = roundings.into_iter().map(|(text, at)| (text.into(), at.clone()));
        // A file's values keep their type, whatever other inputs `--where` has.
        let as_stored = scope.channels > 0 && scope.precision.is_none();
        let truth = |truth: &Program| {
            truth.bind(&Bindings::new().input("c", last.expr()))?.last().expr().into_typed()
        };
        let channel = Channel {
            values: if as_stored { scope.values[index].clone() } else { value.expr() },
            condition: self.truth.as_ref().map(truth).transpose()?.map(|c| c.fill(false)),
            keys: keys.map(|layer| layer.expr()),
        };
        Ok((channel, roundings.collect()))
    }
}

impl Source {
    /// Opens the files and the device, and checks the program.
    pub fn open(
        arguments: &SourceArguments,
        options: SourceOptions,
        choice: DeviceChoice,
    ) -> Result<Self> {
        let (mut files, mut channels) = (Files::default(), Vec::new());
        let mut parts = arguments.program.parts.read()?;
        if let Some(text) = &arguments.path {
            let selection = Selection::parse(text)?;
            let reading = arguments.program.read_options(VALUE_NAME, &selection);
            let Selection { path, bands, .. } = selection;
            let bands: Vec<_> = match (bands, files.bands(&path, &reading)?) {
                (None | Some(Bands::All), count @ 2..) if options.every_band => {
                    (1..=count).map(Bands::One).map(Some).collect()
                }
                (Some(Bands::Listed(bands)), _) if options.every_band => {
                    bands.into_iter().map(Bands::One).map(Some).collect()
                }
                (bands, _) => vec![bands],
            };
            ensure!(
                bands.len() <= limits::CHANNELS,
                "{} has {} bands, and the limit is {}: pick one with PATH:BAND",
                path.display(),
                bands.len(),
                limits::CHANNELS
            );
            for band in bands {
                channels.push(files.input(VALUE_NAME, &path, band, &reading)?);
            }
            parts.push((String::new(), VALUE_NAME.into()));
        }
        let value_statement = job::parse(&parts)?.statement_count() - 1;
        let last_line = parts.iter().flat_map(|(_, text)| text.lines()).last().map(str::to_owned);
        let mut statements = value_statement + 1;
        let mut append = |flag: &str, text: Option<&str>| {
            let Some(text) = text else { return Ok(None) };
            parts.push((flag.into(), text.into()));
            let before = std::mem::replace(&mut statements, job::parse(&parts)?.statement_count());
            ensure!(statements > before, "{flag} is empty");
            Ok(Some(statements - 1))
        };
        let (key_statement, has_condition) =
            (append("--by", options.keys)?, append("--where", options.condition)?.is_some());
        let truth = has_condition.then(|| Program::parse("!!c")).transpose()?;
        let picker = Picker { value_statement, key_statement, truth };

        let job =
            Job::open(job::Work::Elements, &arguments.program, &parts, (files, channels), choice)?;
        let layers = job.scope.bind()?;
        if let Some(name) = layers.last().name().filter(|_| has_condition) {
            bail!("--where assigns `{name}`, and tests nothing: to compare, write `==`");
        }
        let title = (arguments.path.as_ref().map(|path| path.display().to_string()))
            .or(layers.all()[value_statement].name().map(str::to_owned))
            .or(last_line)
            .unwrap_or_default();
        let whole = (0..job.scope.channels.max(1)).map(|index| picker.pick(&job.scope, index));
        let whole = whole.collect::<Result<Vec<_>>>()?;
        let Channel { values, condition, keys } = &whole[0].0;
        let (dtype, mut shape) = (values.dtype(), values.shape()?.to_vec());
        for (flag, other) in [
            ("--where", condition.as_ref().map(Expr::shape)),
            ("--by", keys.as_ref().map(Expr::shape)),
        ] {
            let other = other.transpose()?.unwrap_or_default();
            shape = selp::embedding::broadcast(&shape, other).with_context(|| {
                format!("shapes differ: the values are {shape:?}, and {flag} is {other:?}")
            })?;
        }
        let SourceOptions { hides_progress, extra_bytes, .. } = options;
        Ok(Self { job, whole, title, dtype, shape, hides_progress, extra_bytes })
    }

    /// The first channel, as formulas of the whole for [`evaluate`](Self::evaluate).
    pub fn whole(&self) -> Channel<'static> {
        self.whole[0].0.clone()
    }

    pub fn evaluate(&mut self, formulas: &[Expr]) -> Result<Vec<Array>> {
        self.job.pieces.evaluate(formulas)
    }

    pub fn device(&self) -> &Device {
        &self.job.pieces.device
    }

    /// The shape of each channel, to which its values and its condition broadcast.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub fn dtype(&self) -> DType {
        self.dtype
    }

    pub fn channels(&self) -> usize {
        self.whole.len()
    }

    /// The path, or the last statement's name or text.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// Visits each piece in order, with the row-major indices of its elements, while the next is
    /// decoded. An empty array has one empty piece.
    pub fn for_each_piece(
        &mut self,
        mut visit: impl FnMut(Range<usize>, &[Channel]) -> Result<()>,
    ) -> Result<()> {
        let (mut formulas, mut rounded_texts, mut roundings) = (Vec::new(), Vec::new(), Vec::new());
        let Channel { condition, keys, .. } = self.whole();
        for (Channel { values, condition, keys }, own) in &mut self.whole {
            formulas.extend(
                [values.clone()]
                    .into_iter()
                    .chain(condition.clone().map(Expr::into_any))
                    .chain(keys.clone()),
            );
            for (text, condition) in std::mem::take(own) {
                rounded_texts.push(text);
                roundings.push(condition.into_any());
            }
        }
        let (count, per_channel) = (formulas.len(), formulas.len() / self.channels());
        formulas.append(&mut roundings);
        let write = &mut |_, _: &[&[u8]]| Ok(());
        let sink = Sink {
            extra_bytes: self.extra_bytes,
            shows_progress: !self.hides_progress,
            ..Sink::reading(&self.shape, write)
        };
        let mut rounded = BTreeMap::<&str, u64>::new();
        // A walk that ends early has still given some results.
        let outcome = self.job.pieces.run(&formulas, sink, |range, mut parts, _| {
            for (text, condition) in rounded_texts.iter().zip(parts.split_off(count)) {
                *rounded.entry(text).or_default() += condition.into_typed::<bool>()?.count()?;
            }
            let channels = parts.chunks(per_channel).map(|own| {
                let condition =
                    condition.as_ref().map(|_| own[1].clone().into_typed()).transpose()?;
                Ok(Channel {
                    values: own[0].clone(),
                    condition,
                    keys: keys.as_ref().and(own.last().cloned()),
                })
            });
            visit(range, &channels.collect::<Result<Vec<_>>>()?)
        });

        for (text, count) in rounded.into_iter().filter(|(_, count)| *count > 0) {
            report::warning(format_args!(
                "{}: {}",
                report::counted(count, "value"),
                rounding_warning(text)
            ));
        }
        outcome
    }
}

pub fn rounding_warning(integer: &str) -> String {
    format!("arithmetic rounded the integer `{integer}`")
}
