//! A file read on another grid: cut, moved by whole pixels, or resampled by a whole ratio.

use std::ops::Range;

use anyhow::Result;

use crate::formats::{BandBuffer, Reader};

/// The bytes of a file's whole rows that are held at once.
const HELD_BYTES: usize = 16 << 20;

/// One axis of the grid, on that of the file. Lengths count the pixels of the finer of the two.
#[derive(Clone, Copy, PartialEq)]
pub struct Axis {
    pub len: usize,
    /// From the file's first pixel to the grid's.
    pub start: i64,
    /// A pixel of the grid, and one of the file.
    pub step: i64,
    pub file_step: i64,
    pub file_len: usize,
}

impl Axis {
    pub fn whole(len: usize) -> Self {
        Self { len, start: 0, step: 1, file_step: 1, file_len: len }
    }

    pub fn cut(self, range: &Range<usize>) -> Self {
        Self { len: range.len(), start: self.start + range.start as i64 * self.step, ..self }
    }

    /// The file's pixel under the centre of one of the grid's. It may be outside.
    pub fn source(&self, position: usize) -> i64 {
        (self.start + position as i64 * self.step + self.step / 2).div_euclid(self.file_step)
    }

    /// The positions that the file covers.
    pub fn inside(&self) -> Range<usize> {
        let [start, end] = self.covered().map(|end| end.clamp(0, self.len as i64) as usize);
        start..end
    }

    /// The ends of those, if the grid had no ends of its own.
    pub fn covered(&self) -> [i64; 2] {
        [0, self.file_len as i64].map(|source| {
            (source * self.file_step - self.start - self.step / 2 + self.step - 1)
                .div_euclid(self.step)
        })
    }

    /// The file's pixels that some covered positions take, and those between.
    fn sources(&self, positions: &Range<usize>) -> Range<usize> {
        self.source(positions.start) as usize..self.source(positions.end - 1) as usize + 1
    }
}

/// The last two axes. What has only one axis is read as a column.
pub type Window = [Axis; 2];

/// `reader`, giving whole rows of the grid. What the file does not cover is zeros.
pub fn through(window: Option<Window>, mut reader: Box<dyn Reader>) -> Box<dyn Reader> {
    let Some([rows, columns]) = window else { return reader };
    if !columns.inside().is_empty() {
        reader.narrow(columns.sources(&columns.inside()));
    }
    Box::new(Windowed { reader, rows, columns, held: Vec::new() })
}

struct Windowed {
    reader: Box<dyn Reader>,
    rows: Axis,
    columns: Axis,
    held: Vec<Vec<u8>>,
}

impl Reader for Windowed {
    fn read(&mut self, elements: Range<usize>, bands: &mut [BandBuffer]) -> Result<()> {
        let (rows, columns) = (self.rows, self.columns);
        let sizes = Vec::from_iter(bands.iter().map(|(_, buffer)| buffer.len() / elements.len()));
        let most_rows = (HELD_BYTES
            / (columns.file_len * sizes.iter().sum::<usize>() * rows.step as usize).max(1))
        .max(1);
        bands.iter_mut().for_each(|(_, buffer)| buffer.fill(0));
        self.held.resize(bands.len(), Vec::new());
        // These count on through all planes.
        let (first, end) = (elements.start / columns.len, elements.end / columns.len);
        for plane in
            (first / rows.len..end.div_ceil(rows.len)).filter(|_| !columns.inside().is_empty())
        {
            let (before, inside) = (plane * rows.len, rows.inside());
            let wanted =
                inside.start.max(first.saturating_sub(before))..inside.end.min(end - before);
            for start in wanted.clone().step_by(most_rows) {
                let own = start..wanted.end.min(start + most_rows);
                let sources = rows.sources(&own);
                let [from, to] = [sources.start, sources.end]
                    .map(|row| (plane * rows.file_len + row) * columns.file_len);
                self.held
                    .iter_mut()
                    .zip(&sizes)
                    .for_each(|(held, size)| held.resize((to - from) * size, 0));
                let requests = bands
                    .iter()
                    .zip(&mut self.held)
                    .map(|((band, _), held)| (*band, &mut held[..]));
                self.reader.read(from..to, &mut Vec::from_iter(requests))?;
                for (((_, buffer), held), &size) in bands.iter_mut().zip(&self.held).zip(&sizes) {
                    for row in own.clone() {
                        let source = &held[(rows.source(row) as usize - sources.start)
                            * columns.file_len
                            * size..];
                        copy_row(
                            &columns,
                            size,
                            source,
                            &mut buffer[(before + row - first) * columns.len * size..],
                        );
                    }
                }
            }
        }
        Ok(())
    }
}

fn copy_row(columns: &Axis, size: usize, source: &[u8], output: &mut [u8]) {
    fn resample<const SIZE: usize>(columns: &Axis, source: &[u8], output: &mut [u8]) {
        let (source, inside) = (source.as_chunks::<SIZE>().0, columns.inside());
        let (mut at, mut rest) = (
            columns.source(inside.start) as usize,
            (columns.start + inside.start as i64).rem_euclid(columns.file_step),
        );
        for element in &mut output.as_chunks_mut().0[inside] {
            *element = source[at];
            rest += 1;
            if rest == columns.file_step {
                (at, rest) = (at + columns.step as usize, 0);
            }
        }
    }
    match size {
        _ if columns.step == columns.file_step => {
            let Range { start, end } = columns.inside();
            output[start * size..end * size].copy_from_slice(
                &source[columns.source(start) as usize * size..][..(end - start) * size],
            );
        }
        1 => resample::<1>(columns, source, output),
        2 => resample::<2>(columns, source, output),
        4 => resample::<4>(columns, source, output),
        8 => resample::<8>(columns, source, output),
        _ => resample::<16>(columns, source, output),
    }
}
