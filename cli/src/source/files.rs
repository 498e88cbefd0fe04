//! The files that a command names, and the inputs that are bands of them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use selp::DType;

use super::window::{Axis, Window};
use crate::arguments::{Bands, Nodata, Setting};
use crate::formats::{self, Description, Meaning, Number, ReadOptions, Reader, Transform, nodata};
use crate::report;

/// One band under a name, or several as a first axis.
pub struct Input {
    pub name: String,
    pub dtype: DType,
    /// There is at least one.
    pub planes: Vec<Plane>,
    pub(super) is_stacked: bool,
}

/// One band of one file.
#[derive(Clone)]
pub struct Plane {
    pub nodata: Option<Number>,
    pub meaning: Meaning,
    nodata_is_declared: bool,
    pub(super) file: usize,
    pub(super) band: usize,
}

pub struct OpenFile {
    pub path: PathBuf,
    pub options: ReadOptions,
    /// Its shape and its place are those of the window.
    pub description: Description,
    pub stored_shape: Vec<usize>,
    pub window: Option<Window>,
    /// None for a file of a stack, which is opened when it is read.
    pub reader: Option<Box<dyn Reader>>,
}

/// Each file is opened once, so that bands which lie together are decoded together.
#[derive(Default)]
pub struct Files {
    pub open: Vec<OpenFile>,
}

impl Input {
    pub fn shape(&self, files: &Files) -> Vec<usize> {
        let own = &files.open[self.planes[0].file].description.shape;
        self.is_stacked
            .then_some(self.planes.len())
            .into_iter()
            .chain(own.iter().copied())
            .collect()
    }
}

impl Plane {
    /// The file's own nodata, which is matched as loosely as GDAL matches it.
    pub fn declared_nodata(&self) -> Option<Number> {
        self.nodata.filter(|_| self.nodata_is_declared)
    }

    pub fn mask_band(&self, files: &Files) -> Option<usize> {
        files.open[self.file].description.mask_bands.get(self.band).copied().flatten()
    }
}

impl OpenFile {
    /// Has it read through `window`, to whose transform `change` leads.
    pub fn show(&mut self, window: Window, change: impl FnOnce(Transform) -> Transform) {
        if self.window.is_some() || window.iter().any(|axis| *axis != Axis::whole(axis.file_len)) {
            let Description { shape, georeference, block_rows, .. } = &mut self.description;
            let first = shape.len().saturating_sub(2);
            shape[first..].iter_mut().zip(window).for_each(|(len, axis)| *len = axis.len);
            georeference
                .iter_mut()
                .zip([change])
                .for_each(|(own, change)| own.regrid(&self.path, change));
            block_rows.get_or_insert(1);
            self.window = Some(window);
        }
    }
}

impl Files {
    fn add(
        &mut self,
        path: &Path,
        options: ReadOptions,
        description: Description,
        reader: Option<Box<dyn Reader>>,
    ) -> usize {
        let stored_shape = description.shape.clone();
        self.open.push(OpenFile {
            path: path.into(),
            options,
            description,
            stored_shape,
            window: None,
            reader,
        });
        self.open.len() - 1
    }

    fn open(&mut self, path: &Path, options: ReadOptions) -> Result<usize> {
        let same =
            |file: &OpenFile| file.reader.is_some() && file.path == path && file.options == options;
        if let Some(index) = self.open.iter().position(same) {
            return Ok(index);
        }
        let (description, reader) = formats::open(path, &options)?;
        Ok(self.add(path, options, description, Some(reader)))
    }

    /// How many bands a file interleaves or stacks.
    pub fn bands(&mut self, path: &Path, options: &ReadOptions) -> Result<usize> {
        let file = self.open(path, options.clone())?;
        Ok(self.open[file].description.bands())
    }

    /// A band, counted from 1, which for an array with three axes is a layer. Without one, this is
    /// an image's first band, or all of an array.
    fn plane(&mut self, mut file: usize, band: Option<usize>) -> Result<Plane> {
        let OpenFile { path, options, description, reader, .. } = &self.open[file];
        let layers = band.and(description.shape.first().filter(|_| description.shape.len() == 3));
        let (is_layer, bands) = (layers.is_some(), layers.copied().unwrap_or(description.bands()));
        let mut band = band.unwrap_or(1) - 1;
        ensure!(band < bands, "{} has no band {}: it has {bands}", path.display(), band + 1);
        if is_layer {
            let (path, options) = (
                path.clone(),
                ReadOptions { layer: Some(std::mem::take(&mut band)), ..options.clone() },
            );
            file = match reader {
                Some(_) => self.open(&path, options)?,
                None => self.add(
                    &path,
                    options.clone(),
                    formats::open_quietly(&path, &options)?.0,
                    None,
                ),
            };
        }
        let description = &self.open[file].description;
        Ok(Plane {
            nodata: description.nodata[band],
            meaning: description.meaning(band),
            nodata_is_declared: true,
            file,
            band,
        })
    }

    pub fn input(
        &mut self,
        name: &str,
        path: &Path,
        bands: Option<Bands>,
        options: &ReadOptions,
    ) -> Result<Input> {
        let file = self.open(path, options.clone())?;
        let Description { dtype, shape, .. } = &self.open[file].description;
        let (dtype, count) = (*dtype, self.open[file].description.bands());
        let (bands, is_stacked) = match bands {
            Some(Bands::One(band)) => (vec![Some(band)], false),
            Some(Bands::Listed(bands)) => (bands.into_iter().map(Some).collect(), true),
            Some(Bands::All) if shape.len() == 3 => (vec![None], false),
            Some(Bands::All) => ((1..=count).map(Some).collect(), true),
            None => {
                formats::tell(path, &Vec::from_iter(first_band_notice(count)));
                (vec![None], false)
            }
        };
        let planes = bands.into_iter().map(|band| self.plane(file, band)).collect::<Result<_>>()?;
        self.checked(Input { name: name.into(), dtype, planes, is_stacked })
    }

    /// A band of each file. A notice is told only of the first file that has it.
    pub fn stack(
        &mut self,
        name: &str,
        paths: &[PathBuf],
        band: Option<usize>,
        options: &ReadOptions,
    ) -> Result<Input> {
        let (mut planes, mut told) = (Vec::new(), BTreeSet::new());
        for path in paths {
            let mut description = formats::open_quietly(path, options)?.0;
            let mut notices = std::mem::take(&mut description.notices);
            notices.extend(first_band_notice(description.bands()).filter(|_| band.is_none()));
            notices.retain(|notice| told.insert(notice.clone()));
            formats::tell(path, &notices);
            let file = self.add(path, options.clone(), description, None);
            planes.push(self.plane(file, band)?);
        }
        self.checked(Input {
            name: name.into(),
            dtype: self.open[planes[0].file].description.dtype,
            planes,
            is_stacked: true,
        })
    }

    fn checked(&self, input: Input) -> Result<Input> {
        let (name, first) = (&input.name, self.open[input.planes[0].file].path.display());
        for OpenFile { path, description, .. } in
            input.planes.iter().map(|plane| &self.open[plane.file])
        {
            let (Description { dtype, shape, .. }, path) = (description, path.display());
            if input.is_stacked && (shape.len() != 2 || shape.contains(&0)) {
                bail!(
                    "each band of `{name}` needs rows and columns, and {path} has the shape {shape:?}"
                );
            }
            ensure!(
                *dtype == input.dtype,
                "the files of `{name}` differ in type: {first} is {}, and {path} is {dtype}",
                input.dtype
            );
        }
        Ok(input)
    }
}

fn first_band_notice(bands: usize) -> Option<String> {
    (bands > 1).then(|| format!("reading band 1 of {bands}; PATH:N picks another"))
}

/// Applies `--input-nodata`.
pub fn override_nodata(inputs: &mut [Input], settings: &[Setting<Nodata>]) -> Result<()> {
    let names: Vec<&str> = inputs.iter().map(|input| input.name.as_str()).collect();
    Setting::check_names(settings, "--input-nodata", "input", &names)?;
    for Input { name, dtype, planes, .. } in inputs {
        let Some(Setting { value: Nodata(given), .. }) = Setting::find(settings, Some(name)) else {
            continue;
        };
        match given.map(|number| (number, number.fit(*dtype))) {
            Some((number, None)) => report::warning(format_args!(
                "--input-nodata does not apply to `{name}`: {dtype} cannot hold {number}"
            )),
            fitted => {
                for plane in planes {
                    (plane.nodata, plane.nodata_is_declared) =
                        (fitted.and_then(|(_, number)| number), false);
                }
            }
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
