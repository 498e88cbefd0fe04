//! Running a program on small inputs, on every device.

use selp::prelude::*;
use selp::{Bindings, DType, Element, Layers, Program, Value};
use selp_tests::{Sample, assert_same, devices};

type Upload = Box<dyn Fn(&Device) -> Array>;
type Setting = Box<dyn Fn(Bindings<'_>) -> Bindings<'_>>;

/// A program's text, and what it is given.
pub struct Run {
    text: String,
    inputs: Vec<(&'static str, Upload, Option<Value>)>,
    table: Option<Upload>,
    setting: Setting,
}

pub fn run(text: &str) -> Run {
    Run {
        text: text.into(),
        inputs: Vec::new(),
        table: None,
        setting: Box::new(|bindings| bindings),
    }
}

fn upload<T: Element>(values: &[T]) -> Upload {
    let values = values.to_vec();
    Box::new(move |device| device.upload(&values).unwrap().into_any())
}

impl Run {
    pub fn input<T: Element>(mut self, name: &'static str, values: &[T]) -> Self {
        self.inputs.push((name, upload(values), None));
        self
    }

    /// Declares it for the last input.
    pub fn nodata(mut self, nodata: impl Into<Value>) -> Self {
        self.inputs.last_mut().unwrap().2 = Some(nodata.into());
        self
    }

    /// The table `t`.
    pub fn table<T: Element>(self, values: &[T]) -> Self {
        Self { table: Some(upload(values)), ..self }
    }

    pub fn with(self, setting: impl Fn(Bindings<'_>) -> Bindings<'_> + 'static) -> Self {
        Self { setting: Box::new(setting), ..self }
    }

    pub fn bound<R>(&self, device: &Device, then: impl FnOnce(Layers<'_>) -> R) -> selp::Result<R> {
        let arrays: Vec<Array> = self.inputs.iter().map(|(_, upload, _)| upload(device)).collect();
        let table = self.table.as_ref().map(|upload| upload(device));
        let mut bindings = (self.setting)(Bindings::new());
        for (&(name, _, nodata), array) in self.inputs.iter().zip(&arrays) {
            bindings = bindings
                .input(name, nodata.map_or(array.expr(), |nodata| array.with_nodata(nodata)));
        }
        if let Some(table) = &table {
            bindings = bindings.table("t", table);
        }
        Program::parse(&self.text)?.bind(&bindings).map(then)
    }

    #[track_caller]
    fn compare<T: Sample>(&self, expected: &[T], output: impl Fn(Expr<'_>) -> Expr<'_>) {
        for device in devices() {
            let found = self.bound(device, |layers| {
                output(layers.last().expr()).eval()?.into_typed::<T>()?.download()
            });
            match found.flatten() {
                Ok(found) => assert_same(&found, expected, format!("{device}, `{}`", self.text)),
                Err(error) => panic!("{device}, `{}`: {error}", self.text),
            }
        }
    }

    /// The last statement has this type, and these values.
    #[track_caller]
    pub fn gives<T: Sample>(&self, expected: &[T]) {
        self.compare(expected, |expr| expr);
    }

    /// The last statement has these values when it is written as their type.
    #[track_caller]
    pub fn writes<T: Sample>(&self, nodata: Option<Value>, expected: &[T]) {
        self.compare(expected, |expr| expr.encode(T::DTYPE, nodata).unwrap().values);
    }

    pub fn dtype(&self) -> selp::Result<DType> {
        self.bound(&Device::cpu(), |layers| layers.last().expr().dtype())
    }

    /// It is an error whose text holds all of `parts`.
    #[track_caller]
    pub fn fails(&self, parts: &[&str]) {
        let error = self.dtype().expect_err(&self.text).to_string();
        assert!(parts.iter().all(|part| error.contains(part)), "`{}` gave: {error}", self.text);
    }
}
