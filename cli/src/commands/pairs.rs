//! `selp pairs`: a rule over all pairs of points, reduced for each target.

use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::Result;
use selp::pairs::Pairs;

use crate::device::DeviceChoice;
use crate::report::Progress;
use crate::source::{Points, ProgramArguments};
use crate::writers::WholeOutput;

/// Reduce a rule over all pairs of a target and a source
#[derive(clap::Args)]
#[command(after_help = "\
    Each input has one axis. `a_i` is the target's element of the input `a`, `a_j` the source's,\n\
    and `i` and `j` are their indices. A term that is nodata is skipped.\n\n\
    Example:\n  selp pairs -i x=points.csv:x -e 'i == j ? nodata : abs(x_i - x_j)' --reduce min -o gaps.csv")]
pub struct Arguments {
    #[command(flatten)]
    program: ProgramArguments,

    /// What to make of each target's terms
    #[arg(long, value_enum, default_value_t = Reducer::Sum)]
    reduce: Reducer,

    /// Where to write a row for each target; the ending chooses the format
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Reducer {
    Sum,
    Min,
    Max,
    Argmin,
    Argmax,
    Logsumexp,
}

pub fn run(arguments: Arguments, choice: DeviceChoice) -> Result<()> {
    let output = WholeOutput::create(&arguments.output)?;
    let points = Points::read(&arguments.program, choice)?;
    let layers = points.bind()?;
    let mut progress = Progress::new();
    let pairs = Pairs::new(layers.last().expr()).progress(move |share| {
        progress.set(share);
        ControlFlow::Continue(())
    });
    let results = match arguments.reduce {
        Reducer::Sum => pairs.sum()?,
        Reducer::Min => pairs.min()?,
        Reducer::Max => pairs.max()?,
        Reducer::Argmin => pairs.argmin()?.into_any(),
        Reducer::Argmax => pairs.argmax()?.into_any(),
        Reducer::Logsumexp => pairs.logsumexp()?,
    };
    output.write(layers.last().name().unwrap_or("result"), &results)
}
