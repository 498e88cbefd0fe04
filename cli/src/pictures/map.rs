//! A layer as a PNG: viridis from its least value to its greatest, a colour bar, and nodata clear.

use std::fs::File;
use std::io::{BufWriter, Write};

use anyhow::{Result, bail};
use selp::DType;

use super::axis::Axis;
use super::canvas::{Bitmap, Canvas, Colour, INK, LETTER_HEIGHT, PAPER, shorten, text_width};
use crate::formats::{Layer, Number, Writer};

/// A larger layer is drawn from every so many of its pixels, and a smaller one is enlarged.
const LONGEST_SIDE: usize = 2048;
const SHORTEST_LONG_SIDE: usize = 480;

const MARGIN: usize = 12;
const BAR_WIDTH: usize = 18;
const TICK: usize = 4;

pub struct MapWriter {
    file: File,
    name: String,
    dtype: DType,
    nodata: Option<Number>,
    columns: usize,
    /// Every `step`-th pixel of every `step`-th row is drawn.
    step: usize,
    seen: usize,
    /// The pixels to draw, with NaN for nodata.
    kept: Vec<f64>,
    /// The range of all finite values, drawn or not.
    range: Axis,
}

fn viridis(fraction: f64) -> Colour {
    let (red, green, blue) = colorous::VIRIDIS.eval_continuous(fraction).as_tuple();
    [red, green, blue, 255]
}

impl MapWriter {
    pub fn new(file: File, layer: &Layer) -> Result<Self> {
        let (rows, columns) = match *layer.shape {
            [rows, columns] | [1, rows, columns] if rows * columns > 0 => (rows, columns),
            _ => bail!("a map needs rows and columns, not the shape {:?}", layer.shape),
        };
        Ok(Self {
            file,
            name: layer.name.into(),
            dtype: layer.dtype,
            nodata: layer.nodata,
            columns,
            step: rows.max(columns).div_ceil(LONGEST_SIDE),
            seen: 0,
            kept: Vec::new(),
            range: Axis { low: f64::INFINITY, high: f64::NEG_INFINITY },
        })
    }

    fn draw(&self) -> Bitmap {
        let columns = self.columns.div_ceil(self.step);
        let rows = self.kept.len() / columns;
        let zoom = SHORTEST_LONG_SIDE.div_ceil(rows.max(columns));
        let (left, height) = (columns * zoom, (rows * zoom).max(200));

        let has_values = self.range.low <= self.range.high;
        let ticks = if has_values { self.range.ticks((height / 48).min(10)) } else { Vec::new() };
        let title = shorten(if has_values { &self.name } else { "no values" }, 160);
        let labels = ticks.iter().map(|(_, label)| text_width(label)).max().unwrap_or(0);
        let legend = 2 * MARGIN + text_width(&title).max(BAR_WIDTH + 2 * TICK + labels);

        let mut bitmap = Bitmap::new(left + legend, height);
        for (index, &value) in self.kept.iter().enumerate().filter(|(_, value)| !value.is_nan()) {
            let place = (index % columns * zoom, index / columns * zoom);
            bitmap.rectangle(place, (zoom, zoom), viridis(self.range.fraction(value)));
        }
        bitmap.rectangle((left, 0), (legend, height), PAPER);
        let (left, top) = (left + MARGIN, 2 * MARGIN + LETTER_HEIGHT);
        bitmap.text((left, MARGIN), &title);
        let length = height - top - MARGIN;
        for y in (0..length).filter(|_| has_values) {
            let colour = viridis(1.0 - y as f64 / (length - 1) as f64);
            bitmap.rectangle((left, top + y), (BAR_WIDTH, 1), colour);
        }
        for (value, label) in ticks {
            let y = top + length - 1 - self.range.pixel(value, length);
            bitmap.rectangle((left + BAR_WIDTH, y), (TICK, 1), INK);
            bitmap.text((left + BAR_WIDTH + 2 * TICK, y - LETTER_HEIGHT / 2), &label);
        }
        bitmap
    }
}

impl Writer for MapWriter {
    fn write(&mut self, _: usize, mut elements: &[u8]) -> Result<()> {
        let size = self.dtype.size();
        while !elements.is_empty() {
            let (row, column) = (self.seen / self.columns, self.seen % self.columns);
            let (line, rest) =
                elements.split_at(elements.len().min((self.columns - column) * size));
            let row_is_drawn = row.is_multiple_of(self.step);
            for (column, element) in (column..).zip(line.chunks_exact(size)) {
                let number = Number::from_bytes(self.dtype, element);
                let value = if Some(number) == self.nodata { f64::NAN } else { number.to_f64() };
                if value.is_finite() {
                    self.range.low = self.range.low.min(value);
                    self.range.high = self.range.high.max(value);
                }
                if row_is_drawn && column.is_multiple_of(self.step) {
                    self.kept.push(value);
                }
            }
            self.seen += line.len() / size;
            elements = rest;
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        let mut output = BufWriter::new(&self.file);
        self.draw().write_png(&mut output)?;
        Ok(output.flush()?)
    }
}
