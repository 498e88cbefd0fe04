//! Where a raster's pixels lie, and how those of another can be brought onto them.

use super::files::OpenFile;
use super::window::{Axis, Window};
use crate::formats::{Agreement, TOLERANCE, Transform, quoted};
use crate::limits;

/// The pixels of a raster that has a transform.
#[derive(Clone, Copy)]
pub struct Pixels {
    pub transform: Transform,
    /// Rows and columns.
    pub shape: [usize; 2],
}

/// The transform of the pixels from this row and column on.
pub fn moved([x, a, b, y, c, d]: Transform, [row, column]: [f64; 2]) -> Transform {
    [x + column * a + row * b, a, b, y + column * c + row * d, c, d]
}

impl Pixels {
    pub fn of(file: &OpenFile) -> Option<Self> {
        Some(Self {
            transform: file.description.georeference.as_ref()?.transform()?,
            shape: *file.description.shape.last_chunk()?,
        })
    }

    /// The row and the column of a point on the ground.
    pub fn locate(&self, east: f64, north: f64) -> [f64; 2] {
        let [x, a, b, y, c, d] = self.transform;
        [a * (north - y) - c * (east - x), d * (east - x) - b * (north - y)]
            .map(|part| part / (a * d - b * c))
    }

    pub fn area(&self) -> f64 {
        let [_, a, b, _, c, d] = self.transform;
        (a * d - b * c).abs()
    }

    /// The window that shows a file on these pixels, if they differ only by whole pixels and a whole ratio.
    pub fn window_on(&self, file: &Self) -> Option<Window> {
        let corner = |at: [usize; 2]| {
            let [east, _, _, north, ..] = moved(file.transform, at.map(|at| at as f64));
            self.locate(east, north)
        };
        let (first, ends) =
            (corner([0, 0]), [corner([file.shape[0], 0]), corner([0, file.shape[1]])]);
        let axis = |nth: usize| {
            let (file_len, end) = (file.shape[nth], ends[nth]);
            let ratio = (end[nth] - first[nth]) / file_len as f64;
            let (step, file_step) = ((1.0 / ratio).round().max(1.0), ratio.round().max(1.0));
            let start = (-first[nth] * step).round();
            let errors = [
                start + first[nth] * step,
                start + end[nth] * step - file_len as f64 * file_step,
                (end[1 - nth] - first[1 - nth]) * step,
            ];
            let fits = errors.iter().all(|error| error.abs() <= TOLERANCE)
                && start.abs().max(step).max(file_step) <= limits::ELEMENTS as f64;
            fits.then_some(Axis {
                len: self.shape[nth],
                start: start as i64,
                step: step as i64,
                file_step: file_step as i64,
                file_len,
            })
        };
        Some([axis(0)?, axis(1)?])
    }
}

/// How to bring a file onto the grid of another, as a sentence.
pub fn cure(reference: &OpenFile, other: &OpenFile) -> String {
    let (Some(ours), Some(theirs), Some(place), Some(its_place)) = (
        Pixels::of(reference),
        Pixels::of(other),
        &reference.description.georeference,
        &other.description.georeference,
    ) else {
        return "Resample one, as with gdalwarp".into();
    };
    let is_reprojected = matches!(place.compare_crs(its_place), Agreement::Different(_));
    if !is_reprojected && ours.window_on(&theirs).is_some() {
        return "They differ by whole pixels or a whole ratio: join them with --extent intersection, --extent union or --like NAME".into();
    }
    let ([west, _, b, north, c, _], [rows, columns]) = (ours.transform, ours.shape);
    if b != 0.0 || c != 0.0 {
        return "Resample both onto one grid that is not rotated, as with gdalwarp".into();
    }
    let [east, _, _, south, ..] = moved(ours.transform, ours.shape.map(|len| len as f64));
    let crs = place
        .gdal_name(&reference.path)
        .filter(|_| is_reprojected)
        .map(|name| format!(" -t_srs {name}"))
        .unwrap_or_default();
    let [from, to] = [other.path.clone(), other.path.with_extension("warped.tif")]
        .map(|path| quoted(&path.to_string_lossy()));
    let verb = if is_reprojected { "Reproject" } else { "Resample" };
    format!(
        "{verb} one with `gdalwarp{crs} -te {west} {south} {east} {north} -ts {columns} {rows} {from} {to}`"
    )
}
