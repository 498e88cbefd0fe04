//! `selp stats`: the count, extremes, moments and quantiles of an array or a formula.

use anyhow::Result;
use selp::reduce::{QuantileMethod, QuantileSearch, Reductions, Stats};
use selp::{DType, Expr, Formula, Value};

use crate::arguments::list_item;
use crate::device::DeviceChoice;
use crate::formats::digits;
use crate::report;
use crate::source::{Channel, Filter, Source, SourceArguments, SourceOptions};

/// Print the statistics of an array or a formula, skipping NaN and nodata
#[derive(clap::Args)]
#[command(after_help = "Example:\n  selp stats ndvi.tif --quantiles 0.02,0.5,0.98 --where 'x > 0'")]
pub struct Arguments {
    #[command(flatten)]
    source: SourceArguments,

    /// Also find these exact quantiles, each from 0 to 1. The input may be read several times
    #[arg(long, value_name = "P,...", value_delimiter = ',', allow_hyphen_values = true)]
    #[arg(value_parser = list_item::<f64>)]
    quantiles: Vec<f64>,

    /// What a quantile is where it falls between two values
    #[arg(long, value_name = "METHOD", default_value = "linear")]
    quantile_method: Method,

    #[command(flatten)]
    filter: Filter,

    /// Print JSON in place of a table
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Method {
    Linear,
    Lower,
    Higher,
}

impl From<Method> for QuantileMethod {
    fn from(method: Method) -> Self {
        match method {
            Method::Linear => Self::Linear,
            Method::Lower => Self::Lower,
            Method::Higher => Self::Higher,
        }
    }
}

/// What the passes over a source have found.
struct Findings {
    stats: Stats,
    /// The elements that meet the condition, missing or not.
    taken: u64,
    quantiles: Vec<Value>,
}

pub fn run(arguments: Arguments, choice: DeviceChoice) -> Result<()> {
    let search = QuantileSearch::new(&arguments.quantiles, arguments.quantile_method.into())?;
    let condition = arguments.filter.condition.as_deref();
    let options = SourceOptions { condition, ..SourceOptions::default() };
    let mut source = Source::open(&arguments.source, options, choice)?;
    let findings = measure(&mut source, search)?;

    let style = if arguments.json { Style::Json } else { Style::Table(source.dtype()) };
    let mut rows = rows(&findings, source.shape(), style)?;
    let quantiles = findings.quantiles.iter().map(|&quantile| style.sample(Some(quantile)));
    let text = if arguments.json {
        rows.push(("quantiles".into(), list(quantiles)));
        let members: Vec<_> =
            rows.iter().map(|(name, text)| format!("\"{name}\": {text}")).collect();
        format!("{{{}}}\n", members.join(", "))
    } else {
        rows.extend(arguments.quantiles.iter().map(|p| format!("quantile {p}")).zip(quantiles));
        let width = rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
        rows.iter().map(|(name, text)| format!("{name:width$}  {text}\n")).collect()
    };
    report::print(|stdout| stdout.write_all(text.as_bytes()))
}

/// The first pass gives everything but the quantiles, and starts the search for those.
fn measure(source: &mut Source, mut search: QuantileSearch) -> Result<Findings> {
    let mut stats = source.device().zeros_of(source.dtype(), &[0])?.stats()?;
    let mut taken = 0;
    source.for_each_piece(|range, channels| {
        let values = values_taken(&channels[0]);
        stats.merge(&values.stats()?)?;
        taken += channels[0].condition.as_ref().map_or(Ok(range.len() as u64), Formula::count)?;
        Ok(search.add(values)?)
    })?;
    loop {
        if let Some(quantiles) = search.end_pass()? {
            return Ok(Findings { stats, taken, quantiles });
        }
        source.for_each_piece(|_, channels| Ok(search.add(values_taken(&channels[0]))?))?;
    }
}

fn values_taken<'a>(Channel { values, condition }: &Channel<'a>) -> Expr<'a> {
    condition.as_ref().map_or_else(|| values.clone(), |condition| values.only_where(condition))
}

fn rows(findings: &Findings, shape: &[usize], style: Style) -> Result<Vec<(String, String)>> {
    let stats = &findings.stats;
    let place = |index: Option<usize>| {
        index.map_or(style.undefined(), |index| {
            list(unravel(index, shape).iter().map(usize::to_string))
        })
    };
    let rows = [
        ("count", stats.count().to_string()),
        ("missing", (findings.taken - stats.count()).to_string()),
        ("min", style.sample(stats.min())),
        ("max", style.sample(stats.max())),
        ("argmin", place(stats.argmin())),
        ("argmax", place(stats.argmax())),
        ("sum", style.number(Some(stats.sum()?))),
        ("mean", style.number(stats.mean().map(Value::Real))),
        ("std", style.number(stats.std().map(Value::Real))),
    ];
    Ok(rows.map(|(name, text)| (name.to_owned(), text)).into())
}

/// A row-major index as one index an axis.
fn unravel(mut index: usize, shape: &[usize]) -> Vec<usize> {
    let mut indices = vec![0; shape.len()];
    for (along, len) in indices.iter_mut().zip(shape).rev() {
        (*along, index) = (index % len, index / len);
    }
    indices
}

fn list(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", items.collect::<Vec<_>>().join(", "))
}

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Json,
    /// For people, about elements of this type.
    Table(DType),
}

impl Style {
    fn undefined(self) -> String {
        if self == Self::Json { "null" } else { "undefined" }.into()
    }

    fn number(self, number: Option<Value>) -> String {
        match number {
            Some(Value::Real(real)) if real.is_infinite() && self == Self::Json => {
                format!("\"{real}\"")
            }
            Some(Value::Real(real)) if !real.is_nan() => digits(real, DType::F64),
            Some(Value::Integer(integer)) => integer.to_string(),
            Some(Value::Bool(condition)) => u8::from(condition).to_string(),
            _ => self.undefined(),
        }
    }

    /// A number that may be one of the elements. A table shows an `f32` with its own digits.
    fn sample(self, sample: Option<Value>) -> String {
        match (self, sample) {
            (Self::Table(DType::F32), Some(Value::Real(real)))
                if f64::from(real as f32) == real =>
            {
                digits(real, DType::F32)
            }
            _ => self.number(sample),
        }
    }
}
