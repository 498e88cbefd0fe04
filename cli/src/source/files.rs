//! The files that a command names, and the inputs that are bands of them.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use selp::DType;

use crate::arguments::{Nodata, Setting};
use crate::formats::{self, Description, Number, ReadOptions, Reader, nodata};
use crate::report;

/// One band of one file, under a name.
pub struct Input {
    pub name: String,
    pub dtype: DType,
    pub shape: Vec<usize>,
    pub nodata: Option<Number>,
    /// Whether `nodata` is the file's own, which is matched as loosely as GDAL matches it.
    pub nodata_is_declared: bool,
    pub(super) file: usize,
    pub(super) band: usize,
}

pub struct OpenFile {
    pub path: PathBuf,
    options: ReadOptions,
    pub description: Description,
    pub reader: Box<dyn Reader>,
}

/// Each file is opened once, so that bands which lie together are decoded together.
#[derive(Default)]
pub struct Files {
    pub open: Vec<OpenFile>,
}

impl Files {
    fn open(&mut self, path: &Path, options: ReadOptions) -> Result<usize> {
        let same = |file: &OpenFile| file.path == path && file.options == options;
        if let Some(index) = self.open.iter().position(same) {
            return Ok(index);
        }
        let (description, reader) = formats::open(path, &options)?;
        self.open.push(OpenFile { path: path.into(), options, description, reader });
        Ok(self.open.len() - 1)
    }

    /// How many bands a file interleaves or stacks.
    pub fn bands(&mut self, path: &Path, options: &ReadOptions) -> Result<usize> {
        let file = self.open(path, options.clone())?;
        Ok(self.open[file].description.bands())
    }

    /// A band, counted from 1. Without one, this is an image's first band, or all of an array.
    pub fn input(
        &mut self,
        name: &str,
        path: &Path,
        band: Option<usize>,
        options: &ReadOptions,
    ) -> Result<Input> {
        let (path_text, mut file) = (path.display(), self.open(path, options.clone())?);
        let description = &self.open[file].description;
        let layers = band.and(description.shape.first().filter(|_| description.shape.len() == 3));
        let (is_layer, bands) = (layers.is_some(), layers.copied().unwrap_or(description.bands()));
        let mut band = match band {
            Some(band) if band > bands => bail!("{path_text} has no band {band}: it has {bands}"),
            Some(band) => band - 1,
            None if bands > 1 => {
                report::note(format_args!(
                    "{path_text}: reading band 1 of {bands}; PATH:N picks another"
                ));
                0
            }
            None => 0,
        };
        if is_layer {
            (file, band) =
                (self.open(path, ReadOptions { layer: Some(band), ..options.clone() })?, 0);
        }
        let Description { dtype, shape, nodata, .. } = &self.open[file].description;
        Ok(Input {
            name: name.into(),
            dtype: *dtype,
            shape: shape.clone(),
            nodata: nodata[band],
            nodata_is_declared: true,
            file,
            band,
        })
    }
}

/// Applies `--input-nodata`.
pub fn override_nodata(inputs: &mut [Input], settings: &[Setting<Nodata>]) -> Result<()> {
    let names: Vec<&str> = inputs.iter().map(|input| input.name.as_str()).collect();
    Setting::check_names(settings, "--input-nodata", "input", &names)?;
    for Input { name, dtype, nodata: own, nodata_is_declared, .. } in inputs {
        let Some(Setting { value: Nodata(given), .. }) = Setting::find(settings, Some(name)) else {
            continue;
        };
        match given.map(|number| (number, number.fit(*dtype))) {
            Some((number, None)) => report::warning(format_args!(
                "--input-nodata does not apply to `{name}`: {dtype} cannot hold {number}"
            )),
            fitted => (*own, *nodata_is_declared) = (fitted.and_then(|(_, number)| number), false),
        }
        if let (DType::F32, &Some(typed)) = (*dtype, given)
            && nodata::is_near_f32_extreme(typed.to_f64())
            && (typed.to_f64() as f32).abs() != f32::MAX
        {
            let extreme = f32::MAX.copysign(typed.to_f64() as f32);
            report::note(format_args!(
                "--input-nodata {typed} matches only that value: the extreme of f32 is {extreme:e}"
            ));
        }
    }
    Ok(())
}
