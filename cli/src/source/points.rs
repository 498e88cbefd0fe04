//! A program's inputs, read whole, as the points of a rule over pairs.

use anyhow::{Result, ensure};
use selp::Layers;
use selp::prelude::*;

use super::job::{Job, Work};
use super::{ProgramArguments, Scope};
use crate::device::DeviceChoice;

pub struct Points {
    scope: Scope,
    /// Each input's values, and where they are not nodata, if some may be.
    columns: Vec<(Array, Option<Array<bool>>)>,
}

impl Points {
    pub fn read(arguments: &ProgramArguments, choice: DeviceChoice) -> Result<Self> {
        let program = super::job::program_of(arguments)?;
        let Job { scope, mut pieces, .. } =
            Job::open(Work::Pairs, arguments, &program, Default::default(), choice)?;
        let mut columns = Vec::new();
        for (input, values) in scope.inputs.iter().zip(&scope.values) {
            let (name, shape) = (&input.name, values.shape()?);
            let len = shape.iter().product::<usize>();
            ensure!(
                shape.iter().filter(|&&len| len != 1).count() <= 1,
                "`{name}` has the shape {shape:?}, and an input of pairs has one axis: PATH:HEADING picks a table's column"
            );
            let known = values.may_be_nodata().then(|| (!values.is_nodata()).into_any());
            let raw = if known.is_some() {
                values.encode(values.dtype(), Some(0.into()))?.values
            } else {
                values.clone()
            };
            let mut arrays = pieces
                .evaluate(&Vec::from_iter([raw].into_iter().chain(known)))?
                .into_iter()
                .map(|array| array.reshape(&[len]));
            let values = arrays.next().expect("they were asked for")?;
            let known = arrays.next().map(|known| known?.into_typed::<bool>()).transpose()?;
            // A rule is faster where it need not test for nodata.
            let has_gaps = known.as_ref().map_or(Ok(len as u64), Formula::count)? < len as u64;
            columns.push((values, known.filter(|_| has_gaps)));
        }
        Ok(Self { scope, columns })
    }

    pub fn bind(&self) -> Result<Layers<'_>> {
        let values = self.columns.iter().map(|(values, known)| {
            known.as_ref().map_or(values.expr(), |known| values.only_where(known))
        });
        self.scope.bind_pairs(&Vec::from_iter(values))
    }
}
