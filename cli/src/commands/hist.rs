//! `selp hist`: counts in bins, as bars or as JSON.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use selp::histogram::{Bins, Counts, Histogram, Samples};
use selp::{DType, Value};

use crate::device::DeviceChoice;
use crate::formats::{Number, digits};
use crate::pictures::{Series, check_plot_path, plot_histogram};
use crate::report;
use crate::source::{Channel, Filter, Source, SourceArguments, SourceOptions};

/// In all bands together. Their counts and edges then take about 4 GiB.
const MOST_BINS: usize = 1 << 26;
/// The longest bar, in columns.
const BAR_WIDTH: u128 = 40;
/// A bar's last column, by its eighths.
const BAR_ENDS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
/// A longer run of empty bins is shown as one row.
const MOST_EMPTY_ROWS: usize = 2;

/// Count a file's or a program's values in bins
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  selp hist scene.tif --bins 16\n  \
    selp hist -e '(nir - red) / (nir + red)' -i red=B4.tif -i nir=B5.tif --bins 20 --range -1 1\n  \
    selp hist depth.npy --edges 0,1,10,inf --where 'x > 0' --json")]
#[command(group = clap::ArgGroup::new("binning").args(["bins", "edges"]).required(true))]
pub struct Arguments {
    #[command(flatten)]
    source: SourceArguments,

    /// The number of bins, all of one width
    #[arg(long, value_name = "N")]
    bins: Option<usize>,

    /// The first and the last edge [default: each channel's least and greatest finite value]
    #[arg(long, value_names = ["LO", "HI"], num_args = 2, action = clap::ArgAction::Set)]
    #[arg(allow_hyphen_values = true, conflicts_with = "edges")]
    range: Option<Vec<Number>>,

    /// The edges of the bins, from least to greatest
    #[arg(long, value_name = "A,B,...", value_delimiter = ',', allow_hyphen_values = true)]
    edges: Option<Vec<Number>>,

    /// Count a value on the last edge as above the bins, and not in the last
    #[arg(long)]
    half_open: bool,

    #[command(flatten)]
    filter: Filter,

    /// Print JSON in place of bars
    #[arg(long)]
    json: bool,

    /// Also draw the histogram, to a .svg or .png file
    #[arg(long, value_name = "PATH")]
    plot: Option<PathBuf>,
}

impl Arguments {
    /// The bins, unless they depend on the values.
    fn fixed_bins(&self) -> Result<Option<Bins>> {
        // An integer that no sample type holds exactly is only a way to spell a real.
        let limit = |&number: &Number| match number {
            Number::Integer(whole) if whole.unsigned_abs() > 1 << 64 => number.to_f64().into(),
            _ => Value::from(number),
        };
        let bins = match (&self.edges, self.range.as_deref()) {
            (Some(edges), _) => Bins::with_edges(edges.iter().map(limit))?,
            (_, Some([lo, hi])) => Bins::even(self.count(), limit(lo)..=limit(hi))?,
            _ => return self.bins_covering(None).map(|_| None),
        };
        Ok(Some(self.ended(bins)))
    }

    fn bins_covering(&self, extremes: Option<(Value, Value)>) -> Result<Bins> {
        Ok(self.ended(Bins::covering(self.count(), extremes)?))
    }

    fn count(&self) -> usize {
        self.bins.unwrap_or(0)
    }

    fn ended(&self, bins: Bins) -> Bins {
        if self.half_open { bins.half_open() } else { bins }
    }
}

/// One channel's result.
struct Counted {
    counts: Counts,
    edges: Vec<Number>,
    is_closed: bool,
}

fn check_bins(count: usize) -> Result<()> {
    ensure!(count <= MOST_BINS, "{count} bins need too much memory: the most is {MOST_BINS}");
    Ok(())
}

pub fn run(arguments: Arguments, choice: DeviceChoice) -> Result<()> {
    check_bins(arguments.count())?;
    let fixed = arguments.fixed_bins()?;
    arguments.plot.as_deref().map(check_plot_path).transpose()?;
    let condition = arguments.filter.condition.as_deref();
    let options = SourceOptions { condition, every_band: true, ..SourceOptions::default() };
    let mut source = Source::open(&arguments.source, options, choice)?;
    let dtype = source.dtype();
    ensure!(
        !dtype.is_complex(),
        "a histogram needs an order, and {dtype} has none: take abs or real"
    );
    check_bins(source.channels() * fixed.as_ref().map_or(arguments.count(), Bins::count))?;

    let bins: Vec<Bins> = match fixed {
        Some(bins) => vec![bins; source.channels()],
        None => {
            let ranges = extremes(&mut source)?.into_iter();
            ranges.map(|range| arguments.bins_covering(range)).collect::<Result<_>>()?
        }
    };
    let channels = count(&mut source, &bins)?;
    if let Some(path) = &arguments.plot {
        let reals = |channel: &Counted| channel.edges.iter().map(|edge| edge.to_f64()).collect();
        let edges: Vec<Vec<f64>> = channels.iter().map(reals).collect();
        let series = channels.iter().zip(&edges);
        let series = series.map(|(channel, edges)| Series { counts: &channel.counts.bins, edges });
        plot_histogram(path, source.title(), &series.collect::<Vec<_>>())?;
    }
    report::print(|stdout| match arguments.json {
        true => write_json(stdout, &channels),
        false => write_bars(stdout, &channels, dtype),
    })
}

fn samples<'a>(channel: &Channel<'a>) -> Samples<'a> {
    channel.condition.iter().fold(Samples::new(&channel.values), Samples::filter)
}

fn number(value: Value) -> Number {
    match value {
        Value::Integer(whole) => Number::Integer(whole),
        Value::Real(real) => Number::Real(real),
        other => unreachable!("{other} is no sample and no edge"),
    }
}

/// Each channel's least and greatest finite value.
fn extremes(source: &mut Source) -> Result<Vec<Option<(Value, Value)>>> {
    let is_below = |a, b| match (number(a), number(b)) {
        (Number::Integer(a), Number::Integer(b)) => a < b,
        (a, b) => a.to_f64() < b.to_f64(),
    };
    let mut ranges = vec![None; source.channels()];
    source.for_each_piece(|_, channels| {
        for (range, channel) in ranges.iter_mut().zip(channels) {
            let Some((lo, hi)) = samples(channel).finite_range()? else { continue };
            let (least, greatest) = range.get_or_insert((lo, hi));
            *least = if is_below(lo, *least) { lo } else { *least };
            *greatest = if is_below(*greatest, hi) { hi } else { *greatest };
        }
        Ok(())
    })?;
    Ok(ranges)
}

fn count(source: &mut Source, bins: &[Bins]) -> Result<Vec<Counted>> {
    let histograms = bins.iter().map(|bins| Histogram::new(source.device(), bins));
    let mut histograms = histograms.collect::<selp::Result<Vec<_>>>()?;
    source.for_each_piece(|_, channels| {
        let mut pairs = histograms.iter_mut().zip(channels);
        Ok(pairs.try_for_each(|(histogram, channel)| histogram.add(samples(channel)))?)
    })?;
    let counted = |(histogram, bins): (Histogram, &Bins)| {
        let edges = bins.edges(source.dtype()).map(number).collect();
        Ok(Counted { counts: histogram.download()?, edges, is_closed: bins.is_closed() })
    };
    histograms.into_iter().zip(bins).map(counted).collect()
}

fn write_json(output: &mut dyn Write, channels: &[Counted]) -> io::Result<()> {
    let comma = |nth| if nth == 0 { "" } else { ", " };
    write!(output, "{{\"channels\": [")?;
    for (nth, Counted { counts, edges, .. }) in channels.iter().enumerate() {
        write!(output, "{}{{\"counts\": [", comma(nth))?;
        for (nth, count) in counts.bins.iter().enumerate() {
            write!(output, "{}{count}", comma(nth))?;
        }
        write!(output, "], \"edges\": [")?;
        for (nth, edge) in edges.iter().enumerate() {
            // An `f32` edge has all the digits of its `f64`, so that a reader compares rightly.
            let quote = if edge.to_f64().is_finite() { "" } else { "\"" };
            write!(output, "{}{quote}{}{quote}", comma(nth), spell(*edge, DType::F64))?;
        }
        let Counts { below, above, missing, .. } = counts;
        write!(output, "], \"below\": {below}, \"above\": {above}, \"missing\": {missing}}}")?;
    }
    writeln!(output, "]}}")
}

fn spell(edge: Number, dtype: DType) -> String {
    match edge {
        Number::Integer(whole) => whole.to_string(),
        Number::Real(real) => digits(real, dtype),
    }
}

fn write_bars(output: &mut dyn Write, channels: &[Counted], dtype: DType) -> io::Result<()> {
    for (nth, Counted { counts, edges, is_closed }) in channels.iter().enumerate() {
        if channels.len() > 1 {
            writeln!(output, "{}band {}", if nth == 0 { "" } else { "\n" }, nth + 1)?;
        }
        let rows = rows(&counts.bins);
        let edge = |nth: usize| spell(edges[nth], dtype);
        let width = rows.iter().map(|row| edge(row.start).len().max(edge(row.end).len())).max();
        let (width, tallest) = (width.unwrap_or(0), counts.bins.iter().copied().max().unwrap_or(0));
        let count_width = tallest.to_string().len();
        for row in rows {
            let (lo, hi, count) = (edge(row.start), edge(row.end), counts.bins[row.start]);
            let end = if *is_closed && row.end == counts.bins.len() { ']' } else { ')' };
            let line = format!(
                "[{lo:>width$}, {hi:>width$}{end}  {count:>count_width$}  {}",
                bar(count, tallest)
            );
            writeln!(output, "{}", line.trim_end())?;
        }
        let Counts { below, above, missing, .. } = counts;
        writeln!(output, "below {below}, above {above}, missing {missing}")?;
    }
    Ok(())
}

/// The bins of each row: one, or a run of empty ones.
fn rows(counts: &[u64]) -> Vec<std::ops::Range<usize>> {
    let (mut rows, mut start) = (Vec::new(), 0);
    for run in counts.chunk_by(|&a, &b| a == 0 && b == 0) {
        let step = if run.len() > MOST_EMPTY_ROWS { run.len() } else { 1 };
        rows.extend((start..start + run.len()).step_by(step).map(|first| first..first + step));
        start += run.len();
    }
    rows
}

/// Its length is rounded up, so that no count but zero looks like it.
fn bar(count: u64, tallest: u64) -> String {
    let eighths = (8 * BAR_WIDTH * u128::from(count)).div_ceil(tallest.max(1).into()) as usize;
    "█".repeat(eighths / 8) + BAR_ENDS[eighths % 8]
}
