//! A program or a traced function, apart from any arrays.

use pyo3::prelude::*;
use pyo3::types::PyTuple;
use selp::{Bindings, Expr, Layer, Precision, Program, View};

use crate::steps::{Step, build};
use crate::values::{Number, Outcome, raise};

#[derive(FromPyObject)]
struct Text {
    text: String,
    inputs: Vec<String>,
    tables: Vec<String>,
    scalars: Vec<String>,
    /// None stands for the last statement.
    outputs: Vec<Option<String>>,
    precision: Option<String>,
    zero_safe: bool,
    contract: bool,
    is_rule: bool,
}

#[derive(FromPyObject)]
struct Trace {
    inputs: usize,
    steps: Vec<Step>,
    outputs: Vec<usize>,
}

#[allow(clippy::large_enum_variant, reason = "each lies in an object of Python's")]
enum Source {
    Text(Text, Program, Bindings<'static>),
    Trace(Trace),
}

#[pyclass(frozen, module = "selp._native")]
pub struct Formula {
    source: Source,
    /// What it was made of, which pickles.
    #[pyo3(get)]
    recipe: Py<PyAny>,
}

pub struct Output {
    pub values: Expr<'static>,
    /// For a selection: where `values` are kept.
    pub kept: Option<Expr<'static, bool>>,
    /// Each integer that arithmetic may round, and where it does.
    pub roundings: Vec<(String, Expr<'static, bool>)>,
}

impl From<Expr<'static>> for Output {
    fn from(values: Expr<'static>) -> Self {
        Self { values, kept: None, roundings: Vec::new() }
    }
}

impl Output {
    fn of(layer: &Layer<'static>) -> Self {
        let (values, kept) = layer
            .selection()
            .map_or_else(|| (layer.expr(), None), |(values, kept)| (values, Some(kept)));
        let roundings =
            layer.roundings().map(|(text, condition)| (text.to_owned(), condition.clone()));
        Self { values, kept, roundings: roundings.collect() }
    }
}

#[pymethods]
impl Formula {
    #[new]
    fn new(recipe: Bound<'_, PyAny>) -> Outcome<Self> {
        let source = if recipe.hasattr("steps")? {
            Source::Trace(recipe.extract()?)
        } else {
            let text: Text = recipe.extract()?;
            let settings = Bindings::new().zero_safe(text.zero_safe).contract(text.contract);
            let settings = match text.precision.as_deref() {
                None => settings,
                Some("f32" | "float32") => settings.precision(Precision::F32),
                Some("f64" | "float64") => settings.precision(Precision::F64),
                Some(other) => {
                    raise!(PyValueError, "the precision is 'f32' or 'f64', not '{other}'")
                }
            };
            let program = Program::parse(&text.text)?;
            Source::Text(text, program, settings)
        };
        Ok(Self { source, recipe: recipe.unbind() })
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, [&self.recipe])
    }
}

impl Formula {
    pub fn input_count(&self) -> usize {
        match &self.source {
            Source::Text(text, ..) => text.inputs.len(),
            Source::Trace(trace) => trace.inputs,
        }
    }

    /// Its outputs, and its warnings.
    pub fn bind(
        &self,
        mut inputs: Vec<Expr<'static>>,
        tables: Vec<View<'static>>,
        scalars: &[Number],
    ) -> Outcome<(Vec<Output>, Vec<String>)> {
        let (text, program, mut bindings) = match &self.source {
            Source::Text(text, program, settings) => (text, program, settings.clone()),
            Source::Trace(trace) => {
                build(&trace.steps, &mut inputs)?;
                return Ok((
                    trace.outputs.iter().map(|&place| inputs[place].clone().into()).collect(),
                    Vec::new(),
                ));
            }
        };
        bindings = text
            .inputs
            .iter()
            .zip(inputs)
            .fold(bindings, |all, (name, input)| all.input(name, input));
        bindings = text
            .tables
            .iter()
            .zip(tables)
            .fold(bindings, |all, (name, table)| all.table(name, table));
        bindings = text
            .scalars
            .iter()
            .zip(scalars)
            .fold(bindings, |all, (name, scalar)| all.scalar(name, scalar.0));
        let layers =
            if text.is_rule { program.bind_pairs(&bindings)? } else { program.bind(&bindings)? };
        let output = |name: &Option<String>| {
            name.as_ref().map_or(Ok(layers.last()), |name| layers.get(name)).map(Output::of)
        };
        Ok((text.outputs.iter().map(output).collect::<Result<_, _>>()?, layers.warnings().into()))
    }
}
