//! `--extent`, `--like`, `--crop` and `--bbox`: giving each file a window on one grid.

use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};

use super::arguments::{Extent, GridArguments};
use super::files::{Files, Input, OpenFile};
use super::grid::Grid;
use super::window::{Axis, Window};
use crate::formats::{Agreement, TOLERANCE, Transform, quoted};
use crate::limits;

/// The pixels of a raster that has a transform.
#[derive(Clone, Copy)]
struct Pixels {
    transform: Transform,
    /// Rows and columns.
    shape: [usize; 2],
}

/// The transform of the pixels from this row and column on.
fn moved([x, a, b, y, c, d]: Transform, [row, column]: [f64; 2]) -> Transform {
    [x + column * a + row * b, a, b, y + column * c + row * d, c, d]
}

impl Pixels {
    fn of(file: &OpenFile) -> Option<Self> {
        Some(Self {
            transform: file.description.georeference.as_ref()?.transform()?,
            shape: *file.description.shape.last_chunk()?,
        })
    }

    /// The row and the column of a point on the ground.
    fn locate(&self, east: f64, north: f64) -> [f64; 2] {
        let [x, a, b, y, c, d] = self.transform;
        [a * (north - y) - c * (east - x), d * (east - x) - b * (north - y)]
            .map(|part| part / (a * d - b * c))
    }

    fn area(&self) -> f64 {
        let [_, a, b, _, c, d] = self.transform;
        (a * d - b * c).abs()
    }

    /// The window that shows a file on these pixels, if they differ only by whole pixels and a whole ratio.
    fn window_on(&self, file: &Self) -> Option<Window> {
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

impl GridArguments {
    /// The grid of all inputs, once their files have their windows.
    pub fn apply(&self, inputs: &[Input], files: &mut Files) -> Result<Grid> {
        if self.extent.is_some() || self.like.is_some() {
            self.join(inputs, files)?;
        }
        let grid = Grid::of(inputs, files)?;
        let Some(cut) = self.cut(&grid)? else { return Ok(grid) };
        for file in &mut files.open {
            let shape = &file.description.shape;
            // An axis that stretches is not cut.
            let along = |axis: Axis, nth: usize| {
                if axis.len == grid.shape[grid.shape.len() - 2 + nth] {
                    axis.cut(&cut[nth])
                } else {
                    axis
                }
            };
            let window = match shape[..] {
                [] => continue,
                [len] => [along(Axis::whole(len), 1), Axis::whole(1)],
                [.., rows, columns] => {
                    let [rows, columns] = file.window.unwrap_or([rows, columns].map(Axis::whole));
                    [along(rows, 0), along(columns, 1)]
                }
            };
            file.show(window, |transform| {
                moved(transform, cut.clone().map(|range| range.start as f64))
            });
        }
        Grid::of(inputs, files)
    }

    fn join(&self, inputs: &[Input], files: &mut Files) -> Result<()> {
        let placed = Vec::from_iter(
            files
                .open
                .iter()
                .enumerate()
                .filter_map(|(index, file)| Some((index, Pixels::of(file)?))),
        );
        let &(reference, mut grid) = match &self.like {
            Some(name) => {
                let input = inputs
                    .iter()
                    .find(|input| input.name == *name)
                    .with_context(|| format!("--like names `{name}`, which is no input"))?;
                placed
                    .iter()
                    .find(|(index, _)| *index == input.planes[0].file)
                    .with_context(|| format!("--like names `{name}`, which is not georeferenced"))?
            }
            None => placed
                .iter()
                .min_by(|a, b| a.1.area().total_cmp(&b.1.area()))
                .context("--extent joins georeferenced files, and there are none")?,
        };
        let mut windows = Vec::new();
        for (index, pixels) in &placed {
            let (ours, theirs) = (&files.open[reference], &files.open[*index]);
            let places = ours
                .description
                .georeference
                .as_ref()
                .zip(theirs.description.georeference.as_ref())
                .expect("they have transforms");
            let cause = match (places.0.compare_crs(places.1), grid.window_on(pixels)) {
                (Agreement::Different(what), _) => format!("the CRSs differ in {what}"),
                (_, None) => "they differ by more than whole pixels and a whole ratio".into(),
                (_, Some(window)) => {
                    windows.push(window);
                    continue;
                }
            };
            bail!(
                "the grids cannot be joined, as {cause}: {} has {}, and {} has {}. {}",
                ours.path.display(),
                places.0,
                theirs.path.display(),
                places.1,
                cure(ours, theirs)
            );
        }
        let mut first = [0; 2];
        for (nth, extent) in (0..2).zip(self.extent.into_iter().cycle()) {
            let [start, end] = windows
                .iter()
                .map(|window| window[nth].covered())
                .reduce(|[a, b], [c, d]| match extent {
                    Extent::Intersection => [a.max(c), b.min(d)],
                    Extent::Union => [a.min(c), b.max(d)],
                })
                .expect("there is a reference");
            ensure!(
                start < end,
                "the inputs have no pixel in common, so --extent intersection is empty"
            );
            ensure!(
                end - start <= limits::SIDE as i64,
                "the inputs lie so far apart that their union has over {} pixels a side",
                limits::SIDE
            );
            (first[nth], grid.shape[nth]) = (start, (end - start) as usize);
        }
        let transform = moved(grid.transform, first.map(|start| start as f64));
        for ((index, _), window) in placed.iter().zip(windows) {
            let window = [0, 1].map(|nth| Axis {
                len: grid.shape[nth],
                start: window[nth].start + first[nth] * window[nth].step,
                ..window[nth]
            });
            files.open[*index].show(window, |_| transform);
        }
        Ok(())
    }

    /// The rows and the columns that `--crop` or `--bbox` keeps.
    fn cut(&self, grid: &Grid) -> Result<Option<[Range<usize>; 2]>> {
        let shape = || {
            grid.shape.last_chunk::<2>().copied().with_context(|| {
                format!(
                    "--crop and --bbox need rows and columns, and the inputs' shape is {:?}",
                    grid.shape
                )
            })
        };
        if let Some([row, column, rows, columns]) = self.crop {
            let (cut, [height, width]) =
                ([row..row.saturating_add(rows), column..column.saturating_add(columns)], shape()?);
            ensure!(
                rows > 0 && columns > 0 && cut[0].end <= height && cut[1].end <= width,
                "--crop {row},{column},{rows},{columns} is empty, or not inside the inputs' {height} rows and {width} columns"
            );
            return Ok(Some(cut));
        }
        let Some([west, south, east, north]) = self.bbox else { return Ok(None) };
        ensure!(
            west < east && south < north,
            "--bbox is WEST,SOUTH,EAST,NORTH, and its west and south must be the lesser"
        );
        let pixels = Pixels {
            transform: grid
                .transform()
                .context("--bbox needs georeferenced inputs: --crop takes pixels")?,
            shape: shape()?,
        };
        let corners = [(west, south), (west, north), (east, south), (east, north)]
            .map(|(x, y)| pixels.locate(x, y));
        let cut = [0, 1].map(|nth| {
            let [least, greatest] = [f64::min, f64::max]
                .map(|end| corners.iter().map(|corner| corner[nth]).fold(f64::NAN, end));
            (least + TOLERANCE).floor() as usize
                ..((greatest - TOLERANCE).ceil() as usize).min(pixels.shape[nth])
        });
        let ([x, _, _, y, ..], [far_x, _, _, far_y, ..]) =
            (pixels.transform, moved(pixels.transform, pixels.shape.map(|len| len as f64)));
        ensure!(
            cut.iter().all(|range| !range.is_empty()),
            "--bbox touches no pixel: in the units of their CRS, the inputs reach from ({x}, {y}) to ({far_x}, {far_y})"
        );
        Ok(Some(cut))
    }
}
