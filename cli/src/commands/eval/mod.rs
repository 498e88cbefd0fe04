//! `selp eval`: a program's layers, written to files by one kernel a piece.

mod output;
mod pass;
mod types;

use std::ffi::OsString;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::ValueHint;
use selp::{DType, Formula, Indexing, Layer, Layers, Value};

use self::output::Output;
use self::pass::Destination;
use self::types::Type;
use crate::arguments::{Nodata, Setting};
use crate::device::DeviceChoice;
use crate::formats::{Format, digits};
use crate::source::{Job, Pieces, ProgramArguments, Scope, rounding_warning};
use crate::staging::StagedFile;
use crate::{limits, report, sidecars};

/// Run a program, and write its results
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  selp eval -i red=b4.tif -i nir=b5.tif -e '(nir - red) / (nir + red)' -o ndvi.tif
  selp eval -f model.selp -i a=scene.tif:3 -s sun=0.8 -o lai=lai.npy -o enb=map.png
  selp eval -i a=dem.tif -e 'a < 0 ? nodata : a' -o land.tif --type i16 --nodata -9999")]
pub struct Arguments {
    #[command(flatten)]
    program: ProgramArguments,

    /// Where a layer goes, the last by default: .tif, .npy, .csv, .tsv, or .png for a map
    #[arg(short, long = "output", value_name = "[NAME=]PATH", value_hint = ValueHint::FilePath)]
    outputs: Vec<OsString>,

    /// The type of one output or of all
    #[arg(long = "type", value_name = "[NAME=]TYPE", value_parser = Type::parser())]
    types: Vec<Setting<Type>>,

    /// What one output or all store for nodata; `none` to declare none [default for floats: nan]
    #[arg(long, value_name = "[NAME=]VALUE", allow_hyphen_values = true)]
    nodata: Vec<Setting<Nodata>>,

    /// Write each GeoTIFF as a cloud-optimised one, with overviews
    #[arg(long)]
    cog: bool,
    /// Print the stages, what each reads, and the passes over the inputs, and run nothing
    #[arg(long)]
    explain: bool,

    /// Say where the time went
    #[arg(long)]
    timings: bool,
}

pub fn run(arguments: Arguments, device: DeviceChoice) -> Result<()> {
    let start = Instant::now();
    let (count, limit) = (arguments.outputs.len(), limits::ARRAYS);
    ensure!(count <= limit, "there are {count} outputs, and the limit is {limit}");
    let Job { scope, grid, mut pieces } = Job::of_program(&arguments.program, device)?;
    let layers = scope.bind()?;
    if arguments.explain {
        let named = arguments
            .outputs
            .iter()
            .map(|text| Ok(output::pick_layer(text, &layers)?.0))
            .collect::<Result<Vec<_>>>()?;
        let explanation =
            layers.explain(&if named.is_empty() { vec![layers.last()] } else { named })?;
        return report::print(|stdout| writeln!(stdout, "{explanation}"));
    }
    if arguments.outputs.is_empty() {
        return print_single_value(&mut pieces, layers.last(), &arguments);
    }
    let mut destinations = Vec::<Destination>::new();
    for mut output in plan_outputs(&scope, &layers, &arguments)? {
        output.measure(&mut pieces)?;
        let file = StagedFile::create(&output.path)?;
        ensure!(
            destinations.iter().all(|earlier| earlier.file.destination() != file.destination()),
            "{} is named twice as an output",
            output.path.display()
        );
        let writer = output.create(&file, &grid).with_context(|| output.failure())?;
        destinations.push(Destination { output, file, writer });
    }
    let opened = start.elapsed();
    let warnings = pass::write_all(&mut destinations, &mut pieces)?;
    let streamed = start.elapsed();

    let mut files = Vec::new();
    for Destination { output, file, writer } in destinations {
        writer.finish().with_context(|| output.failure())?;
        files.push((file, grid.georeference_of(&output.shape)));
    }
    sidecars::commit(files)?;
    for (warning, count) in warnings.into_iter().filter(|(_, count)| *count > 0) {
        report::warning(format_args!("{}: {warning}", report::counted(count, "value")));
    }
    if arguments.timings {
        let seconds = |time: Duration| format!("{:.2}", time.as_secs_f64());
        let [opening, streaming, closing] =
            [opened, streamed - opened, start.elapsed() - streamed].map(seconds);
        let [reading, computing, writing] = pieces.timings.totals().map(seconds);
        report::line(format_args!(
            "seconds: open {opening}, stream {streaming} \
             (overlapping: read {reading}, compute {computing}, write {writing}), close {closing}"
        ));
    }
    Ok(())
}

fn plan_outputs<'a>(
    scope: &Scope,
    layers: &Layers<'a>,
    arguments: &Arguments,
) -> Result<Vec<Output<'a>>> {
    let plan = |text: &OsString| Output::plan(text, layers, scope, arguments);
    let outputs = arguments.outputs.iter().map(plan).collect::<Result<Vec<_>>>()?;
    ensure!(
        !arguments.cog || outputs.iter().any(|output| output.format == Format::Tiff),
        "--cog is for GeoTIFFs, and no output ends in .tif"
    );
    let names: Vec<&str> = outputs.iter().filter_map(|output| output.name.as_deref()).collect();
    Setting::check_names(&arguments.types, "--type", "output", &names)?;
    Setting::check_names(&arguments.nodata, "--nodata", "output", &names)?;
    Ok(outputs)
}

/// A result that is one value needs no file.
fn print_single_value(pieces: &mut Pieces, layer: &Layer, arguments: &Arguments) -> Result<()> {
    let expr = layer.expr();
    let shape = expr.shape()?;
    let is_single = layer.selection().is_none() && shape.iter().all(|&len| len == 1);
    ensure!(is_single, "there is nowhere to write the result: add -o PATH");
    ensure!(
        arguments.types.is_empty() && arguments.nodata.is_empty(),
        "--type and --nodata are for output files: add -o PATH"
    );
    ensure!(!arguments.cog, "--cog is for GeoTIFFs: add -o PATH.tif");
    let narrow = |real| digits(real, expr.dtype());
    let filler =
        (expr.dtype().is_integer() || expr.dtype() == DType::Bool).then_some(Value::Integer(0));
    let dtype = if expr.dtype() == DType::Bool { DType::U8 } else { expr.dtype() };
    let (rounded, conditions): (Vec<_>, Vec<_>) = layer.roundings().unzip();
    let conditions = conditions.into_iter().map(|at| at.fill(false).broadcast_to(shape).into_any());
    let formulas = [expr.encode(dtype, filler)?.values, expr.is_nodata().into_any()];
    let found = pieces.evaluate(&Vec::from_iter(formulas.into_iter().chain(conditions)))?;
    let first = vec![0; shape.len()];
    for (integer, is_rounded) in rounded.into_iter().zip(&found[2..]) {
        if is_rounded.get(&first)? == Value::Bool(true) {
            report::warning(format_args!("1 value: {}", rounding_warning(integer)));
        }
    }
    let text = match found[0].get(&first)? {
        _ if found[1].get(&first)? == Value::Bool(true) => "nodata".into(),
        Value::Real(real) => narrow(real),
        Value::Complex(z) => format!("{}+{}i", narrow(z.re), narrow(z.im)).replace("+-", "-"),
        other => other.to_string(),
    };
    report::print(|stdout| writeln!(stdout, "{text}"))
}
