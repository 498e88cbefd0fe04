//! `selp nbody`: the gravity of a file of bodies.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use selp::nbody::{Gravity, upload_points};
use selp::scalar::cast;
use selp::{DType, Precision, Real};

use crate::arguments::{Nodata, precision_parser};
use crate::device::DeviceChoice;
use crate::formats::table::Header;
use crate::formats::{self, Format, Number, ReadOptions};
use crate::report::Progress;
use crate::writers::WholeOutput;

const COLUMNS: [&str; 4] = ["x", "y", "z", "mass"];
/// With fewer bodies, the CPU has finished before a GPU has started.
const REPAYS_GPU: usize = 30_000;

/// Sum the gravity of every body on every other
#[derive(clap::Args)]
#[command(after_help = "\
    With G = 1, the potential is -Σ m/r and the acceleration Σ m·d/r³, d pointing at the source.\n\
    Bodies in one place add nothing to each other, unless there is softening.\n\n\
    Example:\n  selp nbody bodies.csv -o acceleration.csv --quantity acceleration")]
pub struct Arguments {
    /// Rows of x, y, z and mass: an array of four columns, or a table with those headings
    bodies: PathBuf,

    /// Where to write a row for each body; the ending chooses the format
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,

    /// What to sum
    #[arg(long, value_enum, default_value_t = Quantity::Potential)]
    quantity: Quantity,

    /// A length whose square is added to every squared distance
    #[arg(long, value_name = "EPS", default_value_t = 0.0, allow_hyphen_values = true)]
    #[arg(value_parser = parse_softening)]
    softening: f64,

    /// The precision of the sum and its results [default: f32 if the file's type fits in it]
    #[arg(long, value_parser = precision_parser())]
    precision: Option<Precision>,

    /// The value that marks a gap in the file, which is an error; `none` for no such value
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true)]
    input_nodata: Option<Nodata>,

    /// The line with a table's headings; `none` for none [default: by its looks]
    #[arg(long, value_name = "LINE")]
    header: Option<Header>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Quantity {
    Potential,
    Acceleration,
}

fn parse_softening(text: &str) -> Result<f64, &'static str> {
    let length = text.parse().ok().filter(|length: &f64| length.is_finite() && *length >= 0.0);
    length.ok_or("the softening is a length: a finite number that is not negative")
}

pub fn run(arguments: Arguments, choice: DeviceChoice) -> Result<()> {
    let output = WholeOutput::create(&arguments.output)?;
    let mut bodies = Bodies::read(&arguments.bodies, arguments.header)?;
    if let Some(Nodata(nodata)) = arguments.input_nodata {
        bodies.nodata = nodata;
    }
    let fits_f32 = selp::embedding::fits_f32(bodies.dtype);
    let results = match arguments.precision.map_or(fits_f32, |given| given == Precision::F32) {
        true => sum::<f32>(bodies, &arguments, choice),
        false => sum::<f64>(bodies, &arguments, choice),
    };
    let results = results.with_context(|| format!("cannot sum {}", arguments.bodies.display()))?;

    let name = match arguments.quantity {
        Quantity::Potential => "potential",
        Quantity::Acceleration => "acceleration",
    };
    output.write(name, &results)
}

fn sum<T: Real>(
    bodies: Bodies,
    arguments: &Arguments,
    choice: DeviceChoice,
) -> Result<selp::Array> {
    let softening = narrow::<T>(arguments.softening).context("the softening cannot be used")?;
    let (positions, masses) = bodies.into_columns::<T>()?;
    let device = choice.open(masses.len() >= REPAYS_GPU)?;
    let (positions, masses) = (upload_points(&device, &positions)?, device.upload(&masses)?);

    let mut progress = Progress::new();
    let gravity = Gravity::new(&positions, &masses).softening(softening).progress(|share| {
        progress.set(share);
        ControlFlow::Continue(())
    });
    let results = match arguments.quantity {
        Quantity::Potential => gravity.potential()?,
        Quantity::Acceleration => gravity.acceleration()?,
    };
    Ok(results.into_any())
}

/// `value` rounded to `T`, unless that would make it infinite or zero.
fn narrow<T: Real>(value: f64) -> Result<T> {
    let rounded = cast::<T, f64>(T::from_f64(value));
    ensure!(
        rounded.is_finite() == value.is_finite() && (rounded == 0.0) == (value == 0.0),
        "{value:e} is outside the range of {}: use --precision f64",
        T::DTYPE
    );
    Ok(T::from_f64(value))
}

/// The rows of a file.
struct Bodies {
    values: Vec<f64>,
    /// The type that the file has them in. Text counts as `f64`.
    dtype: DType,
    nodata: Option<Number>,
}

impl Bodies {
    fn read(path: &Path, header: Option<Header>) -> Result<Self> {
        if Format::of_input(path)?.is_text() {
            let values = formats::table::read_columns(path, &COLUMNS, header)?;
            return Ok(Self { values, dtype: DType::F64, nodata: None });
        }
        let (description, mut reader) = formats::open(path, &ReadOptions::default())?;
        let (name, dtype, shape) = (path.display(), description.dtype, &description.shape);
        let &[rows, 4] = &shape[..] else {
            bail!("{name} has the shape {shape:?}, and bodies need 4 columns: x, y, z and mass");
        };
        ensure!(description.bands() == 1, "{name} has {} bands, not one", description.bands());
        ensure!(dtype.is_real() || dtype.is_integer(), "{name} holds {dtype}, not real numbers");

        // A piece at a time, so that a file that claims more than it has fails before memory does.
        let step = (1usize << 16).next_multiple_of(description.block_rows.unwrap_or(1));
        let mut values = Vec::new();
        for first in (0..rows).step_by(step) {
            let elements = 4 * first..4 * rows.min(first + step);
            let mut bytes = vec![0; elements.len() * dtype.size()];
            reader
                .read(elements, &mut [(0, &mut bytes)])
                .with_context(|| format!("cannot read {name}"))?;
            values
                .try_reserve(bytes.len() / dtype.size())
                .with_context(|| format!("{name} is too large"))?;
            values.extend(
                bytes.chunks(dtype.size()).map(|bytes| Number::from_bytes(dtype, bytes).to_f64()),
            );
        }
        Ok(Self { values, dtype, nodata: description.nodata[0] })
    }

    /// The positions and the masses. The library refuses those that are not finite.
    fn into_columns<T: Real>(self) -> Result<(Vec<[T; 3]>, Vec<T>)> {
        let nodata = self.nodata.and_then(|nodata| nodata.fit(self.dtype)).map(Number::to_f64);
        let body = |(row, values): (usize, &[f64; 4])| {
            let [x, y, z, mass] = std::array::from_fn(|column| {
                let place = || format!("{} in row {row} (counted from 0)", COLUMNS[column]);
                ensure!(Some(values[column]) != nodata, "{} is nodata", place());
                narrow(values[column]).with_context(place)
            });
            Ok(([x?, y?, z?], mass?))
        };
        self.values.as_chunks().0.iter().enumerate().map(body).collect()
    }
}
