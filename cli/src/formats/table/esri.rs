//! ESRI's ASCII grid: lines such as `ncols 3`, and then the values, broken into lines anywhere.

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, bail};
use selp::DType;

use super::lines::Lines;
use crate::formats::georeference::Transform;
use crate::formats::{
    BandBuffer, Description, Number, ReadOptions, Reader, check_image_size, nodata, sidecars,
};

const KEYS: [&str; 10] = [
    "ncols",
    "nrows",
    "xllcorner",
    "yllcorner",
    "xllcenter",
    "yllcenter",
    "cellsize",
    "dx",
    "dy",
    "nodata_value",
];

/// The words of a file, whichever lines they are on.
struct Words {
    lines: Lines,
    line: usize,
    /// How much of the line is taken.
    position: usize,
}

impl Words {
    fn new(file: &File) -> Result<Self> {
        Ok(Self { lines: Lines::new(file)?, line: 0, position: 0 })
    }

    /// The next word, which stays the next.
    fn peek(&mut self) -> Result<Option<&[u8]>> {
        while self.lines.bytes[self.position..].trim_ascii_start().is_empty() {
            self.position = 0;
            let Some(line) = self.lines.advance()? else { return Ok(None) };
            self.line = line;
        }
        let rest = self.lines.bytes[self.position..].trim_ascii_start();
        self.position = self.lines.bytes.len() - rest.len();
        Ok(rest.split(u8::is_ascii_whitespace).next())
    }

    fn next_number(&mut self) -> Result<Option<Number>> {
        let Some(word) = self.peek()? else { return Ok(None) };
        let (len, text) = (word.len(), String::from_utf8_lossy(word));
        let Some(number) = Number::parse(&text).or_else(|| Number::parse(&text.replace(',', ".")))
        else {
            let shown: String = text.chars().take(40).collect();
            bail!("line {}: {shown:?} is not a number", self.line);
        };
        self.position += len;
        Ok(Some(number))
    }

    /// Adds each key and its value, up to the first error.
    fn read_header(&mut self, header: &mut BTreeMap<&'static str, Number>) -> Result<()> {
        let key =
            |word: &[u8]| KEYS.into_iter().find(|key| word.eq_ignore_ascii_case(key.as_bytes()));
        while let Some(key) = self.peek()?.and_then(key) {
            self.position += key.len();
            header.insert(key, self.next_number()?.context("it is cut off")?);
        }
        Ok(())
    }
}

/// Whether a file begins as a grid does, whatever its name ends in.
pub fn is_grid(file: &File) -> Result<bool> {
    let mut header = BTreeMap::new();
    // Whichever reader gets the file meets the same error, and tells of it.
    let _ = Words::new(file)?.read_header(&mut header);
    Ok(header.contains_key("ncols") && header.contains_key("nrows"))
}

struct GridReader {
    file: File,
    words: Words,
    next_element: usize,
    dtype: DType,
    nodata: Option<Number>,
}

pub fn open(
    file: File,
    path: &Path,
    options: &ReadOptions,
) -> Result<(Description, Box<dyn Reader>)> {
    let (mut words, mut header) = (Words::new(&file)?, BTreeMap::new());
    words.read_header(&mut header)?;
    let side = |key| match header.get(key) {
        Some(&Number::Integer(side @ 1..)) => Ok(usize::try_from(side).unwrap_or(usize::MAX)),
        _ => bail!("its header needs {key}, a whole number above 0"),
    };
    let (width, height) = (side("ncols")?, side("nrows")?);
    check_image_size(width, height)?;
    let declared = header.get("nodata_value").copied();
    let is_i32 =
        |number: Number| matches!(number, Number::Integer(_)) && number.fit(DType::I32).is_some();
    let mut are_whole = declared.is_none_or(is_i32);
    for count in 0..width * height {
        let cut_off = || format!("it is cut off: it holds {count} of {width} × {height} values");
        are_whole &= is_i32(words.next_number()?.with_context(cut_off)?);
    }
    let dtype = if are_whole { DType::I32 } else { DType::F64 };
    let mut description = Description::plain(dtype, vec![height, width]);
    if words.peek()?.is_some() {
        description.notices.push(format!(
            "it goes on after its {width} × {height} values, on line {}, and the rest is left out",
            words.line
        ));
    }
    description.nodata[0] = declared.and_then(|number| number.fit(dtype));
    if let Some(transform) = transform(&header, height) {
        description.georeference.get_or_insert_default().set_transform(transform);
    }
    if let Some(projection) = sidecars::find(&path.with_extension(""), ".prj") {
        sidecars::read_or_ignore(&projection, &mut description, read_projection);
    }
    sidecars::read(path, &mut description);
    let nodata = description.nodata[0].filter(|_| !options.overrides_nodata);
    Ok((description, Box::new(GridReader { file, words, next_element: usize::MAX, dtype, nodata })))
}

/// The header gives the lower left corner, or the centre of the pixel there.
fn transform(header: &BTreeMap<&str, Number>, height: usize) -> Option<Transform> {
    let real = |key| header.get(key).map(|number| number.to_f64());
    let (across, down) = (real("cellsize").or(real("dx"))?, real("cellsize").or(real("dy"))?);
    let edge = |corner, centre, pixel: f64| {
        real(corner).or(real(centre).map(|centre| centre - pixel / 2.0)).unwrap_or(0.0)
    };
    let top = edge("yllcorner", "yllcenter", down) + height as f64 * down;
    Some([edge("xllcorner", "xllcenter", across), across, 0.0, top, 0.0, -down])
}

fn read_projection(path: &Path, text: &str, description: &mut Description) -> Result<()> {
    let place = description.georeference.get_or_insert_default();
    // ArcInfo had a form of its own, before WKT.
    match text.contains('[') {
        true => place.set_crs_text(text.trim(), None),
        false => place.leave_out("the CRS", path),
    }
    Ok(())
}

impl Reader for GridReader {
    fn read(&mut self, elements: Range<usize>, bands: &mut [BandBuffer]) -> Result<()> {
        if elements.start < self.next_element {
            (self.words, self.next_element) = (Words::new(&self.file)?, 0);
            self.words.read_header(&mut BTreeMap::new())?;
        }
        let size = self.dtype.size();
        for element in std::mem::replace(&mut self.next_element, elements.end)..elements.end {
            let value = self.words.next_number()?.and_then(|value| value.fit(self.dtype));
            let value = match (value.context("it changed while it was being read")?, self.nodata) {
                // GDAL reads these grids as f32, and writers round their nodata accordingly.
                (Number::Real(value), Some(gap @ Number::Real(declared)))
                    if nodata::matches_f32(value as f32, declared as f32) =>
                {
                    gap
                }
                (value, _) => value,
            };
            let Some(index) = element.checked_sub(elements.start) else { continue };
            for (_, output) in bands.iter_mut() {
                value.store(self.dtype, &mut output[index * size..][..size]);
            }
        }
        Ok(())
    }
}
