//! From flags to pieces on a device. `eval` runs a [`Job`]; the commands that reduce or print one
//! array read a [`Source`].

mod arguments;
mod files;
mod job;

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Result, bail, ensure};
use selp::{Bindings, DType, Device, Expr, Formula, Program, View};

pub use self::arguments::{Filter, ProgramArguments, SourceArguments};
use self::files::Files;
pub use self::job::{Job, PIECE_BYTES_VARIABLE, Scope, Sink};
use crate::arguments::Selection;
use crate::device::DeviceChoice;
use crate::{limits, report};

/// What a file's values are called where there is no program to name them.
const VALUE_NAME: &str = "x";

/// How a command wants its SOURCE.
#[derive(Default)]
pub struct SourceOptions<'a> {
    /// The text of `--where`.
    pub condition: Option<&'a str>,
    /// Whether a file without `:BAND` gives each band as a channel, rather than its first.
    pub every_band: bool,
    /// Whether to show no progress bar, as when results go to the same terminal.
    pub hides_progress: bool,
    /// Bytes that the command itself holds for each element of a piece.
    pub extra_bytes: usize,
}

/// One channel of one piece. The expressions have one axis.
pub struct Channel<'a> {
    /// It carries its nodata.
    pub values: Expr<'a>,
    /// Where `--where` holds. It is never nodata: there it is false.
    pub condition: Option<Expr<'a, bool>>,
}

/// An array, from a file or a program, that can be gone through any number of times.
pub struct Source {
    job: Job,
    picker: Picker,
    title: String,
    dtype: DType,
    hides_progress: bool,
    extra_bytes: usize,
    has_warned: bool,
}

/// Which statements of the program a [`Channel`] is made of.
struct Picker {
    /// How many inputs are bands of a PATH.
    bands: usize,
    value_statement: usize,
    /// With `--where`: a program that turns its value into a condition.
    truth: Option<Program>,
}

impl Picker {
    /// The channels, and the conditions under which their arithmetic rounds an integer.
    fn pick<'a>(
        &self,
        scope: &'a Scope,
        views: &[View<'a>],
        mut rounding: impl FnMut(&str, &Expr<'a, bool>) -> Result<()>,
    ) -> Result<Vec<Channel<'a>>> {
        let mut channel = |index| {
            let layers = scope.bind_channel(views, index, self.bands)?;
            let (value, last) = (&layers.all()[self.value_statement], layers.last());
            let roundings: BTreeMap<_, _> = value.roundings().chain(last.roundings()).collect();
            roundings.into_iter().try_for_each(|(text, condition)| rounding(text, condition))?;
            // A file's values keep their type, whatever other inputs `--where` has.
            let as_stored = self.bands > 0 && scope.precision.is_none();
            let truth = |truth: &Program| {
                truth.bind(&Bindings::new().input("c", last.expr()))?.last().expr().into_typed()
            };
            Ok(Channel {
                values: if as_stored { scope.input(views, index)? } else { value.expr() },
                condition: self.truth.as_ref().map(truth).transpose()?.map(|c| c.fill(false)),
            })
        };
        (0..self.bands.max(1)).map(&mut channel).collect()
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
            let Selection { path, band, .. } = selection;
            let bands: Vec<_> = match files.bands(&path, &reading)? {
                bands @ 2.. if options.every_band && band.is_none() => {
                    (1..=bands).map(Some).collect()
                }
                _ => vec![band],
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
        parts.extend(options.condition.map(|text| ("--where".into(), text.into())));
        let program = job::parse(&parts)?;
        let has_condition = program.statement_count() > value_statement + 1;
        ensure!(has_condition == options.condition.is_some(), "--where is empty");

        let truth = has_condition.then(|| Program::parse("!!c")).transpose()?;
        let picker = Picker { bands: channels.len(), value_statement, truth };
        let job = Job::open(&arguments.program, program, (files, channels), choice)?;
        let stand_ins = job.scope.stand_ins(&job.device)?;
        let views: Vec<View> = stand_ins.iter().map(|array| array.view()).collect();
        let dtype = picker.pick(&job.scope, &views, |_, _| Ok(()))?[0].values.dtype();
        let layers = job.scope.bind_channel(&views, 0, picker.bands)?;
        if let Some(name) = layers.last().name().filter(|_| has_condition) {
            bail!("--where assigns `{name}`, and tests nothing: to compare, write `==`");
        }
        let title = (arguments.path.as_ref().map(|path| path.display().to_string()))
            .or(layers.all()[value_statement].name().map(str::to_owned))
            .or(last_line)
            .unwrap_or_default();
        let SourceOptions { hides_progress, extra_bytes, .. } = options;
        Ok(Self { job, picker, title, dtype, hides_progress, extra_bytes, has_warned: false })
    }

    pub fn device(&self) -> &Device {
        &self.job.device
    }

    /// The shape of each channel.
    pub fn shape(&self) -> &[usize] {
        &self.job.shape
    }

    pub fn dtype(&self) -> DType {
        self.dtype
    }

    pub fn channels(&self) -> usize {
        self.picker.bands.max(1)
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
        let sink = Sink {
            dtypes: &[],
            block_rows: &[],
            write: &mut |_| Ok(()),
            extra_bytes: self.extra_bytes,
            shows_progress: !self.hides_progress,
        };
        let mut rounded = BTreeMap::<String, u64>::new();
        // A walk that ends early has still given some results.
        let outcome = self.job.run(sink, |scope, range, views, _| {
            let channels = self.picker.pick(scope, views, |text, condition| {
                if !self.has_warned {
                    *rounded.entry(text.into()).or_default() += condition.count()?;
                }
                Ok(())
            })?;
            visit(range, &channels)
        });
        self.has_warned = true;
        for (text, count) in rounded.into_iter().filter(|(_, count)| *count > 0) {
            report::warning(format_args!(
                "{}: {}",
                report::counted(count, "value"),
                rounding_warning(&text)
            ));
        }
        outcome.map(drop)
    }
}

pub fn rounding_warning(integer: &str) -> String {
    format!("arithmetic rounded the integer `{integer}`")
}
