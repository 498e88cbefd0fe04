//! A formula with all that one call gives it but the arrays.

use pyo3::prelude::*;
use selp::reduce::Reductions;
use selp::{DType, Expr, Formula as _, embedding, stream};

use crate::device::Device;
use crate::formula::{Formula, Output};
use crate::tensor::{Tensor, stored_type};
use crate::values::{Number, Outcome};

/// A call's arrays are the formula's inputs, and then the masks.
pub struct Job {
    formula: Py<Formula>,
    scalars: Vec<Number>,
    /// The input that each mask is of.
    masked: Vec<usize>,
    /// Inputs, with the values that mark their nodata.
    nodata: Vec<(usize, Number)>,
    /// What nodata becomes in a result.
    pub fill_value: Option<Number>,
    /// Those of the results, unless each has its own.
    pub dtypes: Vec<String>,
}

impl FromPyObject<'_, '_> for Job {
    type Error = PyErr;

    fn extract(job: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let (formula, scalars, masked, nodata, fill_value, dtypes) = job.extract()?;
        Ok(Self { formula, scalars, masked, nodata, fill_value, dtypes })
    }
}

/// What stands for an array that is given in pieces or chunks.
pub fn stand_in(index: usize, dtype: DType, shape: &[usize]) -> Outcome<Expr<'static>> {
    Ok(embedding::cast(&stream::input(index, stored_type(dtype), shape), dtype)?)
}

impl Job {
    /// Whether each result has a mask.
    pub fn has_masks(&self) -> bool {
        !self.masked.is_empty()
    }

    /// The outputs, and the formula's warnings.
    pub fn bind(
        &self,
        device: &Device,
        mut arrays: Vec<Expr<'static>>,
        tables: &mut [Tensor],
    ) -> Outcome<(Vec<Output>, Vec<String>)> {
        let formula = self.formula.get();
        for (&input, mask) in self.masked.iter().zip(arrays.split_off(formula.input_count())) {
            arrays[input] = arrays[input].only_where(!mask.into_typed::<bool>()?);
        }
        for &(input, Number(nodata)) in &self.nodata {
            arrays[input] = arrays[input].with_nodata(nodata);
        }
        let table = |table: &mut Tensor| {
            table.upload(device).and_then(|()| Ok(table.borrow(device)?.view()?))
        };
        formula.bind(arrays, tables.iter_mut().map(table).collect::<Outcome<_>>()?, &self.scalars)
    }

    /// As [`bind`](Self::bind), with whole arrays on `device`.
    pub fn bind_whole(
        &self,
        device: &Device,
        arrays: &mut [Tensor],
        tables: &mut [Tensor],
    ) -> Outcome<(Vec<Output>, Vec<String>)> {
        let values = |array: &mut Tensor| array.upload(device).and_then(|()| array.values(device));
        self.bind(device, arrays.iter_mut().map(values).collect::<Outcome<_>>()?, tables)
    }
}
