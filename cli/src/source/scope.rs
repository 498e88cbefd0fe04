//! What a program's names stand for.

use anyhow::Result;
use selp::embedding::{self, Origin, Origins};
use selp::{Array, Bindings, DType, Expr, Formula, Layer, Layers, Precision, Program, Value};

use super::files::Input;
use crate::formats::{Band, Number, Transform, digits};
use crate::report;

pub struct Scope {
    pub(super) program: Program,
    pub inputs: Vec<Input>,
    /// The whole of each input, with its nodata and its mask.
    pub(super) values: Vec<Expr<'static>>,
    /// How many of the first inputs are bands of a PATH. They share a name.
    pub(super) channels: usize,
    pub(super) scalars: Vec<(String, Number)>,
    /// They last as long as the process, so that one binding can serve all passes.
    pub(super) tables: &'static [(String, Array)],
    pub(super) transform: Option<Transform>,
    pub(super) precision: Option<Precision>,
    pub(super) zero_safe: bool,
    pub(super) contracts: bool,
}

impl Scope {
    pub fn bind(&self) -> Result<Layers<'static>> {
        self.bind_channel(0)
    }

    /// The program, in which the name of the channels means this one.
    pub(super) fn bind_channel(&self, channel: usize) -> Result<Layers<'static>> {
        Ok(self.program.bind(&self.bindings(channel, &self.values))?)
    }

    /// The program as a rule over pairs, whose inputs have these values. It warns as [`check`](Self::check) does.
    pub(super) fn bind_pairs<'a>(&self, values: &[Expr<'a>]) -> Result<Layers<'a>> {
        Ok(self.program.bind_pairs(&self.bindings(0, values)).inspect(warn)?)
    }

    fn bindings<'a>(&self, channel: usize, values: &[Expr<'a>]) -> Bindings<'a> {
        let mut bindings = Bindings::new().zero_safe(self.zero_safe).contract(self.contracts);
        bindings = self
            .precision
            .into_iter()
            .fold(embedding::georeferenced(bindings, self.transform), Bindings::precision);
        for (index, (input, values)) in self.inputs.iter().zip(values).enumerate() {
            if index == channel || index >= self.channels {
                bindings = bindings.input(&input.name, values);
            }
        }
        for (name, number) in &self.scalars {
            bindings = bindings.scalar(name, *number);
        }
        self.tables.iter().fold(bindings, |bindings, (name, table)| bindings.table(name, table))
    }

    /// The names of a layer's bands, and what their values mean where they are one input's own.
    pub fn bands(&self, layer: &Layer, count: usize) -> Vec<Band> {
        let Origins { whole, parts } = embedding::origins(&self.program, layer.name());
        let meaning = |origin: &Origin, band: Option<usize>| {
            let planes = &self
                .inputs
                .iter()
                .find(|input| Some(&input.name) == origin.input.as_ref())?
                .planes;
            match band.filter(|_| !origin.is_moved && planes.len() == count) {
                Some(band) => Some(planes[band].meaning.clone()),
                None => Some(planes[0].meaning.clone())
                    .filter(|first| planes.iter().all(|plane| plane.meaning == *first)),
            }
        };
        match parts.filter(|parts| parts.len() == count) {
            Some(parts) => parts
                .iter()
                .map(|part| Band {
                    name: part.name.clone(),
                    meaning: meaning(part, None).unwrap_or_default(),
                })
                .collect(),
            None => (0..count)
                .map(|band| Band {
                    name: None,
                    meaning: meaning(&whole, Some(band)).unwrap_or_default(),
                })
                .collect(),
        }
    }

    /// Checks the program, and warns of what it seldom means.
    pub(super) fn check(&self) -> Result<()> {
        let layers = self.bind()?;
        warn(&layers);
        if self.inputs.is_empty() && self.precision.is_none() {
            // An offset that is whole only once it is rounded makes a program sound in f32 alone.
            let Ok(wide) =
                self.program.bind(&self.bindings(0, &self.values).precision(Precision::F64))
            else {
                return Ok(());
            };
            let mut pairs = layers.all().iter().zip(wide.all()).rev();
            if let Some(value) = pairs.find_map(|(narrow, wide)| other_value(narrow, wide)) {
                report::warning(format_args!(
                    "a program without arrays runs in f32, and f64 gives another value, {value}: \
                     use --precision f64"
                ));
            }
        }
        Ok(())
    }
}

fn warn(layers: &Layers) {
    layers.unused().iter().for_each(|name| report::warning(format_args!("`{name}` is never used")));
    layers.warnings().iter().for_each(report::warning);
}

/// A statement's value in f64, if that in f32 is more than a shorter way to write it.
fn other_value(narrow: &Layer, wide: &Layer) -> Option<String> {
    const TOLERANCE: f64 = 1e-5;
    let value = |layer: &Layer| {
        let values = layer.expr().encode(DType::F64, None).ok()?.values;
        match values.eval().ok()?.get(&[]).ok()? {
            Value::Real(real) => Some(real),
            _ => None,
        }
    };
    let (own, exact) = (value(narrow)?, value(wide)?);
    let printed: f64 = digits(own, narrow.expr().dtype()).parse().ok()?;
    let is_whole = exact.fract() == 0.0 && exact.abs() <= (1u64 << f64::MANTISSA_DIGITS) as f64;
    let is_near = !is_whole && (printed - exact).abs() <= TOLERANCE * exact.abs();
    let is_same = printed == exact || printed.is_nan() && exact.is_nan();
    let text = digits(exact, DType::F64);
    (!is_near && !is_same)
        .then(|| wide.name().map_or(text.clone(), |name| format!("{name} = {text}")))
}
