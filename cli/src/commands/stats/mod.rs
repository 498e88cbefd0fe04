//! `selp stats`: the count, extremes, moments and quantiles of an array or a formula.

mod printing;

use anyhow::Result;
use selp::reduce::{Groups, QuantileMethod, QuantileSearch, Reductions, Scopes, Stats};
use selp::{DType, Expr, Formula, Value};

use self::printing::{Findings, Printer, Style};
use crate::arguments::list_item;
use crate::device::DeviceChoice;

use crate::report;
use crate::source::{Channel, Filter, Source, SourceArguments, SourceOptions};

/// Print the statistics of an array or a formula, skipping NaN and nodata
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  selp stats ndvi.tif --quantiles 0.02,0.5,0.98 --where 'x > 0'
  selp stats ndvi.tif -i zone=fields.tif --by zone --csv")]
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

    /// Give the statistics of each group of elements for which this integer is the same
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    by: Option<String>,

    /// Print JSON in place of a table
    #[arg(long)]
    json: bool,

    /// Print CSV in place of a table
    #[arg(long, conflicts_with = "json")]
    csv: bool,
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

pub fn run(arguments: Arguments, choice: DeviceChoice) -> Result<()> {
    let (probabilities, method) = (&arguments.quantiles, arguments.quantile_method.into());
    let search = QuantileSearch::new(probabilities, method)?;
    let (condition, keys) = (arguments.filter.condition.as_deref(), arguments.by.as_deref());
    let options = SourceOptions { condition, keys, ..SourceOptions::default() };
    let mut source = Source::open(&arguments.source, options, choice)?;
    let style = match (arguments.json, arguments.csv) {
        (true, _) => Style::Json,
        (_, true) => Style::Csv,
        _ => Style::Table,
    };
    let shape = source.shape().to_vec();
    let printer = Printer { style, dtype: source.dtype(), shape: &shape, probabilities };
    if keys.is_none() {
        let findings = measure(&mut source, search)?;
        return report::print(|stdout| printer.whole(&findings, stdout));
    }

    let groups = measure_groups(&mut source)?;
    let whole = source.whole();
    let scope = whole.values.over_labels(groups.labels(keys_taken(&whole)), groups.len());
    let quantiles =
        Vec::from_iter(probabilities.iter().map(|&own| scope.quantile_by(own, method).into_any()));
    let quantiles =
        source.evaluate(&quantiles)?.into_iter().map(|own| own.into_typed::<f64>()?.download());
    let quantiles = quantiles.collect::<selp::Result<Vec<_>>>()?;
    let findings = |(nth, (key, stats)): (usize, (i128, Stats))| {
        let quantiles = quantiles.iter().map(|own| as_element(own[nth], printer.dtype)).collect();
        Findings { key: Some(key), missing: stats.missing(), stats, quantiles }
    };
    report::print(|stdout| printer.groups(|| groups.iter().enumerate().map(findings), stdout))
}

/// A quantile of integers that is whole prints as they do, unless the `f64` may have rounded it.
fn as_element(quantile: f64, dtype: DType) -> Value {
    let is_whole = !dtype.is_real() && !dtype.is_half() && quantile.fract() == 0.0;
    let is_exact = quantile.abs() < (1u64 << f64::MANTISSA_DIGITS) as f64;
    if is_whole && is_exact { Value::Integer(quantile as i128) } else { Value::Real(quantile) }
}

/// The first pass gives everything but the quantiles, and starts the search for those.
fn measure(source: &mut Source, mut search: QuantileSearch) -> Result<Findings> {
    let mut stats = source.device().zeros_of(source.dtype(), &[0])?.stats()?;
    let mut taken = 0;
    source.for_each_piece(|range, channels| {
        let values = taken_of(&channels[0].values, &channels[0]);
        stats.merge(&values.stats()?)?;
        taken += channels[0].condition.as_ref().map_or(Ok(range.len() as u64), Formula::count)?;
        Ok(search.add(values)?)
    })?;
    loop {
        if let Some(quantiles) = search.end_pass()? {
            return Ok(Findings { key: None, missing: taken - stats.count(), stats, quantiles });
        }
        source.for_each_piece(|_, channels| {
            Ok(search.add(taken_of(&channels[0].values, &channels[0]))?)
        })?;
    }
}

fn measure_groups(source: &mut Source) -> Result<Groups> {
    let mut all = None::<Groups>;
    source.for_each_piece(|_, channels| {
        let own = channels[0].values.stats_by(keys_taken(&channels[0]))?;
        match &mut all {
            Some(all) => all.merge(&own)?,
            None => all = Some(own),
        }
        Ok(())
    })?;
    Ok(all.expect("even an empty array has a piece"))
}

/// `values`, but nodata where the channel's condition fails.
fn taken_of<'a>(values: &Expr<'a>, channel: &Channel<'a>) -> Expr<'a> {
    channel
        .condition
        .as_ref()
        .map_or_else(|| values.clone(), |condition| values.only_where(condition))
}

fn keys_taken<'a>(channel: &Channel<'a>) -> Expr<'a> {
    taken_of(channel.keys.as_ref().expect("keys were asked for"), channel)
}
