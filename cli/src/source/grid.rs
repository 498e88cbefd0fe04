//! The shape that all inputs broadcast to, and the place on the ground that they share.

use anyhow::{Result, anyhow, bail, ensure};
use selp::embedding::broadcast;

use super::files::{Files, Input, OpenFile};
use super::pixels::cure;
use crate::formats::{Agreement, Georeference, Transform};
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
            |input: &Input, file: &OpenFile| format!("`{}` ({})", input.name, file.path.display());
        let first_file = |input: &Input| &files.open[input.planes[0].file];
        let differ = |[(earlier, ours), (input, theirs)]: [(&Input, &OpenFile); 2],
                      shapes: [&[usize]; 2],
                      cause: &str| {
            let is_placed = [ours, theirs].iter().all(|file| {
                file.description.georeference.as_ref().is_some_and(|own| own.transform().is_some())
            });
            let cure = if is_placed && ours.description.shape != theirs.description.shape {
                format!(". {}", cure(ours, theirs))
            } else {
                String::new()
            };
            anyhow!(
                "shapes differ: {} is {:?}, and {} is {:?}{cause}{cure}",
                label(earlier, ours),
                shapes[0],
                label(input, theirs),
                shapes[1]
            )
        };
        let mut shape = Vec::new();
        for (index, input) in inputs.iter().enumerate() {
            let (first, theirs) = (first_file(input), input.shape(files));
            if let Some(other) = input
                .planes
                .iter()
                .map(|plane| &files.open[plane.file])
                .find(|other| other.description.shape != first.description.shape)
            {
                return Err(differ(
                    [(input, first), (input, other)],
                    [&first.description.shape, &other.description.shape],
                    "",
                ));
            }
            for earlier in &inputs[..index] {
                let ours = earlier.shape(files);
                let both = broadcast(&ours, &theirs);
                let stretches = |input: &Input, own: &[usize]| {
                    first_file(input).description.is_image
                        && both
                            .as_deref()
                            .is_some_and(|all| all.last_chunk::<2>() != own.last_chunk())
                };
                let cause = match both {
                    None => "",
                    _ if stretches(earlier, &ours) || stretches(input, &theirs) => {
                        ". An image is never stretched"
                    }
                    _ => continue,
                };
                return Err(differ(
                    [(earlier, first_file(earlier)), (input, first)],
                    [&ours, &theirs],
                    cause,
                ));
            }
            shape = broadcast(&shape, &theirs).expect("each pair broadcasts");
        }

        // One file of each way to define the grid, as a stack may have thousands.
        let (mut distinct, mut common) =
            (Vec::<(&Input, &OpenFile, &Georeference)>::new(), None::<Georeference>);
        for (input, file) in inputs.iter().flat_map(|input| {
            input
                .planes
                .chunk_by(|a, b| a.file == b.file)
                .map(move |planes| (input, &files.open[planes[0].file]))
        }) {
            let Some(theirs) = &file.description.georeference else { continue };
            let mut doubt = None;
            for &(earlier, its_file, ours) in &distinct {
                let both = || {
                    format!(
                        "{} has {ours}, and {} has {theirs}",
                        label(earlier, its_file),
                        label(input, file)
                    )
                };
                match ours.compare_crs(theirs) {
                    Agreement::Different(what) => bail!(
                        "the inputs lie on different grids, as the CRSs differ in {what}: {}. {}",
                        both(),
                        cure(its_file, file)
                    ),
                    Agreement::Unknown if !std::ptr::eq(file, its_file) => {
                        _ = doubt.get_or_insert_with(both)
                    }
                    _ => {}
                }
                let (rows, columns) = (file.description.shape[0], file.description.shape[1]);
                ensure!(
                    !ours.is_placed_apart_from(theirs, rows, columns),
                    "the inputs lie on different grids: {}. {}",
                    both(),
                    cure(its_file, file)
                );
            }
            if doubt.is_some()
                || distinct.iter().all(|(.., ours)| {
                    ours.to_string() != theirs.to_string() || ours.transform().is_none()
                })
            {
                distinct.push((input, file, theirs));
            }
            if let Some(both) = doubt {
                report::warning(format_args!(
                    "taking two CRSs to be the same, though they are not defined alike: {both}"
                ));
            }
            common.get_or_insert_default().complete_from(theirs, &file.path);
        }
        Ok(Self { shape, georeference: common })
    }

    pub fn transform(&self) -> Option<Transform> {
        self.georeference.as_ref()?.transform()
    }

    /// Where an array of this shape lies, if it has the inputs' rows and columns.
    pub fn georeference_of(&self, shape: &[usize]) -> Option<&Georeference> {
        self.georeference.as_ref().filter(|_| shape.last_chunk::<2>() == self.shape.last_chunk())
    }
}
