//! Writing a job's outputs to arrays of the caller's library.

use pyo3::prelude::*;
use selp::stream::{Kept, Stream};
use selp::{Array, DType, Expr, Formula as _, Pass, Selection, embedding};

use crate::device::Device;
use crate::formula::Output;
use crate::job::{Job, stand_in};
use crate::tensor::{Tensor, stored_type};
use crate::threads::run;
use crate::values::{Outcome, dtype_named, name_of};

/// The stores of one shape, which share a kernel.
#[derive(Default)]
struct Group {
    values: Vec<Expr<'static>>,
    targets: Vec<Tensor>,
    /// Where something is lost, and a warning's words after their count.
    losses: Vec<(Expr<'static, bool>, String)>,
}

/// Stores each output in what `allocate` gives for it, and gives the warnings.
#[pyfunction]
pub fn store(
    job: Job,
    device: &Device,
    mut arrays: Vec<Tensor>,
    mut tables: Vec<Tensor>,
    allocate: &Bound<'_, PyAny>,
) -> Outcome<Vec<String>> {
    device.as_guest(|| {
        let mut is_streamed = arrays.iter().any(|array| array.is_away_from(device));
        let stand_ins =
            arrays.iter().enumerate().map(|(nth, array)| stand_in(nth, array.dtype, &array.shape));
        let streamed = is_streamed
            .then(|| job.bind(device, stand_ins.collect::<Outcome<_>>()?, &mut tables))
            .transpose()?;
        let (outputs, mut warnings) = match streamed {
            Some(bound) if bound.0.iter().all(|output| output.kept.is_none()) => bound,
            _ => {
                is_streamed = false;
                job.bind_whole(device, &mut arrays, &mut tables)?
            }
        };
        warnings.extend(write(&job, device, outputs, &arrays, is_streamed, allocate)?);
        Ok(warnings)
    })
}

pub fn write(
    job: &Job,
    device: &Device,
    outputs: Vec<Output>,
    inputs: &[Tensor],
    is_streamed: bool,
    allocate: &Bound<'_, PyAny>,
) -> Outcome<Vec<String>> {
    let (py, mut groups, mut warnings) = (allocate.py(), Vec::<Group>::new(), Vec::new());
    let mut selected = Vec::new();
    let mut elements = inputs.iter().map(Tensor::len).max().unwrap_or(0);
    for (nth, output) in outputs.into_iter().enumerate() {
        let (shape, dtype) = (output.values.shape()?, output.values.dtype());
        elements = elements.max(shape.iter().product());
        if let Some(kept) = &output.kept {
            let dtype = job.dtypes.get(nth).map_or(Ok(dtype), |name| dtype_named(name))?;
            let (values, losses) = encoded(job, &output, dtype)?;
            let selection = values.into_iter().fold(Selection::new(kept), Selection::keep);
            let arrays = run(py, device, elements, || {
                let counts = losses
                    .iter()
                    .map(|(lost, _)| (lost & kept).count())
                    .collect::<Result<Vec<_>, _>>()?;
                warnings.extend(told(&losses, &counts));
                Ok(selection.run()?)
            })?;
            for (own, array) in arrays.into_iter().enumerate() {
                let target = Tensor::allocate(allocate, nth, array.shape(), array.dtype(), own > 0);
                selected.push((target?, array));
            }
            continue;
        }
        let mut targets = vec![Tensor::allocate(allocate, nth, shape, dtype, false)?];
        if job.has_masks() {
            targets.push(Tensor::allocate(allocate, nth, shape, DType::Bool, true)?);
        }
        let (values, losses) = encoded(job, &output, targets[0].dtype)?;
        let place = groups.iter().position(|group| group.targets[0].shape == targets[0].shape);
        let group = match place {
            Some(place) => &mut groups[place],
            None => groups.push_mut(Group::default()),
        };
        elements = elements.max(targets[0].len());
        group.values.extend(values);
        group.targets.extend(targets);
        group.losses.extend(losses);
    }
    run(py, device, elements, || {
        if groups.len() > 1 && !is_streamed {
            embedding::share_stages(
                &device.selp,
                &mut Vec::from_iter(groups.iter_mut().flat_map(|group| &mut group.values)),
            )?;
        }
        let mut kept = is_streamed.then(|| Kept::new(0));
        for group in &groups {
            let counts = match &mut kept {
                Some(kept) => group.stream(device, inputs, kept)?,
                None => group.store(device)?,
            };
            warnings.extend(told(&group.losses, &counts));
        }
        // Last, as a target may be an input of the other outputs.
        selected.iter().try_for_each(|(target, array)| target.fill(device, array))?;
        Ok(warnings)
    })
}

/// Copies an array of selp's own to one of the caller's library.
pub fn deliver(
    device: &Device,
    array: &Array,
    allocate: &Bound<'_, PyAny>,
    nth: usize,
    is_mask: bool,
) -> Outcome {
    let target = Tensor::allocate(allocate, nth, array.shape(), array.dtype(), is_mask)?;
    run(allocate.py(), device, array.len(), || target.fill(device, array))
}

type Losses = Vec<(Expr<'static, bool>, String)>;

/// An output's values as a `dtype`, then any mask, and what they lose.
fn encoded(job: &Job, output: &Output, dtype: DType) -> Outcome<(Vec<Expr<'static>>, Losses)> {
    let (own, name) = (&output.values, name_of(dtype));
    let rounded = |(text, condition): &(String, Expr<'static, bool>)| {
        (
            condition.clone(),
            format!("of `{text}` were rounded, as the arithmetic's precision cannot hold them"),
        )
    };
    let (mut values, mut losses) =
        (vec![own.clone()], Vec::from_iter(output.roundings.iter().map(rounded)));
    if own.dtype() != dtype || own.may_be_nodata() {
        let encoded = own.encode(dtype, job.fill_value.map(|number| number.0))?;
        values[0] = encoded.values;
        losses.extend(
            encoded
                .saturated
                .map(|lost| (lost, format!("were beyond the range of {name}, and saturated"))),
        );
        if !job.has_masks() {
            losses.extend(encoded.zeroed.map(|lost| {
                (lost, format!("were NaN or nodata, and became 0 in {name}: give a `fill_value`"))
            }));
            losses.extend(
                encoded
                    .collisions
                    .map(|lost| (lost, "equal the `fill_value`, and will look like nodata".into())),
            );
        }
    }
    if job.has_masks() {
        values.push(own.is_nodata().into_any());
    }
    Ok((values, losses))
}

fn told(losses: &Losses, counts: &[u64]) -> Vec<String> {
    let found = losses.iter().zip(counts).filter(|(_, count)| **count > 0);
    found.map(|((_, words), count)| format!("{count} values {words}")).collect()
}

impl Group {
    fn store(&self, device: &Device) -> Outcome<Vec<u64>> {
        let mut pass = self.losses.iter().fold(Pass::new(), |pass, (lost, _)| pass.tally(lost));
        // The host's array of a result that a GPU makes of whole arrays, or of none.
        let mut staged = Vec::from_iter(self.targets.iter().map(|_| None));
        for ((values, target), staged) in self.values.iter().zip(&self.targets).zip(&mut staged) {
            pass = match target.is_away_from(device) {
                true => pass.store(
                    values,
                    staged.insert(device.selp.zeros_of(target.dtype, &target.shape)?),
                ),
                false => pass.store(values, target.borrow(device)?.into_output()?),
            };
        }
        let counts = pass.run()?;
        for (target, staged) in self.targets.iter().zip(&staged) {
            staged.iter().try_for_each(|staged| target.fill(device, staged))?;
        }
        Ok(counts)
    }

    /// All arrays are contiguous, and on the host.
    fn stream(&self, device: &Device, inputs: &[Tensor], kept: &mut Kept) -> Outcome<Vec<u64>> {
        let shape = &self.targets[0].shape;
        let view =
            |input: &Tensor| Ok(input.borrow_as(device, stored_type(input.dtype))?.view()?);
        let views = inputs.iter().map(view).collect::<Outcome<Vec<_>>>()?;
        let outputs =
            self.targets.iter().map(|target| Ok(target.borrow(device)?.into_view_mut()?));
        let mut stream = embedding::with_views(
            Stream::shaped(&device.selp, shape),
            &views,
            outputs.collect::<Outcome<_>>()?,
        )?;
        stream = self.values.iter().fold(stream, Stream::holding);
        stream = self.losses.iter().fold(stream, |stream, (lost, _)| stream.holding(lost));
        let mut counts = vec![0; self.losses.len()];
        stream.keeping(kept).run(|mut piece| {
            let mut outputs = std::mem::take(&mut piece.outputs);
            let mut pass = Pass::new();
            for (values, output) in self.values.iter().zip(&mut outputs) {
                pass = pass.store(piece.cut(values)?, output);
            }
            for (lost, _) in &self.losses {
                pass = pass.tally(piece.cut(lost)?);
            }
            counts.iter_mut().zip(pass.run()?).for_each(|(all, more)| *all += more);
            Ok(())
        })?;
        Ok(counts)
    }
}
