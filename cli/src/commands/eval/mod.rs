//! `selp eval`: a program's layers, written to files by one kernel a piece.

mod output;
mod types;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::ValueHint;
use rayon::prelude::*;
use selp::{DType, Formula, Pass, Value, View};

use self::output::Output;
use self::types::Type;
use crate::arguments::{Nodata, Setting};
use crate::device::DeviceChoice;
use crate::formats::digits;
use crate::source::{Job, ProgramArguments, Sink, rounding_warning};
use crate::{limits, report, sidecars, staging};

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

    /// Say where the time went
    #[arg(long)]
    timings: bool,
}

pub fn run(arguments: Arguments, device: DeviceChoice) -> Result<()> {
    let start = Instant::now();
    let (count, limit) = (arguments.outputs.len(), limits::ARRAYS);
    ensure!(count <= limit, "there are {count} outputs, and the limit is {limit}");
    let mut job = Job::of_program(&arguments.program, device)?;
    if arguments.outputs.is_empty() {
        return print_single_value(&job, &arguments);
    }
    let outputs = plan_outputs(&job, &arguments)?;
    let (mut staged, mut writers) = (Vec::new(), Vec::new());
    for output in &outputs {
        let file = staging::StagedFile::create(&output.path)?;
        ensure!(
            staged
                .iter()
                .map(staging::StagedFile::destination)
                .all(|path| path != file.destination()),
            "{} is named twice as an output",
            output.path.display()
        );
        writers.push(output.create(&file, &job).with_context(|| output.failure())?);
        staged.push(file);
    }
    let opened = start.elapsed();

    let dtypes: Vec<DType> = outputs.iter().map(Output::written_dtype).collect();
    let block_rows: Vec<usize> = writers.iter().filter_map(|writer| writer.block_rows()).collect();
    let write = &mut |pieces: &[&[u8]]| {
        writers.par_iter_mut().enumerate().try_for_each(|(index, writer)| {
            writer.write(pieces[index]).with_context(|| outputs[index].failure())
        })?;
        staged.iter().for_each(staging::StagedFile::start_saving);
        Ok(())
    };
    let mut warnings = BTreeMap::<String, u64>::new();
    let sink = Sink {
        dtypes: &dtypes,
        block_rows: &block_rows,
        write,
        extra_bytes: 0,
        shows_progress: true,
    };
    let timings = job.run(sink, |scope, _, inputs, destinations| {
        let layers = scope.bind(inputs)?;
        let (mut pass, mut watched) = (Pass::new(), BTreeMap::new());
        for (output, destination) in outputs.iter().zip(destinations) {
            let layer = output.layer(&layers)?;
            watched
                .extend(layer.roundings().map(|(text, at)| (rounding_warning(text), at.clone())));
            pass = pass.store(output.encode(&layer.expr(), &mut watched)?, destination);
        }
        let counts = watched.values().fold(pass, Pass::tally).run()?;
        for (warning, count) in watched.into_keys().zip(counts) {
            *warnings.entry(warning).or_default() += count;
        }
        Ok(())
    })?;
    let streamed = start.elapsed();

    for (writer, output) in writers.into_iter().zip(&outputs) {
        writer.finish().with_context(|| output.failure())?;
    }
    sidecars::commit(staged, job.georeference.as_ref())?;
    for (warning, count) in warnings.into_iter().filter(|(_, count)| *count > 0) {
        report::warning(format_args!("{}: {warning}", report::counted(count, "value")));
    }
    if arguments.timings {
        let [opening, streaming, reading, computing, writing, closing] = [
            opened,
            streamed - opened,
            timings.reading,
            timings.computing,
            timings.writing,
            start.elapsed() - streamed,
        ]
        .map(|time| format!("{:.2}", time.as_secs_f64()));
        report::line(format_args!(
            "seconds: open {opening}, stream {streaming} \
             (overlapping: read {reading}, compute {computing}, write {writing}), close {closing}"
        ));
    }
    Ok(())
}

fn plan_outputs(job: &Job, arguments: &Arguments) -> Result<Vec<Output>> {
    let stand_ins = job.scope.stand_ins(&job.device)?;
    let views: Vec<View> = stand_ins.iter().map(|array| array.view()).collect();
    let layers = job.scope.bind(&views)?;
    let plan = |text: &OsString| Output::plan(text, &layers, &job.scope, arguments);
    let outputs = arguments.outputs.iter().map(plan).collect::<Result<Vec<_>>>()?;
    let names: Vec<&str> = outputs.iter().filter_map(|output| output.name.as_deref()).collect();
    Setting::check_names(&arguments.types, "--type", "output", &names)?;
    Setting::check_names(&arguments.nodata, "--nodata", "output", &names)?;
    Ok(outputs)
}

/// A program without arrays needs no file.
fn print_single_value(job: &Job, arguments: &Arguments) -> Result<()> {
    ensure!(job.scope.inputs.is_empty(), "there is nowhere to write the result: add -o PATH");
    ensure!(
        arguments.types.is_empty() && arguments.nodata.is_empty(),
        "--type and --nodata are for output files: add -o PATH"
    );
    let expr = job.scope.bind(&[])?.last().expr();
    let narrow = |real| digits(real, expr.dtype());
    let filler =
        (expr.dtype().is_integer() || expr.dtype() == DType::Bool).then_some(Value::Integer(0));
    let dtype = if expr.dtype() == DType::Bool { DType::U8 } else { expr.dtype() };
    let text = match expr.encode(dtype, filler)?.values.eval()?.get(&[])? {
        _ if expr.is_nodata().count()? > 0 => "nodata".into(),
        Value::Real(real) => narrow(real),
        Value::Complex(z) => format!("{}+{}i", narrow(z.re), narrow(z.im)).replace("+-", "-"),
        other => other.to_string(),
    };
    report::print(|stdout| writeln!(stdout, "{text}"))
}
