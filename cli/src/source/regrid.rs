//! `--extent`, `--like`, `--crop` and `--bbox`: giving each file a window on one grid.

use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};

use super::arguments::{Extent, GridArguments};
use super::files::{Files, Input};
use super::grid::Grid;
use super::pixels::{Pixels, cure, moved};
use super::window::Axis;
use crate::formats::{Agreement, TOLERANCE};
use crate::limits;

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
