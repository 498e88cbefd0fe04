//! A CRS as GeoTIFF's keys give it.

use tiff_core::{Tag, TagValue};

use super::crs::{self, Crs, Fact};
use super::{Part, wkt};

const DIRECTORY: u16 = 34735;
const DOUBLES: u16 = 34736;
const TEXT: u16 = 34737;
pub const TAGS: [u16; 3] = [DIRECTORY, DOUBLES, TEXT];

const MODEL_TYPE: u16 = 1024;
const RASTER_TYPE: u16 = 1025;
const GEOGRAPHIC_CRS: u16 = 2048;
const PROJECTED_CRS: u16 = 3072;
const PROJECTION_METHOD: u16 = 3075;
/// This key and all after it are about heights.
const VERTICAL_CRS: u16 = 4096;

const MODEL_PROJECTED: u16 = 1;
const MODEL_GEOGRAPHIC: u16 = 2;
const PIXEL_IS_AREA: u16 = 1;
const PIXEL_IS_POINT: u16 = 2;
const USER_DEFINED: u16 = 32767;

/// What precedes the WKT of a CRS that the keys have no numbers for.
const WKT_PREFIX: &str = "ESRI PE String = ";

/// What a key's value is called in a message.
fn key_name(id: u16) -> String {
    let name = match id {
        GEOGRAPHIC_CRS => "geographic CRS",
        2050 => "datum",
        2056 => "ellipsoid",
        2057 => crs::SEMI_MAJOR_AXIS,
        2058 => "semi-minor axis",
        2059 => crs::INVERSE_FLATTENING,
        3076 => "unit of length",
        3078 => "first standard parallel",
        3079 => "second standard parallel",
        3080 => "origin's longitude",
        3081 => "origin's latitude",
        3082 => "origin's easting",
        3083 => "origin's northing",
        3088 => "centre's longitude",
        3089 => "centre's latitude",
        _ => return format!("GeoTIFF key {id}"),
    };
    name.into()
}

pub struct Keys<'a>(pub &'a Part);

impl Keys<'_> {
    /// A header, and then each key: its id, the tag that holds its value, a count, and its value
    /// or offset.
    fn directory(&self) -> &[[u16; 4]] {
        self.0.tag(DIRECTORY).and_then(TagValue::as_u16_slice).unwrap_or_default().as_chunks().0
    }

    fn short(&self, id: u16) -> Option<u16> {
        let key = self.directory().iter().skip(1).find(|key| key[..2] == [id, 0])?;
        Some(key[3]).filter(|value| ![0, USER_DEFINED].contains(value))
    }

    pub fn is_point(&self) -> bool {
        self.short(RASTER_TYPE) == Some(PIXEL_IS_POINT)
    }

    /// The tags, changed where they have to go with the transform of another file.
    pub fn with_raster_type(&self, is_point: bool) -> Vec<Tag> {
        if is_point == self.is_point() {
            return self.0.tags.clone();
        }
        let mut keys: Vec<[u16; 4]> = self.directory().iter().skip(1).copied().collect();
        keys.retain(|key| key[0] != RASTER_TYPE);
        keys.push([RASTER_TYPE, 0, 1, if is_point { PIXEL_IS_POINT } else { PIXEL_IS_AREA }]);
        keys.sort_unstable();
        let [version, revision, minor, _] = *self.directory().first().unwrap_or(&[1, 1, 0, 0]);
        keys.insert(0, [version, revision, minor, keys.len() as u16]);
        let others = self.0.tags.iter().filter(|tag| tag.code != DIRECTORY).cloned();
        others.chain([Tag::new(DIRECTORY, TagValue::Short(keys.concat()))]).collect()
    }

    pub fn crs(&self) -> Option<Crs> {
        let text = self.0.tag(TEXT).and_then(TagValue::as_str).unwrap_or_default();
        let (mut crs, doubles) = (Crs::default(), self.0.doubles(DOUBLES));
        for &[id, tag, _, value] in self.directory().iter().skip(1) {
            let number = match tag {
                _ if id == RASTER_TYPE || id >= VERTICAL_CRS => None,
                0 => self.short(id).map(f64::from),
                DOUBLES => doubles.get(usize::from(value)).copied(),
                _ => None,
            };
            let Some(number) = number else { continue };
            crs.wording += &format!("{id}={number} ");
            let word = match (id, value) {
                (MODEL_TYPE, MODEL_PROJECTED) => Some((crs::KIND, "projected")),
                (MODEL_TYPE, MODEL_GEOGRAPHIC) => Some((crs::KIND, "geographic")),
                (PROJECTION_METHOD, _) => Some(crs::PROJECTION).zip(crs::projection_by_code(value)),
                _ => None,
            };
            crs.facts.extend(word.map(|(name, word)| (name.into(), Fact::Word(word))));
            crs.facts.insert(key_name(id), Fact::Number(number));
        }
        crs.wording += text;
        crs.name = text.split('|').next().unwrap_or_default().into();
        if let Some((_, text)) = text.split_once(WKT_PREFIX) {
            let spelled = wkt::crs(text);
            crs.name = spelled.name;
            crs.facts.extend(spelled.facts);
        }
        let is_geographic = self.short(MODEL_TYPE) == Some(MODEL_GEOGRAPHIC);
        let code = self.short(if is_geographic { GEOGRAPHIC_CRS } else { PROJECTED_CRS });
        (crs.code, crs.vertical_code) = (code.map(Into::into), self.short(VERTICAL_CRS));
        (!crs.wording.is_empty()).then_some(crs)
    }
}
