//! The results that are not a formula's own values.

use std::ops::ControlFlow;

use pyo3::prelude::*;
use selp::embedding::{cast, check_interrupt};
use selp::histogram::{Bins, Histograms, Samples};
use selp::nbody::Gravity;
use selp::pairs::Pairs;
use selp::reduce::{Reductions, Stats};
use selp::text::Csv;
use selp::{Array, DType, Expr, Formula, Kind, Real, Value};

use crate::device::Device;
use crate::job::Job;
use crate::store::deliver;
use crate::tensor::Tensor;
use crate::threads::run;
use crate::values::{Number, Outcome, name_of, raise};

/// A job, its device, and its arrays.
#[derive(FromPyObject)]
pub struct Call(Job, Py<Device>, Vec<Tensor>);

impl Call {
    /// Runs `work` on the job's outputs. Each element of an array meets so many others.
    fn run<R: Send>(
        &mut self,
        py: Python<'_>,
        partners: usize,
        work: impl FnOnce(&[Expr<'static>]) -> Outcome<R> + Send,
    ) -> Outcome<R> {
        let Self(job, device, arrays) = self;
        let elements = arrays.iter().map(Tensor::len).max().unwrap_or(0).saturating_mul(partners);
        run(py, device.get(), elements, || {
            let outputs = job.bind_whole(device.get(), arrays, &mut [])?.0;
            work(&Vec::from_iter(outputs.into_iter().map(|output| output.values)))
        })
    }

    fn run_over_pairs(
        mut self,
        allocate: &Bound<'_, PyAny>,
        work: impl FnOnce(&[Expr<'static>]) -> Outcome<Array> + Send,
    ) -> Outcome {
        let points = self.2.iter().map(Tensor::len).max().unwrap_or(0);
        let found = self.run(allocate.py(), points, work)?;
        deliver(self.1.get(), &found, allocate, 0, false)
    }
}

fn goes_on(_: f64) -> ControlFlow<()> {
    check_interrupt().map_or(ControlFlow::Break(()), ControlFlow::Continue)
}

fn bytes_of<T: Kind>(array: &Array<T>) -> Outcome<Vec<u8>> {
    let mut bytes = vec![0; array.len() * array.dtype().size()];
    array.download_bytes(&mut bytes)?;
    Ok(bytes)
}

#[pyfunction]
pub fn finite_range(py: Python<'_>, mut call: Call) -> Outcome<Option<(Number, Number)>> {
    call.run(py, 1, |values| Ok(values[0].finite_range()?.map(|(lo, hi)| (Number(lo), Number(hi)))))
}

/// The bytes of the counts, as `u64`s. With a second output, those of its sums, as `f64`s.
#[pyfunction]
pub fn histogram(py: Python<'_>, mut call: Call, edges: Vec<Number>) -> Outcome<Vec<u8>> {
    call.run(py, 1, |values| {
        let given = Bins::with_edges(edges.iter().map(|edge| edge.0))?;
        // `Bins` would round the edges to `f32`, where NumPy widens the samples.
        let samples = match values[0].dtype() {
            DType::F32 if !given.edges(DType::F32).eq(given.edges(DType::F64)) => {
                cast(&values[0], DType::F64)?
            }
            _ => values[0].clone(),
        };
        let dtype = samples.dtype();
        // Even bins are faster, but NumPy may round their edges otherwise.
        let even = Bins::even(given.count(), edges[0].0..=edges[given.count()].0).ok();
        let bins = even.filter(|even| even.edges(dtype).eq(given.edges(dtype))).unwrap_or(given);
        Ok(match values {
            [_, weights] => Samples::new(&samples)
                .weigh(weights, &bins)?
                .bins
                .iter()
                .flat_map(|sum| sum.to_ne_bytes())
                .collect(),
            _ => bytes_of(&samples.histogram(&bins)?.to_array::<u64>(0)?)?,
        })
    })
}

type Row =
    (u64, u64, Option<Number>, Option<Number>, Option<usize>, Option<usize>, Number, f64, f64, f64);

fn row(stats: &Stats) -> Outcome<Row> {
    let ([min, max], sum) =
        ([stats.min(), stats.max()].map(|end| end.map(Number)), Number(stats.sum()?));
    let [mean, var, std] =
        [stats.mean(), stats.variance(), stats.std()].map(|found| found.unwrap_or(f64::NAN));
    Ok((
        stats.count(),
        stats.missing(),
        min,
        max,
        stats.argmin(),
        stats.argmax(),
        sum,
        mean,
        var,
        std,
    ))
}

/// Each key and its statistics, where a second output has keys. Otherwise there is one row.
#[pyfunction]
pub fn stats(py: Python<'_>, mut call: Call) -> Outcome<Vec<(Number, Row)>> {
    let keyed = |key, stats: Stats| Ok((Number(Value::Integer(key)), row(&stats)?));
    call.run(py, 1, |values| match values {
        [values, keys] => {
            values.stats_by(keys)?.iter().map(|(key, stats)| keyed(key, stats)).collect()
        }
        _ => Ok(vec![keyed(0, values[0].stats()?)?]),
    })
}

#[pyfunction]
pub fn pairs(call: Call, reducer: &str, allocate: &Bound<'_, PyAny>) -> Outcome {
    call.run_over_pairs(allocate, |rule| {
        let pairs = Pairs::new(&rule[0]).progress(goes_on);
        Ok(match reducer {
            "sum" => pairs.sum()?,
            "min" => pairs.min()?,
            "max" => pairs.max()?,
            "argmin" => pairs.argmin()?.into_any(),
            "argmax" => pairs.argmax()?.into_any(),
            "logsumexp" => pairs.logsumexp()?,
            _ => raise!(PyValueError, "`reduce` is 'sum', 'min', 'max', 'argmin', 'argmax' or 'logsumexp', not '{reducer}'"),
        })
    })
}

/// The outputs are positions, masses, and any targets.
#[pyfunction]
pub fn gravity(
    call: Call,
    is_potential: bool,
    softening: f64,
    allocate: &Bound<'_, PyAny>,
) -> Outcome {
    fn sum<T: Real>(
        values: &[Expr<'static>],
        is_potential: bool,
        softening: f64,
    ) -> Outcome<Array> {
        let arrays = values
            .iter()
            .map(|own| own.clone().into_typed::<T>()?.eval())
            .collect::<Result<Vec<_>, _>>()?;
        let gravity = Gravity::new(&arrays[0], &arrays[1])
            .softening(T::from_f64(softening))
            .progress(goes_on);
        let gravity = arrays.get(2).into_iter().fold(gravity, Gravity::at);
        Ok(if is_potential { gravity.potential()? } else { gravity.acceleration()? }.into_any())
    }
    call.run_over_pairs(allocate, |values| match values[0].dtype() {
        DType::F32 => sum::<f32>(values, is_potential, softening),
        DType::F64 => sum::<f64>(values, is_potential, softening),
        other => raise!(PyTypeError, "positions are float32 or float64, not {}", name_of(other)),
    })
}

#[pyfunction]
pub fn csv(py: Python<'_>, mut call: Call, separator: &str, row_end: &str) -> Outcome<Vec<u8>> {
    let csv = Csv::new().separator(separator)?.row_end(row_end)?;
    call.run(py, 1, |values| bytes_of(&csv.format(&values[0])?))
}

/// The offsets, the text and any validity of an Arrow array.
#[pyfunction]
#[allow(clippy::type_complexity, reason = "Python takes it apart at once")]
pub fn strings(py: Python<'_>, mut call: Call) -> Outcome<(Vec<u8>, Vec<u8>, Option<Vec<u8>>)> {
    call.run(py, 1, |values| {
        let strings = selp::text::strings(&values[0])?;
        Ok((
            bytes_of(&strings.offsets)?,
            bytes_of(&strings.text)?,
            strings.validity.as_ref().map(bytes_of).transpose()?,
        ))
    })
}
