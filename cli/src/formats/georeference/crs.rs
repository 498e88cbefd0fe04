//! Whether two CRSs are one. Without a database of them there are three answers: yes, no, and
//! that it cannot be told.

use std::collections::BTreeMap;
use std::fmt;

/// The facts that GeoTIFF's keys and WKT both give.
pub const KIND: &str = "kind of coordinates";
pub const PROJECTION: &str = "projection";
pub const SEMI_MAJOR_AXIS: &str = "semi-major axis";
pub const INVERSE_FLATTENING: &str = "inverse flattening";

/// Families of projections: each one's name, its codes in GeoTIFF, and the words by which the
/// dialects of WKT know it. The first that matches counts.
const PROJECTIONS: [(&str, &[u16], &[&str]); 22] = [
    ("transverse Mercator", &[1, 2, 27], &["transverse mercator", "gauss kruger"]),
    ("oblique Mercator", &[3, 4, 5, 6, 9815], &["oblique", "rectified skew"]),
    ("Mercator", &[7], &["mercator"]),
    ("Lambert conformal conic", &[8, 9], &["lambert conformal", "lambert conic"]),
    ("Lambert azimuthal equal area", &[10], &["lambert azimuthal"]),
    ("Albers", &[11], &["albers"]),
    ("azimuthal equidistant", &[12], &["azimuthal equidistant"]),
    ("equidistant conic", &[13], &["equidistant conic"]),
    ("stereographic", &[14, 15, 16], &["stereographic"]),
    ("equirectangular", &[17], &["equirectangular", "equidistant cylindrical", "plate carree"]),
    ("Cassini", &[18], &["cassini"]),
    ("gnomonic", &[19], &["gnomonic"]),
    ("Miller", &[20], &["miller"]),
    ("orthographic", &[21], &["orthographic"]),
    ("polyconic", &[22], &["polyconic"]),
    ("Robinson", &[23], &["robinson"]),
    ("sinusoidal", &[24], &["sinusoidal"]),
    ("cylindrical equal area", &[28], &["cylindrical equal area", "behrmann"]),
    ("Mollweide", &[], &["mollweide"]),
    ("Equal Earth", &[], &["equal earth"]),
    ("Goode's homolosine", &[], &["goode"]),
    ("geostationary", &[], &["geostationary"]),
];

pub fn projection_by_code(code: u16) -> Option<&'static str> {
    PROJECTIONS.iter().find(|(_, codes, _)| codes.contains(&code)).map(|family| family.0)
}

/// `name` is in lower case, with spaces between its words.
pub fn projection_by_name(name: &str) -> Option<&'static str> {
    let name = name.replace("oblique stereographic", "stereographic");
    let is_named = |words: &[&str]| words.iter().any(|word| name.contains(word));
    PROJECTIONS.iter().find(|(_, _, words)| is_named(words)).map(|family| family.0)
}

/// Something that two CRSs cannot differ in and still be one.
#[derive(Clone, Copy)]
pub enum Fact {
    Number(f64),
    Word(&'static str),
}

impl Fact {
    fn differs_from(self, other: Self) -> bool {
        match (self, other) {
            (Self::Number(a), Self::Number(b)) => (a - b).abs() > 1e-8 * a.abs(),
            (Self::Word(a), Self::Word(b)) => a != b,
            _ => false,
        }
    }
}

impl fmt::Display for Fact {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(formatter),
            Self::Word(word) => word.fmt(formatter),
        }
    }
}

pub enum Agreement {
    Same,
    /// With what they differ in.
    Different(String),
    Unknown,
}

#[derive(Clone, Default)]
pub struct Crs {
    /// The EPSG codes of the horizontal and the vertical CRS.
    pub code: Option<u32>,
    pub vertical_code: Option<u16>,
    pub name: String,
    pub facts: BTreeMap<String, Fact>,
    /// All that the file says. Programs word it freely, so only its equality proves anything.
    pub wording: String,
}

impl Crs {
    pub fn compare(&self, other: &Self) -> Agreement {
        // The projection goes first, as it explains the differences in its parameters.
        let mut names = [KIND, PROJECTION].into_iter().chain(self.facts.keys().map(String::as_str));
        let difference = names.find_map(|name| {
            let (ours, theirs) = (*self.facts.get(name)?, *other.facts.get(name)?);
            ours.differs_from(theirs).then(|| format!("their {name} ({ours} and {theirs})"))
        });
        let heights = self.vertical_code.zip(other.vertical_code);
        let heights_differ = heights.is_some_and(|(ours, theirs)| ours != theirs);
        match (self.code.zip(other.code), difference) {
            (Some((ours, theirs)), _) if ours != theirs => {
                Agreement::Different("their EPSG code".into())
            }
            (Some(_), None) if !heights_differ => Agreement::Same,
            (None, Some(difference)) => Agreement::Different(difference),
            (None, None) if self.wording == other.wording => Agreement::Same,
            _ => Agreement::Unknown,
        }
    }
}

impl fmt::Display for Crs {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.code, self.name.chars().take(60).collect::<String>()) {
            (Some(code), _) => write!(formatter, "EPSG:{code}")?,
            (None, name) if name.is_empty() => write!(formatter, "a CRS without a name")?,
            (None, name) => write!(formatter, "{name:?}")?,
        }
        self.vertical_code.map_or(Ok(()), |code| write!(formatter, " with heights in EPSG:{code}"))
    }
}
