//! Real near-infrared bands, repeated to 1 GiB. They are in the tests' optional data.

use std::path::Path;

use anyhow::Result;
use selp::Device;
use selp::histogram::Bins;
use selp::scalar::Number;
use tempfile::TempDir;
use tiff_reader::TiffFile;

use super::inputs::Input;
use super::time;
use crate::harness::{Bench, GIB, shared};
use crate::peers::Timings;

const OLINDA: &str = "Landsat 7, u8";
const MENDOZA: &str = "Landsat 8, u16";

/// The bands' samples, in a folder where the peer reads them too.
pub struct Bands(TempDir);

impl Bands {
    pub fn find() -> Result<Self> {
        let data = shared();
        let folder = tempfile::tempdir()?;
        for (name, path, band) in [
            (OLINDA, "data/l7_olinda/L7_ETMs.tif", 3),
            (MENDOZA, "data/derived/rednir_u16_plain.tif", 1),
        ] {
            if data.join(path).exists() {
                let samples = TiffFile::open(data.join(path))?.read_band_bytes(0, band)?;
                std::fs::write(folder.path().join(name), samples)?;
            }
        }
        Ok(Self(folder))
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    pub fn run(&self, bench: &Bench, gpu: &Device, cub: &Timings) -> Result<()> {
        self.rows::<u8>(bench, gpu, cub, OLINDA, 64)?;
        self.rows::<u16>(bench, gpu, cub, MENDOZA, 65_536)
    }

    fn rows<T: Number + bytemuck::Pod>(
        &self,
        bench: &Bench,
        gpu: &Device,
        cub: &Timings,
        name: &str,
        other_count: usize,
    ) -> Result<()> {
        let Ok(bytes) = std::fs::read(self.folder().join(name)) else {
            bench.figure(name, "skipped: the test data is absent", None);
            return Ok(());
        };
        let band = bytes.chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned::<T>).collect();
        let input = Input::new(gpu, band, GIB / size_of::<T>())?;
        for count in [256, other_count] {
            let (work, bins) =
                (format!("{name}, {count}"), Bins::even(count, 0..1 << (8 * size_of::<T>()))?);
            let ms = time(&work, &input, input.array.len(), &[Some(&bins)])?;
            bench.against(&format!("{work} bins"), ms, "CUB", cub.ms(&work), Some(1.0));
        }
        Ok(())
    }
}
