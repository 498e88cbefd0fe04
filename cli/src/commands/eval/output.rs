//! One `-o`: which layer it takes, and the type and nodata that it is stored with.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use selp::{DType, Expr, Formula, Layer, Layers};

use super::Arguments;
use super::types::Type;
use crate::arguments::{Nodata, Setting, expand_home, split_name};
use crate::formats::{self, Format, Number, Writer};
use crate::report;
use crate::source::{Job, Scope};
use crate::staging::StagedFile;

pub struct Output {
    pub path: PathBuf,
    /// The layer's name. Only the last can have none.
    pub name: Option<String>,
    pub dtype: DType,
    format: Format,
    nodata: Option<Number>,
    /// Whether `--nodata` was given.
    nodata_is_given: bool,
}

impl Output {
    pub fn plan(
        text: &OsStr,
        layers: &Layers,
        scope: &Scope,
        arguments: &Arguments,
    ) -> Result<Self> {
        let (layer, path) = pick_layer(text, layers)?;
        let (expr, name, format) = (layer.expr(), layer.name(), Format::of(&path)?);
        let dtype = match (Setting::find(&arguments.types, name), expr.dtype()) {
            (Some(Setting { value: Type(dtype), .. }), _) => *dtype,
            // A map stores no values, so its nodata need take the place of none.
            (None, own) if format == Format::Png && !own.is_real() && !own.is_complex() => {
                DType::F64
            }
            (None, DType::Bool) => DType::U8,
            (None, own) => own,
        };
        let given = Setting::find(&arguments.nodata, name).map(|setting| setting.value);
        let nodata = match given {
            Some(Nodata(Some(number))) => Some(number.fit(dtype).with_context(|| {
                format!("{} is {dtype}, which cannot hold the nodata {number}", path.display())
            })?),
            None if expr.may_be_nodata() => Some(default_nodata(expr.dtype(), dtype, scope)),
            Some(Nodata(None)) | None => None,
        };
        let (name, nodata_is_given) = (name.map(Into::into), given.is_some());
        let output = Self { path, name, dtype, format, nodata, nodata_is_given };
        let _ = output.encode(&expr, &mut BTreeMap::new()).with_context(|| output.failure())?;
        Ok(output)
    }

    pub fn failure(&self) -> String {
        format!("cannot write {}", self.path.display())
    }

    pub fn layer<'l, 'a>(&self, layers: &'l Layers<'a>) -> Result<&'l Layer<'a>> {
        Ok(self.name.as_ref().map_or(Ok(layers.last()), |name| layers.get(name))?)
    }

    pub fn create(&self, file: &StagedFile, job: &Job) -> Result<Box<dyn Writer>> {
        // Text has a word for nodata, unless a number is asked for.
        let as_number = self.nodata_is_given && matches!(self.format, Format::Csv | Format::Tsv);
        let layer = formats::Layer {
            name: self.name.as_deref().unwrap_or_default(),
            dtype: self.dtype,
            shape: &job.shape,
            nodata: self.nodata.filter(|_| !as_number),
            georeference: job.georeference.as_ref(),
        };
        crate::writers::create(self.format, file.handle()?, &layer)
    }

    /// The values to store. Each warning that they may need goes into `watched`, with its cause.
    pub fn encode<'a>(
        &self,
        expr: &Expr<'a>,
        watched: &mut BTreeMap<String, Expr<'a, bool>>,
    ) -> Result<Expr<'a>> {
        let encoded = expr.encode(self.dtype, self.nodata.map(Into::into))?;
        let mut watch = |cause: Option<Expr<'a, bool>>, warning: &str| {
            watched.extend(
                cause.map(|cause| (format!("in {}, {warning}", self.path.display()), cause)),
            );
        };
        watch(encoded.zeroed, "NaN or nodata became 0; --nodata gives it a value of its own");
        if let Some(nodata) = self.nodata {
            let warning =
                format!("a valid result equals the nodata, {nodata}, and will be read as nodata");
            watch(encoded.collisions, &format!("{warning}; choose another with --nodata"));
            if self.format == Format::Npy && !self.nodata_is_given {
                let warning = format!("nodata became {nodata}, which .npy cannot declare");
                watch(expr.encode(self.dtype, None)?.zeroed, &warning);
            }
        }
        Ok(encoded.values)
    }

    /// GDAL prefers what such files say to what the new one does.
    pub fn warn_of_stale_companions(&self) {
        for suffix in [".aux.xml", ".ovr", ".msk"].iter().filter(|_| self.format == Format::Tiff) {
            let companion = formats::beside(&self.path, suffix);
            if companion.exists() {
                report::warning(format_args!("{} is out of date: delete it", companion.display()));
            }
        }
    }
}

/// Reads `[NAME=]PATH`. A mistyped name is an error, not the start of a file's name.
fn pick_layer<'l, 'a>(text: &OsStr, layers: &'l Layers<'a>) -> Result<(&'l Layer<'a>, PathBuf)> {
    let whole = Path::new(text);
    match split_name(text).map(|(name, path)| (layers.get(name), path)) {
        Some((Ok(layer), path)) => Ok((layer, expand_home(path))),
        Some((Err(error), _)) if !whole.parent().is_some_and(Path::is_dir) => {
            Err(anyhow!("{error}\n  If the `=` is part of the path, write -o ./{}", text.display()))
        }
        _ => Ok((layers.last(), whole.into())),
    }
}

/// NaN for a float. An integer keeps the nodata of an input of its own type, or else takes the
/// value farthest from 0.
fn default_nodata(computed: DType, stored: DType, scope: &Scope) -> Number {
    let Some((least, greatest)) = stored.integer_range() else { return Number::Real(f64::NAN) };
    let mut alike = scope.inputs.iter().filter(|input| input.dtype == stored && computed == stored);
    let extreme = Number::Integer(if least < 0 { least } else { greatest });
    alike.find_map(|input| input.nodata).unwrap_or(extreme)
}
