//! The arrays that a command reads: bands of open files, all on one grid.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use selp::DType;

use crate::formats::{self, Agreement, BandBuffer, Description, Format, Georeference};
use crate::formats::{Number, ReadOptions, Reader, nodata};
use crate::{limits, report};

/// One band of one file, under a name.
pub struct Input {
    pub name: String,
    pub dtype: DType,
    pub nodata: Option<Number>,
    /// Whether `nodata` is the file's own, which is matched as loosely as GDAL matches it.
    pub nodata_is_declared: bool,
    /// Which of the masks of all files is this input's.
    pub mask: Option<usize>,
    /// An input that no statement names is not decoded.
    pub is_used: bool,
    file: usize,
    band: usize,
    shape: Vec<usize>,
}

struct OpenFile {
    path: PathBuf,
    options: ReadOptions,
    /// Where the input starts, if it is one layer of an array with three axes.
    offset: usize,
    description: Description,
    reader: Box<dyn Reader>,
}

/// Each file is opened once, so that bands which lie together are decoded together.
#[derive(Default)]
pub struct Files {
    open: Vec<OpenFile>,
    /// The file and the band of each mask. Their arrays come after those of the inputs.
    masks: Vec<(usize, usize)>,
}

impl Files {
    fn open(&mut self, path: &Path, options: &ReadOptions, layer: usize) -> Result<usize> {
        let same =
            |file: &OpenFile| file.path == path && file.options == *options && file.offset == 0;
        if let Some(index) = self.open.iter().position(same).filter(|_| layer == 0) {
            return Ok(index);
        }
        let (description, reader) = formats::open(path, options)?;
        let offset = layer.saturating_mul(description.shape.iter().skip(1).product());
        self.open.push(OpenFile {
            path: path.into(),
            options: options.clone(),
            offset,
            description,
            reader,
        });
        Ok(self.open.len() - 1)
    }

    /// How many bands a file interleaves or stacks.
    pub fn bands(&mut self, path: &Path, options: &ReadOptions) -> Result<usize> {
        let file = self.open(path, options, 0)?;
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
        let path_text = path.display();
        let mut file = self.open(path, options, 0)?;
        let description = &self.open[file].description;
        let (mut shape, dtype) = (description.shape.clone(), description.dtype);
        let is_layer = band.is_some() && shape.len() == 3 && Format::of(path)? == Format::Npy;
        let bands = if is_layer { shape.remove(0) } else { description.bands() };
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
            (file, band) = (self.open(path, options, band)?, 0);
        }
        let Description { nodata, mask_bands, .. } = &self.open[file].description;
        let mask = mask_bands.get(band).copied().flatten().map(|band| {
            self.masks.iter().position(|&known| known == (file, band)).unwrap_or_else(|| {
                self.masks.push((file, band));
                self.masks.len() - 1
            })
        });
        Ok(Input {
            name: name.into(),
            nodata: nodata[band],
            nodata_is_declared: true,
            is_used: true,
            dtype,
            mask,
            file,
            band,
            shape,
        })
    }

    pub fn mask_count(&self) -> usize {
        self.masks.len()
    }

    /// The shape and the place that all inputs share, or an error that names two which differ.
    pub fn common_grid(&self, inputs: &[Input]) -> Result<(Vec<usize>, Option<Georeference>)> {
        let label =
            |input: &Input| format!("`{}` ({})", input.name, self.open[input.file].path.display());
        let Some(first) = inputs.first() else { return Ok((Vec::new(), None)) };
        if let Some(other) = inputs.iter().find(|input| input.shape != first.shape) {
            let (ours, theirs) = (&first.shape, &other.shape);
            bail!(
                "shapes differ: {} is {ours:?}, and {} is {theirs:?}",
                label(first),
                label(other)
            );
        }
        let mut placed: Vec<(&Input, &Georeference)> = (inputs.iter())
            .filter_map(|input| {
                Some((input, self.open[input.file].description.georeference.as_ref()?))
            })
            .collect();
        placed.dedup_by_key(|(input, _)| input.file);
        let mut common = None::<Georeference>;
        for (index, &(input, theirs)) in placed.iter().enumerate() {
            let mut doubt = None;
            for &(earlier, ours) in &placed[..index] {
                let both =
                    || format!("{} has {ours}, and {} has {theirs}", label(earlier), label(input));
                match ours.compare_crs(theirs) {
                    Agreement::Different(what) => bail!(
                        "the inputs lie on different grids, as the CRSs differ in {what}: {}. \
                         Reproject one, as with gdalwarp",
                        both()
                    ),
                    Agreement::Unknown => _ = doubt.get_or_insert_with(both),
                    Agreement::Same => {}
                }
                ensure!(
                    !ours.is_placed_apart_from(theirs, first.shape[0], first.shape[1]),
                    "the inputs lie on different grids: {}. Resample one, as with gdalwarp",
                    both()
                );
            }
            if let Some(both) = doubt {
                report::warning(format_args!(
                    "taking two CRSs to be the same, though they are not defined alike: {both}"
                ));
            }
            common.get_or_insert_default().complete_from(theirs, &self.open[input.file].path);
        }
        Ok((first.shape.clone(), common))
    }

    /// The heights of the blocks that the files are decoded in.
    pub fn block_rows(&self) -> impl Iterator<Item = usize> {
        self.open.iter().filter_map(|file| file.description.block_rows)
    }

    /// Fills a buffer for each input and then for each mask, decoding the files in parallel.
    pub fn read(
        &mut self,
        inputs: &[Input],
        range: Range<usize>,
        buffers: &mut [&mut [u8]],
    ) -> Result<()> {
        let mut requests: Vec<Vec<BandBuffer>> = self.open.iter().map(|_| Vec::new()).collect();
        let (values, masks) = buffers.split_at_mut(inputs.len());
        for (input, buffer) in inputs.iter().zip(&mut *values).filter(|(input, _)| input.is_used) {
            requests[input.file].push((input.band, buffer));
        }
        for (&(file, band), buffer) in self.masks.iter().zip(masks) {
            if !requests[file].is_empty() {
                requests[file].push((band, buffer));
            }
        }
        let needed = self.open.par_iter_mut().zip(requests).filter(|(_, bands)| !bands.is_empty());
        needed.try_for_each(|(file, mut bands)| {
            let range = file.offset + range.start..file.offset + range.end;
            let read = file.reader.read(range, &mut bands);
            read.with_context(|| format!("cannot read {}", file.path.display()))
        })?;
        for (input, buffer) in inputs.iter().zip(values).filter(|(input, _)| input.is_used) {
            if let Some(declared) = input.nodata.filter(|_| input.nodata_is_declared) {
                nodata::make_exact(declared, input.dtype, buffer);
            }
        }
        Ok(())
    }
}

/// The type and bytes of a lookup table.
pub fn read_table(path: &Path, options: &ReadOptions) -> Result<(DType, Vec<u8>)> {
    let (Description { dtype, shape, nodata, .. }, mut reader) = formats::open(path, options)?;
    let (len, name) = (shape.iter().product::<usize>(), path.display());
    ensure!(nodata.len() == 1, "{name} has {} bands, but a table has one", nodata.len());
    ensure!(
        shape.iter().filter(|&&axis| axis != 1).count() <= 1,
        "{name} has the shape {shape:?}, but a table is one row or one column"
    );
    ensure!(
        len * dtype.size() <= limits::DECODED_BYTES,
        "{name} is too large for a table: the limit is {} MiB",
        limits::DECODED_BYTES >> 20
    );
    let mut bytes = vec![0; len * dtype.size()];
    reader.read(0..len, &mut [(0, &mut bytes)]).with_context(|| format!("cannot read {name}"))?;
    let entries = bytes.chunks(dtype.size()).map(|entry| Number::from_bytes(dtype, entry));
    if let Some(nodata) = nodata[0]
        && let count @ 1.. = entries.filter(|&entry| nodata.marks(entry)).count()
    {
        let count = report::counted(count as u64, "missing value");
        report::warning(format_args!(
            "{name} has {count}, which lookup gives as {nodata}, not as nodata"
        ));
    }
    Ok((dtype, bytes))
}
