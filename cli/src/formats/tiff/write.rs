//! Tiled, Deflate-compressed GeoTIFF, which becomes BigTIFF past 4 GiB.

use std::fs::File;

use anyhow::{Result, bail, ensure};
use selp::DType;
use tiff_core::{
    ByteOrder, ColorMap, Compression, PhotometricInterpretation, PlanarConfiguration, Predictor,
    SampleFormat, Tag, TagValue,
};
use tiff_writer::{ImageBuilder, ImageHandle, TiffVariant, WriteOptions};

use super::cog::Cog;
use super::overviews::Halving;
use super::tiles::{Level, TILE};
use super::{TAG_GDAL_METADATA, TAG_GDAL_NODATA};
use crate::formats::{Georeference, Layer, Writer, meaning};
use crate::limits;

pub struct TiffWriter {
    image: Level,
    element_bytes: usize,
    file: Destination,
}

enum Destination {
    Plain(tiff_writer::TiffWriter<File>, ImageHandle),
    Cog(Cog),
}

impl TiffWriter {
    pub fn new(file: File, layer: &Layer) -> Result<Self> {
        let (bands, height, width) = match *layer.shape {
            [] => (1, 1, 1),
            [width] => (1, 1, width),
            [height, width] => (1, height, width),
            [bands, height, width] => (bands, height, width),
            _ => bail!("a GeoTIFF has at most three axes, not {}: write .npy", layer.shape.len()),
        };
        let (Ok(1..), Ok(1..), Ok(1..)) =
            (u16::try_from(bands), u32::try_from(height), u32::try_from(width))
        else {
            bail!("a GeoTIFF cannot have the shape {:?}: write .npy", layer.shape);
        };
        let row_bytes = width * layer.dtype.size();
        ensure!(
            width.max(height) <= limits::SIDE
                && row_bytes.next_multiple_of(TILE * layer.dtype.size()) * TILE
                    <= limits::DECODED_BYTES,
            "{width} × {height} pixels of {} are past the limits of a GeoTIFF: write .npy",
            layer.dtype
        );
        let halving =
            layer.cog_folder.map(|_| Halving { dtype: layer.dtype, nodata: layer.nodata });
        let image = Level::new(0, layer.dtype, [bands, height, width], halving);
        let mut tags = layer.georeference.map(Georeference::tags).unwrap_or_default();
        tags.extend(
            meaning::metadata(layer.bands)
                .map(|xml| Tag::new(TAG_GDAL_METADATA, TagValue::Ascii(xml))),
        );
        let first = tags.into_iter().fold(directory(layer, bands, &image), ImageBuilder::tag);
        let file = match layer.cog_folder {
            Some(folder) => {
                let overviews =
                    image.levels().skip(1).map(|level| directory(layer, bands, level).overview());
                Destination::Cog(Cog::new(
                    file,
                    folder,
                    [first].into_iter().chain(overviews).collect(),
                )?)
            }
            None => {
                let options = WriteOptions {
                    byte_order: ByteOrder::LittleEndian,
                    variant: TiffVariant::Auto,
                };
                let mut tiff = tiff_writer::TiffWriter::new(file, options).map_err(explain)?;
                let handle = tiff.add_image(first)?;
                Destination::Plain(tiff, handle)
            }
        };
        Ok(Self { image, element_bytes: layer.dtype.size(), file })
    }
}

/// The tags that an image shares with its overviews.
fn directory(layer: &Layer, bands: usize, level: &Level) -> ImageBuilder {
    let (format, predictor) = match layer.dtype.integer_range() {
        None => (SampleFormat::Float, Predictor::FloatingPoint),
        Some((..0, _)) => (SampleFormat::Int, Predictor::Horizontal),
        _ => (SampleFormat::Uint, Predictor::Horizontal),
    };
    let mut image = ImageBuilder::new(level.width as u32, level.height as u32)
        .bits_per_sample(8 * layer.dtype.size() as u16)
        .sample_format(format)
        .tiles(TILE as u32, TILE as u32)
        .compression(Compression::Deflate)
        .predictor(predictor);
    if bands > 1 {
        image =
            image.samples_per_pixel(bands as u16).planar_configuration(PlanarConfiguration::Planar);
    }

    let palette = layer.bands.first().map_or(&[][..], |band| &band.meaning.palette);
    match (bands, layer.dtype) {
        (3, DType::U8) => image = image.photometric(PhotometricInterpretation::Rgb),
        (1, DType::U8 | DType::U16) if !palette.is_empty() => {
            let plane = |nth: usize| {
                (0..1 << (8 * layer.dtype.size()))
                    .map(|value| palette.get(value).map_or(0, |colour: &[u16; 3]| colour[nth]))
                    .collect()
            };
            let map =
                ColorMap::new(plane(0), plane(1), plane(2)).expect("the planes have one length");
            image = image.photometric(PhotometricInterpretation::Palette).color_map(map);
        }
        _ => {}
    }
    layer.nodata.iter().fold(image, |image, nodata| {
        image.tag(Tag::new(TAG_GDAL_NODATA, TagValue::Ascii(nodata.to_string())))
    })
}

impl Writer for TiffWriter {
    fn write(&mut self, start: usize, elements: &[u8]) -> Result<()> {
        let sink = &mut |level, index, tile: &[u8]| match &mut self.file {
            Destination::Plain(tiff, image) => {
                tiff.write_block_raw(image, index, tile).map_err(explain)
            }
            Destination::Cog(cog) => cog.add(level, index, tile),
        };
        let band_bytes = self.image.height * self.image.width * self.element_bytes;
        crate::formats::by_band(start * self.element_bytes, elements, band_bytes)
            .try_for_each(|(band, part)| self.image.write(band, part, sink))
    }

    fn finish(self: Box<Self>) -> Result<()> {
        match self.file {
            Destination::Plain(tiff, _) => tiff.finish().map(drop).map_err(explain),
            Destination::Cog(cog) => cog.finish(),
        }
    }

    fn block_rows(&self) -> Option<usize> {
        Some(TILE)
    }
}

fn explain(error: tiff_writer::Error) -> anyhow::Error {
    match error {
        tiff_writer::Error::Io(error) => error.into(),
        other => other.into(),
    }
}
