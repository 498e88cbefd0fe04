//! A raster's mask, read as more bands of it.

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use selp::DType;

use super::mask::Mask;
use super::{BandBuffer, Description, Number, Reader, tiff};

/// Bytes of samples that are held at once to make masks from.
const SAMPLE_BYTES: usize = 16 << 20;

impl Mask {
    /// Gives `image` the bands that [`Description::mask_bands`] then names.
    pub fn attach(
        self,
        path: &Path,
        description: &mut Description,
        image: Box<dyn Reader>,
    ) -> Result<Box<dyn Reader>> {
        let (bands, zero) = (description.bands(), Number::Integer(0));
        let open = |path, directory| {
            tiff::open_mask(path, directory).with_context(|| format!("it has {self}"))
        };
        let stored = match &self {
            Self::Inside(directory) => Some(open(path, *directory)?),
            Self::Beside(path) => Some(open(path, 0)?),
            _ => None,
        };
        let source = stored.as_ref().map_or(&*description, |(mask, _)| mask);
        let gaps: Vec<Vec<(usize, Number)>> = match &self {
            Self::Alpha(band) => vec![vec![(*band, zero)]],
            Self::NodataValues(values) => vec![values.iter().copied().enumerate().collect()],
            _ => (0..source.bands()).map(|band| vec![(band, zero)]).collect(),
        };
        ensure!(
            source.shape == description.shape && [1, bands].contains(&gaps.len()),
            "it has {self} of another size, or of another number of bands"
        );
        let (dtype, width) = (source.dtype, source.shape[1]);
        let mask_of = |band| match self {
            Self::Alpha(alpha) if alpha == band => None,
            _ => Some(bands + band % gaps.len()),
        };
        description.mask_bands = (0..bands).map(mask_of).collect();
        let stored = stored.map(|(_, reader)| reader);
        Ok(Box::new(MaskedReader { image, stored, bands, dtype, width, gaps }))
    }
}

struct MaskedReader {
    image: Box<dyn Reader>,
    /// Where the masks' samples are, unless the image has them.
    stored: Option<Box<dyn Reader>>,
    /// The image's own bands. Those after them are masks.
    bands: usize,
    /// The type of the samples that masks are made from.
    dtype: DType,
    width: usize,
    /// For each mask, the value that each of some bands has in a gap.
    gaps: Vec<Vec<(usize, Number)>>,
}

impl Reader for MaskedReader {
    fn narrow(&mut self, columns: Range<usize>) {
        self.stored.iter_mut().chain([&mut self.image]).for_each(|own| own.narrow(columns.clone()));
    }
    fn read(&mut self, elements: Range<usize>, bands: &mut [BandBuffer]) -> Result<()> {
        let wanted_masks = bands.iter().filter_map(|(band, _)| band.checked_sub(self.bands));
        let sampled: Vec<(usize, Number)> =
            wanted_masks.flat_map(|mask| self.gaps[mask].iter().copied()).collect();
        if sampled.is_empty() {
            return self.image.read(elements, bands);
        }
        let row_bytes = sampled.len() * self.width * self.dtype.size();
        let step = (SAMPLE_BYTES / row_bytes).max(1) * self.width;
        let mut samples = Vec::new();
        for start in elements.clone().step_by(step) {
            let part = start..elements.end.min(start + step);
            let band_bytes = part.len() * self.dtype.size();
            samples.resize(sampled.len() * band_bytes, 0);
            let (masks, mut own): (Vec<BandBuffer>, Vec<BandBuffer>) = (bands.iter_mut())
                .map(|(band, buffer)| {
                    let size = buffer.len() / elements.len();
                    (*band, &mut buffer[(start - elements.start) * size..][..part.len() * size])
                })
                .partition(|(band, _)| *band >= self.bands);

            let requests =
                sampled.iter().map(|(band, _)| *band).zip(samples.chunks_mut(band_bytes));
            match &mut self.stored {
                Some(stored) => stored.read(part.clone(), &mut requests.collect::<Vec<_>>())?,
                // One call for both, so that interleaved pixels are decoded once.
                None => own.extend(requests),
            }
            self.image.read(part, &mut own)?;

            let mut samples = samples.chunks(band_bytes);
            for (band, mask) in masks {
                mask.fill(0);
                for (&(_, gap), samples) in self.gaps[band - self.bands].iter().zip(&mut samples) {
                    mark_valid(samples, self.dtype, gap, mask);
                }
            }
        }
        Ok(())
    }
}

/// Sets `mask` wherever a sample is not `gap`.
fn mark_valid(samples: &[u8], dtype: DType, gap: Number, mask: &mut [u8]) {
    if let (DType::U8, Number::Integer(gap)) = (dtype, gap) {
        let pairs = mask.iter_mut().zip(samples);
        return pairs.for_each(|(valid, &sample)| *valid |= u8::from(sample != gap as u8));
    }
    let gap = gap.fit(dtype).unwrap_or(gap);
    for (valid, sample) in mask.iter_mut().zip(samples.chunks_exact(dtype.size())) {
        *valid |= u8::from(!gap.marks(Number::from_bytes(dtype, sample)));
    }
}
