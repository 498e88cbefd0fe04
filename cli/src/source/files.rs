//! The arrays that a command reads: bands of open files, all on one grid.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use selp::DType;

use crate::formats::{self, BandBuffer, Description, Format, Georeference, Number, Reader};
use crate::{limits, report};

/// One band of one file, under a name.
pub struct Input {
    pub name: String,
    pub dtype: DType,
    pub nodata: Option<Number>,
    /// An input that no statement names is not decoded.
    pub is_used: bool,
    file: usize,
    band: usize,
    shape: Vec<usize>,
}

struct OpenFile {
    path: PathBuf,
    /// Where the input starts, if it is one layer of an array with three axes.
    offset: usize,
    description: Description,
    reader: Box<dyn Reader>,
}

/// Each file is opened once, so that bands which lie together are decoded together.
#[derive(Default)]
pub struct Files(Vec<OpenFile>);

impl Files {
    fn open(&mut self, path: &Path, layer: usize) -> Result<usize> {
        let same = |file: &OpenFile| file.path == path && file.offset == 0;
        if let Some(index) = self.0.iter().position(same).filter(|_| layer == 0) {
            return Ok(index);
        }
        let (description, reader) = formats::open(path)?;
        let offset = layer.saturating_mul(description.shape.iter().skip(1).product());
        self.0.push(OpenFile { path: path.into(), offset, description, reader });
        Ok(self.0.len() - 1)
    }

    /// How many bands a file interleaves or stacks.
    pub fn bands(&mut self, path: &Path) -> Result<usize> {
        let file = self.open(path, 0)?;
        Ok(self.0[file].description.bands())
    }

    /// A band, counted from 1. Without one, this is an image's first band, or all of an array.
    pub fn input(&mut self, name: &str, path: &Path, band: Option<usize>) -> Result<Input> {
        let mut file = self.open(path, 0)?;
        let description = &self.0[file].description;
        let (mut shape, dtype) = (description.shape.clone(), description.dtype);
        let is_layer = band.is_some() && shape.len() == 3 && Format::of(path)? == Format::Npy;
        let bands = if is_layer { shape.remove(0) } else { description.bands() };
        let path_text = path.display();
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
            (file, band) = (self.open(path, band)?, 0);
        }
        let nodata = self.0[file].description.nodata[band];
        Ok(Input { name: name.into(), dtype, nodata, is_used: true, file, band, shape })
    }

    /// The shape and the place that all inputs share, or an error that names two which differ.
    pub fn common_grid(&self, inputs: &[Input]) -> Result<(Vec<usize>, Option<Georeference>)> {
        let label =
            |input: &Input| format!("`{}` ({})", input.name, self.0[input.file].path.display());
        let Some(first) = inputs.first() else { return Ok((Vec::new(), None)) };
        if let Some(other) = inputs.iter().find(|input| input.shape != first.shape) {
            let (ours, theirs) = (&first.shape, &other.shape);
            bail!(
                "shapes differ: {} is {ours:?}, and {} is {theirs:?}",
                label(first),
                label(other)
            );
        }
        let placed: Vec<(&Input, &Georeference)> = (inputs.iter())
            .filter_map(|input| {
                Some((input, self.0[input.file].description.georeference.as_ref()?))
            })
            .collect();
        for (index, &(input, theirs)) in placed.iter().enumerate() {
            for &(earlier, ours) in &placed[..index] {
                let both =
                    || format!("{} has {ours}, and {} has {theirs}", label(earlier), label(input));
                ensure!(
                    !ours.conflicts_with(theirs, first.shape[0], first.shape[1]),
                    "the inputs lie on different grids: {}. Resample one, as with gdalwarp",
                    both()
                );
                if std::ptr::eq(earlier, placed[0].0) && ours.crs_is_incomparable_with(theirs) {
                    report::warning(format_args!("taking two CRSs to be the same: {}", both()));
                }
            }
        }
        Ok((first.shape.clone(), placed.first().map(|(_, place)| (*place).clone())))
    }

    /// The heights of the blocks that the files are decoded in.
    pub fn block_rows(&self) -> impl Iterator<Item = usize> {
        self.0.iter().filter_map(|file| file.description.block_rows)
    }

    /// Fills a buffer for each input, decoding the files in parallel.
    pub fn read(
        &mut self,
        inputs: &[Input],
        range: Range<usize>,
        buffers: &mut [&mut [u8]],
    ) -> Result<()> {
        let mut requests: Vec<Vec<BandBuffer>> = self.0.iter().map(|_| Vec::new()).collect();
        for (input, buffer) in inputs.iter().zip(buffers).filter(|(input, _)| input.is_used) {
            requests[input.file].push((input.band, buffer));
        }
        let needed = self.0.par_iter_mut().zip(requests).filter(|(_, bands)| !bands.is_empty());
        needed.try_for_each(|(file, mut bands)| {
            let range = file.offset + range.start..file.offset + range.end;
            let read = file.reader.read(range, &mut bands);
            read.with_context(|| format!("cannot read {}", file.path.display()))
        })
    }
}

/// The type and bytes of a lookup table.
pub fn read_table(path: &Path) -> Result<(DType, Vec<u8>)> {
    let (Description { dtype, shape, nodata, .. }, mut reader) = formats::open(path)?;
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
