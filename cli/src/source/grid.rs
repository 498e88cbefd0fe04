//! The shape that all inputs broadcast to, and the place on the ground that they share.

use anyhow::{Result, bail, ensure};

use super::files::{Files, Input};
use crate::formats::{Agreement, Georeference};
use crate::report;

#[derive(Default)]
pub struct Grid {
    pub shape: Vec<usize>,
    /// That of the last two axes.
    georeference: Option<Georeference>,
}

impl Grid {
    /// An error names two inputs that do not fit.
    pub fn of(inputs: &[Input], files: &Files) -> Result<Self> {
        let label =
            |input: &Input| format!("`{}` ({})", input.name, files.open[input.file].path.display());
        let is_image = |input: &Input| files.open[input.file].description.is_image;
        let mut shape = Vec::new();
        for (index, input) in inputs.iter().enumerate() {
            for earlier in &inputs[..index] {
                let both = broadcast(&earlier.shape, &input.shape);
                let stretches = |own: &Input| {
                    let plane = |shape: &[usize]| shape.last_chunk::<2>().copied();
                    is_image(own)
                        && both.as_deref().is_some_and(|all| plane(all) != plane(&own.shape))
                };
                let cause = match both {
                    None => "",
                    _ if stretches(earlier) || stretches(input) => ". An image is never stretched",
                    _ => continue,
                };
                let (first, second) = (label(earlier), label(input));
                let (ours, theirs) = (&earlier.shape, &input.shape);
                bail!("shapes differ: {first} is {ours:?}, and {second} is {theirs:?}{cause}");
            }
            shape = broadcast(&shape, &input.shape).expect("each pair broadcasts");
        }
        let mut placed: Vec<(&Input, &Georeference)> = (inputs.iter())
            .filter_map(|input| {
                Some((input, files.open[input.file].description.georeference.as_ref()?))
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
                    !ours.is_placed_apart_from(theirs, input.shape[0], input.shape[1]),
                    "the inputs lie on different grids: {}. Resample one, as with gdalwarp",
                    both()
                );
            }
            if let Some(both) = doubt {
                report::warning(format_args!(
                    "taking two CRSs to be the same, though they are not defined alike: {both}"
                ));
            }
            common.get_or_insert_default().complete_from(theirs, &files.open[input.file].path);
        }
        Ok(Self { shape, georeference: common })
    }

    /// Where an array of this shape lies, if it has the inputs' rows and columns.
    pub fn georeference_of(&self, shape: &[usize]) -> Option<&Georeference> {
        self.georeference.as_ref().filter(|_| shape.last_chunk::<2>() == self.shape.last_chunk())
    }
}

/// The shape that both stretch to, as in NumPy.
pub fn broadcast(a: &[usize], b: &[usize]) -> Option<Vec<usize>> {
    let axes = a.len().max(b.len());
    let len = |shape: &[usize], axis: usize| {
        (axis + shape.len()).checked_sub(axes).map_or(1, |own| shape[own])
    };
    let join = |axis| match (len(a, axis), len(b, axis)) {
        (1, len) | (len, 1) => Some(len),
        (a, b) => (a == b).then_some(a),
    };
    (0..axes).map(join).collect()
}
