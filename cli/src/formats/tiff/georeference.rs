//! Where a raster lies on the ground. The tags are carried over unchanged, and understood only
//! far enough to tell two grids apart.

use std::fmt;

use tiff_core::{Tag, TagValue};

const PIXEL_SCALE: u16 = 33550;
const TIE_POINTS: u16 = 33922;
const TRANSFORMATION: u16 = 34264;
const KEY_DIRECTORY: u16 = 34735;
const KEY_DOUBLES: u16 = 34736;
const KEY_TEXT: u16 = 34737;
const RPC: u16 = 50844;

const KEY_MODEL_TYPE: u16 = 1024;
const KEY_RASTER_TYPE: u16 = 1025;
const KEY_GEOGRAPHIC_CRS: u16 = 2048;
const KEY_PROJECTED_CRS: u16 = 3072;
const MODEL_GEOGRAPHIC: u16 = 2;
const PIXEL_IS_POINT: u16 = 2;
const USER_DEFINED: u16 = 32767;

/// Grids whose corners lie closer than this share of a pixel are the same grid.
const TOLERANCE: f64 = 1e-3;

/// From a pixel's corner to the ground, in GDAL's order:
/// `x = t[0] + t[1]·column + t[2]·row` and `y = t[3] + t[4]·column + t[5]·row`.
pub type Transform = [f64; 6];

#[derive(Clone, Default)]
pub struct Georeference {
    tags: Vec<Tag>,
}

impl Georeference {
    pub(super) fn from_tags(tags: &[Tag]) -> Option<Self> {
        let codes =
            [PIXEL_SCALE, TIE_POINTS, TRANSFORMATION, KEY_DIRECTORY, KEY_DOUBLES, KEY_TEXT, RPC];
        let kept = tags.iter().filter(|tag| codes.contains(&tag.code) && tag.count > 0);
        let mut tags: Vec<Tag> = kept.map(|tag| Tag::new(tag.code, tag.value.clone())).collect();
        tags.dedup_by_key(|tag| tag.code);
        (!tags.is_empty()).then_some(Self { tags })
    }

    pub(super) fn tags(&self) -> &[Tag] {
        &self.tags
    }

    fn tag(&self, code: u16) -> Option<&TagValue> {
        self.tags.iter().find(|tag| tag.code == code).map(|tag| &tag.value)
    }

    fn doubles(&self, code: u16) -> Vec<f64> {
        self.tag(code).and_then(TagValue::as_f64_vec).unwrap_or_default()
    }

    /// Each key as its id, the tag that holds its value, a count, and its value or offset.
    fn keys(&self) -> impl Iterator<Item = [u16; 4]> {
        let directory = self.tag(KEY_DIRECTORY).and_then(TagValue::as_u16_slice);
        directory.unwrap_or_default().as_chunks().0.iter().copied().skip(1)
    }

    fn key(&self, id: u16) -> Option<u16> {
        self.keys().find(|key| key[..2] == [id, 0]).map(|key| key[3])
    }

    fn epsg(&self) -> Option<u16> {
        let geographic = self.key(KEY_MODEL_TYPE) == Some(MODEL_GEOGRAPHIC);
        let code = self.key(if geographic { KEY_GEOGRAPHIC_CRS } else { KEY_PROJECTED_CRS })?;
        (code != 0 && code != USER_DEFINED).then_some(code)
    }

    /// The numbers that define the horizontal CRS. Names are left out: programs word them freely.
    fn definition(&self) -> Vec<(u16, f64)> {
        let doubles = self.doubles(KEY_DOUBLES);
        let value = |[id, tag, _, value]: [u16; 4]| match tag {
            _ if id == KEY_RASTER_TYPE || id >= 4096 => None,
            0 => (value != USER_DEFINED).then_some((id, value.into())),
            KEY_DOUBLES => Some((id, *doubles.get(usize::from(value))?)),
            _ => None,
        };
        self.keys().filter_map(value).collect()
    }

    /// Moves the origin by `pixels` along both axes, if the tags speak of pixel centres.
    fn shifted(&self, [x, a, b, y, c, d]: Transform, pixels: f64) -> Transform {
        let shift = if self.key(KEY_RASTER_TYPE) == Some(PIXEL_IS_POINT) { pixels } else { 0.0 };
        [x + shift * (a + b), a, b, y + shift * (c + d), c, d]
    }

    pub(super) fn transform(&self) -> Option<Transform> {
        let [scale, ties, matrix] =
            [PIXEL_SCALE, TIE_POINTS, TRANSFORMATION].map(|code| self.doubles(code));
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
        self.tags.retain(|tag| ![PIXEL_SCALE, TIE_POINTS, TRANSFORMATION].contains(&tag.code));
        self.tags.push(Tag::new(TRANSFORMATION, TagValue::Double(matrix)));
    }

    /// Whether the pixels of two rasters of this size are known to lie in different places.
    pub fn conflicts_with(&self, other: &Self, rows: usize, columns: usize) -> bool {
        let crs_differs = match (self.epsg(), other.epsg()) {
            (Some(ours), Some(theirs)) => ours != theirs,
            _ => {
                let theirs = other.definition();
                self.definition().iter().any(|&(id, a)| {
                    theirs.iter().any(|&(key, b)| key == id && (a - b).abs() > 1e-8 * a.abs())
                })
            }
        };
        let place_differs = match (self.transform(), other.transform()) {
            (Some(ours), Some(theirs)) => {
                let gap = |term: usize| (ours[term] - theirs[term]).abs();
                let drift = |at| gap(at) + gap(at + 1) * columns as f64 + gap(at + 2) * rows as f64;
                let distance = drift(0).hypot(drift(3));
                distance.is_nan() || distance > TOLERANCE * ours[1].hypot(ours[4])
            }
            _ => {
                let [ours, theirs] = [self, other].map(|side| side.doubles(TIE_POINTS));
                !ours.is_empty() && !theirs.is_empty() && ours != theirs
            }
        };
        crs_differs || place_differs
    }

    /// Whether only one of the two names its CRS by a code, so that they cannot be compared.
    pub fn crs_is_incomparable_with(&self, other: &Self) -> bool {
        self.epsg().is_some() != other.epsg().is_some()
    }
}

impl fmt::Display for Georeference {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.epsg(), self.tag(KEY_TEXT).and_then(TagValue::as_str)) {
            (Some(code), _) => write!(formatter, "EPSG:{code}")?,
            (None, Some(names)) => write!(formatter, "{:.60?}", names.trim_end_matches('|'))?,
            (None, None) => write!(formatter, "no named CRS")?,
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
