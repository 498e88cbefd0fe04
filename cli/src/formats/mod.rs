//! File formats. Every reader and writer works a piece at a time, in bounded memory.
//!
//! Elements are counted in row-major order, and travel as little-endian bytes: the library
//! builds for no other order.

mod auxiliary;
mod foreign;
mod georeference;
mod mask;
mod mask_bands;
mod meaning;
pub mod nodata;
mod npy;
mod number;
mod png;
pub mod sidecars;
pub mod table;
mod tiff;

use std::fs::File;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use selp::DType;

pub use self::foreign::quoted;
pub use self::georeference::{Agreement, Georeference, TOLERANCE, Transform};
use self::mask::Mask;
pub use self::meaning::{Band, Meaning};
pub use self::npy::NpyWriter;
pub use self::number::{Number, digits};
use self::table::Header;
pub use self::tiff::TiffWriter;
use crate::{limits, report};

/// What a file holds.
pub struct Description {
    pub dtype: DType,
    /// The shape of one band.
    pub shape: Vec<usize>,
    /// An entry for each band.
    pub nodata: Vec<Option<Number>>,
    /// For the first bands, or for none.
    meanings: Vec<Meaning>,
    pub georeference: Option<Georeference>,
    /// For each band, if masks are applied and it has one: a band of u8 that is 0 in its gaps.
    /// Such bands come after those that [`bands`](Self::bands) counts.
    pub mask_bands: Vec<Option<usize>>,
    mask: Option<Mask>,
    /// What the user should know about how the file is read.
    pub notices: Vec<String>,
    /// How many rows are decoded together, or `None` where any range is as cheap as another.
    pub block_rows: Option<usize>,
    /// Whether its elements are pixels, which never stretch as those of an array or a table do.
    pub is_image: bool,
}

impl Description {
    /// One band, and nothing else to say about it.
    fn plain(dtype: DType, shape: Vec<usize>) -> Self {
        Self {
            dtype,
            shape,
            nodata: vec![None],
            meanings: Vec::new(),
            georeference: None,
            mask_bands: Vec::new(),
            mask: None,
            notices: Vec::new(),
            block_rows: None,
            is_image: false,
        }
    }

    fn add_mask(&mut self, mask: Mask) {
        self.mask = self.mask.take().into_iter().chain([mask]).min_by_key(Mask::precedence);
    }

    pub fn meaning(&self, band: usize) -> Meaning {
        self.meanings.get(band).cloned().unwrap_or_default()
    }

    fn meaning_mut(&mut self, band: usize) -> &mut Meaning {
        self.meanings.resize(self.bands(), Meaning::default());
        &mut self.meanings[band]
    }

    pub fn bands(&self) -> usize {
        self.nodata.len()
    }
}

/// What the user has said about how to read a file.
#[derive(Clone, Default, PartialEq)]
pub struct ReadOptions {
    /// The one column of a table that is wanted.
    pub heading: Option<String>,
    /// The one layer that is wanted, counted from 0, if the file is an array with three axes.
    pub layer: Option<usize>,
    pub header: Option<Header>,
    pub applies_masks: bool,
    pub unscales: bool,
    /// Whether `--input-nodata` takes the place of the file's.
    pub overrides_nodata: bool,
}

/// A band to read, counted from 0, and where its bytes go.
pub type BandBuffer<'a> = (usize, &'a mut [u8]);

/// An open file. Reading on from the last range is fastest.
pub trait Reader: Send {
    /// Fills each buffer with `elements` of its band. They are whole rows, if the file has
    /// [`Description::block_rows`].
    fn read(&mut self, elements: Range<usize>, bands: &mut [BandBuffer]) -> Result<()>;

    /// Says that only these columns will be used, so that it may leave any others unfilled.
    fn narrow(&mut self, _columns: Range<usize>) {}
}

/// A file being written.
pub trait Writer: Send {
    /// Takes the elements from the row-major index `start` on. Text gets all in order. Other formats
    /// get each band in order, but the bands may take turns.
    fn write(&mut self, start: usize, elements: &[u8]) -> Result<()>;

    fn finish(self: Box<Self>) -> Result<()>;

    /// How many rows are encoded together, if that matters.
    fn block_rows(&self) -> Option<usize> {
        None
    }
}

/// What a file is to hold.
pub struct Layer<'a> {
    pub name: &'a str,
    pub dtype: DType,
    pub shape: &'a [usize],
    pub nodata: Option<Number>,
    pub georeference: Option<&'a Georeference>,
    /// One for each band, or none.
    pub bands: &'a [Band],
    /// For a COG: the folder in which its tiles wait for their order.
    pub cog_folder: Option<&'a Path>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Npy,
    Tiff,
    Png,
    Csv,
    Tsv,
}

impl Format {
    /// The format that a path's ending names, in any letter case.
    pub fn of(path: &Path) -> Result<Self> {
        Ok(match ending(path).as_str() {
            "npy" => Self::Npy,
            "tif" | "tiff" => Self::Tiff,
            "png" => Self::Png,
            "csv" | "txt" => Self::Csv,
            "tsv" => Self::Tsv,
            _ => bail!(
                "cannot tell the format of {}: end its name in .tif, .npy, .png, .csv or .tsv",
                path.display()
            ),
        })
    }

    /// The same for a file that is read, which may have endings that are never written.
    pub fn of_input(path: &Path) -> Result<Self> {
        foreign::refuse(path)?;
        if ending(path) == "asc" { Ok(Self::Csv) } else { Self::of(path) }
    }

    pub fn is_text(self) -> bool {
        matches!(self, Self::Csv | Self::Tsv)
    }
}

/// A path's ending, in lower case and without its dot.
pub fn ending(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Opens an array in the format that its ending names, and tells the user its notices.
pub fn open(path: &Path, options: &ReadOptions) -> Result<(Description, Box<dyn Reader>)> {
    open_quietly(path, options).inspect(|(description, _)| tell(path, &description.notices))
}

pub fn open_quietly(path: &Path, options: &ReadOptions) -> Result<(Description, Box<dyn Reader>)> {
    foreign::refuse(path)?;
    let failure = || format!("cannot read {}", path.display());
    let file = open_file(path).with_context(failure)?;
    open_as(Format::of_input(path)?, file, path, options).with_context(failure)
}

fn open_as(
    format: Format,
    file: File,
    path: &Path,
    options: &ReadOptions,
) -> Result<(Description, Box<dyn Reader>)> {
    let is_table = format.is_text() && !table::esri::is_grid(&file)?;
    if let Some(heading) = options.heading.as_ref().filter(|_| !is_table) {
        bail!(
            "it is no table, and has no column {heading:?}: a number after the colon picks a band"
        );
    }
    let (mut description, mut reader) = match format {
        Format::Npy => npy::open(file, options.layer),
        Format::Tiff => tiff::open(file, path),
        Format::Png => png::open(file, path),
        _ if is_table => table::open_grid(file, format, options),
        _ => table::esri::open(file, path, options),
    }?;
    description.is_image = format != Format::Npy && !is_table;
    if let Some(Meaning { scale, offset, .. }) =
        description.meanings.iter().find(|own| own.is_scaled() && !options.unscales)
    {
        description.notices.push(format!("it has scale {scale} and offset {offset}, which are not applied: values are read as stored, unless --unscale is given"));
    }
    match description.mask.take() {
        Some(mask) if options.applies_masks => {
            if description.nodata.iter().any(Option::is_some) {
                description.notices.push(format!(
                    "it has both nodata and {mask}: both are applied, where GDAL takes only one"
                ));
            }
            reader = mask.attach(path, &mut description, reader)?;
        }
        Some(mask) => description.notices.push(format!(
            "it has {mask}, which is not applied: --apply-masks makes its gaps nodata"
        )),
        None => {}
    }
    Ok((description, reader))
}

pub fn tell(path: &Path, notices: &[String]) {
    notices.iter().for_each(|notice| report::note(format_args!("{}: {notice}", path.display())));
}

fn open_file(path: &Path) -> Result<File> {
    let metadata = path.metadata()?;
    ensure!(!metadata.is_dir(), "it is a folder");
    ensure!(metadata.is_file(), "it is not a regular file: save the data first");
    ensure!(metadata.len() > 0, "it is empty");
    Ok(File::open(path)?)
}

fn check_image_size(width: usize, height: usize) -> Result<()> {
    ensure!(
        width.max(height) <= limits::SIDE && width as u64 * height as u64 <= limits::ELEMENTS,
        "it claims {width} × {height} pixels, and the limits are {} a side and {} in all",
        limits::SIDE,
        limits::ELEMENTS
    );
    Ok(())
}

fn check_decoded_size(what: &str, bytes: u128) -> Result<()> {
    ensure!(
        bytes <= limits::DECODED_BYTES as u128,
        "{what} claims {} MiB, and the limit is {} MiB",
        bytes >> 20,
        limits::DECODED_BYTES >> 20
    );
    Ok(())
}

/// Each band that `bytes` reach from the byte `at` on, with its part of them.
pub fn by_band(
    mut at: usize,
    mut bytes: &[u8],
    band_bytes: usize,
) -> impl Iterator<Item = (usize, &[u8])> {
    std::iter::from_fn(move || {
        let part = bytes
            .split_off(..bytes.len().min(band_bytes - at % band_bytes))
            .filter(|part| !part.is_empty())?;
        at += part.len();
        Some(((at - 1) / band_bytes, part))
    })
}

/// Reverses the bytes of each word of `size` bytes.
fn swap_bytes(bytes: &mut [u8], size: usize) {
    match size {
        2 => bytes.as_chunks_mut::<2>().0.iter_mut().for_each(|word| word.reverse()),
        4 => bytes.as_chunks_mut::<4>().0.iter_mut().for_each(|word| word.reverse()),
        8 => bytes.as_chunks_mut::<8>().0.iter_mut().for_each(|word| word.reverse()),
        _ => {}
    }
}

/// Copies band `band` out of pixels that interleave `bands` samples of `size` bytes.
fn extract_band(pixels: &[u8], size: usize, bands: usize, band: usize, output: &mut [u8]) {
    fn extract<const SIZE: usize>(pixels: &[u8], bands: usize, band: usize, output: &mut [u8]) {
        let pixels = pixels.as_chunks::<SIZE>().0.chunks_exact(bands);
        for (sample, pixel) in output.as_chunks_mut::<SIZE>().0.iter_mut().zip(pixels) {
            *sample = pixel[band];
        }
    }
    match size {
        _ if bands == 1 => output.copy_from_slice(pixels),
        1 => extract::<1>(pixels, bands, band, output),
        2 => extract::<2>(pixels, bands, band, output),
        4 => extract::<4>(pixels, bands, band, output),
        8 => extract::<8>(pixels, bands, band, output),
        _ => extract::<16>(pixels, bands, band, output),
    }
}

/// Turns the f16 values in the first half of `bytes` into f32 values that fill it.
fn widen_halves(bytes: &mut [u8]) {
    for index in (0..bytes.len() / 4).rev() {
        let value = half::f16::from_ne_bytes([bytes[2 * index], bytes[2 * index + 1]]);
        bytes[4 * index..][..4].copy_from_slice(&value.to_f32().to_ne_bytes());
    }
}
