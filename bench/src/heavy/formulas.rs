//! Reading a list of formulas, and making their inputs.

use anyhow::{Context, Result, bail};
use rand::Rng;
use selp::prelude::*;
use selp::{Any, DType};

use crate::harness::random;

/// One line of a list, in one of its types.
#[derive(Clone)]
pub struct Case {
    pub name: String,
    dtype: String,
    inputs: String,
    pub statements: String,
}

impl Case {
    /// The cases of a text in the form of `peers/formulas.txt`.
    pub fn parse_all(text: &str) -> Result<Vec<Self>> {
        let mut cases = Vec::new();
        for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let [name, dtypes, inputs, statements] = Vec::from_iter(line.splitn(4, " | "))[..]
            else {
                bail!("a formula has four fields: {line}");
            };
            let statements = written_out(statements).with_context(|| format!("in {name}"))?;
            cases.extend(dtypes.split(' ').map(|dtype| Self {
                name: name.into(),
                dtype: dtype.into(),
                inputs: inputs.into(),
                statements: statements.clone(),
            }));
        }
        Ok(cases)
    }

    pub fn label(&self) -> String {
        format!("{}, {}", self.name, self.dtype)
    }

    /// As the peers read it.
    pub fn line(&self) -> String {
        format!("{} | {} | {} | {}", self.name, self.dtype, self.inputs, self.statements)
    }

    /// The same formula, with each input drawn from `span`.
    pub fn with_span(&self, span: &str) -> Self {
        let names = self.inputs.split(' ').filter_map(|input| input.split(':').next());
        let inputs = Vec::from_iter(names.map(|name| format!("{name}:{span}")));
        Self { inputs: inputs.join(" "), ..self.clone() }
    }

    /// Some of an input's values, in the case's type.
    pub fn upload(&self, device: &Device, values: &[f64]) -> Result<Array<Any>> {
        let dtype = DType::ALL.iter().find(|dtype| dtype.name() == self.dtype);
        let dtype = dtype.with_context(|| format!("`{}` is no type", self.dtype))?;
        Ok(device.upload(values)?.encode(*dtype, None)?.values.eval()?)
    }

    /// Each input's name and values.
    pub fn inputs(&self, len: usize) -> Result<Vec<(&str, Vec<f64>)>> {
        let mut arrays = Vec::new();
        for (input, seed) in self.inputs.split(' ').zip(1..) {
            let (name, span) = input.split_once(':').context("an input has a span")?;
            let numbers: Vec<f64> = span.split(':').map(str::parse).collect::<Result<_, _>>()?;
            let [low, high, zeros, nans] =
                [0, 1, 2, 3].map(|nth| *numbers.get(nth).unwrap_or(&0.0));
            let values = random(len, seed, |random| match random.random::<f64>() {
                chance if chance < zeros => 0.0,
                chance if chance < zeros + nans => f64::NAN,
                _ => random.random_range(low..high),
            });
            arrays.push((name, values));
        }
        Ok(arrays)
    }
}

/// The statements with `8 { … }` as eight copies.
fn written_out(statements: &str) -> Result<String> {
    let Some((before, rest)) = statements.split_once(" { ") else { return Ok(statements.into()) };
    let (before, count) = before.rsplit_once(' ').context("a count follows a statement")?;
    let (body, after) = rest.split_once("} ").context("a brace is not closed")?;
    Ok(format!("{before} {}{after}", body.repeat(count.parse()?)))
}
