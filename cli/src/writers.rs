//! The writer for each format. A PNG holds a picture of the values, not the values.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::formats::table::GridWriter;
use crate::formats::{Format, Layer, NpyWriter, TiffWriter, Writer};
use crate::pictures::{ColourWriter, MapWriter};
use crate::staging::StagedFile;

pub fn create(format: Format, file: File, layer: &Layer) -> Result<Box<dyn Writer>> {
    ensure!(
        format == Format::Npy || !layer.dtype.is_complex(),
        "complex values are written only as .npy: write that, or a real part of them such as abs(z)"
    );
    Ok(match format {
        Format::Npy => Box::new(NpyWriter::new(file, layer)?),
        Format::Tiff => Box::new(TiffWriter::new(file, layer)?),
        Format::Png if ColourWriter::takes(layer.shape) => {
            Box::new(ColourWriter::new(file, layer)?)
        }
        Format::Png => Box::new(MapWriter::new(file, layer)?),
        Format::Csv => Box::new(GridWriter::new(file, layer, ",")?),
        Format::Tsv => Box::new(GridWriter::new(file, layer, "\t")?),
    })
}

/// A file for results that are in memory all at once. It is made before the long work, so that a
/// path that cannot be written wastes none.
pub struct WholeOutput {
    path: PathBuf,
    format: Format,
    staged: StagedFile,
}

impl WholeOutput {
    pub fn create(path: &Path) -> Result<Self> {
        let format = Format::of(path)?;
        ensure!(
            format != Format::Png,
            "a picture cannot hold the results: write .npy, .csv or .tsv"
        );
        Ok(Self { path: path.into(), format, staged: StagedFile::create(path)? })
    }

    pub fn write(self, name: &str, results: &selp::Array) -> Result<()> {
        let (dtype, shape) = (results.dtype(), results.shape());
        let mut bytes = vec![0; results.len() * dtype.size()];
        results.download_bytes(&mut bytes)?;
        let write = || {
            let layer = Layer {
                name,
                dtype,
                shape,
                nodata: None,
                georeference: None,
                bands: &[],
                cog_folder: None,
            };
            let mut writer = create(self.format, self.staged.handle()?, &layer)?;
            writer.write(0, &bytes)?;
            writer.finish()
        };
        write().with_context(|| format!("cannot write {}", self.path.display()))?;
        crate::sidecars::commit(vec![(self.staged, None)])
    }
}
