//! A job over arrays that are given in chunks, as Dask's are.

use std::ops::Range;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use selp::embedding::{self, Along, Chunk};

use crate::device::Device;
use crate::formula::Output;
use crate::job::{Job, stand_in};
use crate::store::write;
use crate::tensor::{Tensor, stored_type};
use crate::threads::run;
use crate::values::{Outcome, dtype_named, name_of, raise};

/// An array's type and shape.
type Layout = (String, Vec<usize>);
/// A start and an end for each axis.
type Ends<T> = Vec<(T, T)>;

fn bind(
    job: &Job,
    device: &Device,
    arrays: &[Layout],
    tables: &mut [Tensor],
) -> Outcome<(Vec<Output>, Vec<String>)> {
    let stand_ins = arrays
        .iter()
        .enumerate()
        .map(|(nth, (dtype, shape))| stand_in(nth, dtype_named(dtype)?, shape));
    job.bind(device, stand_ins.collect::<Outcome<_>>()?, tables)
}

/// The type of each output, and its shape unless the data decides that. Also the warnings.
#[pyfunction]
#[allow(clippy::type_complexity, reason = "Python takes it apart at once")]
pub fn describe(
    job: Job,
    cpu: &Device,
    arrays: Vec<Layout>,
    mut tables: Vec<Tensor>,
) -> Outcome<(Vec<(&'static str, Option<Vec<usize>>)>, Vec<String>)> {
    let (outputs, warnings) = bind(&job, cpu, &arrays, &mut tables)?;
    let layout = |own: &Output| {
        Ok((
            name_of(own.values.dtype()),
            Some(own.values.shape()?.to_vec()).filter(|_| own.kept.is_none()),
        ))
    };
    Ok((outputs.iter().map(layout).collect::<Outcome<_>>()?, warnings))
}

#[pyclass(frozen, module = "selp._native")]
pub struct Chunks {
    chunks: embedding::Chunks,
    job: Job,
    device: Py<Device>,
    /// The outputs of each pass after the rounds.
    #[pyo3(get)]
    groups: Vec<Vec<usize>>,
    _tables: Vec<Tensor>,
}

fn ranges(ends: &[(usize, usize)]) -> Vec<Range<usize>> {
    ends.iter().map(|&(start, end)| start..end).collect()
}

fn elements(chunk: &Chunk<'_, '_>, inputs: &[Option<Tensor>]) -> usize {
    inputs
        .iter()
        .flatten()
        .map(Tensor::len)
        .fold(chunk.ranges.iter().map(Range::len).product(), usize::max)
}

#[pymethods]
impl Chunks {
    #[new]
    fn new(
        job: Job,
        device: Py<Device>,
        arrays: Vec<Layout>,
        mut tables: Vec<Tensor>,
    ) -> Outcome<Self> {
        let outputs = device.get().as_guest(|| bind(&job, device.get(), &arrays, &mut tables))?.0;
        let mut groups = Vec::<Vec<usize>>::new();
        for (nth, output) in outputs.iter().enumerate() {
            if output.kept.is_some() {
                raise!(
                    PyValueError,
                    "`compress` and `nonzero` cannot be done by chunks, as their length depends on the data: index with a mask"
                );
            }
            let shape = output.values.shape()?;
            match groups
                .iter_mut()
                .find(|group| outputs[group[0]].values.shape().is_ok_and(|own| own == shape))
            {
                Some(group) => group.push(nth),
                None => groups.push(vec![nth]),
            }
        }
        let values = Vec::from_iter(
            groups
                .iter()
                .map(|group| group.iter().map(|&nth| outputs[nth].values.clone()).collect()),
        );
        let shapes = Vec::from_iter(arrays.into_iter().map(|(_, shape)| shape));
        let chunks = embedding::Chunks::new(&device.get().selp, &shapes, &values)?;
        Ok(Self { chunks, job, device, groups, _tables: tables })
    }

    fn shapes(&self) -> Vec<Vec<usize>> {
        self.chunks.shapes()
    }

    /// For each axis of each array: the axis of the pass that it follows, -1 if it is read at fixed
    /// places, and none if anywhere.
    fn reading(&self, pass: usize) -> Vec<Vec<Option<isize>>> {
        let number = |along: Along| match along {
            Along::Axis(axis) => Some(axis as isize),
            Along::Fixed => Some(-1),
            Along::Whole => None,
        };
        self.chunks
            .reading(pass)
            .into_iter()
            .map(|axes| axes.into_iter().map(number).collect())
            .collect()
    }

    fn held(&self, pass: usize, ends: Ends<usize>) -> Outcome<Vec<Option<Ends<isize>>>> {
        let ends_of = |ranges: Vec<Range<isize>>| {
            ranges.into_iter().map(|range| (range.start, range.end)).collect()
        };
        Ok(self
            .chunks
            .held(pass, &ranges(&ends))?
            .into_iter()
            .map(|held| held.map(ends_of))
            .collect())
    }

    fn reduce(
        &self,
        py: Python<'_>,
        pass: usize,
        ends: Ends<usize>,
        history: Vec<PyBackedBytes>,
        mut inputs: Vec<Option<Tensor>>,
    ) -> Outcome<Vec<u8>> {
        let chunk = self.chunk(pass, &ends, &history, &mut inputs)?;
        run(py, self.device.get(), elements(&chunk, &inputs), || Ok(self.chunks.reduce(&chunk)?))
    }

    fn merge(&self, py: Python<'_>, round: usize, states: Vec<PyBackedBytes>) -> Outcome<Vec<u8>> {
        Ok(py.detach(|| {
            self.chunks.merge(round, &Vec::from_iter(states.iter().map(|own| &own[..])))
        })?)
    }

    fn store(
        &self,
        pass: usize,
        ends: Ends<usize>,
        history: Vec<PyBackedBytes>,
        mut inputs: Vec<Option<Tensor>>,
        allocate: &Bound<'_, PyAny>,
    ) -> Outcome<Vec<String>> {
        let (chunk, device) = (self.chunk(pass, &ends, &history, &mut inputs)?, self.device.get());
        let values = run(allocate.py(), device, elements(&chunk, &inputs), || {
            Ok(self.chunks.cut(&chunk)?)
        })?;
        let inputs = Vec::from_iter(inputs.into_iter().flatten());
        write(
            &self.job,
            device,
            values.into_iter().map(Output::from).collect(),
            &inputs,
            false,
            allocate,
        )
    }
}

impl Chunks {
    fn chunk<'a>(
        &self,
        pass: usize,
        ends: &[(usize, usize)],
        history: &'a [PyBackedBytes],
        inputs: &mut [Option<Tensor>],
    ) -> Outcome<Chunk<'a, 'static>> {
        let device = self.device.get();
        let values = |input: &mut Tensor| {
            input
                .upload(device)
                .and_then(|()| Ok(input.borrow_as(device, stored_type(input.dtype))?.expr()))
        };
        let inputs = device.as_guest(|| {
            inputs
                .iter_mut()
                .map(|input| input.as_mut().map(values).transpose())
                .collect::<Outcome<_>>()
        })?;
        Ok(Chunk {
            pass,
            ranges: ranges(ends),
            history: history.iter().map(|own| &own[..]).collect(),
            inputs,
        })
    }
}
