//! Small jobs that between them launch every kernel that selp ships, on ragged inputs.
//!
//! They give the same results on every device. The sanitizers and the stand-in driver run them.

use selp::histogram::{Region, Samples};
use selp::nbody::Gravity;
use selp::prelude::*;
use selp::reduce::QuantileMethod;
use selp::scalar::Number;
use selp::stream::Stream;
use selp::text::{Csv, slots, strings};
use selp::{Complex, Edge, Pass, Real, Result, lookup};

use crate::exact::{ALL_F64, cancelling};
use crate::{Sample, samples};

/// Calls `$callback` with the name of each job.
#[macro_export]
macro_rules! for_each_stop {
    ($callback:ident) => {
        $callback!(
            formulas shapes streams sums extremes moments quantiles
            histograms large_histograms weights
folds tables ranks running_sums selections loops pairs
csv bulk_csv text_slots
            few_bodies potential_f32 potential_f64 acceleration_f32 acceleration_f64
        );
    };
}

/// What a job found.
#[derive(Default)]
pub struct Found {
    /// Results that have the same bits everywhere, as text.
    pub exact: Vec<String>,
    /// All-pairs sums, which differ in their last bits.
    pub near: Vec<Vec<f64>>,
}

impl Found {
    fn note(&mut self, result: impl std::fmt::Debug) {
        self.exact.push(format!("{result:?}"));
    }

    fn note_text(&mut self, text: &Array<u8>) -> Result<()> {
        self.exact.push(String::from_utf8_lossy(&text.download()?).into());
        Ok(())
    }
}

/// More than two of the largest tiles.
const LEN: usize = 70_003;
/// More than one tile of a reduction.
const SHORT: usize = 17_003;

/// Small whole numbers, whose sums are exact in any order.
fn whole<T: Number>(device: &Device, len: usize) -> Result<Array<T>> {
    let bytes = Vec::from_iter((0..len).map(|index| (index * 37 % 101) as u8));
    device.upload(&bytes)?.cast().eval()
}

/// The stores, the count, a tally and a table.
pub fn formulas(device: &Device, found: &mut Found) -> Result<()> {
    let (x, y) = (whole::<f32>(device, SHORT)?, whole::<u8>(device, SHORT)?);
    let (table, mut out) = (whole::<f32>(device, 50)?, device.zeros::<f32>(&[SHORT])?);
    let (x, y) = (x.slice(1..)?, y.slice(..SHORT - 1)?);
    let value = select(x.lt(40.0), x.ln(), lookup(&table, &y).fill(-1.0));
    found.note(Pass::new().store(&value, out.slice_mut(1..)?).tally(y.eq(7)).run()?);
    out.update(|out| out * 0.5)?;
    found.note((out.download()?, value.gt(2.0).count()?));
    Ok(())
}

/// Patches with their border, broadcasts, strides and gathers.
pub fn shapes(device: &Device, found: &mut Found) -> Result<()> {
    for [rows, columns] in [[48, 80], [37, 53]] {
        let (x, pixels) =
            (whole::<f32>(device, rows * columns)?, whole::<u8>(device, 3 * rows * columns)?);
        let (mut x, pixels) = (x.reshape(&[rows, columns])?, pixels.reshape(&[columns, rows, 3])?);
        x.update(|x| {
            x.neighbor(&[-1, 1], Edge::Wrap) - x.neighbor(&[2, -1], Edge::Nodata).fill(0.0)
        })?;
        let channels = pixels.index_axis(2, 0) + pixels.index_axis(2, 2);
        found.note(
            (&x * x.index_axis(0, 3).flip(0) + channels.transpose().cast::<f32>())
                .eval()?
                .download()?,
        );
        found.note((channels.eval()?.download()?, x.at(&channels).sum()?));
    }
    Ok(())
}

/// Copies beside the kernels.
pub fn streams(device: &Device, found: &mut Found) -> Result<()> {
    let (input, mut output) = (samples::<u16>(1001, 1), vec![0u16; 1001]);
    let stream = Stream::new(device, 1001).piece_len(300).input(&input).output(&mut output);
    stream.run(|mut piece| piece.input::<u16>(0)?.max(9).eval_into(piece.output::<u16>(0)?))?;
    found.note(output);
    Ok(())
}

/// Notes `$result` of the formula `$x`, as a short one of each type and as one with so many steps
/// that it gets the kernel with fewer lanes.
macro_rules! short_and_long {
    ($device:ident, $found:ident, $($type:ty)*, |$x:ident| $result:expr) => {$({
        let array = whole::<$type>($device, SHORT)?;
        let (short, other) = (array.slice(1..)?.expr(), array.slice(..SHORT - 1)?);
        let long = (0..50).fold(short.clone(), |x, _| x.min(&other).max(&short));
        for $x in [short, long] {
            $found.note($result);
        }
    })*};
}

/// Sums of reals, integers and complex numbers, and of terms that are too far apart for one band.
pub fn sums(device: &Device, found: &mut Found) -> Result<()> {
    short_and_long!(device, found, f32 f64 i32 i64, |x| x.sum()?);
    let far_apart = device.upload(&cancelling(SHORT, ALL_F64, 1))?;
    found.note((far_apart.sum()?, far_apart.cast::<f32>().sum()?));
    let z = Vec::from_iter((0..SHORT).map(|nth| Complex::new((nth % 7) as f64, 1.0)));
    let z = device.upload(&z)?;
    found.note((z.sum()?, (0..100).fold(z.expr(), |sum, _| sum + &z).sum()?));
    Ok(())
}

/// The least and the greatest, with keys of both widths.
pub fn extremes(device: &Device, found: &mut Found) -> Result<()> {
    short_and_long!(device, found, f32 f64, |x| x.argmax()?);
    Ok(())
}

/// Statistics of reals and of integers.
pub fn moments(device: &Device, found: &mut Found) -> Result<()> {
    short_and_long!(device, found, f32 f64 u8 i16 i32 i64, |x| {
        let stats = x.stats()?;
        (stats.count(), stats.mean(), stats.std(), stats.argmax())
    });
    let far_apart = device.upload(&cancelling(SHORT, ALL_F64, 1))?;
    found.note((far_apart.stats()?, far_apart.cast::<f32>().stats()?));
    Ok(())
}

/// The passes of a search.
pub fn quantiles(device: &Device, found: &mut Found) -> Result<()> {
    let x = device.upload(&samples::<f32>(SHORT, 2))?;
    found.note(x.quantiles(&[0.1, 0.5], QuantileMethod::Lower)?);
    Ok(())
}

fn whole_and_region<T: Sample>(device: &Device, found: &mut Found, bins: usize) -> Result<()> {
    let (x, bins) = (device.upload(&samples::<T>(LEN, 3))?, Bins::even(bins, 0..1 << 19)?);
    // It ends with the array, where a careless load would pass it.
    let region = Region { start: LEN - 59 * 1111 - 1000, width: 1000, rows: 60, stride: 1111 };
    for samples in [Samples::new(&x.slice(1..)?), Samples::new(&x).region(region)] {
        found.note(samples.histogram(&bins)?.download()?);
    }
    Ok(())
}

/// Counters that fit shared memory.
pub fn histograms(device: &Device, found: &mut Found) -> Result<()> {
    whole_and_region::<u8>(device, found, 256)?;
    whole_and_region::<u16>(device, found, 4096)?;
    whole_and_region::<f32>(device, found, 256)?;
    let (x, y) = (whole::<f64>(device, SHORT)?, whole::<f64>(device, SHORT)?);
    found.note((&x + &y).histogram(&Bins::with_edges([0, 3, 50, 190])?)?.download()?);
    Ok(())
}

/// Counters in several windows, and behind a cache.
pub fn large_histograms(device: &Device, found: &mut Found) -> Result<()> {
    whole_and_region::<u32>(device, found, 1 << 16)?;
    whole_and_region::<u32>(device, found, 1 << 19)
}

/// Sums of weights in shared memory, and past it.
pub fn weights(device: &Device, found: &mut Found) -> Result<()> {
    let (x, weights) = (
        device.upload(&samples::<u16>(SHORT, 4))?,
        device.upload(&cancelling(SHORT, 900..=1100, 2))?,
    );
    for bins in [16, 1 << 14] {
        found.note(Samples::new(&x).weigh(&weights, &Bins::even(bins, 0..1 << 16)?)?);
    }
    Ok(())
}

/// Lines that end in shared memory, and lines that several blocks share.
pub fn folds(device: &Device, found: &mut Found) -> Result<()> {
    short_and_long!(device, found, f32 f64, |x| {
    let (all, grid) = (x.over_all(), x.at(device.index(&[90, 70], 0) * 70 + device.index(&[90, 70], 1)));
    let of_all = [all.sum() + all.max(), all.std(), x.gt(9.0).over_all().count().cast()];
    (selp::stack(of_all).eval()?.download()?, grid.over_axis(0).sum().eval()?.download()?)
    });
    let x = whole::<i32>(device, 70 * 90)?.reshape(&[70, 90])?;
    for over in [x.over_axis(0), x.over_axis(1)] {
        found.note((over.sum() + over.argmax()).eval()?.download()?);
        found.note((over.var().eval()?.download()?, over.mean().eval()?.download()?));
    }
    let x = device.upload(&samples::<f32>(70 * 90, 8))?.reshape(&[70, 90])?;
    found.note(x.over_window(&[5, 5], selp::Edge::Reflect).mean().eval()?.download()?);
    let rows = x.over_axis(1).keepdims();
    found.note(((&x - rows.max()) / rows.sum()).eval()?.download()?);
    Ok(())
}

/// Tables in shared memory and past it, and keys that lie far apart.
pub fn tables(device: &Device, found: &mut Found) -> Result<()> {
    let (x, nth) = (whole::<f32>(device, LEN)?, device.arange(0, LEN as i64, 1));
    for count in [3, 5000] {
        let over = x.over_labels(&nth % count, count as usize);
        found.note((over.sum() + over.max()).eval()?.download()?);
        found.note(over.std().eval()?.download()?);
    }
    found.note(x.stats_by(&nth % 50 * 1_000_000_007)?);
    Ok(())
}

/// Quantiles of lines that a warp holds, and of longer ones.
pub fn ranks(device: &Device, found: &mut Found) -> Result<()> {
    let x = device.upload(&samples::<f64>(1100 * 35, 8))?.reshape(&[1100, 35])?;
    for axis in [0, 1] {
        found.note(x.over_axis(axis).median().eval()?.download()?);
        found.note(x.cast::<f32>().over_axis(axis).quantile(0.9).eval()?.download()?);
    }
    Ok(())
}

/// By tiles and by lines.
pub fn running_sums(device: &Device, found: &mut Found) -> Result<()> {
    let x = whole::<i32>(device, 131 * 130)?.reshape(&[131, 130])?;
    let (singles, doubles) = (x.cast::<f32>() * 0.1, x.cast::<f64>() * 0.1);
    found.note((x.cumsum() + x.cumsum_axis(0)).eval()?.download()?);
    found.note((singles.cumsum() + singles.cumsum_axis(1)).eval()?.download()?);
    found.note((doubles.cumsum() + doubles.cumsum_axis(0)).eval()?.download()?);
    Ok(())
}

/// Elements of one word, of two, and of more.
pub fn selections(device: &Device, found: &mut Found) -> Result<()> {
    let x = whole::<u8>(device, SHORT)?;
    found.note((x.compress(x.gt(50))?.download()?, x.eq(7).nonzero()?.download()?));
    found.note(x.cast::<f64>().complex(1.0).compress(x.lt(9))?.download()?);
    Ok(())
}

/// A loop in a kernel, and a window's stages.
pub fn loops(device: &Device, found: &mut Found) -> Result<()> {
    let x = whole::<f32>(device, 48 * 80)?.reshape(&[48, 80])?;
    let halved = selp::repeat_until(21, x.expr(), |x| x.lt(1.0), |x| &x / x.sqrt().max(1.5));
    found.note(halved.over_window(&[35, 7], Edge::Reflect).max().eval()?.download()?);
    Ok(())
}

/// Packed text, by the general kernels.
pub fn csv(device: &Device, found: &mut Found) -> Result<()> {
    fn of<T: Sample>(device: &Device, found: &mut Found) -> Result<()> {
        let x = device.upload(&samples::<T>(5003, 5))?;
        found.note_text(&Csv::new().separator(", ")?.columns(7)?.format(x.slice(1..)?)?)?;
        let strings = strings(x.with_nodata(0))?;
        found.note(strings.offsets.download()?);
        found.note(strings.validity.map(|bits| bits.download()).transpose()?);
        found.note_text(&strings.text)
    }
    let jobs = [of::<u8>, of::<i32>, of::<i64>, of::<u64>, of::<f32>, of::<f64>];
    jobs.iter().try_for_each(|job| job(device, found))
}

/// Packed text, by the kernels that only large arrays get.
pub fn bulk_csv(device: &Device, found: &mut Found) -> Result<()> {
    fn of<T: Sample>(device: &Device, found: &mut Found) -> Result<()> {
        let x = device.upload(&samples::<T>(1049, 6).repeat(1000))?;
        found.note_text(&Csv::new().columns(7)?.format(&x)?)
    }
    let jobs = [of::<u8>, of::<u16>, of::<i32>, of::<u32>, of::<i64>];
    jobs.iter().try_for_each(|job| job(device, found))
}

/// Text in slots.
pub fn text_slots(device: &Device, found: &mut Found) -> Result<()> {
    fn of<T: Sample, const WIDTH: usize>(device: &Device, found: &mut Found) -> Result<()> {
        let slots = slots(device.upload(&samples::<T>(5003, 7))?.slice(1..)?, WIDTH)?;
        found.note(slots.lens.download()?);
        found.note_text(&slots.text)
    }
    let narrow = [of::<u8, 3>, of::<u8, 4>, of::<u8, 5>, of::<i32, 11>];
    let wide = [of::<i64, 20>, of::<u64, 67>, of::<f32, 16>, of::<f64, 255>];
    narrow.iter().chain(&wide).try_for_each(|job| job(device, found))
}

/// The potential of `count` bodies if `AXES` is 1, and else their acceleration.
fn gravity<T: Real + Into<f64>, const AXES: usize>(
    device: &Device,
    found: &mut Found,
    count: usize,
) -> Result<()> {
    let coordinate = |nth: usize| T::from_f64((nth as f64).sin());
    let positions = device.upload(&Vec::from_iter((0..3 * count).map(coordinate)))?;
    let (positions, masses) = (positions.reshape(&[count, 3])?, whole::<T>(device, count)?);
    let gravity = Gravity::new(&positions, &masses).softening(T::from_f64(0.1));
    let mut sums = device.zeros::<T>(&[count, 3][..AXES.min(2)])?;
    match AXES {
        1 => gravity.potential_into(&mut sums)?,
        _ => gravity.acceleration_into(&mut sums)?,
    }
    found.near.push(sums.download()?.into_iter().map(Into::into).collect());
    Ok(())
}

/// Sums of one way only.
pub fn few_bodies(device: &Device, found: &mut Found) -> Result<()> {
    let jobs = [gravity::<f32, 1>, gravity::<f64, 1>, gravity::<f32, 3>, gravity::<f64, 3>];
    jobs.iter().try_for_each(|job| job(device, found, 1101))
}

macro_rules! mutual {
    ($($name:ident: $type:ty, $axes:literal, $tile_len:literal;)*) => {$(
        /// About the fewest bodies for which each distance serves both of a pair.
        pub fn $name(device: &Device, found: &mut Found) -> Result<()> {
            gravity::<$type, $axes>(device, found, 31 * $tile_len + 3)
        }
    )*};
}
mutual! {
    potential_f32: f32, 1, 1024;
    potential_f64: f64, 1, 512;
    acceleration_f32: f32, 3, 1024;
    acceleration_f64: f64, 3, 768;
}

/// Whole terms, whose sums are exact in any order. A GPU also takes enough points to share work.
pub fn pairs(device: &Device, found: &mut Found) -> Result<()> {
    fn run<T: selp::Real>(device: &Device, found: &mut Found, len: i64) -> Result<()> {
        use selp::pairs::{Pairs, source, target};
        let x = (device.arange(0, len, 1) % 7).cast::<T>().eval()?;
        let gap = (target(&x) - source(&x)).abs().min(T::from_f64(3.0)) * T::from_f64(2.0);
        let sums = [Pairs::new(&gap).sum()?, Pairs::new(selp::stack([&gap, &gap])).sum()?];
        let nearest = Pairs::new(&gap).argmax()?;
        if len < 1000 {
            found.note((sums[0].download()?, sums[1].download()?, nearest.download()?));
        }
        Ok(())
    }
    for len in [300, 32 * 1024 + 9].into_iter().take(1 + usize::from(device.is_gpu())) {
        run::<f32>(device, found, len)?;
        run::<f64>(device, found, len / 2)?;
    }
    Ok(())
}
