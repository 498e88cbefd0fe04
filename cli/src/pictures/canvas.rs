//! Rectangles and text, drawn alike into pixels or into SVG.

use std::fmt::Write as _;
use std::io::Write;

use anyhow::Result;
use noto_sans_mono_bitmap::{FontWeight, RasterHeight, get_raster, get_raster_width};

/// Red, green, blue and opacity.
pub type Colour = [u8; 4];

pub const PAPER: Colour = [255, 255, 255, 255];
pub const INK: Colour = [40, 40, 40, 255];

/// The size of a letter, in pixels.
pub const LETTER_WIDTH: usize = get_raster_width(FontWeight::Regular, RasterHeight::Size16);
pub const LETTER_HEIGHT: usize = RasterHeight::Size16.val();

pub fn text_width(text: &str) -> usize {
    text.chars().count() * LETTER_WIDTH
}

/// `text` on one line, cut short to at most `width` pixels.
pub fn shorten(text: &str, width: usize) -> String {
    let letters = text.chars().map(|letter| match letter {
        // XML cannot hold these, even escaped.
        '\u{fffe}' | '\u{ffff}' => ' ',
        _ if letter.is_control() => ' ',
        _ => letter,
    });
    if text_width(text) <= width {
        return letters.collect();
    }
    letters.take((width / LETTER_WIDTH).saturating_sub(3)).chain("...".chars()).collect()
}

/// Places are top left corners, in pixels from the top left.
pub trait Canvas {
    fn rectangle(&mut self, place: (usize, usize), size: (usize, usize), colour: Colour);

    fn text(&mut self, place: (usize, usize), text: &str);
}

/// Pixels, clear until they are drawn on.
pub struct Bitmap {
    width: usize,
    pixels: Vec<Colour>,
}

impl Bitmap {
    pub fn new(width: usize, height: usize) -> Self {
        Self { width, pixels: vec![[0; 4]; width * height] }
    }

    /// Lays a colour over a pixel. Only an opaque colour may go on a clear pixel.
    pub fn blend(&mut self, x: usize, y: usize, colour: Colour) {
        let Some(pixel) = self.pixels.get_mut(y * self.width + x).filter(|_| x < self.width) else {
            return;
        };
        let opacity = u16::from(colour[3]);
        for (old, new) in pixel[..3].iter_mut().zip(colour) {
            *old = ((u16::from(new) * opacity + u16::from(*old) * (255 - opacity)) / 255) as u8;
        }
        pixel[3] = 255;
    }

    pub fn write_png(&self, output: impl Write) -> Result<()> {
        let height = self.pixels.len() / self.width;
        let mut encoder = png::Encoder::new(output, self.width as u32, height as u32);
        encoder.set_color(png::ColorType::Rgba);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(self.pixels.as_flattened())?;
        Ok(writer.finish()?)
    }
}

impl Canvas for Bitmap {
    fn rectangle(&mut self, (left, top): (usize, usize), size: (usize, usize), colour: Colour) {
        for y in top..top + size.1 {
            (left..left + size.0).for_each(|x| self.blend(x, y, colour));
        }
    }

    fn text(&mut self, (left, top): (usize, usize), text: &str) {
        let glyph = |letter| get_raster(letter, FontWeight::Regular, RasterHeight::Size16);
        for (index, letter) in text.chars().enumerate() {
            let Some(glyph) = glyph(letter).or_else(|| glyph('?')) else { continue };
            for (y, row) in (top..).zip(glyph.rows()) {
                for (x, &coverage) in (left + index * LETTER_WIDTH..).zip(row) {
                    self.blend(x, y, [INK[0], INK[1], INK[2], coverage]);
                }
            }
        }
    }
}

pub struct Svg(String);

impl Svg {
    pub fn new(width: usize, height: usize) -> Self {
        Self(format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
             viewBox=\"0 0 {width} {height}\" shape-rendering=\"crispEdges\" \
             font-family=\"monospace\" font-size=\"{:.1}\" fill=\"{}\">\n",
            // A monospaced letter is 0.6 of the font's size wide.
            LETTER_WIDTH as f64 / 0.6,
            hex(INK)
        ))
    }

    pub fn finish(self) -> String {
        self.0 + "</svg>\n"
    }
}

fn hex([red, green, blue, _]: Colour) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}

impl Canvas for Svg {
    fn rectangle(&mut self, (x, y): (usize, usize), (w, h): (usize, usize), colour: Colour) {
        let fill = hex(colour);
        let _ = write!(self.0, r#"<rect x="{x}" y="{y}" width="{w}" height="{h}" fill="{fill}""#);
        if colour[3] < 255 {
            let _ = write!(self.0, r#" opacity="{:.2}""#, f64::from(colour[3]) / 255.0);
        }
        self.0 += "/>\n";
    }

    fn text(&mut self, (x, top): (usize, usize), text: &str) {
        let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let baseline = top + LETTER_HEIGHT * 3 / 4;
        let _ = writeln!(self.0, r#"<text x="{x}" y="{baseline}">{text}</text>"#);
    }
}
