//! A histogram as a chart with axes, in SVG or PNG.

use std::path::Path;

use anyhow::{Result, ensure};

use super::axis::Axis;
use super::canvas::{Bitmap, Canvas, Colour, INK, LETTER_HEIGHT, PAPER, Svg, shorten, text_width};
use crate::{formats, staging};

const WIDTH: usize = 800;
const HEIGHT: usize = 480;
const MARGIN: usize = 16;
const TICK: usize = 5;
const GRID: Colour = [225, 225, 225, 255];

/// One channel's counts, and the edges around them.
pub struct Series<'a> {
    pub counts: &'a [u64],
    pub edges: &'a [f64],
}

/// Refuses a path that [`plot_histogram`] could not draw to, before the counting starts.
pub fn check_plot_path(path: &Path) -> Result<()> {
    let known = matches!(formats::ending(path).as_str(), "svg" | "png");
    ensure!(known, "cannot draw {}: end its name in .svg or .png", path.display());
    staging::StagedFile::create(path).map(drop)
}

/// Draws the channels over one another, to a path that [`check_plot_path`] has passed.
pub fn plot_histogram(path: &Path, title: &str, channels: &[Series]) -> Result<()> {
    if formats::ending(path) == "svg" {
        let mut svg = Svg::new(WIDTH, HEIGHT);
        draw(&mut svg, title, channels);
        return staging::write(path, svg.finish().as_bytes());
    }
    let (mut bitmap, mut png) = (Bitmap::new(WIDTH, HEIGHT), Vec::new());
    draw(&mut bitmap, title, channels);
    bitmap.write_png(&mut png)?;
    staging::write(path, &png)
}

/// The range of the edges. A bin that reaches infinity is drawn a tenth as wide as the rest.
fn value_axis(channels: &[Series]) -> Axis {
    let edges = || channels.iter().flat_map(|series| series.edges).copied();
    let finite = || edges().filter(|edge| edge.is_finite());
    let low = finite().reduce(f64::min).unwrap_or(0.0);
    let high = finite().reduce(f64::max).unwrap_or(0.0);
    let room = if low < high { high / 10.0 - low / 10.0 } else { 1.0 };
    let reach = |end: f64| if edges().any(|edge| edge == end) { room } else { 0.0 };
    Axis { low: low - reach(f64::NEG_INFINITY), high: high + reach(f64::INFINITY) }
}

/// The tallest bin under each of `width` pixel columns, so that no narrow peak is lost.
fn skyline(series: &Series, values: Axis, width: usize) -> Vec<u64> {
    let mut tallest = vec![0; width];
    for (&count, edges) in series.counts.iter().zip(series.edges.windows(2)) {
        let left = values.pixel(edges[0], width + 1).min(width - 1);
        let right = values.pixel(edges[1], width + 1).max(left + 1);
        // Wide bars stand a pixel apart.
        let right = if right - left > 5 { right - 1 } else { right };
        tallest[left..right].iter_mut().for_each(|tallest| *tallest = count.max(*tallest));
    }
    tallest
}

fn channel_colour(channel: usize, channels: usize) -> Colour {
    let palette = colorous::CATEGORY10;
    // Three or four channels are usually red, green, blue and opacity.
    let index = if matches!(channels, 3 | 4) { [3, 2, 0, 7][channel] } else { channel };
    let (red, green, blue) = palette[index % palette.len()].as_tuple();
    [red, green, blue, if channels == 1 { 255 } else { 130 }]
}

fn draw(canvas: &mut impl Canvas, title: &str, channels: &[Series]) {
    let tallest = channels.iter().flat_map(|series| series.counts).max().copied().unwrap_or(0);
    let counts = Axis { low: 0.0, high: (tallest as f64 * 1.05).max(5.0) };
    let count_ticks = counts.ticks(if tallest < 8 { 5 } else { 8 });
    let labels = count_ticks.iter().map(|(_, label)| text_width(label)).max().unwrap_or(0);
    let (left, top) = (MARGIN + labels + 2 * TICK, 2 * MARGIN + 2 * LETTER_HEIGHT);
    let bottom = HEIGHT - MARGIN - 2 * LETTER_HEIGHT - 2 * TICK;
    let (width, height) = (WIDTH - left - 2 * MARGIN, bottom - top);

    canvas.rectangle((0, 0), (WIDTH, HEIGHT), PAPER);
    let title = shorten(title, WIDTH - 2 * MARGIN);
    canvas.text(((WIDTH - text_width(&title)) / 2, MARGIN), &title);
    canvas.text((MARGIN, top - LETTER_HEIGHT * 3 / 2), "count");
    canvas
        .text((left + (width - text_width("value")) / 2, HEIGHT - MARGIN - LETTER_HEIGHT), "value");
    for (count, label) in count_ticks {
        let y = bottom - counts.pixel(count, height);
        canvas.rectangle((left, y), (width, 1), GRID);
        canvas.rectangle((left - TICK, y), (TICK, 1), INK);
        canvas.text((left - 2 * TICK - text_width(&label), y - LETTER_HEIGHT / 2), &label);
    }

    let values = value_axis(channels);
    for (channel, series) in channels.iter().enumerate() {
        let (colour, mut x) = (channel_colour(channel, channels.len()), left);
        for run in skyline(series, values, width).chunk_by(|a, b| a == b) {
            if run[0] > 0 {
                let rise = counts.pixel(run[0] as f64, height).max(1);
                canvas.rectangle((x, bottom - rise), (run.len(), rise), colour);
            }
            x += run.len();
        }
    }
    for channel in (0..channels.len().min(16)).filter(|_| channels.len() > 1) {
        let (x, y) = (left + width - text_width("   band 16"), top + channel * LETTER_HEIGHT);
        canvas.rectangle((x, y + 3), (10, 10), channel_colour(channel, channels.len()));
        canvas.text((x + LETTER_HEIGHT, y), &format!("band {}", channel + 1));
    }

    let widest = values.ticks(10).iter().map(|(_, label)| text_width(label)).max().unwrap_or(0);
    for (value, label) in values.ticks((width / (widest + 2 * MARGIN)).clamp(3, 10)) {
        let (x, label_width) = (left + values.pixel(value, width + 1), text_width(&label));
        canvas.rectangle((x, bottom), (1, TICK), INK);
        let start = x.saturating_sub(label_width / 2).min(WIDTH - label_width);
        canvas.text((start, bottom + 2 * TICK), &label);
    }
    canvas.rectangle((left - 1, top), (1, height), INK);
    canvas.rectangle((left - 1, bottom), (width + 2, 1), INK);
}
