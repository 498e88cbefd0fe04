//! What a band's stored values mean: their scale, offset, unit and palette.

use roxmltree::Node;

#[derive(Clone, Debug, PartialEq)]
pub struct Meaning {
    pub scale: f64,
    pub offset: f64,
    pub unit: String,
    /// Red, green and blue for each value, in 16 bits.
    pub palette: Vec<[u16; 3]>,
}

impl Default for Meaning {
    fn default() -> Self {
        Self { scale: 1.0, offset: 0.0, unit: String::new(), palette: Vec::new() }
    }
}

/// A colour's 8 bits as 16.
pub fn widened(colour: [u8; 3]) -> [u16; 3] {
    colour.map(|level| u16::from(level) * 257)
}

impl Meaning {
    pub fn is_scaled(&self) -> bool {
        (self.scale, self.offset) != (1.0, 0.0)
    }

    /// That of the values once the scale and the offset are applied.
    pub fn unscaled(&self) -> Self {
        if self.is_scaled() {
            Self { unit: self.unit.clone(), ..Self::default() }
        } else {
            self.clone()
        }
    }

    /// Takes what one element of GDAL's XML says of the band, if anything.
    pub(super) fn read(&mut self, node: Node) {
        let text = node.text().unwrap_or_default().trim();
        let colour = |entry: Node| {
            ["c1", "c2", "c3"]
                .map(|name| entry.attribute(name).and_then(|level| level.parse().ok()).unwrap_or(0))
        };
        match node.attribute("role").unwrap_or(node.tag_name().name()).to_lowercase().as_str() {
            "scale" => self.scale = text.parse().unwrap_or(self.scale),
            "offset" => self.offset = text.parse().unwrap_or(self.offset),
            "unittype" => self.unit = text.into(),
            "colortable" => {
                self.palette =
                    node.children().filter(Node::is_element).map(colour).map(widened).collect()
            }
            _ => {}
        }
    }
}

/// One band of a file that is written.
#[derive(Clone, Default)]
pub struct Band {
    pub name: Option<String>,
    pub meaning: Meaning,
}

/// The XML of a TIFF's tag for GDAL, unless there is nothing to say.
pub fn metadata(bands: &[Band]) -> Option<String> {
    let mut items = String::new();
    for (sample, Band { name, meaning }) in bands.iter().enumerate() {
        let scaling = |number: f64| meaning.is_scaled().then(|| format!("{number:e}"));
        let unit = Some(meaning.unit.clone()).filter(|unit| !unit.is_empty());
        for (role, text) in [
            ("description", name.clone()),
            ("offset", scaling(meaning.offset)),
            ("scale", scaling(meaning.scale)),
            ("unittype", unit),
        ] {
            let Some(text) = text else { continue };
            // The tag is ASCII.
            let escaped = |letter: char| {
                if letter.is_ascii() && !"&<>".contains(letter) {
                    letter.into()
                } else {
                    format!("&#{};", u32::from(letter))
                }
            };
            let (name, text) = (role.to_uppercase(), String::from_iter(text.chars().map(escaped)));
            items += &format!(
                "  <Item name=\"{name}\" sample=\"{sample}\" role=\"{role}\">{text}</Item>\n"
            );
        }
    }
    (!items.is_empty()).then(|| format!("<GDALMetadata>\n{items}</GDALMetadata>"))
}
