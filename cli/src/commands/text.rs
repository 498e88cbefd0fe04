//! `selp text`: an array as decimal text, a piece at a time.

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use selp::Indexing;
use selp::text::{Csv, max_len, slots};

use crate::arguments::list_item;
use crate::device::DeviceChoice;
use crate::formats::Format;
use crate::formats::table::Printer;
use crate::report;
use crate::source::{Source, SourceArguments, SourceOptions};
use crate::staging::{StagedFile, commit};

/// Print an array as text: a row a line, and nodata as an empty field
#[derive(clap::Args)]
#[command(after_help = "Example:\n  selp text scene.tif:4 -o red.csv\n  \
    selp text -e '(n - r) / (n + r)' -i r=scene.tif:4 -i n=scene.tif:5 --at 120,300")]
pub struct Arguments {
    #[command(flatten)]
    source: SourceArguments,

    /// What parts the values of a row: at most 8 bytes, with \t for a tab [default: a comma, or a tab in a .tsv]
    #[arg(long = "sep", value_name = "TEXT", allow_hyphen_values = true)]
    separator: Option<String>,

    /// Print only this element, given an index for each axis, counted from 0
    #[arg(long, value_name = "ROW,COL", value_delimiter = ',', action = clap::ArgAction::Set)]
    #[arg(value_parser = list_item::<usize>)]
    at: Option<Vec<usize>>,

    /// The file to write, or - for stdout, which is the default
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
}

pub fn run(arguments: Arguments, choice: DeviceChoice) -> Result<()> {
    let path = arguments.output.as_deref().filter(|path| path.as_os_str() != "-");
    let usual = path.map_or(Ok(","), usual_separator)?;
    let separator = arguments.separator.as_deref().unwrap_or(usual).replace("\\t", "\t");
    ensure!(!separator.is_empty(), "--sep is empty, so the values of a row would run together");
    let csv = Csv::new().separator(&separator)?;
    let options = SourceOptions {
        hides_progress: path.is_none() && std::io::stdout().is_terminal(),
        extra_bytes: Printer::MOST_BYTES_A_VALUE,
        ..SourceOptions::default()
    };
    let mut source = Source::open(&arguments.source, options, choice)?;
    let dtype = source.dtype();
    let width = max_len(dtype)
        .with_context(|| format!("{dtype} has no text: print `real(x)` or `imag(x)` of it"))?;

    let mut print = |out: &mut dyn FnMut(&[u8]) -> Result<()>| match &arguments.at {
        Some(index) => print_one(&mut source, index, width, out),
        None => print_all(&mut source, csv, out),
    };
    let Some(path) = path else {
        return print(&mut |text| report::print(|stdout| stdout.write_all(text)));
    };
    let staged = StagedFile::create(path)?;
    let mut file = staged.handle()?;
    print(&mut |text| {
        file.write_all(text).with_context(|| format!("cannot write {}", path.display()))?;
        staged.start_saving();
        Ok(())
    })?;
    commit(vec![staged])
}

/// Text may have any ending but that of another format.
fn usual_separator(path: &Path) -> Result<&'static str> {
    match Format::of(path) {
        Ok(Format::Tsv) => Ok("\t"),
        Ok(Format::Csv) | Err(_) => Ok(","),
        Ok(_) => bail!("{} is no name for text: write it with `selp eval`", path.display()),
    }
}

fn print_all(
    source: &mut Source,
    csv: Csv,
    out: &mut dyn FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let mut printer = Printer::new(source.device(), csv, source.shape())?;
    source.for_each_piece(|range, channels| out(printer.print(&channels[0].values, range.len())?))
}

/// Ends the walk through the pieces once the element is printed.
#[derive(Debug)]
struct Printed;

impl std::fmt::Display for Printed {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("the element is printed")
    }
}

fn print_one(
    source: &mut Source,
    index: &[usize],
    width: usize,
    out: &mut dyn FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let shape = source.shape();
    let axes = || index.iter().zip(shape);
    ensure!(
        index.len() == shape.len() && axes().all(|(at, len)| at < len),
        "--at {index:?} is not inside the shape {shape:?}: give an index for each axis, from 0"
    );
    let wanted = axes().fold(0, |flat, (at, len)| flat * len + at);
    let outcome = source.for_each_piece(|range, channels| {
        if !range.contains(&wanted) {
            return Ok(());
        }
        let slots = slots(channels[0].values.at((wanted - range.start) as u64), width)?;
        let mut text = slots.text.download()?;
        text.truncate(slots.lens.get(&[])?.into());
        text.push(b'\n');
        out(&text)?;
        Err(anyhow::Error::msg(Printed))
    });
    outcome.or_else(|error| if error.is::<Printed>() { Ok(()) } else { Err(error) })
}
