//! One `-o`: which layer it takes, and the type and nodata that it is stored with.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use selp::reduce::Scopes;
use selp::{DType, Expr, Formula, Layer, Layers, select};

use super::Arguments;
use super::types::Type;
use crate::arguments::{Nodata, Setting, expand_home, is_name, split_name};
use crate::formats::{self, Band, Format, Number, Writer};
use crate::pictures::ColourWriter;
use crate::report;
use crate::source::{Grid, Pieces, Scope, rounding_warning};
use crate::staging::StagedFile;

/// Stands for nodata on its way to text, among integers that are widened to make room for it.
const WIDENED_NODATA: i64 = i64::MIN;

pub struct Output<'a> {
    pub path: PathBuf,
    /// The layer's name. Only the last can have none.
    pub name: Option<String>,
    pub shape: Vec<usize>,
    pub format: Format,
    /// What the writer is given.
    pub values: Expr<'a>,
    /// For a selection: where those are kept.
    pub kept: Option<Expr<'a, bool>>,
    /// Each warning that they may need, with its cause.
    pub watched: BTreeMap<String, Expr<'a, bool>>,
    dtype: DType,
    bands: Vec<Band>,
    is_cog: bool,
    nodata: Option<Number>,
    /// Whether `--nodata` was given.
    nodata_is_given: bool,
}

impl<'a> Output<'a> {
    pub fn plan(
        text: &OsStr,
        layers: &Layers<'a>,
        scope: &Scope,
        arguments: &Arguments,
    ) -> Result<Self> {
        let (layer, path) = pick_layer(text, layers)?;
        let (expr, kept) =
            layer.selection().map_or((layer.expr(), None), |(values, kept)| (values, Some(kept)));
        let (name, format) = (layer.name(), Format::of(&path)?);
        let is_colour =
            format == Format::Png && kept.is_none() && ColourWriter::takes(expr.shape()?);
        let dtype = match (Setting::find(&arguments.types, name), expr.dtype()) {
            _ if is_colour => DType::U8,
            (Some(Setting { value: Type(dtype), .. }), _) => *dtype,
            // A map stores no values, so its nodata need take the place of none.
            (None, own) if format == Format::Png && !own.is_real() && !own.is_complex() => {
                DType::F64
            }
            (None, DType::Bool) => DType::U8,
            (None, own) => own,
        };
        let given = Setting::find(&arguments.nodata, name)
            .map(|setting| setting.value)
            .filter(|_| !is_colour);
        let nodata = match given {
            // NaN is clear too.
            None if is_colour && expr.dtype().is_real() => Some(farthest_nodata(dtype)),
            Some(Nodata(Some(number))) => Some(number.fit(dtype).with_context(|| {
                format!("{} is {dtype}, which cannot hold the nodata {number}", path.display())
            })?),
            // No input's nodata, which a result could equal, is needed where text has `NA`.
            None if expr.may_be_nodata() && format.is_text() => Some(farthest_nodata(dtype)),
            None if expr.may_be_nodata() => Some(default_nodata(expr.dtype(), dtype, scope)),
            Some(Nodata(None)) | None => None,
        };
        let watched = layer.roundings().map(|(text, at)| (rounding_warning(text), at.clone()));
        let mut output = Self {
            name: name.map(Into::into),
            shape: expr.shape()?.into(),
            values: expr.clone(),
            kept,
            watched: watched.collect(),
            nodata_is_given: given.is_some(),
            bands: match (format, expr.shape()?) {
                (Format::Tiff, &[count, _, _]) if layer.selection().is_none() => {
                    scope.bands(layer, count.min(u16::MAX.into()))
                }
                (Format::Tiff, _) => scope.bands(layer, 1),
                _ => Vec::new(),
            },
            is_cog: arguments.cog,
            path,
            format,
            dtype,
            nodata,
        };
        let values = output.encode(&expr);
        output.values = values.with_context(|| output.failure())?;
        Ok(output)
    }

    /// A file needs its shape first, so a selection takes a pass to count its elements.
    pub fn measure(&mut self, pieces: &mut Pieces) -> Result<()> {
        if let Some(kept) = &self.kept {
            let count = pieces.evaluate(&[kept.over_all().count().into_any()])?.remove(0);
            self.shape = vec![count.into_typed::<i64>()?.get(&[])? as usize];
        }
        Ok(())
    }

    pub fn is_colour(&self) -> bool {
        self.format == Format::Png && ColourWriter::takes(&self.shape)
    }

    /// Whether integers go to text or to a colour picture as i64, so that nodata takes the place of none of them.
    fn is_widened(&self) -> bool {
        let writes_na = (self.format.is_text() || self.is_colour())
            && self.nodata.is_some()
            && !self.nodata_is_given;
        writes_na && self.dtype.is_integer() && self.dtype.size() < size_of::<i64>()
    }

    pub fn failure(&self) -> String {
        format!("cannot write {}", self.path.display())
    }

    pub fn create(&self, file: &StagedFile, grid: &Grid) -> Result<Box<dyn Writer>> {
        // Text has a word for nodata, unless a number is asked for.
        let as_number = self.nodata_is_given && self.format.is_text();
        let widened = self.is_widened().then_some(Number::Integer(WIDENED_NODATA.into()));
        let folder = self.is_cog.then(|| file.folder());
        let layer = formats::Layer {
            name: self.name.as_deref().unwrap_or_default(),
            dtype: self.values.dtype(),
            shape: &self.shape,
            nodata: widened.or(self.nodata).filter(|_| !as_number),
            georeference: grid.georeference_of(&self.shape),
            bands: &self.bands,
            cog_folder: folder.as_deref(),
        };
        crate::writers::create(self.format, file.handle()?, &layer)
    }

    /// The values to store. Each warning that they may need goes into `watched`.
    fn encode(&mut self, expr: &Expr<'a>) -> Result<Expr<'a>> {
        let (dtype, is_widened) = (self.dtype, self.is_widened());
        let advice = match self.is_colour() {
            true => "scale or clamp it to 0 to 255",
            false => "choose a wider --type, or clamp it",
        };
        let encoded = expr.encode(dtype, self.nodata.map(Into::into))?;
        let mut watch = |cause: Option<Expr<'a, bool>>, warning: &str| {
            self.watched.extend(
                cause.map(|cause| (format!("in {}, {warning}", self.path.display()), cause)),
            );
        };
        watch(
            encoded.saturated,
            &format!("a result saturated, as {dtype} cannot hold it; {advice}"),
        );
        if let Some(nodata) = self.nodata.filter(|_| is_widened) {
            let wide = encoded.values.encode(DType::I64, None)?.values.into_typed::<i64>()?;
            let marked = wide.clone().with_nodata(nodata).fill(WIDENED_NODATA);
            let valid = encoded.collisions.map(|is_valid| select(is_valid, wide, &marked));
            return Ok(valid.unwrap_or(marked).into_any());
        }
        watch(encoded.zeroed, "NaN or nodata became 0; --nodata gives it a value of its own");
        if let Some(nodata) = self.nodata {
            let warning =
                format!("a valid result equals the nodata, {nodata}, and will be read as nodata");
            watch(encoded.collisions, &format!("{warning}; choose another with --nodata"));
            if self.format == Format::Tiff {
                let warning = format!(
                    "a valid result is so near the nodata, {nodata}, that it will be read as nodata"
                );
                let cause = formats::nodata::near_misses(&encoded.values, nodata)?;
                watch(cause, &format!("{warning}; choose another with --nodata"));
            }
            if self.format == Format::Npy && !self.nodata_is_given {
                let warning = format!("nodata became {nodata}, which .npy cannot declare");
                watch(expr.encode(self.dtype, None)?.zeroed, &warning);
            }
        }
        Ok(encoded.values)
    }
}

/// Reads `[NAME=]PATH`. A mistyped name is an error, not the start of a file's name.
pub fn pick_layer<'l, 'a>(
    text: &OsStr,
    layers: &'l Layers<'a>,
) -> Result<(&'l Layer<'a>, PathBuf)> {
    let whole = Path::new(text);
    match split_name(text).map(|(name, path)| (layers.get(name), path)) {
        Some((Ok(layer), path)) => Ok((layer, expand_home(path))),
        Some((Err(error), _)) if !whole.parent().is_some_and(Path::is_dir) => {
            Err(anyhow!("{error}\n  If the `=` is part of the path, write -o ./{}", text.display()))
        }
        _ => {
            warn_of_several_names(&text.to_string_lossy());
            Ok((layers.last(), whole.into()))
        }
    }
}

/// `-o r,g,b=rgb.tif` looks as if it wrote three bands.
fn warn_of_several_names(text: &str) {
    let Some((names, path)) = text.split_once('=') else { return };
    let names: Vec<&str> = names.split(',').map(str::trim).collect();
    if names.len() > 1 && names.iter().all(|name| is_name(name)) {
        report::warning(format_args!(
            "-o {text} is one file with an odd name, and holds only the last statement: \
             to write several bands, use -e 'stack({})' -o {path}",
            names.join(", ")
        ));
    }
}

/// NaN for a float, and the value farthest from 0 for an integer.
fn farthest_nodata(stored: DType) -> Number {
    let Some((least, greatest)) = stored.integer_range() else { return Number::Real(f64::NAN) };
    Number::Integer(if least < 0 { least } else { greatest })
}

/// An integer keeps the nodata of an input of its own type.
fn default_nodata(computed: DType, stored: DType, scope: &Scope) -> Number {
    let is_kept = stored.is_integer() && computed == stored;
    let mut alike = scope.inputs.iter().filter(|input| is_kept && input.dtype == stored);
    alike
        .find_map(|input| {
            input
                .planes
                .iter()
                .find_map(|plane| plane.nodata)
                .filter(|&own| input.planes.iter().all(|plane| plane.nodata == Some(own)))
        })
        .unwrap_or(farthest_nodata(stored))
}
