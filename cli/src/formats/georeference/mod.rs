//! Where a raster lies on the ground. Each part is carried over as the input has it, in tags or in
//! XML, and understood only far enough to tell two grids apart.

mod crs;
mod keys;
mod wkt;

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tiff_core::{Tag, TagValue};

pub use self::crs::Agreement;
use self::crs::Crs;
use self::keys::Keys;

const PIXEL_SCALE: u16 = 33550;
const TIE_POINTS: u16 = 33922;
const TRANSFORMATION: u16 = 34264;
const RPC: u16 = 50844;

/// Grids whose corners lie closer than this share of a pixel are the same grid.
pub const TOLERANCE: f64 = 1e-3;

/// From a pixel's corner to the ground, in GDAL's order:
/// `x = t[0] + t[1]·column + t[2]·row` and `y = t[3] + t[4]·column + t[5]·row`.
pub type Transform = [f64; 6];

/// The first six words as numbers, which may have decimal commas.
pub fn six_numbers<'a>(words: impl Iterator<Item = &'a str>) -> Result<Transform> {
    let number = |word: &str| word.trim().replace(',', ".").parse().ok();
    let numbers: Vec<f64> = words.take(6).map_while(number).collect();
    let transform = Transform::try_from(numbers).ok();
    transform
        .filter(|all| all.iter().all(|x| x.is_finite()))
        .context("a transform needs six numbers")
}

/// One part of the georeferencing, in either form or in both.
#[derive(Clone, Default)]
struct Part {
    tags: Vec<Tag>,
    /// An element of `.aux.xml`, which overrides the tags.
    xml: Option<String>,
}

impl Part {
    fn of(tags: &[Tag], codes: &[u16]) -> Self {
        let kept = tags.iter().filter(|tag| codes.contains(&tag.code) && tag.count > 0);
        Self { tags: kept.map(|tag| Tag::new(tag.code, tag.value.clone())).collect(), xml: None }
    }

    fn is_empty(&self) -> bool {
        self.tags.is_empty() && self.xml.is_none()
    }

    fn tag(&self, code: u16) -> Option<&TagValue> {
        self.tags.iter().find(|tag| tag.code == code).map(|tag| &tag.value)
    }

    fn doubles(&self, code: u16) -> Vec<f64> {
        self.tag(code).and_then(TagValue::as_f64_vec).unwrap_or_default()
    }
}

#[derive(Clone, Default)]
pub struct Georeference {
    crs: Part,
    /// What the tags or XML of `crs` define, if anything.
    meaning: Option<Crs>,
    /// A transform, or control points.
    placement: Part,
    /// Whether the tags of `placement` speak of pixel centres, and not of corners.
    is_point: bool,
    rpcs: Part,
    /// What an output cannot keep, and the file that holds it.
    pub left_out: Vec<(&'static str, PathBuf)>,
}

impl Georeference {
    pub(super) fn from_tags(tags: &[Tag]) -> Option<Self> {
        let crs = Part::of(tags, &keys::TAGS);
        let placement = Part::of(tags, &[PIXEL_SCALE, TIE_POINTS, TRANSFORMATION]);
        let rpcs = Part::of(tags, &[RPC]);
        let (meaning, is_point) = (Keys(&crs).crs(), Keys(&crs).is_point());
        let has_any = [&crs, &placement, &rpcs].iter().any(|part| !part.is_empty());
        has_any.then_some(Self { crs, meaning, placement, is_point, rpcs, left_out: Vec::new() })
    }

    pub(super) fn tags(&self) -> Vec<Tag> {
        let keys = Keys(&self.crs).with_raster_type(self.is_point);
        [&keys[..], &self.placement.tags, &self.rpcs.tags].concat()
    }

    /// The `.aux.xml` that an output needs for what its tags cannot hold.
    pub fn auxiliary_xml(&self) -> Option<String> {
        let parts = [&self.crs, &self.placement, &self.rpcs];
        let elements: Vec<&str> = parts.iter().filter_map(|part| part.xml.as_deref()).collect();
        (!elements.is_empty())
            .then(|| format!("<PAMDataset>\n  {}\n</PAMDataset>\n", elements.join("\n  ")))
    }

    /// Moves the origin by `pixels` along both axes, if the tags speak of pixel centres.
    fn shifted(&self, [x, a, b, y, c, d]: Transform, pixels: f64) -> Transform {
        let shift = if self.is_point { pixels } else { 0.0 };
        [x + shift * (a + b), a, b, y + shift * (c + d), c, d]
    }

    pub fn transform(&self) -> Option<Transform> {
        let [scale, ties, matrix] =
            [PIXEL_SCALE, TIE_POINTS, TRANSFORMATION].map(|code| self.placement.doubles(code));
        let transform = match (&scale[..], &ties[..], &matrix[..]) {
            (&[across, down, ..], &[column, row, _, x, y, ..], _) if across * down != 0.0 => {
                [x - column * across, across, 0.0, y + row * down.abs(), 0.0, -down.abs()]
            }
            (_, _, &[a, b, _, x, c, d, _, y, ..]) => [x, a, b, y, c, d],
            _ => return None,
        };
        Some(self.shifted(transform, -0.5))
    }

    pub(super) fn set_transform(&mut self, transform: Transform) {
        let [x, a, b, y, c, d] = self.shifted(transform, 0.5);
        let matrix = [[a, b, 0.0, x], [c, d, 0.0, y], [0.0; 4], [0.0, 0.0, 0.0, 1.0]].concat();
        // Not every program reads a matrix.
        self.placement.tags = match (b, c) == (0.0, 0.0) && a > 0.0 && d < 0.0 {
            true => vec![
                Tag::new(PIXEL_SCALE, TagValue::Double(vec![a, -d, 0.0])),
                Tag::new(TIE_POINTS, TagValue::Double(vec![0.0, 0.0, 0.0, x, y, 0.0])),
            ],
            false => vec![Tag::new(TRANSFORMATION, TagValue::Double(matrix))],
        };
    }

    /// That of other pixels of the raster at `path`, to which `change` leads from its transform.
    pub fn regrid(&mut self, path: &Path, change: impl FnOnce(Transform) -> Transform) {
        match self.transform() {
            Some(transform) => self.set_transform(change(transform)),
            None if self.placement.is_empty() => {}
            None => {
                self.placement = Part::default();
                self.leave_out("the control points", path);
            }
        }
        if !std::mem::take(&mut self.rpcs).is_empty() {
            self.leave_out("the RPCs", path);
        }
    }

    /// What `gdalwarp -t_srs` takes for the CRS, which is that of the raster at `path`.
    pub fn gdal_name(&self, path: &Path) -> Option<String> {
        let name = self.meaning.as_ref()?.to_string();
        let is_code = name.starts_with("EPSG:") && !name.contains(' ');
        Some(if is_code {
            name
        } else {
            format!("\"$(gdalsrsinfo -o wkt {})\"", super::quoted(&path.to_string_lossy()))
        })
    }

    /// Takes a CRS in WKT, and the element of `.aux.xml` that held it, if one did.
    pub(super) fn set_crs_text(&mut self, text: &str, xml: Option<&str>) {
        let wrap = || format!("<SRS>{}</SRS>", text.replace('&', "&amp;").replace('<', "&lt;"));
        self.crs.xml = Some(xml.map_or_else(wrap, Into::into));
        self.meaning = Some(wkt::crs(text));
    }

    pub(super) fn set_control_points(&mut self, xml: &str, sidecar: &Path) {
        match self.transform() {
            Some(_) => self.leave_out("the control points", sidecar),
            None => self.placement = Part { tags: Vec::new(), xml: Some(xml.into()) },
        }
    }

    pub(super) fn set_rpcs(&mut self, xml: &str) {
        self.rpcs.xml = Some(xml.into());
    }

    pub(super) fn leave_out(&mut self, what: &'static str, file: &Path) {
        self.left_out.push((what, file.into()));
    }

    /// Takes each part that this lacks from the raster at `path`, which lies on the same grid.
    pub fn complete_from(&mut self, other: &Self, path: &Path) {
        if self.meaning.is_none() && (other.meaning.is_some() || self.crs.is_empty()) {
            (self.crs, self.meaning) = (other.crs.clone(), other.meaning.clone());
        }
        if self.placement.is_empty() {
            (self.placement, self.is_point) = (other.placement.clone(), other.is_point);
        } else if !other.placement.is_empty() {
            match (self.transform(), other.transform()) {
                (None, Some(_)) => self.leave_out("the transform", path),
                (Some(_), None) => self.leave_out("the control points", path),
                (None, None) if self.placement.xml != other.placement.xml => {
                    self.leave_out("the control points", path);
                }
                _ => {}
            }
        }
        let rpcs = |side: &Self| (side.rpcs.doubles(RPC), side.rpcs.xml.clone());
        if self.rpcs.is_empty() {
            self.rpcs = other.rpcs.clone();
        } else if !other.rpcs.is_empty() && rpcs(self) != rpcs(other) {
            self.leave_out("the RPCs", path);
        }
        self.left_out.extend_from_slice(&other.left_out);
    }

    /// A raster without a CRS agrees with any.
    pub fn compare_crs(&self, other: &Self) -> Agreement {
        let both = self.meaning.as_ref().zip(other.meaning.as_ref());
        both.map_or(Agreement::Same, |(ours, theirs)| ours.compare(theirs))
    }

    /// Whether the pixels of two rasters of this size are known to have different coordinates.
    pub fn is_placed_apart_from(&self, other: &Self, rows: usize, columns: usize) -> bool {
        match (self.transform(), other.transform()) {
            (Some(ours), Some(theirs)) => {
                let gap = |term: usize| (ours[term] - theirs[term]).abs();
                let drift = |at| gap(at) + gap(at + 1) * columns as f64 + gap(at + 2) * rows as f64;
                let distance = drift(0).hypot(drift(3));
                distance.is_nan() || distance > TOLERANCE * ours[1].hypot(ours[4])
            }
            _ => {
                let [ours, theirs] = [self, other].map(|side| side.placement.doubles(TIE_POINTS));
                !ours.is_empty() && !theirs.is_empty() && ours != theirs
            }
        }
    }
}

impl fmt::Display for Georeference {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.meaning {
            Some(crs) => write!(formatter, "{crs}")?,
            None => write!(formatter, "no CRS")?,
        }
        let Some([x, across, b, y, c, down]) = self.transform() else {
            return write!(formatter, ", no transform");
        };
        write!(formatter, ", corner ({x}, {y}), pixels {across} × {down}")?;
        if b != 0.0 || c != 0.0 {
            write!(formatter, ", rotation ({b}, {c})")?;
        }
        Ok(())
    }
}
